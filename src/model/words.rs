//! The few phrases that errors need as well as reports.

use std::fmt::Display;

use serde::Serialize;

/// Exactly, in the units that the flags take: `1m 30s`, `14d`.
pub fn seconds(seconds: i64) -> String {
    let total = seconds.unsigned_abs();
    let units = [
        (total / 86_400, "d"),
        (total / 3600 % 24, "h"),
        (total / 60 % 60, "m"),
        (total % 60, "s"),
    ];
    let used = units.into_iter().filter(|&(amount, _)| amount > 0);
    let texts: Vec<String> = used
        .map(|(amount, unit)| format!("{amount}{unit}"))
        .collect();
    if texts.is_empty() {
        return "0s".to_owned();
    }
    texts.join(" ")
}

pub fn count(number: impl Into<i128>, noun: &str) -> String {
    let number = number.into();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few, and how many more there are.
pub fn names(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 4;
    // "And 1 more" would be no shorter than the name.
    let shown = if names.len() > SHOWN + 1 {
        SHOWN
    } else {
        names.len()
    };
    let first: Vec<&str> = names.iter().take(shown).map(AsRef::as_ref).collect();
    match names.len() - shown {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// To follow an object's name.
pub fn in_namespace(namespace: &Option<impl Display>) -> String {
    match namespace {
        Some(namespace) => format!(" in namespace {namespace}"),
        None => String::new(),
    }
}

/// A variant's name as the JSON has it.
pub fn key(variant: impl Serialize) -> String {
    let name = serde_json::to_value(variant).unwrap_or_default();
    name.as_str().unwrap_or_default().to_owned()
}
