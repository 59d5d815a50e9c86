//! Keeps each pod's count of OOM kills from falling.
//!
//! On v2 the pod's cgroup counts for its containers. On v1 it doesn't, and a container's count dies with its cgroup.

use std::collections::{HashMap, HashSet};

use crate::model::pod::Pod;

/// By pod UID. A pod with no kill has no entry.
#[derive(Default)]
pub struct OomLedger(HashMap<String, Entry>);

#[derive(Default)]
struct Entry {
    /// By container id.
    running: HashMap<String, u64>,
    ended: u64,
    highest: u64,
}

impl OomLedger {
    /// `own` is the count in the pod's cgroup, and `containers` those in its containers' cgroups, by id.
    pub fn count(
        &mut self,
        pod: &Pod,
        own: Option<u64>,
        containers: &[(&str, u64)],
    ) -> Option<u64> {
        let highest_now = containers.iter().map(|&(_, kills)| kills).max().max(own)?;
        if highest_now == 0 && !self.0.contains_key(&pod.cgroup_uid) {
            return Some(0);
        }
        let entry = self.0.entry(pod.cgroup_uid.clone()).or_default();
        for &(id, kills) in containers {
            let seen = entry.running.entry(id.to_owned()).or_default();
            *seen = kills.max(*seen);
        }
        let ended = entry
            .running
            .extract_if(|id, _| pod.running_containers().all(|(_, running)| running != id));
        entry.ended = ended.fold(entry.ended, |sum, (_, kills)| sum.saturating_add(kills));
        let seen = entry
            .running
            .values()
            .fold(entry.ended, |sum, &kills| sum.saturating_add(kills));
        entry.highest = entry.highest.max(seen).max(highest_now);
        Some(entry.highest)
    }

    pub fn keep_only<'a>(&mut self, uids: impl Iterator<Item = &'a str>) {
        if !self.0.is_empty() {
            let uids: HashSet<&str> = uids.collect();
            self.0.retain(|uid, _| uids.contains(uid.as_str()));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn running(id: &str) -> Pod {
        let status = json!({"containerStatuses": [{"name": "app", "containerID": id}]});
        serde_json::from_value(
            json!({"metadata": {"uid": "u"}, "spec": {"containers": [{"name": "app"}]}, "status": status}),
        )
        .unwrap()
    }

    #[test]
    fn on_v1_kills_outlive_their_container() {
        let mut ledger = OomLedger::default();
        assert_eq!(ledger.count(&running("a"), Some(0), &[("a", 2)]), Some(2));
        assert_eq!(ledger.count(&running("a"), Some(0), &[]), Some(2));
        assert_eq!(ledger.count(&running("b"), Some(0), &[("b", 0)]), Some(2));
        assert_eq!(ledger.count(&running("b"), Some(0), &[("b", 1)]), Some(3));
        ledger.keep_only([].into_iter());
        assert_eq!(ledger.count(&running("c"), Some(0), &[("c", 0)]), Some(0));
    }

    #[test]
    fn on_v2_a_kill_that_both_cgroups_show_counts_once() {
        let mut ledger = OomLedger::default();
        assert_eq!(ledger.count(&running("a"), Some(1), &[("a", 1)]), Some(1));
        assert_eq!(ledger.count(&running("b"), Some(3), &[("b", 0)]), Some(3));
    }

    #[test]
    fn a_kernel_with_no_counter_gives_none() {
        assert_eq!(OomLedger::default().count(&running("a"), None, &[]), None);
    }
}
