use jiff::Timestamp;
use proptest::prelude::*;

use super::bounds::Surroundings;
use super::demand::{Confidence, Demand};
use super::leak::{Life, growth_per_day};
use super::pod;
use super::spec::{ContainerSpec, PodSpec, Policy, Settings};
use crate::model::heap::Heap;
use crate::model::history::grid::Grid;
use crate::model::pod::Role;
use crate::model::program::Program;
use crate::model::units::Bytes;

const POLICY: Policy = Policy {
    headroom: 0.11,
    may_leave_guaranteed: false,
};

fn size(pod: &PodSpec, demands: &[Option<Demand>], surroundings: &Surroundings) -> Vec<Settings> {
    let sizings = pod::size(pod, demands, surroundings, POLICY);
    sizings.into_iter().map(|sizing| sizing.settings).collect()
}

fn with_settings(pod: &PodSpec, settings: &[Settings]) -> PodSpec {
    let mut pod = pod.clone();
    for (container, &settings) in pod.containers.iter_mut().zip(settings) {
        container.settings = settings;
    }
    pod
}

fn mebibytes() -> impl Strategy<Value = Bytes> {
    (1..4096_u64).prop_map(Bytes::mib)
}

prop_compose! {
    fn any_demand()(
        mut amounts in [mebibytes(), mebibytes(), mebibytes()],
        fatal_limit in prop::option::weighted(0.2, mebibytes()),
        rereads_cache in prop::bool::weighted(0.2),
        confidence in prop::sample::select(&[Confidence::Low, Confidence::High]),
    ) -> Demand {
        amounts.sort();
        Demand {
            peak_unreclaimable: amounts[0],
            usual: amounts[1],
            peak_working_set: amounts[2],
            peak_with_all_cache: amounts[2] + amounts[0],
            kills: usize::from(fatal_limit.is_some()),
            fatal_limit,
            rereads_cache,
            confidence,
            ..Demand::default()
        }
    }
}

prop_compose! {
    fn any_container()(
        request in prop::option::of(mebibytes()),
        above in prop::option::of(mebibytes()),
        heap in prop::option::weighted(0.2, mebibytes().prop_map(Heap::Xmx)),
    ) -> ContainerSpec {
        let limit = request.zip(above).map(|(request, above)| request + above);
        let settings = Settings { request, limit };
        ContainerSpec { name: String::new(), role: Role::Regular, settings, program: Program { heap, ..Program::default() }, set_by: None }
    }
}

prop_compose! {
    fn any_pod()(
        all in prop::collection::vec((any_container(), any_demand()), 1..4),
        is_guaranteed in prop::bool::weighted(0.3),
    ) -> (PodSpec, Vec<Option<Demand>>) {
        let demands = all.iter().map(|&(_, demand)| Some(demand)).collect();
        let mut containers: Vec<_> = all.into_iter().map(|(container, _)| container).collect();
        for container in containers.iter_mut().filter(|_| is_guaranteed) {
            let amount = container.settings.limit.or(Some(Bytes::mib(512)));
            container.settings = Settings { request: amount, limit: amount };
        }
        (PodSpec { containers, is_guaranteed, ..PodSpec::default() }, demands)
    }
}

proptest! {
    #![proptest_config(crate::seeded_properties())]

    #[test]
    fn applied_advice_does_not_move((pod, demands) in any_pod()) {
        let first = size(&pod, &demands, &Surroundings::default());
        let second = size(&with_settings(&pod, &first), &demands, &Surroundings::default());
        prop_assert_eq!(first, second);
    }

    #[test]
    fn a_limit_holds_what_cannot_be_reclaimed_and_a_heap((pod, demands) in any_pod()) {
        let advised = size(&pod, &demands, &Surroundings::default());
        for ((settings, demand), spec) in advised.iter().zip(demands.iter().flatten()).zip(&pod.containers) {
            if let Some(limit) = settings.limit {
                prop_assert!(limit > demand.peak_unreclaimable && Some(limit) > demand.fatal_limit);
                prop_assert!(spec.program.heap.is_none_or(|heap| heap.fits(limit)));
            }
            if demand.confidence == Confidence::Low {
                prop_assert!(settings.limit >= spec.settings.limit);
                prop_assert_eq!(settings.limit.is_some(), spec.settings.limit.is_some());
            }
        }
    }
}

/// `usage` gives MiB by the hour, for 14 days.
fn leak_per_day(usage: impl Fn(f64) -> f64) -> Option<u64> {
    let end = Timestamp::from_second(14 * 86_400).unwrap();
    let grid = Grid::new(Timestamp::UNIX_EPOCH, end, 600);
    let mut life = Life::starting_at(0);
    for frame in grid.frames() {
        life.add(frame, Bytes::mib(1).times(usage(frame as f64 / 6.0)));
    }
    let growth = growth_per_day(&[life], grid, grid.len())?;
    Some((growth.as_f64() / Bytes::mib(1).as_f64()).round() as u64)
}

#[test]
fn only_steady_growth_is_a_leak() {
    let wave = |hour: f64| 500.0 + 200.0 * (hour / 24.0 * std::f64::consts::TAU).sin();
    assert_eq!(leak_per_day(|hour| 300.0 + 2.0 * hour), Some(48));
    let under_a_wave = leak_per_day(|hour| wave(hour) + 2.0 * hour).unwrap();
    assert!(under_a_wave.abs_diff(48) <= 4, "{under_a_wave}");

    assert_eq!(leak_per_day(wave), None);
    let warm_up = |hour: f64| 900.0 - 600.0 * (-hour / 72.0).exp();
    assert_eq!(leak_per_day(warm_up), None);
    let step = |hour| if hour < 200.0 { 300.0 } else { 900.0 };
    assert_eq!(leak_per_day(step), None);
}
