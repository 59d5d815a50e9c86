//! What the page says when it has found nothing wrong: no more than was measured.

use jiff::Timestamp;

use crate::memory::node::NodeReport;
use crate::report::oom::ago;

/// A record shorter than this, in seconds, may have missed a slow leak or the kill that restarted the exporter.
const SHORT_RECORD: i64 = 600;

pub struct AllClear {
    pub text: String,
    /// Only then is it green.
    pub is_whole: bool,
}

impl AllClear {
    /// None if nothing was measured.
    pub fn of(report: &NodeReport, now: Timestamp, is_current: bool) -> Option<Self> {
        let running = report.containers().filter(|(_, each)| each.is_running());
        let all = running.clone().count();
        let measured = running.filter(|(_, each)| each.memory.is_some()).count();
        if measured == 0 {
            return None;
        }
        let knows_eviction = report.outlook().is_some() && report.unranked().is_empty();
        let deaths = match report.source.as_str() {
            "host" => "OOM kill",
            _ => "OOM kill, eviction or crash loop",
        };
        let nobody = match all - measured {
            0 => "no container".to_owned(),
            _ => format!("no container that has figures ({measured} of {all})"),
        };
        let dangers = if knows_eviction {
            "its limit or eviction"
        } else {
            "its limit"
        };
        let since = report.lifetime.recording_since;
        let is_long =
            since.is_some_and(|since| now.as_second() - since.as_second() >= SHORT_RECORD);
        let record = match since {
            Some(since) if is_long => format!("The record began {}.", ago(since, now)),
            Some(since) => format!(
                "The record began only {}, so an earlier kill or a slow leak may not show.",
                ago(since, now)
            ),
            None => "The flight recorder is off, so a leak or a kill may not show.".to_owned(),
        };
        Some(Self {
            text: format!("No recent {deaths} is known, and {nobody} is near {dangers}. {record}"),
            is_whole: is_long && is_current && measured == all,
        })
    }
}
