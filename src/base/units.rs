//! Quantities that print themselves to three significant digits. GB and G mean 10^9; sizes are binary.

use std::fmt::{self, Display, Formatter};

pub(crate) const KIB: u64 = 1 << 10;
pub(crate) const MIB: u64 = 1 << 20;
pub(crate) const GIB: u64 = 1 << 30;
/// The largest integer that a JavaScript number holds exactly. Sizes, offsets and their totals stay within it.
pub(crate) const EXACT_INTEGER: u64 = (1 << 53) - 1;

/// Nanoseconds in a microsecond.
pub(crate) const US: f64 = 1e3;
/// Nanoseconds in a millisecond.
pub(crate) const MS: f64 = 1e6;

/// A plain number.
pub(crate) struct Figure(pub f64);
/// A time in nanoseconds.
pub(crate) struct Nanos(pub f64);
/// A size in bytes.
pub(crate) struct Bytes(pub u64);
/// A bandwidth in GB/s.
pub(crate) struct Gbps(pub f64);
/// A rate of arithmetic in GFLOP/s.
pub(crate) struct Gflops(pub f64);
/// A share, where 1 is 100%.
pub(crate) struct Share(pub f64);

impl Display for Figure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let size = self.0.abs();
        if size == 0.0 {
            return f.write_str("0");
        }
        if !(1e-4..1e12).contains(&size) {
            return write!(f, "{:.1e}", self.0);
        }
        // The nudge counts 9.996 as the 10.0 that it prints as.
        let decimals = (2.0 - (size * 1.0005).log10().floor()).max(0.0) as usize;
        write!(f, "{:.decimals$}", self.0)
    }
}

/// Writes `value` in the largest of `units`, each a thousand times the last, that keeps it at 1 or more.
fn scaled(f: &mut Formatter<'_>, mut value: f64, units: &[&str]) -> fmt::Result {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        value /= 1e3;
        unit += 1;
    }
    write!(f, "{} {}", Figure(value), units[unit])
}

impl Display for Nanos {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        scaled(f, self.0, &["ns", "µs", "ms", "s"])
    }
}

impl Display for Gbps {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        scaled(f, self.0, &["GB/s", "TB/s"])
    }
}

impl Display for Gflops {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        scaled(f, self.0, &["GFLOP/s", "TFLOP/s"])
    }
}

impl Display for Share {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", Figure(self.0 * 100.0))
    }
}

impl Display for Bytes {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let units = [(GIB << 10, "TiB"), (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")];
        let (size, name) = units.into_iter().find(|(size, _)| self.0 >= *size).unwrap_or((1, "B"));
        if self.0.is_multiple_of(size) {
            write!(f, "{} {name}", self.0 / size)
        } else {
            write!(f, "{} {name}", Figure(self.0 as f64 / size as f64))
        }
    }
}

/// Reads a printed quantity back, as a number in the one unit that is used for its kind whatever its size.
/// It is `None` for text that is not one quantity, such as a shape or a range.
pub(crate) fn plain_amount(text: &str) -> Option<(f64, &str)> {
    // An uncertainty or a remark may follow the quantity.
    let quantity = text.split(['±', '(']).next()?.trim();
    let (number, unit) = match quantity.split_once(' ') {
        Some(parts) => parts,
        None => quantity.split_at(quantity.trim_end_matches(['%', '×']).len()),
    };
    let (thousands, binary, unit) = match unit {
        "µs" => (1, 1, "ns"),
        "ms" => (2, 1, "ns"),
        "s" => (3, 1, "ns"),
        "TB/s" => (1, 1, "GB/s"),
        "TFLOP/s" => (1, 1, "GFLOP/s"),
        "TOP/s" => (1, 1, "GOP/s"),
        "KiB" => (0, KIB, "B"),
        "MiB" => (0, MIB, "B"),
        "GiB" => (0, GIB, "B"),
        "TiB" => (0, GIB << 10, "B"),
        _ if unit.contains(' ') => return None,
        _ => (0, 1, unit),
    };
    // Multiplying by a thousand would turn 1.1 µs into 1100.0000000000002 ns, so the exponent is changed.
    let value: f64 = format!("{number}e{}", 3 * thousands).parse().or_else(|_| number.parse()).ok()?;
    Some((value * binary as f64, unit)).filter(|(value, _)| value.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_quantities_are_read_back_in_one_unit_for_each_kind() {
        for (text, expected) in [
            ("1.10 µs ±0.3%", Some((1100.0, "ns"))),
            ("4.65 TB/s", Some((4650.0, "GB/s"))),
            ("1.50 KiB", Some((1536.0, "B"))),
            ("+5.0%", Some((5.0, "%"))),
            ("2.00× (estimated)", Some((2.0, "×"))),
            ("3.2e-7", Some((3.2e-7, ""))),
            ("576 × 1536", None),
            ("-1.0% to +2.0%", None),
            ("under 2 µs", None),
            ("NaN", None),
            ("–", None),
        ] {
            assert_eq!(plain_amount(text), expected, "{text}");
        }
    }

    #[test]
    fn quantities_keep_three_digits_in_a_fitting_unit() {
        assert_eq!(Nanos(65_536.0).to_string(), "65.5 µs");
        assert_eq!(Nanos(999.7).to_string(), "1.00 µs");
        assert_eq!(Nanos(4e12).to_string(), "4000 s");
        assert_eq!(Gbps(4648.0).to_string(), "4.65 TB/s");
        assert_eq!(Gflops(0.012_34).to_string(), "0.0123 GFLOP/s");
        assert_eq!(Share(0.099_96).to_string(), "10.0%");
        assert_eq!(Figure(3.2e-7).to_string(), "3.2e-7");
        assert_eq!(Bytes(9_437_184).to_string(), "9 MiB");
        assert_eq!(Bytes(1536).to_string(), "1.50 KiB");
        assert_eq!(Bytes(0).to_string(), "0 B");
    }
}
