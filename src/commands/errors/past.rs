//! What a store's series couldn't tell of a past moment.

use std::fmt;

use crate::past::moment::Caveat;

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PartsUnknown => {
                "some figures are cAdvisor's, for want of memgap's own series. In those, active cache includes tmpfs \
                 and shared memory, and unreclaimable memory is only the RSS"
            }
            Self::PodsAssumedReady => {
                "the store has no pod series from kube-state-metrics, so each pod is taken as ready"
            }
            Self::BehaviorFromToday => {
                "the store has no series for an HPA's `behavior`, so it is taken from the HPA as it is now"
            }
            Self::BehaviorUnknown => {
                "the store has no series for an HPA's `behavior`, so none is assumed. If it has one, give the HPA with -f"
            }
        })
    }
}
