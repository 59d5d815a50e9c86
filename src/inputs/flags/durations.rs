//! Durations as flags take them.

use std::time::Duration;

use crate::model::units::DAY;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.parse() {
        Ok(seconds) => Ok(Duration::from_secs(seconds)),
        Err(_) => humantime::parse_duration(text),
    };
    match parsed {
        Ok(duration) if duration <= DAY => Ok(duration),
        _ => Err("write a duration of up to a day, such as 30s or 5m".to_owned()),
    }
}

pub fn interval(text: &str) -> Result<Duration, String> {
    let interval = duration(text)?;
    if interval < SHORTEST_INTERVAL {
        return Err("the least is 100ms".to_owned());
    }
    Ok(interval)
}
