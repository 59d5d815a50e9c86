//! The replicas at each scrape, beside what the HPA's status said of them.

use jiff::Timestamp;

use super::listing::Listed;
use super::resample::Resampler;
use crate::model::history::Count;
use crate::model::history::grid::Grid;
use crate::model::history::track::Track;
use crate::model::series::{Sample, Series, timestamp};
use crate::past::facts;
use crate::past::table::Table;

/// The counts from the grid's start to `until`, after the last one before it, and the replicas at each frame.
pub fn counts(hpa: &Listed, table: &Table, grid: Grid, until: Timestamp) -> (Vec<Count>, Track) {
    let of_hpa = |fact| table.row(&hpa.namespace, &hpa.name).of(fact);
    let status = Resampler::like(of_hpa(facts::HPA_DESIRED), grid);
    let found = status.scrapes.merged(of_hpa(facts::HPA_CURRENT));
    let desired = status.scrapes.merged(of_hpa(facts::HPA_DESIRED));

    let of_target = match spec_replicas(hpa, table) {
        [] => of_hpa(facts::OWN_HPA_CURRENT),
        found => found,
    };
    let (resampler, replicas) = if of_target.is_empty() {
        (status, replicas_by_status(&found, &desired, status))
    } else {
        let resampler = Resampler::like(of_target, grid);
        (resampler, resampler.scrapes.merged(of_target))
    };

    let window = grid.second(0) * 1000..(until.as_second() + 1) * 1000;
    let mut counts = Vec::new();
    let mut previous = None;
    for (index, &sample) in replicas.iter().enumerate() {
        // Without it, a change that the window's first scrape shows would be lost.
        let leads_in = replicas
            .get(index + 1)
            .is_some_and(|&next| window.contains(&next.millis) && !resampler.is_gap(sample, next));
        if window.contains(&sample.millis) || leads_in {
            counts.push(Count {
                time: timestamp(sample.millis / 1000 * 1000),
                replicas: sample.value as i32,
                found: at_or_after(&found, sample, status),
                desired: at_or_after(&desired, sample, status),
                follows_gap: previous.is_some_and(|previous| resampler.is_gap(previous, sample)),
            });
        }
        previous = Some(sample);
    }
    let series = Series {
        samples: replicas,
        ..Series::default()
    };
    (counts, resampler.nearest([&series]))
}

fn spec_replicas<'a>(hpa: &Listed, table: &'a Table) -> &'a [Series] {
    let mut kinds = facts::SPEC_REPLICAS.into_iter();
    match kinds.find(|(kind, _)| *kind == hpa.target.kind) {
        Some((_, fact)) => table.row(&hpa.namespace, &hpa.target.name).of(fact),
        None => &[],
    }
}

/// For a kind of target that has no series of its own. An HPA that has never had its metrics desires 0.
fn replicas_by_status(found: &[Sample], desired: &[Sample], status: Resampler) -> Vec<Sample> {
    let mut replicas = desired.to_vec();
    for sample in replicas.iter_mut().filter(|sample| sample.value == 0.0) {
        sample.value = at_or_after(found, *sample, status).unwrap_or(0).into();
    }
    replicas
}

/// From the same scrape, or from the next where kube-state-metrics is sharded.
fn at_or_after(samples: &[Sample], at: Sample, resampler: Resampler) -> Option<i32> {
    let index = samples.partition_point(|sample| sample.millis < at.millis);
    let sample = samples.get(index)?;
    (sample.millis - at.millis < resampler.scrapes.interval_millis * 9 / 10)
        .then_some(sample.value as i32)
}
