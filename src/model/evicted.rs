//! What the kubelet writes into the status of a pod that it evicts for memory.

use jiff::Timestamp;

use crate::model::quantity::Quantity;
use crate::model::units::Bytes;

const FOR_MEMORY: &str = "The node was low on resource: memory.";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evicted {
    pub time: Option<Timestamp>,
    /// The working set of each container that was above its request, by name.
    pub usages: Vec<(String, Bytes)>,
}

impl Evicted {
    /// None for an eviction for disk or processes, and for a pod that a node under pressure refused to start.
    pub fn from_message(message: &str, time: Option<Timestamp>) -> Option<Self> {
        let details = message.trim_start().strip_prefix(FOR_MEMORY)?;
        let usages = details.split("Container ").filter_map(|sentence| {
            let (name, rest) = sentence.split_once(" was using ")?;
            let usage: Quantity = rest.split_once(',')?.0.parse().ok()?;
            Some((name.to_owned(), usage.bytes()))
        });
        Some(Self {
            time,
            usages: usages.collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usages(message: &str) -> Option<Vec<(String, Bytes)>> {
        Some(Evicted::from_message(message, None)?.usages)
    }

    #[test]
    fn the_messages_of_old_and_new_kubelets_are_read() {
        let new = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 98496Ki. \
                   Container app was using 3789040Ki, request is 256Mi, has larger consumption of memory. \
                   Container proxy was using 9Mi, request is 0, has larger consumption of memory. ";
        let app = ("app".to_owned(), Bytes(3_789_040 << 10));
        let proxy = ("proxy".to_owned(), Bytes::mib(9));
        assert_eq!(usages(new), Some(vec![app.clone(), proxy]));
        let old = "The node was low on resource: memory. Container app was using 3789040Ki, which exceeds its request of 0. ";
        assert_eq!(usages(old), Some(vec![app]));
        assert_eq!(usages(FOR_MEMORY), Some(Vec::new()));
    }

    #[test]
    fn other_evictions_are_not_for_memory() {
        for message in [
            "The node was low on resource: ephemeral-storage. Container app was using 9Gi, request is 0, has larger consumption of ephemeral-storage. ",
            "Pod was rejected: The node had condition: [MemoryPressure]. ",
            "",
        ] {
            assert_eq!(usages(message), None, "{message}");
        }
    }
}
