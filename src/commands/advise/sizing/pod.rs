//! The figures of all of a pod's containers, valid together.

use super::bounds::{self, Surroundings};
use super::container;
use super::demand::Demand;
use super::reason::{Reason, Sizing};
use super::spec::{PodSpec, Policy};

/// `demands` and the result have one entry for each of the pod's containers.
pub fn size(
    pod: &PodSpec,
    demands: &[Option<Demand>],
    surroundings: &Surroundings,
    policy: Policy,
) -> Vec<Sizing> {
    let stays_guaranteed = pod.is_guaranteed && !policy.may_leave_guaranteed;
    let mut sizings = Vec::new();
    for (spec, demand) in pod.containers.iter().zip(demands) {
        let mut sizing = container::size(pod, spec, demand.as_ref(), policy);
        if stays_guaranteed
            && let Some(request) = sizing.settings.request
            && sizing.settings.request != sizing.settings.limit
        {
            sizing.settings.request = sizing.settings.limit;
            sizing.reasons.retain(|reason| !reason.is_about_request());
            sizing.reasons.push(Reason::StaysGuaranteed { request });
        }
        if let Some(by) = spec.set_by.clone() {
            let ours = std::mem::replace(&mut sizing.settings, spec.settings);
            sizing.reasons.retain(|reason| reason.risk().is_some());
            sizing.reasons.push(Reason::SetElsewhere { by, ours });
        }
        sizings.push(sizing);
    }
    bounds::enforce(pod, surroundings, &mut sizings);
    if stays_guaranteed {
        // A bound may have cut only the request.
        for sizing in &mut sizings {
            sizing.settings.limit = sizing.settings.request;
        }
    }
    sizings
}
