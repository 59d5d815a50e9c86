//! Why a piece of advice is what it is.

use super::bounds::{bounded, set_elsewhere};
use super::figures::{amount, quantity, target};
use super::manager::managed;
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::sizing::spec::Reason;
use crate::commands::advise::workload::result::{
    ContainerAdvice, HpaAdvice, HpaReason, MetricAdvice,
};
use crate::model::heap::Heap;
use crate::model::hpa::Target;
use crate::model::units::Bytes;
use crate::report::units::{bytes, bytes_at_least, count};
use crate::sources::kubernetes::api::ApiError;

/// Each names the container or the HPA that it is about.
pub fn reasons(advised: &Advised) -> Vec<String> {
    let mut sentences = Vec::new();
    for container in &advised.advice.containers {
        for reason in &container.reasons {
            let sentence = of_container(container, reason);
            sentences.push(format!("{}: {sentence}", container.name));
        }
    }
    if let Some(hpa) = &advised.advice.hpa {
        let subject = match advised.origins.scaled_object() {
            Some(object) => format!("ScaledObject {}", object.name),
            None => format!("HPA {}", hpa.today.name),
        };
        for metric in &hpa.changes {
            let parts = metric
                .reasons
                .iter()
                .map(|&reason| of_hpa(hpa, metric, reason));
            sentences.push(format!(
                "{subject}: {}",
                parts.collect::<Vec<_>>().join(" ")
            ));
        }
    }
    sentences.extend(advised.origins.managed_by.as_ref().map(managed));
    sentences
}

/// What holds for many workloads, and so is said once.
pub fn caveat(report: &Report) -> Option<String> {
    let unread = report
        .workloads
        .iter()
        .filter(|each| !each.origins.has_manifest);
    let unread = unread.count() as u64;
    (unread > 0).then(|| {
        format!(
            "No manifest was read for {}, so heap settings such as -Xmx are unknown there. Check them before you \
             lower a limit, or give the manifests with -f.",
            count(unread, "workload")
        )
    })
}

pub fn no_cluster(cause: &str) -> String {
    format!("cannot read the cluster, so only the store's series count: {cause}")
}

pub fn unread_list(error: &ApiError) -> String {
    format!("the advice can't allow for objects that it can't see: {error}")
}

fn of_container(container: &ContainerAdvice, reason: &Reason) -> String {
    let limit = amount(container.today.limit);
    match *reason {
        Reason::NoSamples => "No scrape caught it running, so it stays as it is.".to_owned(),
        Reason::RequestCoversUsual { usual } => format!(
            "For 99% of the time the busiest pod's working set was at most {}, which {}.",
            bytes_at_least(usual),
            if container.advised.request >= Some(usual) {
                "the request covers"
            } else {
                "is above the request"
            }
        ),
        Reason::RequestCoversScalePoint { usage } => format!(
            "The request covers the {} that it holds when the HPA adds a pod.",
            bytes(usage)
        ),
        Reason::LimitCoversPeak { peak, cache } if cache >= Bytes::mib(16) => format!(
            "The limit covers its peak working set of {}, of which about {} is cache that it uses.",
            bytes_at_least(peak),
            bytes(cache)
        ),
        Reason::LimitCoversPeak { peak, .. } => format!(
            "The limit covers its peak working set of {}.",
            bytes_at_least(peak)
        ),
        Reason::LimitTooClose { peak } => format!(
            "Memory that can't be reclaimed reached {}, which is too close to the limit of {limit}.",
            bytes_at_least(peak)
        ),
        Reason::LimitCoversScalePoint { usage } => format!(
            "The limit stays above the {} that it holds when the HPA adds a pod.",
            bytes(usage)
        ),
        Reason::CacheFillsLimit { unreclaimable } => format!(
            "Its cache fills the limit of {limit} and may fill any limit, so that is no reason to raise it. Apart \
             from cache it peaked at {}.",
            bytes_at_least(unreclaimable)
        ),
        Reason::RereadsCache => {
            "It keeps reading back files that were pushed out of its cache, so the limit \
                                 leaves room for cache. If it is slow, try a higher one."
                .to_owned()
        }
        Reason::SharedMemoryHidden { cache } => format!(
            "cAdvisor counts shared memory and tmpfs as cache, so up to {} of the cache may not be reclaimable, \
             and the limit is never lowered into it. memgap's exporter tells them apart.",
            bytes(cache)
        ),
        Reason::Killed {
            times,
            limit: Some(limit),
        } => format!(
            "It was OOM killed {}, at a limit of {}. Its true peak is unknown, and above that.",
            count(times as u64, "time"),
            quantity(limit)
        ),
        Reason::Killed { times, limit: None } => format!(
            "It was OOM killed {} with no limit of its own, so its pod or its node ran out.",
            count(times as u64, "time")
        ),
        Reason::Leak { per_day } => format!(
            "It grows steadily by {} a day ({} an hour), which looks like a leak. No size fixes that, so its \
             request and limit stay as they are: find the leak.",
            bytes(per_day),
            bytes(Bytes(per_day.0 / 24))
        ),
        Reason::HeapBoundsLimit(heap) if heap.follows_limit() => format!(
            "Its heap follows the limit ({}), so the limit isn't lowered: that would shrink the heap.",
            heap_setting(heap)
        ),
        Reason::HeapBoundsLimit(heap) => format!(
            "The limit leaves room for a full heap ({}). To go lower, lower that first.",
            heap_setting(heap)
        ),
        Reason::HeapDoesNotFit(heap) => format!(
            "Its heap ({}) doesn't fit the limit of {limit} with room for the rest of the process, so it can be \
             killed before the heap is full.",
            heap_setting(heap)
        ),
        Reason::TooLittleHistory => {
            "With under a day of history, or few samples, no limit is lowered or added.".to_owned()
        }
        Reason::PeakUnknown => {
            "With its true peak unknown, no limit is lowered or added.".to_owned()
        }
        Reason::TooSmallToLower => {
            "A lower request would save too little to be worth a rollout.".to_owned()
        }
        Reason::TooSmallToRaise => {
            "The request is short by too little to be worth a rollout.".to_owned()
        }
        Reason::StaysGuaranteed => {
            "The request equals the limit, so that the pod stays Guaranteed. \
                                    --allow-burstable lets them differ."
                .to_owned()
        }
        Reason::SetElsewhere { ref by, ours } => set_elsewhere(container, by, ours),
        Reason::FewerPods { extra } => format!(
            "In the replay, fewer pods share the load and each holds up to {} more, which the figures include.",
            bytes(extra)
        ),
        Reason::Bounded { ref by, is_short } => bounded(by, is_short),
    }
}

fn of_hpa(hpa: &HpaAdvice, metric: &MetricAdvice, reason: HpaReason) -> String {
    let advised = metric.advised.as_ref().map(target).unwrap_or_default();
    let is_percentage = matches!(metric.today.target, Some(Target::Utilization(_)));
    match reason {
        HpaReason::FollowsLoad => "Memory follows the load: more pods lowered it.".to_owned(),
        HpaReason::IgnoresLoad => "More pods didn't lower each pod's memory.".to_owned(),
        HpaReason::HeldByCache => "Cache puts the pods over the memory target, and each new pod fills a cache of \
                                   its own, so more pods don't help."
            .to_owned(),
        HpaReason::CannotTell => {
            "The history can't tell whether more pods lower each pod's memory.".to_owned()
        }
        HpaReason::LacksRequest => {
            "A container has no memory request, so the memory metric fails today.".to_owned()
        }
        HpaReason::KeepsPoint(point) if metric.is_change() && is_percentage => format!(
            "A target of {advised} keeps it scaling at {} on the new request. Change both together.",
            bytes(point)
        ),
        HpaReason::KeepsPoint(point) => format!("It keeps scaling at {}.", bytes(point)),
        HpaReason::TakenOut => "Take this memory metric out: it can only add pods that don't help, or keep the \
                                other metrics from scaling in."
            .to_owned(),
        HpaReason::Freed(point) => format!(
            "A target of {advised} ({}) lets it return to its minimum of {}.",
            bytes(point),
            hpa.today.min_replicas
        ),
        HpaReason::NeedsAnotherMetric => {
            "To scale with the load, it needs a metric that follows it, such as CPU or requests a second."
                .to_owned()
        }
        HpaReason::BetterPoint(point) => format!(
            "At today's target it sits at its maximum for most of the time. In the replay, {advised} ({}) is the \
             lowest that gives it room to scale.",
            bytes(point)
        ),
        HpaReason::LoweredPoint(point) => format!(
            "At today's target a pod would be killed before the HPA adds one. {advised} ({}) is below the limit.",
            bytes(point)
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

fn heap_setting(heap: Heap) -> String {
    crate::report::heap::heap(heap, None)
}
