//! Which part of the past.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::usage::WrongUsage;
use crate::model::series::{Window, millis, timestamp};
use crate::model::units::DAY;
use crate::report::print::complain;

const MAX_DAYS: u32 = 400;
/// The year comes first, since 01/02 is another day in each country.
const FORMATS: [&str; 3] = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S%.f"];

#[derive(Args)]
#[command(next_help_heading = "Prometheus")]
pub struct WindowFlags {
    /// Where to start: a duration before the end such as 7d, a date, or a time such as '2026-01-31 03:00' (UTC)
    #[arg(long, value_name = "TIME", value_parser = parse_moment)]
    since: Option<Moment>,
    /// Where to end: a duration before now such as 1d, a date, or a time [default: now]
    #[arg(long, value_name = "TIME", value_parser = parse_moment)]
    until: Option<Moment>,
}

#[derive(Clone, Copy)]
enum Moment {
    At(Timestamp),
    /// With no zone.
    TakenAsUtc(Timestamp),
    Before(Duration),
}

impl WindowFlags {
    pub fn is_given(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    pub fn end(&self) -> Timestamp {
        let now = timestamp(Timestamp::now().as_second() * 1000);
        self.until.map_or(now, |until| until.counted_from(now))
    }

    /// `default` is the length without --since.
    pub fn window(&self, default: Duration) -> Result<Window> {
        let end = self.end();
        let since = self.since.unwrap_or(Moment::Before(default));
        let start = since.counted_from(end);
        if start >= end {
            let text = format!("--since ({start}) must be before --until ({end})");
            return Err(WrongUsage(text).into());
        }
        let window = Window { start, end };
        if window.length() > MAX_DAYS * DAY {
            let text = format!("--since reaches back more than the limit of {MAX_DAYS} days");
            return Err(WrongUsage(text).into());
        }
        for (flag, moment) in [("--since", self.since), ("--until", self.until)] {
            if let Some(Moment::TakenAsUtc(time)) = moment {
                let time = time.strftime("%F %H:%M");
                complain(
                    "note",
                    &format!(
                        "{flag} is taken as {time} UTC. For another zone, add it, as in +01:00"
                    ),
                );
            }
        }
        Ok(window)
    }
}

impl Moment {
    fn counted_from(self, end: Timestamp) -> Timestamp {
        match self {
            Self::At(time) | Self::TakenAsUtc(time) => time,
            Self::Before(length) => timestamp(end.as_millisecond().saturating_sub(millis(length))),
        }
    }
}

fn parse_moment(text: &str) -> Result<Moment, &'static str> {
    let text = text.trim();
    if text == "now" {
        return Ok(Moment::Before(Duration::ZERO));
    }
    if let Ok(length) = humantime::parse_duration(text.trim_end_matches(" ago")) {
        return Ok(Moment::Before(length));
    }
    parse_time(text).ok_or(
        "write a duration such as 90m or 7d, a date such as 2026-01-31, or a time such as '2026-01-31 03:00'. \
         That is UTC unless an offset follows, as in '2026-01-31 03:00 +01:00'",
    )
}

fn parse_time(text: &str) -> Option<Moment> {
    if let Ok(time) = text.parse() {
        return Some(Moment::At(time));
    }
    let text = text.to_uppercase();
    let in_utc = ["UTC", "GMT", "Z"]
        .iter()
        .find_map(|zone| text.strip_suffix(zone));
    let text = in_utc
        .unwrap_or(&text)
        .trim_end()
        .replace('/', "-")
        .replace('T', " ");
    if let Ok(time) = text.replace(" +", "+").replace(" -", "-").parse() {
        return Some(Moment::At(time));
    }
    let mut readings = FORMATS
        .iter()
        .filter_map(|format| DateTime::strptime(format, &text).ok());
    let time = readings.find(|time| time.year() >= 1970)?;
    let time = Offset::UTC.to_timestamp(time).ok()?;
    Some(match in_utc {
        Some(_) => Moment::At(time),
        None => Moment::TakenAsUtc(time),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_taken_as_people_type_it() {
        let now = "2026-02-01T00:00:00Z".parse().unwrap();
        let read = |text| parse_moment(text).map(|moment| moment.counted_from(now).to_string());
        for text in [
            "2026-01-31",
            "2026/1/31",
            "2026-01-31 UTC",
            "1d",
            "1 day ago",
        ] {
            assert_eq!(read(text).as_deref(), Ok("2026-01-31T00:00:00Z"), "{text}");
        }
        for text in [
            "2026-01-31 03:00",
            "2026-01-31 3:00",
            "2026-01-31T03:00",
            "2026-01-31 03:00:00",
            "2026-01-31 03:00 utc",
            "2026-01-31T03:00:00Z",
            "2026-01-31 04:00 +01:00",
            "2026-01-30 22:00 -0500",
            "2026-01-31 03:00:00 +0000 UTC",
        ] {
            assert_eq!(read(text).as_deref(), Ok("2026-01-31T03:00:00Z"), "{text}");
        }
        for unclear in [
            "01/02/2026",
            "01-02-26",
            "2026-02-30",
            "2026-01-31 03:00 CST",
            "03:00",
            "7",
        ] {
            assert!(read(unclear).is_err(), "{unclear}");
        }
    }
}
