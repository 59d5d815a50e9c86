//! The flight recorder's samples as a small chart.

use askama::Template;
use jiff::Timestamp;

use crate::memory::oom::sample::Sample;
use crate::model::units::Bytes;
use crate::report::{oom, units};

/// A limit more than this many times the highest sample is left out, or it would flatten the line.
const FURTHEST_LIMIT: f64 = 4.0;

/// Its points are in a box of 100 by 100, which the page stretches.
#[derive(Template)]
#[template(path = "exporter/node/page/trend.html")]
pub struct Trend {
    unreclaimable: String,
    working_set: String,
    /// What the top edge stands for.
    top: String,
    top_is_limit: bool,
    start: String,
    end: &'static str,
}

impl Trend {
    pub fn until_now(samples: &[Sample], limit: Option<Bytes>, now: Timestamp) -> Option<Self> {
        let start = oom::ago(samples.first()?.time, now);
        Self::new(samples, limit, start, "now")
    }

    pub fn until_kill(samples: &[Sample], limit: Option<Bytes>) -> Option<Self> {
        let span = samples.last()?.time.duration_since(samples.first()?.time);
        let start = format!("{} before", units::roughly(span.as_secs().unsigned_abs()));
        Self::new(samples, limit, start, "killed")
    }

    /// None for fewer than two samples, which make no line.
    fn new(
        samples: &[Sample],
        limit: Option<Bytes>,
        start: String,
        end: &'static str,
    ) -> Option<Self> {
        let [first, .., last] = samples else {
            return None;
        };
        let highs = samples
            .iter()
            .map(|each| each.kubelet_wss_bytes.max(each.unreclaimable_bytes));
        let highest = highs.max()?;
        let limit = limit.filter(|limit| limit.as_f64() <= FURTHEST_LIMIT * highest.as_f64());
        let top = limit.unwrap_or(highest);
        let seconds = last
            .time
            .duration_since(first.time)
            .as_secs_f64()
            .max(f64::EPSILON);
        let line = |figure: fn(&Sample) -> Bytes| {
            let points = samples.iter().map(|sample| {
                let x = sample.time.duration_since(first.time).as_secs_f64() / seconds;
                let y = (figure(sample).as_f64() / top.as_f64().max(1.0)).min(1.0);
                format!("{:.1},{:.0} ", 100.0 * x, 100.0 * (1.0 - y))
            });
            points.collect()
        };
        Some(Self {
            unreclaimable: line(|sample| sample.unreclaimable_bytes),
            working_set: line(|sample| sample.kubelet_wss_bytes),
            top: units::bytes(top),
            top_is_limit: limit.is_some(),
            start,
            end,
        })
    }
}
