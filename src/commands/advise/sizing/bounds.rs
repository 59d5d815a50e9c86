//! Keeps a pod's figures within what its annotations, admission and the nodes allow.

use super::bound::{Bound, MAX_LIMIT, MAX_REQUEST, MIN_REQUEST, OwnBounds};
use super::reason::{Reason, Sizing};
use super::spec::{ContainerSpec, PodSpec, Settings};
use crate::model::neighbours::{Bounds, LimitRange};
use crate::model::pod::Role;
use crate::model::units::Bytes;

/// The node is there for other pods, so a DaemonSet must leave them room.
const DAEMON_SHARE_OF_NODE: f64 = 0.5;

#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub own: OwnBounds,
    pub limit_ranges: Vec<LimitRange>,
    /// The most that any of its nodes can allocate, where the nodes are known.
    pub largest_node: Option<Bytes>,
    /// Only for a DaemonSet.
    pub smallest_node: Option<Bytes>,
    pub quotas: Vec<QuotaShare>,
}

#[derive(Clone, Debug)]
pub struct QuotaShare {
    pub name: String,
    /// For each pod.
    pub most: Settings,
}

#[derive(Clone, Copy)]
enum Field {
    Request,
    Limit,
}

/// `sizings` has one entry for each of the pod's containers. What would refuse a pod comes last, and so wins.
pub fn enforce(pod: &PodSpec, surroundings: &Surroundings, sizings: &mut [Sizing]) {
    let mut keep_within =
        |bound: Bound, adjust: &dyn Fn(&mut [Settings])| change(pod, sizings, &bound, adjust);
    let own = surroundings.own;
    keep_within(Bound::Annotation(MAX_LIMIT), &|all| {
        all.iter_mut()
            .for_each(|one| one.limit = at_most(one.limit, own.max_limit));
    });
    keep_within(Bound::Annotation(MAX_REQUEST), &|all| {
        all.iter_mut()
            .for_each(|one| one.request = at_most(one.request, own.max_request));
    });
    keep_within(Bound::Annotation(MIN_REQUEST), &|all| {
        hold_up(pod, all, own.min_request)
    });
    for range in &surroundings.limit_ranges {
        keep_within(Bound::LimitRange(range.name.clone()), &|all| {
            for (spec, one) in pod.containers.iter().zip(&mut *all) {
                fit_container(spec, one, range.container);
            }
            fit_pod(pod, all, range.pod);
        });
    }
    keep_within(Bound::PodLevel, &|all| {
        cap_each(all, pod.pod_level.limit);
        let most = pod.pod_level.request.or(pod.pod_level.limit);
        cap_total(pod, all, Field::Request, most);
    });
    if let Some(node) = surroundings.largest_node {
        keep_within(Bound::Node(node), &|all| {
            cap_total(pod, all, Field::Request, Some(node))
        });
    }
    if let Some(node) = surroundings.smallest_node {
        let most = Some(node.times(DAEMON_SHARE_OF_NODE));
        keep_within(Bound::SmallestNode(node), &|all| {
            cap_total(pod, all, Field::Request, most)
        });
    }
    for quota in &surroundings.quotas {
        keep_within(Bound::Quota(quota.name.clone()), &|all| {
            cap_total(pod, all, Field::Limit, quota.most.limit);
            cap_total(pod, all, Field::Request, quota.most.request);
        });
    }
    for range in &surroundings.limit_ranges {
        // A request that was held back holds its limit back too.
        keep_within(Bound::LimitRange(range.name.clone()), &|all| {
            for one in all {
                one.limit = at_most(one.limit, most_limit(one.request, range.container));
            }
        });
    }
}

/// Applies `adjust`, and gives the bound as a reason to each container that it moved.
fn change(pod: &PodSpec, sizings: &mut [Sizing], bound: &Bound, adjust: &dyn Fn(&mut [Settings])) {
    let mut all: Vec<Settings> = sizings.iter().map(|sizing| sizing.settings).collect();
    adjust(&mut all);
    for ((spec, sizing), mut after) in pod.containers.iter().zip(sizings).zip(all) {
        let before = sizing.settings;
        if pod.is_guaranteed && before.request == before.limit {
            after.limit = at_most(after.limit, after.request);
            after.request = harmless_limit(spec, before, after);
        }
        after.limit = harmless_limit(spec, before, after);
        after.request = at_most(after.request, after.limit);
        if after != before && spec.set_by.is_none() {
            sizing.settings = after;
            sizing.reasons.push(Reason::Bounded {
                by: bound.clone(),
                is_short: after.request < before.request
                    || after.limit < before.limit && after.limit.is_some(),
            });
        }
    }
}

/// A bound can hold back a raise. But it lowers no limit below today's, and a limit that it would cut isn't added.
fn harmless_limit(spec: &ContainerSpec, before: Settings, after: Settings) -> Option<Bytes> {
    match spec.settings.limit {
        None if after.limit < before.limit => None,
        today => after.limit.max(today.min(before.limit)),
    }
}

/// Only the main container is raised to it. A sidecar just isn't cut below it.
fn hold_up(pod: &PodSpec, all: &mut [Settings], least: Option<Bytes>) {
    let regular = pod
        .lasting()
        .filter(|&index| pod.containers[index].role == Role::Regular);
    let main =
        regular.min_by_key(|&index| std::cmp::Reverse(pod.containers[index].settings.request));
    for (index, (spec, one)) in pod.containers.iter().zip(all).enumerate() {
        let least = if Some(index) == main {
            least
        } else {
            least.min(spec.settings.request)
        };
        one.request = at_least(one.request, least);
    }
}

fn fit_container(spec: &ContainerSpec, settings: &mut Settings, bounds: Bounds) {
    let (min, max) = (bounds.min.memory_bytes(), bounds.max.memory_bytes());
    let limit = at_most(at_least(settings.limit, min), max);
    settings.limit = harmless_limit(spec, *settings, Settings { limit, ..*settings });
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

fn most_limit(request: Option<Bytes>, bounds: Bounds) -> Option<Bytes> {
    let ratio = bounds.max_limit_request_ratio.memory?.as_f64();
    Some(request?.times(ratio.max(1.0)))
}

fn cap_each(all: &mut [Settings], most: Option<Bytes>) {
    for settings in all {
        settings.limit = at_most(settings.limit, most);
        settings.request = at_most(settings.request, most);
    }
}

fn cap_total(pod: &PodSpec, all: &mut [Settings], field: Field, most: Option<Bytes>) {
    let Some(most) = most else {
        return;
    };
    for together in pod.running_together() {
        cap_sum(pod, all, &together, field, most);
    }
}

/// Over the cap, every raise among these containers gives up the same share.
fn cap_sum(pod: &PodSpec, all: &mut [Settings], indexes: &[usize], field: Field, most: Bytes) {
    let unraised = |index: usize, all: &[Settings]| {
        let today = field.get(pod.containers[index].settings);
        today.min(field.get(all[index])).unwrap_or_default()
    };
    let base: Bytes = indexes.iter().map(|&index| unraised(index, all)).sum();
    let sum: Bytes = indexes
        .iter()
        .filter_map(|&index| field.get(all[index]))
        .sum();
    let share = most
        .saturating_sub(base)
        .share_of(sum.saturating_sub(base))
        .unwrap_or(1.0);
    for &index in indexes {
        let floor = unraised(index, all);
        let Some(amount) = field.of(&mut all[index]) else {
            continue;
        };
        let allowed = floor + amount.saturating_sub(floor).times(share.min(1.0));
        if allowed < *amount {
            *amount = whole_mib(allowed).max(floor);
        }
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

fn total(pod: &PodSpec, all: &[Settings], field: Field) -> Bytes {
    pod.lasting()
        .filter_map(|index| field.get(all[index]))
        .sum()
}

impl Field {
    fn get(self, mut settings: Settings) -> Option<Bytes> {
        *self.of(&mut settings)
    }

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

#[cfg(test)]
mod tests;
