//! Puts one HPA's series together on a grid.

use jiff::Timestamp;

use super::counts::counts;
use super::fetch::Recorded;
use super::listing::Listed;
use super::metrics;
use super::owners::Owners;
use super::pods::Pods;
use super::resample::Resampler;
use super::rollouts::rollouts;
use super::specs::{Specs, reported};
use crate::model::history::grid::Grid;
use crate::model::history::pods::{PodHistory, PodState};
use crate::model::history::{Frame, History};

/// `until` is the end of the window, which can lie up to a step after the grid's last frame.
pub fn join(
    hpa: &Listed,
    owners: &Owners,
    recorded: &Recorded,
    grid: Grid,
    until: Timestamp,
) -> History {
    let of_hpa = |metric| recorded.of(metric, &hpa.name);
    let resampler = Resampler::like(of_hpa(metrics::HPA_MAX), grid);
    let specs = Specs::new(hpa, recorded, resampler);
    let lacks_metrics = resampler.nearest(of_hpa(metrics::HPA_CONDITION));
    let found = resampler.nearest(of_hpa(metrics::HPA_CURRENT));
    let (counts, replicas) = counts(hpa, recorded, grid, until);
    let mut frames = Vec::with_capacity(grid.len());
    for (frame, spec) in specs.at_each_frame().into_iter().enumerate() {
        let replicas = replicas.get(frame).map(|replicas| replicas as i32);
        frames.push(Frame {
            spec,
            replicas,
            found_replicas: found.get(frame).map(|replicas| replicas as i32),
            // The condition is false at 0 replicas too, where the HPA is switched off.
            lacks_metrics: lacks_metrics.get(frame) == Some(1.0) && replicas != Some(0),
            ..Frame::default()
        });
    }

    let owned = owners.pods_of(&hpa.namespace, &hpa.target.kind, &hpa.target.name);
    let reader = Pods::new(recorded, owned, grid);
    let (pods, containers) = reader.read();
    let rollouts = rollouts(&hpa.target, recorded, owned, &pods, grid);
    count_pods(&mut frames, &pods, &rollouts, grid);
    History {
        namespace: hpa.namespace.clone(),
        name: hpa.name.clone(),
        target: hpa.target.clone(),
        grid,
        sample_seconds: (reader.usage.interval_millis + 500) / 1000,
        frames,
        counts,
        containers,
        pods,
        reported: reported(hpa, recorded, &specs),
        behavior_origin: specs.behavior_origin(),
    }
}

fn count_pods(frames: &mut [Frame], pods: &[PodHistory], rollouts: &[i64], grid: Grid) {
    for (index, frame) in frames.iter_mut().enumerate() {
        frame.rollouts = rollouts.partition_point(|&second| second <= grid.second(index)) as u32;
    }
    let mut outdated = vec![0_u32; frames.len()];
    for pod in pods {
        for index in pod.frames() {
            if pod.state(index) != PodState::Ready {
                continue;
            }
            frames[index].ready_pods += 1;
            let last_rollout = rollouts[..frames[index].rollouts as usize].last();
            let created = pod.created_by(grid.second(index));
            outdated[index] += u32::from(last_rollout.is_some_and(|&began| created < began));
        }
    }
    for (frame, outdated) in frames.iter_mut().zip(outdated) {
        frame.outdated_share = f64::from(outdated) / f64::from(frame.ready_pods.max(1));
    }
}
