//! `memgap top -o json`. Rows are made as they are written, so that they are never all held twice.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::summary::rows::{NoHpaView, Row};
use crate::memory::oom::Down;
use crate::memory::views::Views;
use crate::model::units::Bytes;
use crate::sources::exporters::error::Silent;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Top<'a> {
    #[serde(serialize_with = "one_by_one")]
    pub rows: &'a [Row],
    pub silent_nodes: &'a [Silent],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    namespace: &'a str,
    workload: &'a str,
    workload_kind: &'a str,
    pod: Option<&'a str>,
    container: Option<&'a str>,
    nodes: &'a [Arc<str>],
    rss_bytes: Option<Bytes>,
    wss_bytes: Option<Bytes>,
    kubelet_wss_bytes: Option<Bytes>,
    request_bytes: Option<Bytes>,
    limit_bytes: Option<Bytes>,
    non_rss_bytes: BTreeMap<&'static str, i64>,
    unreclaimable_bytes: Option<Bytes>,
    #[serde(flatten)]
    views: Views,
    missing_request: Option<&'a str>,
    pod_kubelet_wss_bytes: Option<Bytes>,
    unowned_bytes: Option<Bytes>,
    peak_bytes: Option<Bytes>,
    swap_bytes: Option<Bytes>,
    restarts: Option<u32>,
    ooms: u32,
    oom_kills: Option<u64>,
    last_oom_timestamp_seconds: Option<i64>,
    unreclaimable_limit_ratio: Option<f64>,
    seconds_to_limit: Option<u64>,
    seconds_to_eviction: Option<u64>,
    down_containers: u32,
    down: Option<&'a Down>,
}

fn one_by_one<S: Serializer>(rows: &[Row], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(Entry::of))
}

impl<'a> Entry<'a> {
    fn of(row: &'a Row) -> Self {
        let (totals, health) = (&row.totals, &row.health);
        let parts = totals.parts.iter();
        Self {
            namespace: &row.owner.namespace,
            workload: &row.owner.workload,
            workload_kind: &row.owner.workload_kind,
            pod: row.pod.as_deref(),
            container: row.container.as_deref(),
            nodes: &row.nodes,
            rss_bytes: totals.used.and_then(|used| used.rss),
            wss_bytes: totals.used.and_then(|used| used.wss),
            kubelet_wss_bytes: totals.used.map(|used| used.kubelet_wss),
            request_bytes: totals.request.bytes,
            limit_bytes: totals.limit.bytes,
            non_rss_bytes: parts.map(|(part, size)| (part.label(), size)).collect(),
            unreclaimable_bytes: row.unreclaimable,
            views: row.views(),
            missing_request: match &row.no_hpa_view {
                Some(NoHpaView::MissingRequest { container }) => Some(container),
                _ => None,
            },
            pod_kubelet_wss_bytes: row.pod_wss,
            unowned_bytes: row.unowned,
            peak_bytes: health.peak,
            swap_bytes: health.swap,
            restarts: health.restarts,
            ooms: health.ooms,
            oom_kills: health.killed_processes,
            last_oom_timestamp_seconds: health.last_oom_seconds,
            unreclaimable_limit_ratio: health.unreclaimable_limit_ratio,
            seconds_to_limit: health.seconds_to_limit,
            seconds_to_eviction: health.seconds_to_eviction(),
            down_containers: health.down_containers,
            down: health.down.as_deref(),
        }
    }
}

impl Serialize for Silent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("node", &self.node), ("error", &self.error.to_string())])
    }
}
