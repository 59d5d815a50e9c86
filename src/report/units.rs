//! Figures as people read them.

use std::cmp::Ordering;

use crate::model::units::Bytes;
pub use crate::model::words::{count, names, seconds};

const KI: u64 = 1 << 10;
const MI: u64 = 1 << 20;
const GI: u64 = 1 << 30;
const TI: u64 = 1 << 40;

/// In the units of a manifest, and short: `146Mi`, `4.1Mi`, `1.5Gi`. Cut, as by `kubectl top`: what fits must fit.
pub fn bytes(bytes: Bytes) -> String {
    shortened(bytes, |amount, unit| amount / unit)
}

/// The same rounded up, for an amount that must be enough.
pub fn bytes_at_least(bytes: Bytes) -> String {
    shortened(bytes, u128::div_ceil)
}

/// For one sentence, in which 17.9Gi would be hard to compare with 10039Mi.
pub fn bytes_alike<const N: usize>(amounts: [Bytes; N]) -> [String; N] {
    let has_large = amounts.iter().any(|amount| amount.0 >= 10 * GI);
    amounts.map(|amount| {
        if has_large && (GI..10 * GI).contains(&amount.0) {
            return format!("{}Gi", decimal(amount.as_f64() / GI as f64, 1));
        }
        bytes(amount)
    })
}

/// A difference, which can be below 0.
pub fn signed_bytes(difference: i64) -> String {
    let sign = if difference < 0 { "-" } else { "" };
    format!("{sign}{}", bytes(Bytes::of_difference(difference)))
}

fn shortened(Bytes(bytes): Bytes, divide: fn(u128, u128) -> u128) -> String {
    let (suffix, unit) = match bytes {
        0 => return "0".to_owned(),
        1..KI => return format!("{bytes}B"),
        KI..MI => return format!("{}Ki", divide(bytes.into(), KI.into())),
        MI..GI => ("Mi", MI),
        // Sizes near a node's are compared in Mi, unless Gi says the same.
        GI..TI if bytes < 10 * GI && !bytes.is_multiple_of(GI / 2) => ("Mi", MI),
        GI..TI => ("Gi", GI),
        TI.. => ("Ti", TI),
    };
    let tenths = divide(u128::from(bytes) * 10, unit.into());
    if tenths < 1000 && !tenths.is_multiple_of(10) {
        return format!("{}.{}{suffix}", tenths / 10, tenths % 10);
    }
    format!("{}{suffix}", divide(bytes.into(), unit.into()))
}

/// Cut to a whole number, as the HPA does. The nudge undoes the error of holding 0.29 in binary.
pub fn whole_percent(ratio: f64) -> i64 {
    (ratio * 100.0 + 1e-9_f64.copysign(ratio)) as i64
}

pub fn percent(ratio: f64) -> String {
    format!("{}%", whole_percent(ratio))
}

/// With at most `places` decimals.
pub fn decimal(number: f64, places: usize) -> String {
    format!("{number:.places$}")
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}

/// Percentage points, with their sign.
pub fn signed_points(points: i64) -> String {
    let sign = if points < 0 { '-' } else { '+' };
    format!("{sign}{}", count(points.unsigned_abs(), "point"))
}

/// In one unit, as kubectl gives an age: `45s`, `9m`, `3h`, `2d`.
pub fn roughly(seconds: u64) -> String {
    match seconds {
        0..120 => format!("{seconds}s"),
        120..7200 => format!("{}m", seconds / 60),
        7200..172_800 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86400),
    }
}

pub fn or_dash<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), show)
}

/// The largest first, and the absent last.
pub fn descending(a: Option<f64>, b: Option<f64>) -> Ordering {
    b.unwrap_or(f64::NEG_INFINITY)
        .total_cmp(&a.unwrap_or(f64::NEG_INFINITY))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_cut_and_never_rounded_up() {
        let sizes = [
            0,
            1023,
            4096,
            4_299_162,
            64_000_000,
            (147 << 20) - 1,
            3 << 29,
            2780 << 20,
            25 << 29,
            u64::MAX,
        ];
        let shown = [
            "0",
            "1023B",
            "4Ki",
            "4.1Mi",
            "61Mi",
            "146Mi",
            "1.5Gi",
            "2780Mi",
            "12.5Gi",
            "16777215Ti",
        ];
        assert_eq!(sizes.map(Bytes).map(bytes), shown);
    }

    #[test]
    fn percentages_are_cut_as_the_hpa_cuts_them() {
        assert_eq!([0.29, 1.149, -0.625].map(percent), ["29%", "114%", "-62%"]);
    }
}
