//! Gathers the kills and risks of many nodes, from exporters, from cgroups or from pods' status alone.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::exporter::node::error::ObjectsError;
use crate::inputs::flags::scope::WantedPods;
use crate::memory::node::{NodeReport, RECORDING};
use crate::memory::oom::limit_change;
use crate::memory::oom::report::{NodeOoms, OomReport};
use crate::memory::oom::subject::Subject;
use crate::model::object_name::ObjectName;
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
    /// Of a pod or of its workload.
    name: Option<&'a ObjectName>,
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
    pub fn new(wanted: WantedPods<'a>, name: Option<&'a ObjectName>, time: Timestamp) -> Self {
        Self {
            wanted,
            name,
            time,
            ..Self::default()
        }
    }

    /// How many nodes have given a report.
    pub fn answered(&self) -> usize {
        self.nodes.len()
    }

    /// The wanted name, where nothing told whether a pod or a workload has it.
    pub fn unconfirmed_name(&self) -> Option<&ObjectName> {
        let report = &self.report;
        let is_seen =
            report.has_deaths() || !report.at_risk.is_empty() || self.has_wanted_pod.is_some();
        self.name.filter(|_| !is_seen)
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
        // The name narrows it only at the end, since a pod's remedy goes by its replicas' kills too.
        reply
            .report
            .retain(|of| self.wanted.has_pod(&of.namespace, &of.labels));
        self.report.merge(reply.report);
    }

    fn wants(&self, of: &Subject) -> bool {
        let is_named = |name: &ObjectName| {
            // These two stand between a pod and its workload, and give the pod its name.
            let (parent, _) = of.pod.rsplit_once('-').unwrap_or_default();
            let is_parent = |kind| name.has_kind(kind) && name.is(&of.namespace, kind, parent);
            name.is(&of.namespace, "Pod", &of.pod)
                || ["ReplicaSet", "Job"].into_iter().any(is_parent)
                || name.is(&of.namespace, &of.workload_kind, &of.workload)
        };
        self.wanted.has_pod(&of.namespace, &of.labels) && self.name.is_none_or(is_named)
    }

    pub fn add_report(&mut self, report: &NodeReport) {
        let has_it = report
            .pods
            .iter()
            .any(|pod| self.wants(&pod.subject(&report.node, "")));
        // A report lacks the pods that are gone, so it can't show a name to be wrong.
        self.has_wanted_pod = self.has_wanted_pod.or(has_it.then_some(true));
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
        let of_name = self.name.filter(|name| name.may_be("Pod"));
        let of_name = of_name.map(|name| Query::named(Resource::pods(), Some(&name.name)));
        let all = self
            .wanted
            .node
            .map_or(Query::all(Resource::pods()), Query::pods_on);
        // If no pod has the name, a workload may.
        for query in of_name.into_iter().chain([all]) {
            let query = query.within(self.wanted.namespace);
            api.list_each(&query, |pod: Pod| self.add_status(&pod))
                .await?;
            if *self.has_wanted_pod.get_or_insert(false) {
                break;
            }
        }
        Ok(())
    }

    /// An exporter knows only the limits that its own node has had.
    pub async fn add_limit_changes(&mut self, api: &Api) {
        for outcome in [
            self.note_raised_limits(api).await,
            self.blame_lowered_limits(api).await,
        ] {
            if let Err(error) = outcome {
                tracing::debug!(%error, "a workload's other limits are unknown");
            }
        }
    }

    async fn note_raised_limits(&mut self, api: &Api) -> Result<(), ApiError> {
        let kills = self.report.ooms.iter();
        let victims = Vec::from_iter(kills.map(|kill| &kill.subject).filter(|of| self.wants(of)));
        let mut replicas = Vec::new();
        for namespace in BTreeSet::from_iter(victims.iter().map(|of| &of.namespace)) {
            let keep = |pod: Pod| {
                if victims.iter().any(|of| of.is_in_workload_of(&pod)) {
                    replicas.push(pod);
                }
            };
            api.list_each(&Query::all(Resource::pods()).within(Some(namespace)), keep)
                .await?;
        }
        limit_change::note_raised_limits(&mut self.report.ooms, &replicas);
        Ok(())
    }

    async fn blame_lowered_limits(&mut self, api: &Api) -> Result<(), ApiError> {
        let exits = self.report.other_exits.iter();
        let in_doubt = exits.filter(|exit| exit.may_follow_a_lowered_limit());
        let killed = self.report.ooms.iter().map(|kill| &kill.subject);
        let lists: BTreeSet<(&str, String)> = killed
            .chain(in_doubt.map(|exit| &exit.subject))
            .filter(|of| self.wants(of))
            .filter_map(|of| {
                Some((
                    revisions::resource_of(&of.workload_kind)?,
                    of.namespace.clone(),
                ))
            })
            .collect();
        for (resource, namespace) in lists {
            let lowered = revisions::lowered_limits(api, resource, &namespace).await?;
            limit_change::blame_exits(&mut self.report.other_exits, &lowered);
            limit_change::blame_kills(&mut self.report.ooms, &lowered);
        }
        Ok(())
    }

    /// Fails for a name that neither exists nor is remembered, since that is likely a typo.
    pub fn finish(&mut self) -> Result<(), ObjectsError> {
        let mut report = std::mem::take(&mut self.report);
        limit_change::blame_kills(&mut report.ooms, &[]);
        report.retain(|of| self.wants(of));
        report.sort();
        self.report = report;
        match (self.name, self.has_wanted_pod) {
            (Some(name), Some(false)) if !self.report.has_deaths() => {
                Err(ObjectsError::NoSuchPod {
                    namespace: self.wanted.namespace.map(str::to_owned),
                    name: name.to_string(),
                })
            }
            _ => Ok(()),
        }
    }

    fn add_status(&mut self, pod: &Pod) {
        if !self.wanted.has_node(&pod.node) || !self.wants(&Subject::of(pod, "")) {
            return;
        }
        self.has_wanted_pod = Some(true);
        if !self.nodes.contains(&pod.node) {
            self.has_status_alone = true;
            self.report.add_status(pod);
        }
    }
}
