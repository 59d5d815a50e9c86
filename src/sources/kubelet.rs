//! The kubelet's `/stats/summary`, through the API server's node proxy.

use futures_util::{StreamExt, stream};
use serde::Deserialize;

use crate::model::units::Bytes;
use crate::sources::kubernetes::api::{Api, ApiError, Resource};

const AT_ONCE: usize = 16;

#[derive(Deserialize)]
pub struct StatsSummary {
    #[serde(default)]
    pub pods: Vec<PodStats>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStats {
    pub pod_ref: PodRef,
    pub containers: Vec<ContainerStats>,
    pub memory: MemoryStats,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodRef {
    /// Of a static pod, the one in its cgroup's path.
    pub uid: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContainerStats {
    pub name: String,
    pub memory: MemoryStats,
    pub swap: SwapStats,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MemoryStats {
    pub working_set_bytes: Option<Bytes>,
    pub rss_bytes: Option<Bytes>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SwapStats {
    pub swap_usage_bytes: Option<Bytes>,
}

pub async fn summary(api: &Api, node: &str) -> Result<StatsSummary, ApiError> {
    let nodes = Resource::nodes();
    // The parameter spares the kubelet a walk of its disks.
    let route = "proxy/stats/summary?only_cpu_and_memory=true";
    let path = format!("{}/{route}", nodes.object_path(None, node));
    api.get(&path, "get", &nodes.subresource("proxy")).await
}

/// Hands over each node's reply as it arrives.
pub async fn each_summary(
    api: &Api,
    nodes: &[String],
    mut on_reply: impl FnMut(&str, Result<StatsSummary, ApiError>),
) {
    let asked = nodes
        .iter()
        .map(|node| async move { (node, summary(api, node).await) });
    let mut pending = stream::iter(asked).buffer_unordered(AT_ONCE);
    while let Some((node, reply)) = pending.next().await {
        on_reply(node, reply);
    }
}
