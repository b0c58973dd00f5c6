//! Arithmetic over names: a spec's, and the constant expressions that size things in a shader.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::token;
use super::token::Tokens;

/// Brackets, signs and names defined by other names, together. It keeps the recursion within wasm's stack.
pub(crate) const MOST_NESTING: u32 = 64;
/// Past this, an f64 skips whole numbers.
const LARGEST: f64 = (1u64 << 53) as f64;
const FUNCTIONS: &str = "ceil, floor, round, abs, sqrt, log2, pow, min and max";

/// The reason that something has no value, as part of a sentence.
pub(crate) type Outcome<T> = Result<T, String>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Number {
    pub value: f64,
    /// True for a WGSL integer, whose division drops the remainder. A spec's numbers never are.
    pub integer: bool,
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self { value, integer: false }
    }
}

/// What gives names their values.
pub(crate) trait Names {
    const WGSL: bool;

    fn define(&self, name: &str) -> Outcome<Number>;

    fn memory(&self) -> &KnownValues;

    /// Each name is worked out once, so that names defined by pairs of names cannot take for ever.
    fn value_of(&self, name: &str) -> Outcome<Number> {
        let known = &self.memory().known;
        if let Some(outcome) = known.borrow().get(name) {
            return outcome.clone();
        }
        known.borrow_mut().insert(name.to_owned(), Err(format!("`{name}` is defined by itself")));
        let outcome = self.define(name);
        known.borrow_mut().insert(name.to_owned(), outcome.clone());
        outcome
    }

    fn evaluate(&self, tokens: Tokens) -> Outcome<Number>
    where
        Self: Sized,
    {
        let mut parser = Parser { rest: tokens, names: self };
        let number = parser.binary(0)?;
        parser.rest.first().map_or(Ok(number), |token| Err(format!("`{token}` was not expected")))
    }
}

#[derive(Default)]
pub(crate) struct KnownValues {
    known: RefCell<BTreeMap<String, Outcome<Number>>>,
    depth: Cell<u32>,
}

impl KnownValues {
    pub fn nested<T>(&self, inner: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        if self.depth.get() >= MOST_NESTING {
            return Err(format!("it nests deeper than the limit of {MOST_NESTING}"));
        }
        self.depth.set(self.depth.get() + 1);
        let outcome = inner();
        self.depth.set(self.depth.get() - 1);
        outcome
    }
}

struct Parser<'a, N> {
    rest: Tokens<'a>,
    names: &'a N,
}

impl<'a, N: Names> Parser<'a, N> {
    fn next(&mut self) -> Outcome<&'a str> {
        let (first, rest) = self.rest.split_first().ok_or("it ends too soon")?;
        self.rest = rest;
        Ok(first)
    }

    fn takes(&mut self, mark: &str) -> bool {
        self.rest.first() == Some(&mark) && self.next().is_ok()
    }

    fn close(&mut self) -> Outcome<()> {
        self.takes(")").then_some(()).ok_or_else(|| "a `)` is missing".to_owned())
    }

    /// Operators that bind at least as tightly as `least`.
    fn binary(&mut self, least: u8) -> Outcome<Number> {
        let mut left = self.names.memory().nested(|| self.operand())?;
        loop {
            let (operator, rank) = match self.rest {
                [operator @ ("&" | "|"), ..] if N::WGSL => (*operator, 0),
                ["<", "<", ..] => ("<<", 1),
                [">", ">", ..] => (">>", 1),
                ["*", "*", ..] => ("**", 4),
                [operator @ ("+" | "-"), ..] => (*operator, 2),
                [operator @ ("*" | "/" | "%"), ..] => (*operator, 3),
                _ => return Ok(left),
            };
            if rank < least {
                return Ok(left);
            }
            self.rest = &self.rest[operator.len()..];
            let right = match operator {
                "**" => self.names.memory().nested(|| self.binary(rank))?,
                _ => self.binary(rank + 1)?,
            };
            let (a, b, integer) = (left.value, right.value, left.integer && right.integer);
            let value = match operator {
                "/" | "%" if b == 0.0 => return Err("it divides by zero".into()),
                "/" if integer => (a / b).trunc(),
                "/" => a / b,
                "%" => a % b,
                "*" => a * b,
                "+" => a + b,
                "-" => a - b,
                "**" => a.powf(b),
                "&" => (a as i64 & b as i64) as f64,
                "|" => (a as i64 | b as i64) as f64,
                "<<" => a * b.exp2(),
                _ => (a / b.exp2()).floor(),
            };
            left = bounded(Number { value, integer })?;
        }
    }

    fn operand(&mut self) -> Outcome<Number> {
        match self.next()? {
            "-" => self.binary(4).map(|number| Number { value: -number.value, ..number }),
            "(" => self.binary(0).and_then(|inner| self.close().map(|()| inner)),
            "~" if N::WGSL => self.binary(4).map(|number| Number { value: -number.value - 1.0, ..number }),
            "true" => Ok(1.0.into()),
            "false" => Ok(0.0.into()),
            name if token::is_name(name) && self.takes("(") => {
                let mut arguments = vec![self.binary(0)?];
                while self.takes(",") {
                    arguments.push(self.binary(0)?);
                }
                self.close()?;
                bounded(call(name, &arguments, N::WGSL)?)
            }
            name if token::is_name(name) && self.takes(".") => {
                let component = self.next()?;
                self.names.value_of(&format!("{name}.{component}"))
            }
            name if token::is_name(name) => self.names.value_of(name),
            text => literal(text, N::WGSL).ok_or_else(|| format!("`{text}` was not expected")),
        }
    }
}

fn bounded(number: Number) -> Outcome<Number> {
    match number.value.abs() {
        size if size <= LARGEST => Ok(number),
        size if size.is_nan() => Err("it is not a number".into()),
        _ => Err("it overflows the limit of 2^53".into()),
    }
}

fn literal(text: &str, wgsl: bool) -> Option<Number> {
    let digits = text.trim_end_matches(['u', 'i']);
    let whole = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16).ok(),
        None => digits.parse().ok(),
    };
    match whole {
        Some(whole) => Some(Number { value: whole as f64, integer: wgsl }),
        None => text
            .trim_end_matches(['f', 'h'])
            .parse()
            .ok()
            .filter(|real: &f64| real.is_finite())
            .map(Number::from),
    }
}

fn call(name: &str, arguments: &[Number], wgsl: bool) -> Outcome<Number> {
    let values: Vec<f64> = arguments.iter().map(|number| number.value).collect();
    let integer = arguments.iter().all(|number| number.integer);
    let value = match (name.to_ascii_lowercase().as_str(), values.as_slice()) {
        ("u32" | "i32", [x]) => return Ok(Number { value: x.trunc(), integer: wgsl }),
        ("f32" | "f16", [x]) => return Ok((*x).into()),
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
            return Err(format!("there is no function `{name}` of {count} values; there are {FUNCTIONS}"));
        }
    };
    Ok(Number { value, integer })
}
