//! How often series were scraped, and so what is a gap in them.

use crate::model::series::{Sample, Series};

/// For want of two samples to tell it.
const USUAL_INTERVAL_MILLIS: i64 = 30_000;

#[derive(Clone, Copy)]
pub struct Scrapes {
    pub interval_millis: i64,
}

impl Scrapes {
    /// Takes the interval from the longest of some series.
    pub fn of<'a>(series: impl IntoIterator<Item = &'a Series>) -> Self {
        let longest = series.into_iter().max_by_key(|series| series.samples.len());
        let interval = longest.and_then(Series::interval_millis);
        Self {
            interval_millis: interval.unwrap_or(USUAL_INTERVAL_MILLIS).max(1),
        }
    }

    /// Samples that are further apart have a gap between them. One lost scrape is none.
    pub fn longest_pause_millis(self) -> i64 {
        self.interval_millis * 5 / 2
    }

    /// One run of samples from series that hold the same figure, as two jobs or a restarted exporter give.
    pub fn merged<'a>(self, all: impl IntoIterator<Item = &'a Series>) -> Vec<Sample> {
        let mut samples: Vec<(usize, Sample)> = Vec::new();
        for (source, series) in all.into_iter().enumerate() {
            samples.extend(series.samples.iter().map(|&sample| (source, sample)));
        }
        samples.sort_by_key(|(_, sample)| sample.millis);

        // It stays with one source for as long as that has samples: two that disagree for a moment would look like a change.
        let mut merged: Vec<Sample> = Vec::new();
        let mut chosen = 0;
        for (source, sample) in samples {
            let is_overdue = merged
                .last()
                .is_none_or(|last| sample.millis - last.millis > self.interval_millis * 6 / 5);
            if source == chosen || is_overdue {
                chosen = source;
                merged.push(sample);
            }
        }
        merged
    }
}
