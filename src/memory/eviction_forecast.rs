//! Which pods the kubelet will evict, and when, if the node goes on filling as it does.

use super::container::ContainerReport;
use super::eviction::{self, Standing};
use super::oom::EvictionRisk;
use super::pod::PodReport;
use super::thresholds::NEAR_EVICTION;
use crate::model::units::Bytes;

/// A container that grows steadily.
struct Grower {
    pod: usize,
    bytes_per_second: f64,
    /// Until a limit ends it, or as far ahead as its growth can be trusted.
    seconds: f64,
}

/// Follows the kubelet: each eviction makes room, and the next comes when that is filled too.
pub fn mark_pods_at_risk(pods: &mut [PodReport], headroom: Bytes, capacity: Bytes) {
    let mut growers = growers(pods);
    let mut room = headroom;
    let first = seconds_to_fill(&mut growers, room);
    let is_near = |room: Bytes| room < capacity.times(NEAR_EVICTION);
    if first.is_none() && !is_near(room) {
        return;
    }
    let order = order_after(pods, &growers, first.unwrap_or(0.0));
    for (pods_before, (index, standing)) in order.into_iter().enumerate() {
        let seconds = seconds_to_fill(&mut growers, room);
        let is_safe = pods_before > 0 && !standing.is_above_request();
        if is_safe || (seconds.is_none() && !is_near(room)) {
            return;
        }
        let pod = &mut pods[index];
        pod.lifetime.eviction_risk = Some(Box::new(EvictionRisk {
            container: culprit(pod, seconds.unwrap_or(0.0)).to_owned(),
            headroom_bytes: headroom,
            seconds: seconds.map(|seconds| seconds as u64),
            pods_before,
        }));
        room += pod.kubelet_wss_bytes.unwrap_or_default();
        growers.retain(|grower| grower.pod != index);
    }
}

fn growers(pods: &[PodReport]) -> Vec<Grower> {
    let mut growers = Vec::new();
    for (index, pod) in pods.iter().enumerate() {
        let pod_ends = pod.lifetime.growth.and_then(|it| it.seconds_to_limit);
        for growth in pod.containers.iter().filter_map(|c| c.lifetime.growth) {
            let ends = growth.seconds_to_limit.into_iter().chain(pod_ends);
            growers.push(Grower {
                pod: index,
                bytes_per_second: growth.bytes_per_second,
                seconds: ends.fold(growth.horizon_seconds, u64::min) as f64,
            });
        }
    }
    growers
}

/// Drops the growers that stop before then. None if that leaves none.
fn seconds_to_fill(growers: &mut Vec<Grower>, room: Bytes) -> Option<f64> {
    while !growers.is_empty() {
        let rate: f64 = growers.iter().map(|grower| grower.bytes_per_second).sum();
        let seconds = room.as_f64() / rate;
        if growers.iter().all(|grower| grower.seconds >= seconds) {
            return Some(seconds);
        }
        growers.retain(|grower| grower.seconds >= seconds);
    }
    None
}

/// The pods that hold memory, by their index, in the kubelet's order as it will be by then.
fn order_after(pods: &[PodReport], growers: &[Grower], seconds: f64) -> Vec<(usize, Standing)> {
    let standings = pods.iter().enumerate().filter_map(|(index, pod)| {
        pod.eviction?;
        let own = growers.iter().filter(|grower| grower.pod == index);
        let rate: f64 = own.map(|grower| grower.bytes_per_second).sum();
        let wss = pod.kubelet_wss_bytes? + Bytes((rate * seconds) as u64);
        Some((index, Standing::of(Some(wss), pod.request_bytes)))
    });
    let mut order: Vec<(usize, Standing)> = standings.collect();
    let ranked = order.iter_mut();
    eviction::rank(ranked.map(|(index, standing)| (pods[*index].priority, standing)));
    order.sort_by_key(|(_, standing)| standing.rank);
    order
}

/// The container that will be furthest above its request.
fn culprit(pod: &PodReport, seconds: f64) -> &str {
    let above_request = |container: &&ContainerReport| {
        let wss = container.memory?.kubelet_wss_bytes;
        let rate = container
            .lifetime
            .growth
            .unwrap_or_default()
            .bytes_per_second;
        let request = container.request_bytes.unwrap_or_default();
        Some((wss + Bytes((rate * seconds) as u64)).signed() - request.signed())
    };
    let furthest = pod.containers.iter().max_by_key(above_request);
    furthest.map_or("", |container| &container.container)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::figures::Figures;
    use crate::memory::oom::lifetime::Growth;

    /// Sizes in Mi, and growth in Mi a second.
    fn pod(wss: u64, request: u64, growth: f64, seconds_to_limit: Option<u64>) -> PodReport {
        let (wss, request) = (Bytes::mib(wss), Some(Bytes::mib(request)));
        let figures = Figures {
            kubelet_wss_bytes: wss,
            ..Figures::default()
        };
        let mut container = ContainerReport::new("app", request, None, Ok(figures));
        container.lifetime.growth = (growth > 0.0).then_some(Growth {
            bytes_per_second: growth * Bytes::mib(1).as_f64(),
            over_seconds: 60,
            horizon_seconds: 600,
            seconds_to_limit,
        });
        PodReport {
            kubelet_wss_bytes: Some(wss),
            request_bytes: request,
            eviction: Some(Standing::of(Some(wss), request)),
            containers: vec![container],
            ..PodReport::default()
        }
    }

    /// For each pod on a node of 4000Mi: whether it is at risk, and with how many seconds left.
    fn forecast<const N: usize>(
        headroom: u64,
        mut pods: [PodReport; N],
    ) -> [Option<Option<u64>>; N] {
        mark_pods_at_risk(&mut pods, Bytes::mib(headroom), Bytes::mib(4000));
        pods.map(|pod| pod.lifetime.eviction_risk.map(|risk| risk.seconds))
    }

    #[test]
    fn the_pod_that_will_be_furthest_above_its_request_goes_when_the_room_is_filled() {
        let pods = [pod(500, 100, 0.0, None), pod(50, 100, 4.0, None)];
        assert_eq!(forecast(1000, pods), [None, Some(Some(250))]);
    }

    #[test]
    fn a_pod_of_lower_priority_goes_first_and_delays_the_one_that_grows() {
        let mut bystander = pod(200, 100, 0.0, None);
        bystander.priority = -1;
        let pods = [bystander, pod(50, 100, 4.0, None), pod(50, 100, 0.0, None)];
        assert_eq!(
            forecast(1000, pods),
            [Some(Some(250)), Some(Some(300)), None]
        );
    }

    #[test]
    fn growth_that_meets_its_limit_first_or_was_seen_too_briefly_evicts_nobody() {
        assert_eq!(forecast(1000, [pod(500, 100, 4.0, Some(200))]), [None]);
        assert_eq!(forecast(1000, [pod(500, 100, 1.0, None)]), [None]);
        let unhonoured = pod(500, 100, 4.0, Some(400));
        assert_eq!(forecast(1000, [unhonoured]), [Some(Some(250))]);
    }

    #[test]
    fn on_a_node_that_is_nearly_full_the_first_in_the_order_is_at_risk_with_no_time() {
        let pods = || [pod(3000, 256, 0.0, None), pod(200, 100, 0.0, None)];
        assert_eq!(forecast(150, pods()), [Some(None), None]);
        assert_eq!(forecast(250, pods()), [None, None]);
    }
}
