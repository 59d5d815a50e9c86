//! When a workload's pod template changed.

use std::collections::HashMap;

use crate::model::history::grid::Grid;
use crate::model::history::pods::PodHistory;
use crate::past::facts;
use crate::past::owners::OwnedPod;
use crate::past::table::Row;

/// The Unix second at which each rollout began. Pods that are older are its to replace.
pub fn rollouts(
    kind: &str,
    target: &Row,
    rows: &[&Row],
    owned: &[OwnedPod],
    pods: &[PodHistory],
    grid: Grid,
) -> Vec<i64> {
    let mut seconds = match kind {
        "StatefulSet" if target.has(facts::STATEFULSET_REVISION) => new_revisions(target),
        "StatefulSet" => first_pods_of_revisions(rows),
        _ => new_replica_sets(owned, pods),
    };
    seconds.retain(|&second| second > grid.second(0));
    seconds
}

/// A rollout begins with a pod of a ReplicaSet that has no other, be it a new one or one that is rolled back to.
fn new_replica_sets(owned: &[OwnedPod], pods: &[PodHistory]) -> Vec<i64> {
    let mut by_age: Vec<(i64, &str, &PodHistory)> = Vec::new();
    for (owned, pod) in owned.iter().zip(pods) {
        if let Some(&created) = pod.creations.first()
            && !pod.states.is_empty()
        {
            by_age.push((created, &owned.revision, pod));
        }
    }
    by_age.sort_by_key(|&(created, ..)| created);

    let mut seconds = Vec::new();
    let mut current = None;
    let mut ends: HashMap<&str, usize> = HashMap::new();
    for (created, controller, pod) in by_age {
        let end = ends.entry(controller).or_default();
        if *end <= pod.first_frame {
            if current.is_some_and(|current| current != controller) {
                seconds.push(created);
            }
            current = Some(controller);
        }
        *end = pod.frames().end.max(*end);
    }
    seconds
}

/// By the label on memgap's series. The first revision was there before.
fn first_pods_of_revisions(pods: &[&Row]) -> Vec<i64> {
    let mut firsts: HashMap<&str, i64> = HashMap::new();
    for series in pods
        .iter()
        .flat_map(|pod| pod.of(facts::POD_OR_RUN_STARTED))
    {
        let first = firsts.entry(series.label("revision")).or_insert(i64::MAX);
        let starts = series.samples.iter().map(|sample| sample.value as i64);
        *first = starts.fold(*first, i64::min);
    }
    let mut seconds = Vec::from_iter(firsts.into_values());
    seconds.sort_unstable();
    seconds.into_iter().skip(1).collect()
}

fn new_revisions(target: &Row) -> Vec<i64> {
    let mut samples = Vec::new();
    for series in target.of(facts::STATEFULSET_REVISION) {
        let revision = series.label("revision");
        samples.extend(series.samples.iter().map(|each| (each.millis, revision)));
    }
    samples.sort_unstable();
    // Its first pod may have been replaced by the scrape that shows a new revision, so it counts from the one before.
    let changes = samples.windows(2).filter(|pair| pair[0].1 != pair[1].1);
    let mut seconds: Vec<i64> = changes.map(|pair| pair[0].0 / 1000).collect();
    seconds.dedup();
    seconds
}
