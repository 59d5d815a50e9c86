//! Amounts of memory as programs' own settings write them.

use super::invocation::{Invocation, options};
use crate::model::program::StatedSize;
use crate::model::units::Bytes;

const OF_MEMORY: [&str; 5] = ["mem", "buffer", "cache", "heap", "malloc"];
/// In `CACHE_TTL=30m`, the `m` is minutes.
const OF_OTHER_THINGS: [&str; 10] = [
    "ttl", "time", "expir", "interval", "period", "duration", "age", "disk", "secret", "password",
];
/// memcached takes bare megabytes.
const OF_MEMCACHED: [&str; 3] = ["-m", "--memory-limit", "MEMCACHED_CACHE_SIZE"];
/// A smaller number with no unit is a count or a port.
const LEAST_STATED: Bytes = Bytes::mib(1);

/// The largest size among the settings whose name speaks of memory.
pub fn largest_stated(invocation: &Invocation<'_>) -> Option<StatedSize> {
    let is_memcached =
        invocation.names_program("memcached") || invocation.image_name() == "memcached";
    let variables = invocation
        .variable_names()
        .filter_map(|name| Some((name, invocation.variable(name)?)));
    let settings = variables
        .flat_map(|(name, value)| options(value).chain([(name, value)]))
        .chain(options(&invocation.line));
    let sizes = settings.filter_map(|(name, value)| {
        let size = if is_memcached && OF_MEMCACHED.contains(&name) {
            shifted(value, 20)
        } else {
            stated(name, value)
        };
        Some((size.filter(|size| *size >= LEAST_STATED)?, name))
    });
    sizes.max().map(|(bytes, name)| StatedSize {
        setting: name.to_owned(),
        bytes,
    })
}

/// Every unit counts as binary, which is at most 10% too much.
fn stated(name: &str, value: &str) -> Option<Bytes> {
    let unit = value.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number: f64 = value.strip_suffix(unit)?.parse().ok()?;
    let name = name.to_ascii_lowercase();
    if !is_of_memory(&name) {
        return None;
    }
    // As in `--wiredTigerCacheSizeGB 2`.
    let in_name = ["kb", "mb", "gb", "mib"]
        .into_iter()
        .find(|in_name| unit.is_empty() && name.ends_with(in_name));
    let unit = in_name.unwrap_or(unit).to_ascii_lowercase();
    let shift = match unit.trim_end_matches('b').trim_end_matches('i') {
        "" => 0,
        "k" => 10,
        "m" => 20,
        "g" => 30,
        "t" => 40,
        _ => return None,
    };
    Some(Bytes(1 << shift).times(number))
}

fn is_of_memory(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
    let mut words = name.split(['-', '_', '.']);
    let is_other = |word: &str| OF_OTHER_THINGS.iter().any(|sign| word.starts_with(sign));
    name.chars().all(is_plain)
        && OF_MEMORY.iter().any(|sign| name.contains(sign))
        && !words.any(is_other)
}

/// `units` are suffixes with their powers of two. With none of them, it is bytes.
pub fn with_unit(text: &str, units: &[(&str, u32)]) -> Option<Bytes> {
    for &(suffix, shift) in units {
        if let Some(digits) = text.strip_suffix(suffix) {
            return shifted(digits, shift);
        }
    }
    shifted(text, 0)
}

/// A size of 0 leaves the choice to the program.
pub fn shifted(digits: &str, shift: u32) -> Option<Bytes> {
    let bytes = digits.parse::<u64>().ok()?.checked_mul(1 << shift)?;
    (bytes > 0).then_some(Bytes(bytes))
}

pub fn percentage(percent: f64) -> Option<f64> {
    (percent > 0.0 && percent <= 100.0).then_some(percent)
}
