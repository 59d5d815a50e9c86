//! Times, amounts and names within a sentence.

use jiff::Timestamp;

use crate::hpa::replay::model::Extreme;
use crate::hpa::scaling_events::metrics::amount;
use crate::model::history::History;
use crate::model::history::pods::{CACHE, RSS};
use crate::model::hpa::{Source, Target};
use crate::model::resources::Resource;
use crate::model::units::{Bytes, DAY_SECONDS};
use crate::report::chart::model::Unit;
use crate::report::units;

pub fn subject(history: &History) -> String {
    let (start, end) = (history.grid.start(), history.grid.end());
    let window = format!(
        "From {} to {} UTC",
        start.strftime("%Y-%m-%d %H:%M"),
        end.strftime(if is_one_day(history) {
            "%H:%M"
        } else {
            "%Y-%m-%d %H:%M"
        })
    );
    if history.target.name.is_empty() {
        return format!("{window}.");
    }
    format!(
        "{window}. It scales {} {}.",
        history.target.kind, history.target.name
    )
}

fn is_one_day(history: &History) -> bool {
    let day = |time: Timestamp| time.as_second().div_euclid(DAY_SECONDS);
    day(history.grid.start()) == day(history.grid.end())
}

/// With the day only where the window has more than one.
pub fn time(history: &History, time: Timestamp) -> String {
    let format = if is_one_day(history) {
        "%H:%M"
    } else {
        "%b %-d %H:%M"
    };
    time.strftime(format).to_string()
}

/// In its two largest units.
pub fn duration(seconds: i64) -> String {
    let unit = match seconds {
        ..120 => 1,
        120..86_400 => 60,
        _ => 3600,
    };
    match seconds {
        ..120 => format!("{seconds}s"),
        _ => units::seconds((seconds + unit / 2) / unit * unit),
    }
}

pub fn times(count: usize) -> String {
    match count {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => format!("{count} times"),
    }
}

pub fn span(low: i32, high: i32) -> String {
    if low == high {
        low.to_string()
    } else {
        format!("{low} to {high}")
    }
}

pub fn metric(source: &Source) -> String {
    match source.container() {
        Some(container) => format!("{} of {container}", source.name()),
        None => source.name().to_owned(),
    }
}

pub fn unit(source: &Source, target: Target) -> Unit {
    match target {
        Target::Utilization(_) => Unit::Percent,
        _ if source.is_memory() => Unit::Bytes,
        _ => Unit::Number,
    }
}

pub fn target(source: &Source, target: Target) -> String {
    unit(source, target).show(amount(target))
}

/// `amount` is in cores or bytes.
pub fn resource(resource: Option<Resource>, amount: f64) -> String {
    match resource {
        Some(Resource::Cpu) => format!("{:.0}m", amount * 1000.0),
        _ => units::bytes(Bytes(amount.round() as u64)),
    }
}

pub fn part(part: Option<&str>) -> &str {
    match part {
        None => "working set",
        Some(RSS) => "heap (RSS)",
        Some(CACHE) => "cache",
        Some("shmem") => "shared memory",
        Some("kernel") => "kernel memory",
        Some("socket") => "socket buffers",
        Some("lazy_free") => "lazily freed memory",
        Some("huge_pages") => "huge pages",
        Some("locked") => "locked memory",
        Some("zswap") => "compressed swap",
        Some(_) => "other memory",
    }
}

pub fn extreme(extreme: Extreme) -> &'static str {
    match extreme {
        Extreme::AllFixed => "if memory is fixed",
        Extreme::AllShared => "if memory is shared",
    }
}

pub fn sentence(text: &str) -> String {
    let mut characters = text.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).chain(['.']).collect()
}

/// `change` is a share, as -0.25 for a quarter less.
pub fn relative(change: f64, [same, less, more]: [&str; 3]) -> String {
    let percent = (100.0 * change).round();
    match percent {
        _ if percent == 0.0 => format!("about {same}"),
        _ if !percent.is_finite() => more.to_owned(),
        ..0.0 => format!("{}% {less}", -percent),
        _ => format!("{percent}% {more}"),
    }
}
