//! Every family of both exporters, for the manual's tables.

use prometheus_client::metrics::MetricType;

use super::family::Family;
use super::{health, web};
use crate::exporter::hpa::metrics;
use crate::exporter::node::metrics::container::{self, Group};
use crate::exporter::node::metrics::{node, oom};

pub struct Entry {
    /// As a query spells it.
    pub name: String,
    pub group: Option<Group>,
    pub help: &'static str,
}

pub fn all() -> Vec<Entry> {
    let mut all = Vec::new();
    for &(group, families) in container::GROUPS {
        all.extend(entries(families, group));
    }
    all.extend(entries(oom::FAMILIES, Some(Group::OomDetails)));
    all.extend(entries(node::POD_FAMILIES, None));
    all.extend(entries(oom::EVICTION_FAMILIES, None));
    all.extend(entries(health::BUILD_FAMILIES, None));
    all.extend(entries(node::FAMILIES, None));
    all.extend(entries(web::FAMILIES, None));
    all.extend(entries(health::WATCH_FAMILIES, None));
    all.extend(entries(metrics::FAMILIES, None));
    all.extend(entries(metrics::METRIC_FAMILIES, None));
    all.extend(entries(metrics::PASS_FAMILIES, None));
    all
}

fn entries<T>(families: &[Family<T>], group: Option<Group>) -> impl Iterator<Item = Entry> {
    families.iter().map(move |family| {
        let suffix = match family.kind {
            MetricType::Counter => "_total",
            MetricType::Info => "_info",
            _ => "",
        };
        Entry {
            name: format!("{}{suffix}", family.name),
            group,
            help: family.help,
        }
    })
}
