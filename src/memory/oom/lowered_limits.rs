//! Remembers the limits that fell on this node, since no pod says what its workload's limit was before.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;

use super::limit_change::{AFTER_LOWERING, LoweredLimit};
use crate::model::pod::Pod;

const MAX_LOWERED: usize = 64;
/// A StatefulSet's old pod is gone a moment before the new one comes.
const MAX_DEPARTED_PODS: usize = 16;

#[derive(Default)]
pub struct LoweredLimits {
    lowered: Vec<LoweredLimit>,
    departed: VecDeque<Arc<Pod>>,
}

impl LoweredLimits {
    pub fn all(&self) -> &[LoweredLimit] {
        &self.lowered
    }

    /// Compares a pod that is met now with the one of its workload that started last before it.
    pub fn note_arrival(&mut self, pod: &Pod, present: &[Arc<Pod>], now: Timestamp) {
        let started = pod.start_time.unwrap_or(now);
        let earlier = present.iter().chain(&self.departed).filter(|other| {
            other.start_time.is_some_and(|time| time < started)
                && other.workload == pod.workload
                && other.namespace == pod.namespace
        });
        if let Some(before) = earlier.max_by_key(|other| other.start_time).cloned() {
            self.note_change(&before, pod, started);
        }
    }

    pub fn note_change(&mut self, before: &Pod, after: &Pod, time: Timestamp) {
        self.lowered
            .retain(|each| time.duration_since(each.time) < AFTER_LOWERING);
        for lowered in LoweredLimit::between(before, after, time) {
            if self.lowered.len() == MAX_LOWERED {
                self.lowered.remove(0);
            }
            self.lowered.push(lowered);
        }
    }

    pub fn note_departure(&mut self, pod: Arc<Pod>) {
        if self.departed.len() == MAX_DEPARTED_PODS {
            self.departed.pop_front();
        }
        self.departed.push_back(pod);
    }
}
