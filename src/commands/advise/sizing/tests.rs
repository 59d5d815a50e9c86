use proptest::prelude::*;

use super::bounds::Surroundings;
use super::demand::Demand;
use super::evidence::{Evidence, Lack};
use super::pod;
use super::spec::{ContainerSpec, Limits, PodSpec, Policy, Settings};
use super::usage::Usage;
use crate::memory::thresholds::is_near_limit;
use crate::model::heap::Heap;
use crate::model::pod::Role;
use crate::model::program::Program;
use crate::model::units::Bytes;

fn size(pod: &PodSpec, demands: &[Option<Demand>], limits: Limits) -> Vec<Settings> {
    let policy = Policy {
        headroom: 0.11,
        may_leave_guaranteed: false,
        limits,
    };
    let sizings = pod::size(pod, demands, &Surroundings::default(), policy);
    sizings.into_iter().map(|sizing| sizing.settings).collect()
}

fn with_settings(pod: &PodSpec, settings: &[Settings]) -> PodSpec {
    let mut pod = pod.clone();
    for (container, &settings) in pod.containers.iter_mut().zip(settings) {
        container.settings = settings;
    }
    pod
}

/// Each container's advice, with what it was made from.
fn sized(
    pod: &PodSpec,
    demands: &[Option<Demand>],
    limits: Limits,
) -> Vec<(Settings, ContainerSpec, Demand)> {
    let all = size(pod, demands, limits)
        .into_iter()
        .zip(pod.containers.clone());
    all.zip(demands.iter().flatten().cloned())
        .map(|((settings, spec), demand)| (settings, spec, demand))
        .collect()
}

fn mebibytes() -> impl Strategy<Value = Bytes> {
    (1..4096_u64).prop_map(Bytes::mib)
}

prop_compose! {
    fn any_demand()(
        mut amounts in [mebibytes(), mebibytes(), mebibytes()],
        has_cache in prop::bool::weighted(0.3),
        rereads_cache in prop::bool::weighted(0.1),
        lack in prop::option::weighted(0.3, Just(Lack::UnderADay)),
    ) -> Demand {
        amounts.sort();
        let [least, usual, peak] = amounts;
        let usage = Usage {
            usual,
            usual_unreclaimable: if has_cache { least } else { usual },
            median: least,
            peak_working_set: peak,
            peak_unreclaimable: if has_cache { least } else { peak },
            peak_with_all_cache: peak,
            may_hide_shared_memory: false,
            rereads_cache,
        };
        let evidence = Evidence { lack, has_start: true, can_show_kills: true, ..Evidence::default() };
        let now = Usage { peak_working_set: usual, ..usage };
        Demand { whole: usage, current: usage, now, evidence, ..Demand::default() }
    }
}

prop_compose! {
    fn any_container()(
        request in prop::option::of(mebibytes()),
        above in prop::option::of(mebibytes().prop_map(|amount| amount.times(3.0))),
        heap in prop::option::weighted(0.2, mebibytes().prop_map(Heap::Xmx)),
    ) -> ContainerSpec {
        let limit = request.zip(above).map(|(request, above)| request + above);
        let program = Program { heap, ..Program::default() };
        let settings = Settings { request, limit };
        ContainerSpec { name: String::new(), role: Role::Regular, settings, program, set_by: None }
    }
}

prop_compose! {
    fn any_pod()(
        all in prop::collection::vec((any_container(), any_demand()), 1..4),
        is_guaranteed in prop::bool::weighted(0.3),
    ) -> (PodSpec, Vec<Option<Demand>>) {
        let demands = all.iter().map(|(_, demand)| Some(demand.clone())).collect();
        let mut containers: Vec<_> = all.into_iter().map(|(container, _)| container).collect();
        for container in containers.iter_mut().filter(|_| is_guaranteed) {
            let amount = container.settings.limit.or(Some(Bytes::mib(512)));
            container.settings = Settings { request: amount, limit: amount };
        }
        (PodSpec { containers, is_guaranteed, has_manifest: true, ..PodSpec::default() }, demands)
    }
}

proptest! {
    #![proptest_config(crate::seeded_properties())]

    #[test]
    fn applied_advice_does_not_move((pod, demands) in any_pod()) {
        let first = size(&pod, &demands, Limits::Raise);
        // Cache that filled a limit is no measure of what it does under a higher one.
        let is_raised = first.iter().zip(pod.settings()).any(|(advised, today)| advised.limit != today.limit);
        prop_assume!(!is_raised || demands.iter().flatten().all(|each| !each.current.uses_cache()));
        let second = size(&with_settings(&pod, &first), &demands, Limits::Raise);
        prop_assert_eq!(first, second);
    }

    #[test]
    fn by_default_no_limit_falls_or_is_added_and_none_stays_too_low((pod, demands) in any_pod()) {
        for (advised, spec, demand) in sized(&pod, &demands, Limits::Raise) {
            prop_assert!(advised.limit >= spec.settings.limit);
            prop_assert_eq!(advised.limit.is_some(), spec.settings.limit.is_some());
            prop_assert!(!pod.is_guaranteed || advised.request == advised.limit);
            if let Some(limit) = advised.limit {
                prop_assert!(!is_near_limit(demand.current.peak_unreclaimable, limit));
                prop_assert!(spec.program.heap.is_none_or(|heap| heap.fits(limit)));
                prop_assert!(advised.request <= advised.limit);
            }
        }
    }

    #[test]
    fn keep_changes_no_limit((pod, demands) in any_pod()) {
        for (advised, spec, _) in sized(&pod, &demands, Limits::Keep) {
            prop_assert_eq!(advised.limit, spec.settings.limit);
        }
    }

    #[test]
    fn a_cut_needs_a_day_and_stays_above_what_was_seen((pod, demands) in any_pod()) {
        for (advised, spec, demand) in sized(&pod, &demands, Limits::Tighten) {
            let today = spec.settings;
            if advised.request < today.request {
                prop_assert_eq!(demand.evidence.lack, None);
                prop_assert!(advised.request >= Some(demand.now.peak_working_set));
            }
            if let Some(limit) = advised.limit && today.limit.is_none_or(|today| limit < today) {
                prop_assert_eq!(demand.evidence.lack, None);
                prop_assert!(limit >= demand.whole.peak_working_set.times(2.0));
                prop_assert!(Some(limit + limit) >= today.limit);
            }
        }
    }
}
