//! A witness says between which times each end took place. Where that fits an end that is already known, and that this
//! witness hasn't told of yet, it is the same one. So there are as few ends as explain all the series.

use super::end::Cause;

/// The recorder and the pod's status give one kill times that differ by this much.
const SAME_END_MILLIS: i64 = 3_000;

#[derive(Clone)]
pub struct ReportedEnd {
    pub earliest: i64,
    pub latest: i64,
    pub cause: Cause,
    /// It may be from before the window, so it only adds detail to an end that is known.
    pub is_doubtful: bool,
}

pub fn corroborate(known: &mut Vec<ReportedEnd>, mut witness: Vec<ReportedEnd>) {
    known.sort_by_key(|end| end.latest);
    witness.sort_by_key(|report| report.latest);
    let mut new = Vec::new();
    let mut unmatched = known.iter_mut().peekable();
    for report in witness {
        while unmatched
            .next_if(|end| end.latest + SAME_END_MILLIS < report.earliest)
            .is_some()
        {}
        match unmatched.next_if(|end| end.earliest - SAME_END_MILLIS <= report.latest) {
            Some(end) => end.confirm(report),
            None if report.is_doubtful => {}
            None => new.push(report),
        }
    }
    known.append(&mut new);
}

impl ReportedEnd {
    pub fn between(earliest: i64, latest: i64, cause: Cause) -> Self {
        Self {
            earliest,
            latest,
            cause,
            is_doubtful: false,
        }
    }

    fn confirm(&mut self, other: Self) {
        self.latest = self.latest.min(other.latest);
        self.earliest = self.earliest.min(self.latest);
        match other.cause {
            // memgap saw the kernel do it, even if the runtime reported a plain error.
            Cause::OomKill {
                scope,
                is_in_status: false,
            } => {
                self.cause = Cause::OomKill {
                    scope,
                    is_in_status: true,
                }
            }
            Cause::Eviction {
                is_for_memory: true,
            } => self.cause = other.cause,
            _ => {}
        }
    }
}
