//! Gathers the kills and risks of many nodes, from exporters, from cgroups or from pods' status alone.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::exporter::node::error::ObjectsError;
use crate::inputs::flags::scope::WantedPods;
use crate::memory::node::{NodeReport, RECORDING};
use crate::memory::oom::exit::OtherExit;
use crate::memory::oom::report::{NodeOoms, OomReport};
use crate::model::pod::Pod;
use crate::past::moment;
use crate::sources::exporters::error::Silent;
use crate::sources::kubernetes::api::{Api, ApiError, Query, Resource};
use crate::sources::revisions;

/// What `/api/v1/ooms` said on the lab's node, in a run of `tests/cluster/test_oom.py`.
const DEMO: &[u8] = include_bytes!("demo-ooms.json");

#[derive(Default)]
pub struct GatheredOoms<'a> {
    pub wanted: WantedPods<'a>,
    pub report: OomReport,
    /// The moment that the report is of.
    pub time: Timestamp,
    pub silent: Vec<Silent>,
    pub is_demo: bool,
    /// Whether, for some pod, there was only its status.
    pub has_status_alone: bool,
    /// Whether, for some node, there were figures and no flight recorder.
    pub has_figures_alone: bool,
    /// When the flight recorder that started last did so.
    pub recording_since: Option<Timestamp>,
    nodes: BTreeSet<String>,
    /// None where the pods were not listed.
    has_wanted_pod: Option<bool>,
}

impl<'a> GatheredOoms<'a> {
    pub fn new(wanted: WantedPods<'a>, time: Timestamp) -> Self {
        Self {
            wanted,
            time,
            ..Self::default()
        }
    }

    /// How many nodes have given a report.
    pub fn answered(&self) -> usize {
        self.nodes.len()
    }

    /// The wanted pod's name, where nothing told whether there is such a pod.
    pub fn unconfirmed_pod(&self) -> Option<&str> {
        let report = &self.report;
        let is_seen =
            report.has_deaths() || !report.at_risk.is_empty() || self.has_wanted_pod.is_some();
        self.wanted.name.filter(|_| !is_seen)
    }

    pub fn add(&mut self, mut reply: NodeOoms) {
        // Two addresses can lead to one node. Machines with no cluster have no name, and all count.
        let is_repeat = !self.nodes.insert(reply.node.clone()) && !reply.node.is_empty();
        if is_repeat || !self.wanted.has_node(&reply.node) {
            return;
        }
        self.is_demo |= reply.source == RECORDING;
        self.has_figures_alone |= reply.recording_since.is_none() && reply.source != moment::SOURCE;
        self.recording_since = self.recording_since.max(reply.recording_since);
        reply
            .report
            .retain(|of| self.wanted.has_pod(&of.namespace, &of.pod, &of.labels));
        self.report.merge(reply.report);
    }

    pub fn add_report(&mut self, report: &NodeReport) {
        self.add(NodeOoms::of(report, self.time));
    }

    pub fn add_demo(&mut self) -> serde_json::Result<()> {
        let recorded: NodeOoms = serde_json::from_slice(DEMO)?;
        self.time = recorded.time.unwrap_or(self.time);
        self.add(recorded);
        self.is_demo = true;
        Ok(())
    }

    pub fn add_saved_pods(&mut self, pods: &[Pod]) -> Result<(), ObjectsError> {
        if pods.is_empty() {
            return Err(ObjectsError::NoPods);
        }
        self.has_wanted_pod = Some(false);
        pods.iter().for_each(|pod| self.add_status(pod));
        Ok(())
    }

    /// Of the pods on the nodes that have not answered. They are taken one by one, and none is kept.
    pub async fn add_pods_from(&mut self, api: &Api) -> Result<(), ApiError> {
        let query = match (self.wanted.name, self.wanted.node) {
            (Some(name), _) => Query::named(Resource::pods(), Some(name)),
            (None, Some(node)) => Query::pods_on(node),
            (None, None) => Query::all(Resource::pods()),
        };
        let query = query.within(self.wanted.namespace);
        api.list_each(&query, |pod: Pod| self.add_status(&pod))
            .await?;
        self.has_wanted_pod.get_or_insert(false);
        Ok(())
    }

    /// An exporter knows only the limits that its own node has had.
    pub async fn blame_lowered_limits(&mut self, api: &Api) {
        let exits = &mut self.report.other_exits;
        let in_doubt = exits
            .iter()
            .filter(|exit| exit.may_follow_a_lowered_limit());
        let lists: BTreeSet<(&str, String)> = in_doubt
            .filter_map(|OtherExit { subject, .. }| {
                let resource = revisions::resource_of(&subject.workload_kind)?;
                Some((resource, subject.namespace.clone()))
            })
            .collect();
        for (resource, namespace) in lists {
            match revisions::lowered_limits(api, resource, &namespace).await {
                Ok(all) => OtherExit::blame(exits, &all),
                Err(error) => return tracing::debug!(%error, "earlier limits are unknown"),
            }
        }
    }

    /// Fails for the name of a pod that neither exists nor is remembered, since that is likely a typo.
    pub fn finish(&mut self) -> Result<(), ObjectsError> {
        self.report.sort();
        match (self.wanted.name, self.has_wanted_pod) {
            (Some(name), Some(false)) if !self.report.has_deaths() => {
                Err(ObjectsError::NoSuchPod {
                    namespace: self.wanted.namespace.map(str::to_owned),
                    name: name.to_owned(),
                })
            }
            _ => Ok(()),
        }
    }

    fn add_status(&mut self, pod: &Pod) {
        let wanted = self.wanted;
        if !wanted.has_node(&pod.node) || !wanted.has_pod(&pod.namespace, &pod.name, &pod.labels) {
            return;
        }
        self.has_wanted_pod = Some(true);
        if !self.nodes.contains(&pod.node) {
            self.has_status_alone = true;
            self.report.add_status(pod);
        }
    }
}
