//! `memgap top -o json`. Rows are made as they are written, so that they are never all held twice.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::summary::health::RowHealth;
use super::summary::rows::{NoHpaView, Row, WorkloadName};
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
    #[serde(flatten)]
    owner: &'a WorkloadName,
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
    #[serde(flatten)]
    health: &'a RowHealth,
    seconds_to_eviction: Option<u64>,
}

fn one_by_one<S: Serializer>(rows: &[Row], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(Entry::of))
}

impl<'a> Entry<'a> {
    fn of(row: &'a Row) -> Self {
        let (totals, health) = (&row.totals, &row.health);
        let parts = totals.parts.iter();
        Self {
            owner: &row.owner,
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
            health,
            seconds_to_eviction: health.seconds_to_eviction(),
        }
    }
}

impl Serialize for Silent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("node", &self.node), ("error", &self.error.to_string())])
    }
}
