//! Puts one HPA's series together on a grid.

use super::counts::counts;
use super::cpu;
use super::listing::Listed;
use super::pods::Pods;
use super::resample::Resampler;
use super::resolution::Resolution;
use super::rollouts::rollouts;
use super::specs::{Specs, reported};
use crate::model::history::grid::Grid;
use crate::model::history::pods::{PodHistory, PodState};
use crate::model::history::{Frame, History};
use crate::model::series::Window;
use crate::past::facts;
use crate::past::owners::OwnedPod;
use crate::past::table::Table;

pub fn join(
    hpa: &Listed,
    owned: &[OwnedPod],
    table: &Table,
    window: Window,
    resolution: Resolution,
) -> History {
    let grid = resolution.grid(window);
    let row = table.row(&hpa.namespace, &hpa.name);
    let resampler = Resampler::like(row.of(facts::HPA_MAX), grid);
    let specs = Specs::new(hpa, row, resampler);
    let lacks_metrics = resampler.nearest(row.of(facts::HPA_INACTIVE));
    let found = resampler.nearest(row.of(facts::HPA_CURRENT));
    let (counts, replicas) = counts(hpa, table, grid, window.end);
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

    let rows = owned.iter().map(|pod| table.row(&hpa.namespace, &pod.name));
    let rows = Vec::from_iter(rows);
    let reader = Pods::new(rows.clone(), grid, resolution);
    let (mut pods, mut containers) = reader.read();
    cpu::fill_in(row, resampler, &mut containers, &mut pods);
    let target = table.row(&hpa.namespace, &hpa.target.name);
    let rollouts = rollouts(&hpa.target.kind, target, &rows, owned, &pods, grid);
    count_pods(&mut frames, &pods, &rollouts, grid);
    History {
        namespace: hpa.namespace.clone(),
        name: hpa.name.clone(),
        target: hpa.target.clone(),
        grid,
        sample_seconds: (reader.usage.scrapes.interval_millis + 500) / 1000,
        frames,
        counts,
        containers,
        pods,
        reported: reported(row, &specs),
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
