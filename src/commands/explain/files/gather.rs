//! Sorts the user's objects into namespaces, and collects the HPAs of each.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Deserialize;

use super::namespace::Namespace;
use super::values::AdapterValues;
use crate::hpa::controller::flags::Flags;
use crate::hpa::explain::situation::Assumption;
use crate::memory::node::NodeReport;
use crate::model::object_name::{HPA, SCALED_OBJECT};
use crate::model::usage::MetricValue;
use crate::sources::autoscalers::gathered::Gathered;
use crate::sources::files::error::FileError;
use crate::sources::files::{Document, Documents};

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// With the kinds that the input does have.
    #[error(
        "there is no HorizontalPodAutoscaler in the input, which has {}: add the HPA, or KEDA's \
         ScaledObject, with another -f",
        .0.join(", ")
    )]
    NoAutoscaler(Vec<String>),
    #[error(transparent)]
    Unreadable(#[from] FileError),
}

/// The working sets in `measured` stand in for pod metrics that the files lack.
pub fn gather(
    documents: &Documents,
    namespace: Option<&str>,
    measured: &[NodeReport],
    flags: &Flags,
) -> Result<Vec<Gathered>, InputError> {
    let kinds = distinct(documents, |document| &document.kind);
    if !kinds.contains(HPA) && !kinds.contains(SCALED_OBJECT) {
        return Err(InputError::NoAutoscaler(
            kinds.into_iter().map(str::to_owned).collect(),
        ));
    }

    // A manifest often names no namespace, while what was saved from the cluster does.
    let named = distinct(documents, |document| &document.namespace);
    let only_named = named.first().copied().filter(|_| named.len() == 1);
    let home = namespace.or(only_named).unwrap_or("default");
    let mut by_namespace: BTreeMap<&str, BTreeMap<(&str, &str), &Document>> = BTreeMap::new();
    for document in documents.iter() {
        let name = if document.namespace.is_empty() {
            home
        } else {
            &document.namespace
        };
        if namespace.is_none_or(|wanted| wanted == name) {
            by_namespace
                .entry(name)
                .or_default()
                .insert((&document.kind, &document.name), document);
        }
    }

    let (custom, external) = (
        values(documents, "MetricValue")?,
        values(documents, "ExternalMetricValue")?,
    );
    let sampled = custom
        .iter()
        .chain(&external)
        .filter_map(|value| value.timestamp);
    let now = sampled.chain(newest_pod_metrics(documents)).max();
    let adapters = AdapterValues::new(&custom, &external);
    let mut gathered = Vec::new();
    for (name, documents) in by_namespace {
        gathered.extend(
            Namespace {
                name,
                documents,
                adapters: &adapters,
                now,
                flags,
            }
            .gather(measured),
        );
    }

    if namespace.is_none() && named.len() > 1 && !named.contains(home) {
        let others: Vec<String> = named.into_iter().map(str::to_owned).collect();
        for situation in gathered
            .iter_mut()
            .flatten()
            .filter(|situation| situation.hpa.namespace == home)
        {
            situation
                .assumptions
                .push(Assumption::OtherNamespacesLeftOut(others.clone()));
        }
    }
    Ok(gathered)
}

fn distinct(documents: &Documents, field: fn(&Document) -> &String) -> BTreeSet<&str> {
    documents
        .iter()
        .map(|document| field(document).as_str())
        .filter(|text| !text.is_empty())
        .collect()
}

fn values(documents: &Documents, kind: &str) -> Result<Vec<MetricValue>, FileError> {
    let matching = documents.iter().filter(|document| document.kind == kind);
    matching.map(Document::decode).collect()
}

fn newest_pod_metrics(documents: &Documents) -> Option<Timestamp> {
    #[derive(Deserialize)]
    struct Sampled {
        timestamp: Option<Timestamp>,
    }
    documents
        .of_kind("PodMetrics")
        .filter_map(|document| document.decode::<Sampled>().ok()?.timestamp)
        .max()
}
