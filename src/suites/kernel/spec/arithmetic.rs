//! The arithmetic that a spec may write in place of a number. Unlike WGSL's, its division keeps the fraction.

use std::cell::Cell;

use super::problem::Problem;
use crate::wgsl::token::{self, Tokens};

/// The limit on brackets, signs and params defined by other params, together. It keeps the recursion within wasm's stack.
const MOST_NESTING: u32 = 64;
/// The limit on an expression's length, which is far longer than anyone writes.
const LONGEST_EXPRESSION: usize = 4096;
/// Past this, an f64 skips whole numbers.
const LARGEST: f64 = (1u64 << 53) as f64;
const FUNCTIONS: &str = "ceil, floor, round, abs, sqrt, log2, pow, min and max";

/// The binary operators, and how tightly each binds. One that begins with another comes before it.
const OPERATORS: [(&[&str], u8); 16] = [
    (&["|", "|"], 0),
    (&["&", "&"], 1),
    (&["<", "<"], 3),
    (&[">", ">"], 3),
    (&["<", "="], 2),
    (&[">", "="], 2),
    (&["=", "="], 2),
    (&["!", "="], 2),
    (&["<"], 2),
    (&[">"], 2),
    (&["+"], 4),
    (&["-"], 4),
    (&["*", "*"], POWER),
    (&["*"], 5),
    (&["/"], 5),
    (&["%"], 5),
];
/// How tightly `**` binds. It is the only operator that binds more tightly than a sign.
const POWER: u8 = 6;

/// Gives names their values.
pub(super) trait Names {
    /// The value of a name, or of a part of one such as `TILE.x` or `SIZES[2]`.
    fn value_of(&self, name: &str) -> Result<f64, Problem>;

    /// How deeply the expressions being evaluated are nested, counted across the names that they use.
    fn depth(&self) -> &Cell<u32>;
}

pub(super) fn evaluate(text: &str, names: &dyn Names) -> Result<f64, Problem> {
    if text.len() > LONGEST_EXPRESSION {
        return Err(format!("it is longer than the limit of {LONGEST_EXPRESSION} characters").into());
    }
    let tokens = token::split(text);
    if tokens.is_empty() {
        return Err("it is empty, and must be a number or arithmetic".into());
    }
    let mut parser = ArithmeticParser { rest: &tokens, names };
    let value = parser.binary(0)?;
    match parser.rest {
        [] => Ok(value),
        [",", ..] => Err("`,` was not expected; write numbers with no commas, such as 1048576 or 0.5".into()),
        ["=", ..] => Err("`=` was not expected; write `==` to compare".into()),
        [token, ..] => Err(format!("`{token}` was not expected").into()),
    }
}

struct ArithmeticParser<'a> {
    rest: Tokens<'a, 'a>,
    names: &'a dyn Names,
}

impl<'a> ArithmeticParser<'a> {
    fn next(&mut self) -> Result<&'a str, Problem> {
        let (first, rest) = self.rest.split_first().ok_or("it ends too soon")?;
        self.rest = rest;
        Ok(first)
    }

    /// Moves past the next token if it is `mark`.
    fn takes(&mut self, mark: &str) -> bool {
        self.rest.first() == Some(&mark) && self.next().is_ok()
    }

    /// An expression and the bracket that closes it.
    fn until(&mut self, closing: &str) -> Result<f64, Problem> {
        let value = self.binary(0)?;
        if self.takes(closing) { Ok(value) } else { Err(format!("a `{closing}` is missing").into()) }
    }

    fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Result<f64, Problem>) -> Result<f64, Problem> {
        let depth = self.names.depth();
        if depth.get() >= MOST_NESTING {
            return Err(format!("it nests deeper than the limit of {MOST_NESTING}").into());
        }
        depth.set(depth.get() + 1);
        let outcome = inner(self);
        depth.set(depth.get() - 1);
        outcome
    }

    /// An expression whose operators bind at least as tightly as `least`.
    fn binary(&mut self, least: u8) -> Result<f64, Problem> {
        let mut left = self.nested(Self::operand)?;
        loop {
            let next = OPERATORS.iter().find(|(marks, _)| self.rest.starts_with(marks));
            let Some(&(marks, rank)) = next.filter(|(_, rank)| *rank >= least) else { return Ok(left) };
            self.rest = &self.rest[marks.len()..];
            let right = if rank == POWER {
                self.nested(|parser| parser.binary(rank))?
            } else {
                self.binary(rank + 1)?
            };
            left = apply(&marks.concat(), left, right)?;
        }
    }

    fn operand(&mut self) -> Result<f64, Problem> {
        match self.next()? {
            "-" => Ok(-self.binary(POWER)?),
            "!" => Ok((self.binary(POWER)? == 0.0).into()),
            "(" => self.until(")"),
            "true" => Ok(1.0),
            "false" => Ok(0.0),
            name if token::is_name(name) && self.takes("(") => {
                let mut arguments = vec![self.binary(0)?];
                while self.takes(",") {
                    arguments.push(self.binary(0)?);
                }
                if self.takes(")") { call(name, &arguments) } else { Err("a `)` is missing".into()) }
            }
            name if token::is_name(name) => {
                let mut path = name.to_owned();
                loop {
                    if self.takes(".") {
                        path = format!("{path}.{}", self.next()?);
                    } else if self.takes("[") {
                        path = format!("{path}[{}]", self.until("]")?);
                    } else {
                        return self.names.value_of(&path);
                    }
                }
            }
            text => literal(text).ok_or_else(|| format!("`{text}` was not expected").into()),
        }
    }
}

/// A comparison gives 1 or 0.
fn apply(operator: &str, a: f64, b: f64) -> Result<f64, Problem> {
    bounded(match operator {
        "/" | "%" if b == 0.0 => return Err("it divides by zero".into()),
        "/" => a / b,
        "%" => a % b,
        "*" => a * b,
        "+" => a + b,
        "-" => a - b,
        "**" => a.powf(b),
        "<<" => a * b.exp2(),
        ">>" => (a / b.exp2()).floor(),
        "<" => (a < b).into(),
        "<=" => (a <= b).into(),
        ">" => (a > b).into(),
        ">=" => (a >= b).into(),
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "&&" => (a != 0.0 && b != 0.0).into(),
        _ => (a != 0.0 || b != 0.0).into(),
    })
}

fn bounded(value: f64) -> Result<f64, Problem> {
    match value.abs() {
        size if size <= LARGEST => Ok(value),
        size if size.is_nan() => Err("it is not a number".into()),
        _ => Err("it overflows the limit of 2^53".into()),
    }
}

/// A number as WGSL or JavaScript writes it.
fn literal(text: &str) -> Option<f64> {
    let digits = text.trim_end_matches(['u', 'i']);
    let whole = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16).ok(),
        None => digits.parse().ok(),
    };
    let real = || text.trim_end_matches(['f', 'h']).parse().ok().filter(|real: &f64| real.is_finite());
    whole.map(|whole| whole as f64).or_else(real)
}

fn call(name: &str, values: &[f64]) -> Result<f64, Problem> {
    bounded(match (name.to_ascii_lowercase().as_str(), values) {
        ("u32" | "i32", [x]) => x.trunc(),
        ("f32" | "f16", [x]) => *x,
        ("ceil", [x]) => x.ceil(),
        ("floor", [x]) => x.floor(),
        ("round", [x]) => x.round(),
        ("abs", [x]) => x.abs(),
        ("sqrt", [x]) => x.sqrt(),
        ("log2", [x]) => x.log2(),
        ("pow", [x, y]) => x.powf(*y),
        ("min", _) => values.iter().copied().fold(f64::MAX, f64::min),
        ("max", _) => values.iter().copied().fold(f64::MIN, f64::max),
        _ => {
            let count = values.len();
            return Err(
                format!("there is no function `{name}` of {count} values; there are {FUNCTIONS}").into()
            );
        }
    })
}
