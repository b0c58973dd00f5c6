//! The arithmetic that one evaluation of an expression does.

use naga::{BinaryOperator, MathFunction, Scalar, ScalarKind, TypeInner};

use crate::record::counts::CountedWork;

/// `operations` on components of this type, in the field for that type.
pub(super) fn of_kind(ty: &TypeInner, operations: u32) -> CountedWork {
    let (mut work, operations) = (CountedWork::default(), f64::from(operations));
    match ty.scalar() {
        Some(Scalar::F16) => work.f16_flops = operations,
        Some(Scalar { kind: ScalarKind::Float, .. }) => work.flops = operations,
        Some(Scalar { kind: ScalarKind::Sint | ScalarKind::Uint, .. }) => work.integer_ops = operations,
        _ => {}
    }
    work
}

pub(super) fn components(ty: &TypeInner) -> u32 {
    match *ty {
        TypeInner::Vector { size, .. } => size as u32,
        TypeInner::Matrix { columns, rows, .. } => columns as u32 * rows as u32,
        _ => 1,
    }
}

/// A sum of `terms` products has one addition fewer than it has products.
fn dot(terms: u32) -> u32 {
    2 * terms - 1
}

fn is_float(ty: &TypeInner) -> bool {
    ty.scalar_kind() == Some(ScalarKind::Float)
}

/// A change of sign is free on floats, since GPUs fold it into the next instruction.
pub(super) fn unary(result: &TypeInner) -> CountedWork {
    of_kind(result, if is_float(result) { 0 } else { components(result) })
}

/// A comparison gives booleans, and so counts as nothing.
pub(super) fn binary(operator: BinaryOperator, [left, right, result]: [&TypeInner; 3]) -> CountedWork {
    use TypeInner::{Matrix, Vector};
    let each = match (operator, left, right) {
        (BinaryOperator::Multiply, Matrix { columns, .. }, Matrix { .. } | Vector { .. }) => {
            dot(*columns as u32)
        }
        (BinaryOperator::Multiply, Vector { size, .. }, Matrix { .. }) => dot(*size as u32),
        // The remainder of floats is `a - b * trunc(a / b)`.
        (BinaryOperator::Modulo, ..) if is_float(result) => 3,
        _ => 1,
    };
    of_kind(result, each * components(result))
}

/// A built-in function counts as the additions, multiplications and divisions of its expansion. Those that only
/// compare, round, convert or pack floats count as nothing. `argument` is the type of its first argument.
pub(super) fn built_in(function: MathFunction, argument: &TypeInner) -> CountedWork {
    use MathFunction::*;
    let count = components(argument);
    let (operations, special) = match function {
        Dot4I8Packed | Dot4U8Packed => return CountedWork { packed_int8_ops: 8.0, ..CountedWork::default() },
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh => {
            (0, count)
        }
        Exp | Exp2 | Log | Log2 | Pow | Sqrt | InverseSqrt => (0, count),
        Radians | Degrees | Fract => (count, 0),
        Fma => (2 * count, 0),
        Mix => (3 * count, 0),
        SmoothStep => (7 * count, 0),
        Dot | FaceForward => (dot(count), 0),
        Cross => (9, 0),
        Length if count == 1 => (0, 0),
        Distance if count == 1 => (1, 0),
        Length => (dot(count), 1),
        Distance | Normalize => (dot(count) + count, 1),
        Reflect => (dot(count) + 1 + 2 * count, 0),
        Refract => (dot(count) + 7 + 3 * count, 1),
        // By cofactors, a determinant of side n is a dot product with n determinants of side n - 1.
        Determinant => ((2..=count.isqrt()).fold(0, |minor, side| side * minor + dot(side)), 0),
        Abs | Min | Max | Sign if !is_float(argument) => (count, 0),
        Clamp if !is_float(argument) => (2 * count, 0),
        CountTrailingZeros | CountLeadingZeros | CountOneBits | ReverseBits => (count, 0),
        ExtractBits | InsertBits | FirstTrailingBit | FirstLeadingBit => (count, 0),
        _ => (0, 0),
    };
    CountedWork { special_ops: special.into(), ..of_kind(argument, operations) }
}
