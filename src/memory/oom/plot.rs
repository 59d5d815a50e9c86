//! Samples in even steps of time, for a chart.

use super::sample::{Kib, Sample};
use crate::model::units::Bytes;

#[derive(Clone, Debug)]
pub struct Plot {
    /// None where nothing was running.
    pub columns: Vec<Option<Column>>,
    /// From the first column to the last.
    pub seconds: u64,
}

/// The highest of the samples that held in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Column {
    pub unreclaimable: Kib,
    pub kubelet_wss: Kib,
}

impl Plot {
    /// Of one run, from the second `from` on.
    pub fn until_the_last(samples: &[Sample], from: i64, columns: usize) -> Option<Self> {
        let end = samples.last()?.time.as_second();
        Self::of(&[samples], from, end, columns)
    }

    /// Within a run, a sample holds until the next. None if they span no time.
    pub fn of(runs: &[impl AsRef<[Sample]>], from: i64, end: i64, columns: usize) -> Option<Self> {
        let firsts = runs.iter().filter_map(|run| run.as_ref().first());
        let start = from.max(firsts.map(|first| first.time.as_second()).min()?);
        let seconds = u64::try_from(end - start).ok().filter(|&span| span > 0)?;
        let column_of = |second: i64| {
            let elapsed = (second - start).clamp(0, end - start + 1).unsigned_abs();
            (elapsed * columns as u64 / (seconds + 1)) as usize
        };
        let mut plot = Self {
            columns: vec![None; columns],
            seconds,
        };
        for run in runs.iter().map(AsRef::as_ref) {
            for (index, sample) in run.iter().enumerate() {
                let second = sample.time.as_second();
                let next = run.get(index + 1);
                let until = next.map_or(second + 1, |next| next.time.as_second());
                if until > start {
                    let first = column_of(second);
                    plot.raise(first, column_of(until).max(first + 1), sample);
                }
            }
        }
        Some(plot)
    }

    fn raise(&mut self, first: usize, until: usize, sample: &Sample) {
        for column in self.columns.iter_mut().take(until).skip(first) {
            let column = column.get_or_insert_default();
            let unreclaimable = Kib::of(sample.unreclaimable_bytes);
            column.unreclaimable = column.unreclaimable.max(unreclaimable);
            column.kubelet_wss = column.kubelet_wss.max(Kib::of(sample.kubelet_wss_bytes));
        }
    }

    pub fn highest(&self, figure: impl Fn(&Column) -> Kib) -> Bytes {
        let figures = self.columns.iter().flatten().map(figure);
        figures.max().unwrap_or_default().bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::oom::sample::Level;

    fn drawn(runs: &[&[(i64, u64)]], end: i64) -> Vec<Option<u64>> {
        let sample = |&(second, mib): &(i64, u64)| Level::of_rss(Bytes::mib(mib)).at(second);
        let runs = runs.iter().map(|run| run.iter().map(sample).collect());
        let plot = Plot::of(&runs.collect::<Vec<Vec<_>>>(), 0, end, 5).unwrap();
        let mib = |column: Column| column.unreclaimable.bytes().0 >> 20;
        plot.columns.iter().map(|each| each.map(mib)).collect()
    }

    #[test]
    fn a_jump_is_a_step_and_the_time_between_and_after_runs_is_a_gap() {
        let jump = drawn(&[&[(0, 10), (80, 90), (99, 90)]], 99);
        assert_eq!(jump, [10, 10, 10, 10, 90].map(Some));
        let restarted = drawn(&[&[(0, 10), (19, 90)], &[(40, 5), (79, 5)]], 99);
        assert_eq!(restarted, [Some(90), None, Some(5), Some(5), None]);
    }
}
