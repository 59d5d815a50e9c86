//! Keeps a pod's figures within what admission and the nodes allow.

use super::bound::Bound;
use super::spec::{PodSpec, Reason, Settings, Sizing};
use crate::model::neighbours::{Bounds, LimitRange};
use crate::model::units::Bytes;

#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub limit_ranges: Vec<LimitRange>,
    /// The most that any node can allocate, where the nodes are known.
    pub largest_node: Option<Bytes>,
}

#[derive(Clone, Copy)]
enum Field {
    Request,
    Limit,
}

/// `sizings` has one entry for each of the pod's containers.
pub fn enforce(pod: &PodSpec, surroundings: &Surroundings, sizings: &mut [Sizing]) {
    for range in &surroundings.limit_ranges {
        let bound = Bound::LimitRange(range.name.clone());
        change(sizings, &bound, |all| {
            all.iter_mut()
                .for_each(|one| fit_container(one, range.container));
            fit_pod(pod, all, range.pod);
        });
    }
    change(sizings, &Bound::PodLevel, |all| {
        cap_each(all, pod.pod_level.limit);
        let most = pod.pod_level.request.or(pod.pod_level.limit);
        cap_total(pod, all, Field::Request, most);
    });
    if let Some(node) = surroundings.largest_node {
        change(sizings, &Bound::Node(node), |all| {
            cap_total(pod, all, Field::Request, Some(whole_mib(node)));
        });
    }
}

/// Applies `adjust`, and gives the bound as a reason to each container that it moved.
fn change(sizings: &mut [Sizing], bound: &Bound, adjust: impl FnOnce(&mut [Settings])) {
    let mut all: Vec<Settings> = sizings.iter().map(|sizing| sizing.settings).collect();
    adjust(&mut all);
    for (sizing, mut after) in sizings.iter_mut().zip(all) {
        after.request = at_most(after.request, after.limit);
        let before = sizing.settings;
        if after != before {
            sizing.settings = after;
            sizing.reasons.push(Reason::Bounded {
                by: bound.clone(),
                is_short: after.request < before.request || after.limit < before.limit,
            });
        }
    }
}

fn fit_container(settings: &mut Settings, bounds: Bounds) {
    let (min, max) = (bounds.min.memory_bytes(), bounds.max.memory_bytes());
    settings.limit = at_most(at_least(settings.limit, min), max);
    let for_ratio = least_request(settings.limit, bounds);
    settings.request = at_most(at_least(settings.request, min.max(for_ratio)), max);
}

fn fit_pod(pod: &PodSpec, all: &mut [Settings], bounds: Bounds) {
    let max = bounds.max.memory_bytes();
    cap_total(pod, all, Field::Limit, max);
    cap_total(pod, all, Field::Request, max);
    let min = bounds.min.memory_bytes();
    raise_total(pod, all, Field::Limit, min);
    let limits = pod.lasting().map(|index| all[index].limit).sum();
    let for_ratio = least_request(limits, bounds);
    raise_total(pod, all, Field::Request, min.max(for_ratio));
}

/// By `maxLimitRequestRatio`.
fn least_request(limit: Option<Bytes>, bounds: Bounds) -> Option<Bytes> {
    let ratio = bounds.max_limit_request_ratio.memory?.as_f64();
    let least = limit?.times(1.0 / ratio.max(1.0));
    Some(Bytes::mib(least.0.div_ceil(Bytes::mib(1).0)))
}

fn cap_each(all: &mut [Settings], most: Option<Bytes>) {
    for settings in all {
        settings.limit = at_most(settings.limit, most);
        settings.request = at_most(settings.request, most);
    }
}

/// Over the cap, every container that runs on gives up the same share. An init container runs alone.
fn cap_total(pod: &PodSpec, all: &mut [Settings], field: Field, most: Option<Bytes>) {
    let Some(most) = most else {
        return;
    };
    let total = total(pod, all, field);
    for (spec, settings) in pod.containers.iter().zip(all) {
        let amount = field.of(settings);
        if spec.role.is_lasting() && total > most {
            let share = most.as_f64() / total.as_f64();
            *amount = amount.map(|amount| whole_mib(Bytes((amount.as_f64() * share) as u64)));
        }
        *amount = at_most(*amount, Some(most));
    }
}

/// The first containers that have room take what is missing.
fn raise_total(pod: &PodSpec, all: &mut [Settings], field: Field, least: Option<Bytes>) {
    let Some(least) = least else {
        return;
    };
    for index in pod.lasting() {
        let missing = least.saturating_sub(total(pod, all, field));
        let ceiling = match field {
            Field::Request => all[index].limit,
            Field::Limit => None,
        };
        let amount = field.of(&mut all[index]);
        *amount = at_most(amount.map(|amount| amount + missing), ceiling);
    }
}

fn total(pod: &PodSpec, all: &mut [Settings], field: Field) -> Bytes {
    pod.lasting()
        .filter_map(|index| *field.of(&mut all[index]))
        .sum()
}

impl Field {
    fn of(self, settings: &mut Settings) -> &mut Option<Bytes> {
        match self {
            Self::Request => &mut settings.request,
            Self::Limit => &mut settings.limit,
        }
    }
}

/// What isn't set stays so, here and in `at_least`.
fn at_most(amount: Option<Bytes>, most: Option<Bytes>) -> Option<Bytes> {
    amount.map(|amount| most.map_or(amount, |most| amount.min(most)))
}

fn at_least(amount: Option<Bytes>, least: Option<Bytes>) -> Option<Bytes> {
    amount.map(|amount| amount.max(least.unwrap_or_default()))
}

/// Rounded down, but never to 0, which would mean no limit.
fn whole_mib(amount: Bytes) -> Bytes {
    Bytes::mib((amount.0 >> 20).max(1))
}
