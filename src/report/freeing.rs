//! What goes with freeing an HPA, and what keeps it from being freed.

use super::units::bytes;
use crate::hpa::freeing::{CPU_TARGET_PERCENT, Guard, NotFreed};
use crate::model::hpa::Hpa;

pub fn guard(guard: Guard, hpa: &Hpa) -> String {
    match guard {
        Guard::OwnCpuMetric => "Its CPU metric keeps enough pods for the load.".to_owned(),
        Guard::NewCpuMetric => format!(
            "Add a CPU metric with a target of {CPU_TARGET_PERCENT}%, so that it keeps enough pods for the load."
        ),
        Guard::Minimum(minimum) if minimum > hpa.min_replicas => format!(
            "Raise minReplicas to {minimum}, so that the pods have the CPU that the load took at its peak."
        ),
        Guard::Minimum(_) => {
            "Today's minReplicas gives the load enough CPU, even at its peak. To scale with the load, it needs a \
             CPU request and a CPU metric."
                .to_owned()
        }
    }
}

pub fn not_freed(why: NotFreed) -> String {
    let why = match why {
        NotFreed::CpuUnknown => {
            "the store doesn't show how much CPU the load takes (container_cpu_usage_seconds_total)"
                .to_owned()
        }
        NotFreed::UnderADay => {
            "under a day doesn't show how much CPU the load takes at its peak. With a CPU request, \
                                it could scale on CPU instead"
                .to_owned()
        }
        NotFreed::LoadNeedsThePods => "the load needs about as many for its CPU".to_owned(),
        NotFreed::BeyondLimit(point) => format!(
            "the target that frees it, {}, is beyond what a pod can reach under its limit. With a CPU request, it \
             could scale on CPU instead",
            bytes(point)
        ),
    };
    format!("Memory keeps it from scaling in, but the pods stay: {why}.")
}
