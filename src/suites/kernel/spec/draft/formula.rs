//! Writes a size as arithmetic over the params, so that it follows when one of them is changed.
//!
//! A size is nearly always a product of params and a number. The power of each param is found by doubling it.

use super::sizes::{Choice, Sizer, Sizes, Variable};

/// A remainder up to this share of a size, such as a stencil's border, is written as an addition.
const LARGEST_REMAINDER: f64 = 0.2;

/// A formula's factors stay well within what a spec's arithmetic holds exactly.
const LARGEST_PRODUCT: f64 = (1u64 << 44) as f64;

/// One choice, with what follows from it and from doubling each of its variables.
pub(super) struct Doublings {
    pub choice: Choice,
    pub sizes: Sizes,
    doubled: Vec<(Variable, Sizes)>,
}

/// `times × product of the variables' powers / over + plus`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Formula {
    times: f64,
    over: f64,
    powers: Vec<(Variable, i32)>,
    plus: f64,
}

impl Doublings {
    pub fn new(sizer: &Sizer, choice: Choice) -> Self {
        let doubled = choice.iter().map(|(&variable, &value)| {
            let mut changed = choice.clone();
            changed.insert(variable, 2.0 * value);
            (variable, sizer.sizes(&changed))
        });
        Self { sizes: sizer.sizes(&choice), doubled: doubled.collect(), choice }
    }

    /// The formula that gives at least this size.
    pub fn formula(&self, size: impl Fn(&Sizes) -> Option<f64>) -> Option<Formula> {
        let value = size(&self.sizes)?;
        let power = |sizes| {
            let power = size(sizes).map_or(0.0, |doubled| (doubled / value).log2());
            Some(power.round()).filter(|whole| (power - whole).abs() < 0.25 && whole.abs() <= 3.0)
        };
        let powers = self.doubled.iter().map(|(variable, sizes)| Some((*variable, power(sizes)? as i32)));
        // A size that is no such product is written as the plain number that it is now.
        let mut powers: Vec<_> = powers.collect::<Option<_>>().unwrap_or_default();
        powers.retain(|(_, power)| *power != 0);
        let all_factors: f64 =
            powers.iter().map(|(variable, power)| self.choice[variable].powi(power.abs())).product();
        if all_factors > LARGEST_PRODUCT {
            powers.clear();
        }
        let product: f64 =
            powers.iter().map(|(variable, power)| self.choice[variable].powi(*power)).product();
        let share = value / product;
        // An index that stops just short of the end, such as 4 * (n - 1), still means the whole.
        let (times, over) = if share >= 0.95 { (share.round(), 1.0) } else { (1.0, share.recip().round()) };
        let plus = (value - times * product / over).max(0.0).ceil();
        Some(match plus <= LARGEST_REMAINDER * value {
            true => Formula { times, over, powers, plus },
            false if over > 1.0 => Formula { times, over: over - 1.0, powers, plus: 0.0 },
            false => Formula { times: times + 1.0, over, powers, plus: 0.0 },
        })
    }
}

impl Formula {
    pub fn without_remainder(self) -> Self {
        Self { plus: 0.0, ..self }
    }

    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.powers.iter().map(|(variable, _)| *variable)
    }

    /// Whether it is a whole multiple of its variables' product over `divisor`.
    pub fn is_over_a_multiple_of(&self, divisor: f64) -> bool {
        self.over % divisor == 0.0
    }

    /// The arithmetic, divided by one more name where that is given. A plain number is written as a number.
    pub fn written(&self, name: impl Fn(Variable) -> String, divisor: Option<&str>) -> serde_json::Value {
        let factors = |number: f64, sign: i32| -> Vec<String> {
            let names = self
                .powers
                .iter()
                .flat_map(|&(variable, power)| vec![name(variable); (power * sign).max(0) as usize]);
            (number != 1.0).then(|| number.to_string()).into_iter().chain(names).collect()
        };
        let (above, mut below) = (factors(self.times, 1), factors(self.over, -1));
        below.extend(divisor.map(str::to_owned));
        let above = if above.is_empty() { "1".to_owned() } else { above.join(" * ") };
        let product = match below.as_slice() {
            [] if self.powers.is_empty() => return ((self.times + self.plus) as u64).into(),
            [] => above,
            [one] => format!("ceil({above} / {one})"),
            several => format!("ceil({above} / ({}))", several.join(" * ")),
        };
        if self.plus > 0.0 { format!("{product} + {}", self.plus) } else { product }.into()
    }
}
