//! Why an HPA's memory metric is what it is.

use super::figures::{moment, target};
use crate::commands::advise::workload::result::{HpaAdvice, HpaReason, MetricAdvice};
use crate::model::hpa::Target;
use crate::report::freeing;
use crate::report::units::bytes;

pub fn sentence(hpa: &HpaAdvice, metric: &MetricAdvice, reason: HpaReason) -> String {
    let advised = metric.advised.as_ref().map(target).unwrap_or_default();
    let is_percentage = matches!(metric.today.target, Some(Target::Utilization(_)));
    match reason {
        HpaReason::FollowsLoad => "Memory follows the load: more pods lowered it.".to_owned(),
        HpaReason::IgnoresLoad => "More pods didn't lower each pod's memory.".to_owned(),
        HpaReason::HeldByCache => "Cache puts the pods over the memory target, and each new pod fills a cache of \
                                   its own, so more pods don't help."
            .to_owned(),
        HpaReason::FlatUnderLoad => "Memory stayed flat while the load rose and fell, so it isn't the load that holds \
                                     the HPA at its maximum."
            .to_owned(),
        HpaReason::CannotTell => {
            "The history can't tell whether more pods lower each pod's memory.".to_owned()
        }
        HpaReason::LacksRequest => {
            "A container has no memory request, so the memory metric fails today.".to_owned()
        }
        HpaReason::KeepsPoint(point) if metric.is_change() && is_percentage => format!(
            "A target of {advised} keeps it scaling at {} on the advised request. Change both together.",
            bytes(point)
        ),
        HpaReason::KeepsPoint(point) => format!("The target stays at {} a pod.", bytes(point)),
        HpaReason::TakenOut => "Take this memory metric out: it can only add pods that don't help, or keep them \
                                from going away."
            .to_owned(),
        HpaReason::Freed(point) => format!(
            "A target of {advised} ({}) lets it return to a minimum of {}.",
            bytes(point),
            hpa.min_replicas
        ),
        HpaReason::Guarded(guard) => freeing::guard(guard, &hpa.today),
        HpaReason::NotFreed(why) => freeing::not_freed(why),
        HpaReason::SafeEitherWay => "If more pods do lower it after all, the replay still keeps each pod under its \
                                     limit at that target."
            .to_owned(),
        HpaReason::UnsafeIfShared => "Memory holds it at its maximum, but it is left alone: if more pods do lower \
                                      it, fewer would be above their request or their limit."
            .to_owned(),
        HpaReason::BetterPoint(point) => format!(
            "At today's target it sits at its maximum for most of the time. In the replay, {advised} ({}) is the \
             lowest that gives it room to scale.",
            bytes(point)
        ),
        HpaReason::NoBetterPoint => "It sits at its maximum for most of the time, and fewer pods would be short of \
                                     memory or CPU. It needs a higher maxReplicas."
            .to_owned(),
        HpaReason::LoweredPoint(point) => format!(
            "At today's target a pod would be killed before the HPA adds one. {advised} ({}) is below the limit.",
            bytes(point)
        ),
        HpaReason::GoesBack { point, since } => format!(
            "Go back to scaling at {}, with a target of {advised}. Its pods began to die of memory when the target \
             was raised at {}.",
            bytes(point),
            moment(since)
        ),
        HpaReason::PointBeyondLimit(point) => format!(
            "Its target is at {}, beyond the limit, so memory never makes it scale out.",
            bytes(point)
        ),
        HpaReason::Diluted => {
            "Sidecars dilute the pod's figure, so measure the main container with a ContainerResource metric."
                .to_owned()
        }
    }
}
