//! CPU for a store that has only memgap's series, which tell it as an HPA's utilization and its pods' mean request.

use super::resample::Resampler;
use crate::model::history::pods::{ContainerHistory, PodHistory, PodState};
use crate::model::history::track::Track;
use crate::past::facts;
use crate::past::table::Row;

/// A whole pod's CPU is put down to its first container, since nothing tells how they share it.
pub fn fill_in(
    hpa: &Row,
    resampler: Resampler,
    containers: &mut [ContainerHistory],
    pods: &mut [PodHistory],
) {
    let Some(metric) = hpa.one(facts::OWN_HPA_CPU_REQUEST, &[]) else {
        return;
    };
    if containers
        .iter()
        .any(|container| !container.mean.cpu.is_empty())
    {
        return;
    }
    let named = metric.label("container");
    let request = resampler.nearest(hpa.all(facts::OWN_HPA_CPU_REQUEST, &[("container", named)]));
    let labels = [
        ("metric_name", "cpu"),
        ("metric_target_type", "utilization"),
        ("container", named),
    ];
    let percent = resampler.nearest(hpa.all(facts::HPA_VALUE, &labels));
    let counted = containers.iter_mut().enumerate();
    let counted = counted.filter(|(_, container)| named.is_empty() || container.name == named);
    for (rank, (index, container)) in counted.enumerate() {
        let share = if rank == 0 { 1.0 } else { 0.0 };
        container.resources.cpu_request =
            Track::from_fn(request.frames(), |frame| Some(request.get(frame)? * share));
        // The controller rounds its percentage down.
        let cores = |frame| {
            Some((percent.get(frame)? + 0.5) / 100.0 * container.resources.cpu_request.get(frame)?)
        };
        container.mean.cpu = Track::from_fn(percent.frames(), cores);
        for pod in &mut *pods {
            let while_ready = |frame| cores(frame).filter(|_| pod.state(frame) == PodState::Ready);
            pod.usage[index].cpu = Track::from_fn(pod.frames(), while_ready);
        }
    }
}
