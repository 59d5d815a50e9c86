//! The heap of .NET.

use super::invocation::Invocation;
use super::sizes;
use crate::model::heap::Heap;
use crate::model::units::Bytes;

/// The first wins.
const PREFIXES: [&str; 2] = ["DOTNET_", "COMPlus_"];

pub fn is_run_by(invocation: &Invocation<'_>) -> bool {
    let is_dotnets = |name: &str| name.starts_with("DOTNET_") || name.starts_with("ASPNETCORE_");
    invocation.names_program("dotnet")
        || invocation.image_mentions(&["dotnet", "aspnet"])
        || invocation.variable_names().any(is_dotnets)
}

/// A size wins over a percentage.
pub fn heap(invocation: &Invocation<'_>) -> Option<Heap> {
    if let Some(size) = setting(invocation, "GCHeapHardLimit") {
        return Some(Heap::GcHeapHardLimit(Bytes(size)));
    }
    let percent = setting(invocation, "GCHeapHardLimitPercent")?;
    sizes::percentage(percent as f64).map(Heap::GcHeapHardLimitPercent)
}

/// Its variables are hexadecimal, with or without `0x`.
fn setting(invocation: &Invocation<'_>, name: &str) -> Option<u64> {
    let value = PREFIXES
        .iter()
        .find_map(|prefix| invocation.variable(&format!("{prefix}{name}")))?;
    let value = value.trim().to_ascii_lowercase();
    let number = u64::from_str_radix(value.trim_start_matches("0x"), 16).ok()?;
    (number > 0).then_some(number)
}
