//! Why a figure isn't what its past calls for: something bounds it, or something else sets it.

use super::figures::{amount, quantity};
use crate::commands::advise::sizing::bound::{ADVISE, Bound, MAX_REQUEST, MIN_REQUEST, OptOut};
use crate::commands::advise::sizing::spec::{SetBy, Settings};
use crate::commands::advise::workload::result::ContainerAdvice;
use crate::model::units::Bytes;
use crate::report::units::bytes;

pub fn bounded(by: &Bound, is_short: bool) -> String {
    let bound = match by {
        Bound::LimitRange(name) => format!("the LimitRange {name}"),
        Bound::PodLevel => "the pod's own spec.resources".to_owned(),
        Bound::Node(size) => format!("the largest node ({})", bytes(*size)),
        Bound::Annotation(name) => format!("the annotation {name}"),
        Bound::SmallestNode(size) => {
            return format!(
                "It must also run on the smallest node ({}) and leave half of that to other pods, so its request \
                 is less than it needs. Give the large nodes a DaemonSet of their own.",
                bytes(*size)
            );
        }
        Bound::Quota(name) => {
            return format!(
                "The ResourceQuota {name} has too little left for all its pods during a rollout, so the advice \
                 is cut to fit. Raise the quota, or apply the namespace's cuts and ask again."
            );
        }
    };
    if is_short {
        return format!("It needs more than {bound} allows, so the advice is cut to fit.");
    }
    format!("The advice is changed to what {bound} requires.")
}

/// `ours` is what would have been advised.
pub fn set_elsewhere(container: &ContainerAdvice, by: &SetBy, ours: Settings) -> String {
    let (request, limit) = (amount(ours.request), amount(ours.limit));
    let left = format!(
        "so it is left as it is. Its past calls for a request of {request} and a limit of {limit}."
    );
    let (name, min_allowed) = match by {
        SetBy::Vpa { name, min_allowed } => (name, min_allowed),
        SetBy::Injector => {
            return format!(
                "It is injected into the pods, and its injector sets its memory, {left}"
            );
        }
        SetBy::Unknown { what, series } => {
            return format!(
                "{what}, since the store has no {series}. It is left as it is, unless the objects come from the cluster or from -f."
            );
        }
        SetBy::Annotation(opt_out) => return format!("{}, {left}", opted_out(opt_out)),
    };
    let owned = format!("The VerticalPodAutoscaler {name} owns its memory, {left}");
    match safe_minimum(container, ours) {
        Some(least) if Some(least) > *min_allowed => format!(
            "{owned} To keep it from going lower, set the VPA's minAllowed.memory to {}.",
            quantity(least)
        ),
        _ => owned,
    }
}

fn opted_out(opt_out: &OptOut) -> String {
    match opt_out {
        OptOut::Off => format!("The annotation {ADVISE} is off"),
        OptOut::Unreadable { annotation, text } => {
            let expected = if *annotation == ADVISE {
                "on or off"
            } else {
                "an amount such as 512Mi"
            };
            format!("The annotation {annotation} is {text:?} and not {expected}")
        }
        OptOut::MinAboveMax => format!("The annotation {MIN_REQUEST} is above {MAX_REQUEST}"),
    }
}

/// For a container at risk. A VPA keeps the template's ratio of limit to request, so its minimum holds up both.
fn safe_minimum(container: &ContainerAdvice, ours: Settings) -> Option<Bytes> {
    container.risk()?;
    let for_limit = || {
        let ratio = container.today.request?.as_f64() / container.today.limit?.as_f64();
        Some(Bytes::mib(ours.limit?.times(ratio).0.div_ceil(1 << 20)))
    };
    ours.request.max(for_limit())
}
