//! The rows of `top`: one for each container, pod or workload. A row is small, since a cluster can have 150,000.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use clap::ValueEnum;
use serde::Serialize;

use super::health::RowHealth;
use crate::memory::container::ContainerReport;
use crate::memory::pod::PodReport;
use crate::memory::totals::{Totals, add_known};
use crate::memory::views::Views;
use crate::model::units::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Level {
    Container,
    Pod,
    Workload,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum SortKey {
    Gap,
    Hpa,
    Console,
    Rss,
    Wss,
    #[value(alias = "memory")]
    KubeletWss,
    Risk,
    Name,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadName {
    pub namespace: String,
    pub workload: String,
    pub workload_kind: String,
}

#[derive(Default)]
pub struct Row {
    pub owner: Arc<WorkloadName>,
    pub pod: Option<Box<str>>,
    pub container: Option<Box<str>>,
    pub nodes: Vec<Arc<str>>,
    pub totals: Totals,
    pub unreclaimable: Option<Bytes>,
    /// The working set of the pods' own cgroups. None for a container.
    pub pod_wss: Option<Bytes>,
    /// The part of that which is in no running container.
    pub unowned: Option<Bytes>,
    pub no_hpa_view: Option<NoHpaView>,
    pub health: RowHealth,
}

/// Why there is no HPA view, where it isn't just that there is no request.
#[derive(Clone, PartialEq, Eq)]
pub enum NoHpaView {
    RequestIsOnThePod,
    MissingRequest { container: Box<str> },
    NotCounted,
}

/// Collects the rows pod by pod.
pub struct Rows {
    level: Level,
    rows: Vec<Row>,
    /// Each workload's name is stored once. By workload, this also holds its row.
    workloads: BTreeMap<Arc<WorkloadName>, Option<Box<Row>>>,
}

impl Rows {
    pub fn new(level: Level) -> Self {
        Self {
            level,
            rows: Vec::new(),
            workloads: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, node: &Arc<str>, pod: &PodReport) {
        let owner = self.owner_of(pod);
        let named = |row: Row| Row {
            owner: Arc::clone(&owner),
            pod: Some(pod.pod.as_str().into()),
            nodes: if node.is_empty() {
                Vec::new()
            } else {
                vec![Arc::clone(node)]
            },
            ..row
        };
        // With no cluster there are no pods to sum by.
        if self.level == Level::Container || pod.pod.is_empty() {
            let rows = listed(pod).map(|container| named(Row::of_container(pod, container)));
            self.rows.extend(rows);
        } else if self.level == Level::Pod {
            self.rows.push(named(Row::of_pod(pod)));
        } else {
            let sum = self.workloads.entry(Arc::clone(&owner)).or_default();
            sum.get_or_insert_default().add_pod(named(Row::of_pod(pod)));
        }
    }

    fn owner_of(&mut self, pod: &PodReport) -> Arc<WorkloadName> {
        let owner = Arc::new(WorkloadName {
            namespace: pod.namespace.clone(),
            workload: pod.workload.clone(),
            workload_kind: pod.workload_kind.clone(),
        });
        let entry = self.workloads.entry(owner);
        let known = Arc::clone(entry.key());
        entry.or_default();
        known
    }

    /// The largest figure first, the absent last, and by name among equals.
    pub fn into_rows(self, key: SortKey) -> Vec<Row> {
        let mut rows = self.rows;
        rows.extend(self.workloads.into_values().flatten().map(|row| *row));
        rows.retain(|row| row.totals.used.is_some() || row.health.down_containers > 0);
        for row in &mut rows {
            row.nodes.sort();
            row.nodes.dedup();
        }
        // Neither sort copies the rows.
        rows.sort_unstable_by(|a, b| a.name().cmp(&b.name()));
        rows.sort_by_cached_key(|row| {
            Reverse(row.figure(key).map(|figure| (figure * 1e15) as i128))
        });
        rows
    }
}

/// Those that were measured, and those that are down.
fn listed(pod: &PodReport) -> impl Iterator<Item = &ContainerReport> {
    let containers = pod.containers.iter();
    containers.filter(|container| container.memory.is_some() || !container.is_running())
}

impl Row {
    fn of_container(pod: &PodReport, container: &ContainerReport) -> Self {
        let is_sized_by_pod = container.request_bytes.is_none() && pod.has_pod_level_request;
        let mut health = RowHealth::of(pod, container);
        health.heed_limit_of(pod);
        Self {
            container: Some(container.container.as_str().into()),
            totals: container.totals(),
            unreclaimable: unreclaimable(container),
            no_hpa_view: is_sized_by_pod.then_some(NoHpaView::RequestIsOnThePod),
            health,
            ..Self::default()
        }
    }

    fn of_pod(pod: &PodReport) -> Self {
        let hpa = pod.hpa_share();
        let mut row = Self {
            totals: pod.totals(),
            pod_wss: pod.kubelet_wss_bytes,
            unowned: pod.unowned_bytes,
            ..Self::default()
        };
        if let Some(container) = hpa.missing_request {
            let container = container.into();
            row.no_hpa_view = Some(NoHpaView::MissingRequest { container });
        } else if hpa.usage_bytes.is_none() {
            row.no_hpa_view = Some(NoHpaView::NotCounted);
        }
        for container in listed(pod) {
            row.unreclaimable = add_known(row.unreclaimable, unreclaimable(container));
            row.health.merge(RowHealth::of(pod, container));
        }
        row.health.peak_bytes = row.health.peak_bytes.max(pod.lifetime.peak_bytes);
        row.health.heed_limit_of(pod);
        row
    }

    /// As the HPA does: a pod that it has no usage for adds no request either.
    fn add_pod(&mut self, pod: Self) {
        let has_usage = pod.totals.request.used.is_some();
        let is_counted = has_usage || pod.totals.fails_the_hpa;
        let totals = if is_counted {
            pod.totals
        } else {
            pod.totals.without_divisors()
        };
        self.owner = pod.owner;
        self.nodes.extend(pod.nodes);
        self.totals = self.totals + totals;
        self.unreclaimable = add_known(self.unreclaimable, pod.unreclaimable);
        self.pod_wss = add_known(self.pod_wss, pod.pod_wss);
        self.unowned = add_known(self.unowned, pod.unowned);
        self.health.merge(pod.health);
        if pod.totals.fails_the_hpa {
            self.no_hpa_view = pod.no_hpa_view;
        } else if !self.totals.fails_the_hpa {
            let counts_none = self.totals.request.used.is_none();
            self.no_hpa_view = counts_none.then_some(NoHpaView::NotCounted);
        }
    }

    fn name(&self) -> impl Ord {
        (&self.owner, &self.pod, &self.container, &self.nodes)
    }

    pub fn views(&self) -> Views {
        Views::from(&self.totals)
    }

    fn figure(&self, key: SortKey) -> Option<f64> {
        let used = self.totals.used;
        match key {
            SortKey::Gap => self.views().rank(),
            SortKey::Hpa => self.views().kubelet_wss_request_ratio,
            SortKey::Console => self.views().rss_limit_ratio,
            SortKey::Rss => Some(used?.rss?.as_f64()),
            SortKey::Wss => Some(used?.wss?.as_f64()),
            SortKey::KubeletWss => Some(used?.kubelet_wss.as_f64()),
            SortKey::Risk => self.health.risk(),
            SortKey::Name => None,
        }
    }
}

fn unreclaimable(container: &ContainerReport) -> Option<Bytes> {
    container.memory?.unreclaimable_bytes
}
