//! The replicas at each scrape, beside what the HPA's status said of them.

use jiff::Timestamp;

use super::fetch::Recorded;
use super::listing::Listed;
use super::metrics;
use super::resample::Resampler;
use crate::model::history::Count;
use crate::model::history::grid::Grid;
use crate::model::history::track::Track;
use crate::model::series::{Sample, Series, timestamp};

/// The counts from the grid's start to `until`, after the last one before it, and the replicas at each frame.
pub fn counts(
    hpa: &Listed,
    recorded: &Recorded,
    grid: Grid,
    until: Timestamp,
) -> (Vec<Count>, Track) {
    let of_hpa = |metric| recorded.of(metric, &hpa.name);
    let status = Resampler::like(of_hpa(metrics::HPA_DESIRED), grid);
    let found = status.merged(of_hpa(metrics::HPA_CURRENT));
    let desired = status.merged(of_hpa(metrics::HPA_DESIRED));

    let of_target = spec_replicas(hpa, recorded);
    let (resampler, replicas) = if of_target.is_empty() {
        (status, replicas_by_status(&found, &desired, status))
    } else {
        let resampler = Resampler::like(of_target, grid);
        (resampler, resampler.merged(of_target))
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

fn spec_replicas<'a>(hpa: &Listed, recorded: &'a Recorded) -> &'a [Series] {
    let mut kinds = metrics::SPEC_REPLICAS.into_iter();
    match kinds.find(|(kind, ..)| *kind == hpa.target.kind) {
        Some((_, metric, _)) => recorded.of(metric, &hpa.target.name),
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
    (sample.millis - at.millis < resampler.interval_millis * 9 / 10).then_some(sample.value as i32)
}
