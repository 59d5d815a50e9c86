//! Kubernetes quantities, such as `1.5Gi` and `200m`, parsed and printed exactly.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer};

use super::units::{Bytes, Milli};

const NANO: i128 = 1_000_000_000;
/// Kubernetes reads quantities as 64-bit integers, so nothing larger has a meaning.
const MAX_NANOS: i128 = i64::MAX as i128 * NANO;
const SMALLEST_MEANT_BYTES: f64 = 65536.0;
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    binary: bool,
}

/// By value, however it is written.
impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum QuantityError {
    #[error(
        "{0:?} is not a Kubernetes quantity: write a number and one suffix with no space, \
         such as 512Mi, 1.5Gi or 500M for memory and 250m for CPU (case matters, and there is no B)"
    )]
    Malformed(String),
    /// It still has the braces of a Helm template.
    #[error("{0:?} is an unrendered template: render it first, as with `helm template`")]
    Unrendered(String),
    /// It is below 0, or has no digits.
    #[error("{0:?} is not an amount of memory: write one such as 512Mi")]
    NotMemory(String),
    #[error(transparent)]
    Typo(MemoryTypo),
}

/// Too small for an amount of memory that anyone meant, such as `512m` for `512Mi`.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "{quantity} of memory is {bytes} bytes ({}): write Mi or Gi, as in 200Mi",
    if .bytes.fract() == 0.0 { "a bare number is bytes" } else { "m means thousandths" }
)]
pub struct MemoryTypo {
    pub quantity: Quantity,
    pub bytes: f64,
}

impl Quantity {
    /// To the nano, which is a quantity's own precision.
    pub fn nearest(value: f64) -> Option<Self> {
        format!("{value:.9}").parse().ok()
    }

    pub fn decimal(amount: Milli) -> Self {
        Self {
            nanos: (amount * (NANO / 1000)).0.clamp(-MAX_NANOS, MAX_NANOS),
            binary: false,
        }
    }

    /// One that has no binary suffix comes back from the API server in decimal form, so it starts out that way.
    pub fn binary(amount: Milli) -> Self {
        Self {
            binary: amount.0 % 1_024_000 == 0,
            ..Self::decimal(amount)
        }
    }

    /// For flags, where a typo can be refused.
    pub fn parse_memory(text: &str) -> Result<Self, QuantityError> {
        let quantity: Self = text.parse()?;
        if quantity.nanos < 0 || !text.contains(|c: char| c.is_ascii_digit()) {
            return Err(QuantityError::NotMemory(text.to_owned()));
        }
        match quantity.memory_typo() {
            Some(typo) => Err(QuantityError::Typo(typo)),
            None => Ok(quantity),
        }
    }

    pub fn memory_typo(self) -> Option<MemoryTypo> {
        let bytes = self.nanos as f64 / NANO as f64;
        let is_tiny = bytes > 0.0 && bytes < SMALLEST_MEANT_BYTES;
        (is_tiny && !self.binary).then_some(MemoryTypo {
            quantity: self,
            bytes,
        })
    }

    /// Thousandths, rounded away from zero like `MilliValue` in Kubernetes.
    pub fn milli_value(self) -> Milli {
        Milli(self.nanos.signum() * ((self.nanos.abs() + 999_999) / 1_000_000))
    }

    /// As Kubernetes converts it: the digits of the canonical form, times a power of ten.
    pub fn as_f64(self) -> f64 {
        let scale = [NANO, 1_000_000, 1000]
            .into_iter()
            .find(|scale| self.nanos % scale == 0)
            .unwrap_or(1);
        (self.nanos / scale) as f64 * (1.0 / (NANO / scale) as f64)
    }

    /// Whether it was written in Ki, Mi or the like.
    pub fn is_binary(self) -> bool {
        self.binary
    }

    pub fn bytes(self) -> Bytes {
        self.milli_value().bytes()
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        match parse(text.trim()) {
            Some(quantity) => Ok(quantity),
            None if text.contains("{{") => Err(QuantityError::Unrendered(text.to_owned())),
            None => Err(QuantityError::Malformed(text.to_owned())),
        }
    }
}

fn parse(text: &str) -> Option<Quantity> {
    if text.is_empty() {
        return None;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let (whole, rest) = split_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let (power_of_1024, power_of_10) = powers(suffix)?;

    // Long multiplication, lowest digit first: the text may have more digits than any integer holds.
    let mut digits: Vec<u32> = whole
        .bytes()
        .chain(fraction.bytes())
        .rev()
        .map(|d| u32::from(d - b'0'))
        .collect();
    for _ in 0..power_of_1024 {
        digits.extend([0; 4]);
        let mut carry = 0;
        for digit in &mut digits {
            carry += *digit * 1024;
            (*digit, carry) = (carry % 10, carry / 10);
        }
    }

    let shift = power_of_10 + 9 - i64::try_from(fraction.len()).ok()?;
    let (below_nano, kept) =
        digits.split_at(usize::try_from(-shift).unwrap_or(0).min(digits.len()));
    let nanos = kept
        .iter()
        .rfold(0_i128, |sum, &digit| {
            sum.saturating_mul(10).saturating_add(digit.into())
        })
        .saturating_mul(10_i128.saturating_pow(u32::try_from(shift.clamp(0, 40)).ok()?))
        .saturating_add(below_nano.iter().any(|&digit| digit != 0).into());
    Some(Quantity {
        nanos: sign * nanos.min(MAX_NANOS),
        binary: power_of_1024 > 0,
    })
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The powers of 1024 and of 10 that a suffix stands for.
fn powers(suffix: &str) -> Option<(usize, i64)> {
    if let Some(power) = BINARY_SUFFIXES.iter().position(|&known| known == suffix) {
        return Some((power, 0));
    }
    if let Some((_, power)) = DECIMAL_SUFFIXES
        .iter()
        .zip((-9..).step_by(3))
        .find(|&(&known, _)| known == suffix)
    {
        return Some((0, power));
    }
    Some((
        0,
        suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(),
    ))
}

/// The canonical form: the largest suffix that leaves an integer.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        let (mut number, base, suffixes) =
            if self.binary && self.nanos % NANO == 0 && self.nanos.abs() >= 1024 * NANO {
                (self.nanos / NANO, 1024, &BINARY_SUFFIXES[..])
            } else {
                (self.nanos, 1000, &DECIMAL_SUFFIXES[..])
            };
        let mut step = 0;
        while number % base == 0 && step + 1 < suffixes.len() {
            number /= base;
            step += 1;
        }
        write!(f, "{number}{}", suffixes[step])
    }
}

impl serde::Serialize for Quantity {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse(),
            bare => bare.to_string().parse(),
        }
        .map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn bytes_are_exact() {
        for (text, bytes) in [
            ("1.5Gi", 1_610_612_736),
            ("0.5Gi", 536_870_912),
            ("1.2Gi", 1_288_490_189),
            ("64M", 64_000_000),
            ("1e9", 1_000_000_000),
            ("1E3", 1000),
            ("1E", 1_000_000_000_000_000_000),
            ("1Ei", 1 << 60),
            ("107374182400m", 107_374_183),
            ("200m", 1),
            ("+.5Ki", 512),
            ("5.", 5),
            ("Mi", 0),
            ("1e-99999", 1),
            ("0e99999", 0),
            (
                "1.00000000000000000000000000000000000000000000000001Ki",
                1025,
            ),
            ("9Ei", i64::MAX as u64),
            ("1e99999", i64::MAX as u64),
        ] {
            assert_eq!(quantity(text).bytes(), Bytes(bytes), "{text}");
        }
    }

    #[test]
    fn near_misses_are_refused() {
        for text in [
            "", "1K", "1KB", "1mi", "512mb", "1 Mi", "1e3Ki", "1e1.5", "1,5Gi", "1.2.3", "١٢",
        ] {
            assert!(
                text.parse::<Quantity>()
                    .unwrap_err()
                    .to_string()
                    .contains("not a Kubernetes quantity"),
                "{text}"
            );
        }
    }

    #[test]
    fn prints_the_canonical_form() {
        for (text, canonical) in [
            ("1.5Gi", "1536Mi"),
            ("1.2Gi", "1288490188800m"),
            ("0.5Ki", "512"),
            ("2.25", "2250m"),
            ("5000", "5k"),
        ] {
            assert_eq!(quantity(text).to_string(), canonical);
        }
    }

    #[test]
    fn memory_prints_as_an_hpas_status_has_it() {
        assert_eq!(
            [383_168_000, 383_168_512]
                .map(|bytes| Quantity::binary(Bytes(bytes).milli()).to_string()),
            ["383168k", "374188Ki"]
        );
    }

    #[test]
    fn bare_json_numbers_are_quantities() {
        let read = |json| {
            serde_json::from_str::<Quantity>(json)
                .unwrap()
                .milli_value()
                .0
        };
        assert_eq!(
            [read("2"), read("0.25"), read("1e9"), read("1e21")],
            [2000, 250, 10_i128.pow(12), MAX_NANOS / 1_000_000]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_properties())]

        #[test]
        fn printing_and_parsing_round_trip(text in "-?[0-9]{0,22}\\.[0-9]{0,14}([numkMGTPE]|[KMGTPE]i|e-?[0-9]{1,2})?") {
            let first = quantity(&text);
            prop_assert_eq!(quantity(&first.to_string()).nanos, first.nanos);
        }
    }
}
