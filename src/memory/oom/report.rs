//! Recent deaths and the containers at risk: what `/api/v1/ooms`, `memgap oom` and the page show.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::eviction::Eviction;
use super::exit::OtherExit;
use super::incident::{Incident, Scope, Shape};
use super::kill_evidence::STATUS_DELAY;
use super::lifetime::{Down, NodeLifetime};
use super::risk::Risk;
use super::status;
use super::subject::Subject;
use crate::memory::container::ContainerReport;
use crate::memory::node::NodeReport;
use crate::memory::pod::PodReport;
use crate::model::cgroup::Version;
use crate::model::heap::Heap;
use crate::model::pod::Pod;
use crate::model::units::Bytes;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OomReport {
    /// The newest first.
    pub ooms: Vec<Arc<Incident>>,
    /// The newest first.
    #[serde(default)]
    pub evictions: Vec<Arc<Eviction>>,
    /// The newest first. Those with no suspect are here for a reader who knows more of the workload's past.
    #[serde(default)]
    pub other_exits: Vec<OtherExit>,
    /// The most urgent first.
    pub at_risk: Vec<Risk>,
    #[serde(default)]
    pub heap_findings: Vec<HeapFinding>,
    /// The containers that are down, having been killed.
    #[serde(default)]
    pub down: Vec<DownContainer>,
    /// Kills that a running container survived, of which only its cgroup's counter tells.
    #[serde(default)]
    pub survived: Vec<Survived>,
}

/// The reply of `/api/v1/ooms`.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeOoms {
    #[serde(default)]
    pub node: String,
    #[serde(default)]
    pub source: String,
    /// When it was read.
    pub time: Option<Timestamp>,
    /// None if the flight recorder is off.
    pub recording_since: Option<Timestamp>,
    #[serde(flatten)]
    pub report: OomReport,
}

/// A heap that is allowed to grow too large for its container's limit.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HeapFinding {
    #[serde(flatten)]
    pub subject: Subject,
    pub heap: Heap,
    pub limit_bytes: Bytes,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DownContainer {
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten)]
    pub down: Down,
    pub restarts: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Survived {
    #[serde(flatten)]
    pub subject: Subject,
    pub processes: u64,
}

impl NodeOoms {
    pub fn of(node: &NodeReport, time: Timestamp) -> Self {
        Self {
            node: node.node.clone(),
            source: node.source.clone(),
            time: Some(time),
            recording_since: node.lifetime.recording_since,
            report: OomReport::of(node),
        }
    }
}

impl OomReport {
    pub fn of(node: &NodeReport) -> Self {
        let mut report = Self {
            ooms: node.lifetime.incidents.clone(),
            evictions: node.lifetime.evictions.clone(),
            ..Self::default()
        };
        for pod in &node.pods {
            report.add_pod(&node.node, pod);
        }
        for exit in &node.lifetime.exits {
            report.add_exit(node, exit.clone());
        }
        report.sort();
        report
    }

    /// For a pod whose cgroups are out of reach. Call `sort` after the last.
    pub fn add_status(&mut self, pod: &Pod) {
        self.add_pod(&pod.node, &status::pod(pod));
        let mut deaths = NodeLifetime::default();
        deaths.add_status(pod);
        self.evictions.extend(deaths.evictions);
        self.other_exits.extend(deaths.exits);
    }

    /// Unless the recorder knows that it was an OOM kill.
    fn add_exit(&mut self, node: &NodeReport, mut exit: OtherExit) {
        let is_that_kill = |incident: &Arc<Incident>| {
            let apart = exit
                .time
                .map(|time| time.duration_since(incident.kill.time));
            incident.subject.key() == exit.subject.key()
                && apart.is_some_and(|apart| apart.as_secs().abs() < STATUS_DELAY)
        };
        if self.ooms.iter().any(is_that_kill) {
            return;
        }
        let mut pods = node.pods.iter();
        let pod = pods.find(|pod| exit.subject.is_in_pod(&pod.namespace, &pod.pod));
        // On v1 a kill is forgotten with its container's cgroup.
        if node.cgroup_version == Version::V2.label() && pod.and_then(|it| it.oom_kills) == Some(0)
        {
            exit.rule_out_oom();
        }
        self.other_exits.push(exit);
    }

    fn add_pod(&mut self, node: &str, pod: &PodReport) {
        self.at_risk.extend(Risk::of_pod(node, pod));
        for container in &pod.containers {
            self.add_kills(node, pod, container);
            self.at_risk
                .extend(Risk::of_container(node, pod, container));
            self.heap_findings
                .extend(HeapFinding::of(node, pod, container));
        }
    }

    /// What the recorder's incidents leave unsaid.
    fn add_kills(&mut self, node: &str, pod: &PodReport, container: &ContainerReport) {
        let lifetime = &container.lifetime;
        if let Some(last) = last_kill(node, pod, container) {
            let mut listed = self.ooms.iter();
            if lifetime.ooms.is_none() || !listed.any(|each| each.has_the_victim_of(&last)) {
                self.ooms.push(Arc::new(last));
            }
            if let Some(down) = &lifetime.down {
                self.down.push(DownContainer {
                    subject: pod.subject(node, &container.container),
                    down: Down::clone(down),
                    restarts: lifetime.restarts,
                });
            }
        }
        if let Some(processes @ 1..) = container.memory.and_then(|memory| memory.oom_kills)
            && lifetime.ooms.is_none()
        {
            let subject = pod.subject(node, &container.container);
            self.survived.push(Survived { subject, processes });
        }
    }

    /// The kill whose remedy holds for a container: the newest with a known shape in any pod of its workload, if one of
    /// them was by growth. Kill by kill, one remedy would call for a higher limit and the next would warn against it.
    pub fn telling_kill(&self, key: [&str; 3]) -> Option<&Incident> {
        let own = self.ooms.iter().find(|each| each.subject.key() == key)?;
        let mut shaped = self.ooms.iter().filter(|each| {
            each.is_of_the_program_of(own)
                && each.kill.shape != Shape::Unknown
                && each.kill.scope != Scope::Node
        });
        let has_grown = shaped.clone().any(|each| each.kill.shape == Shape::Growth);
        shaped.next().map(Arc::as_ref).filter(|_| has_grown)
    }

    /// Call `sort` after the last.
    pub fn merge(&mut self, other: Self) {
        self.ooms.extend(other.ooms);
        self.evictions.extend(other.evictions);
        self.other_exits.extend(other.other_exits);
        self.at_risk.extend(other.at_risk);
        self.heap_findings.extend(other.heap_findings);
        self.down.extend(other.down);
        self.survived.extend(other.survived);
    }

    /// Keeps what is about the containers and pods that are wanted.
    pub fn retain(&mut self, wants: impl Fn(&Subject) -> bool) {
        self.ooms.retain(|each| wants(&each.subject));
        self.evictions.retain(|each| wants(&each.subject));
        self.other_exits.retain(|each| wants(&each.subject));
        self.at_risk.retain(|each| wants(&each.subject));
        self.heap_findings.retain(|each| wants(&each.subject));
        self.down.retain(|each| wants(&each.subject));
        self.survived.retain(|each| wants(&each.subject));
    }

    pub fn sort(&mut self) {
        self.ooms.sort_by_key(|each| Reverse(each.kill.time));
        self.evictions.sort_by_key(|each| Reverse(each.time));
        self.other_exits.sort_by_key(|each| Reverse(each.time));
        self.at_risk.sort_by(|a, b| b.rank().total_cmp(&a.rank()));
        self.heap_findings
            .sort_by(|a, b| a.subject.key().cmp(&b.subject.key()));
    }

    pub fn down_after(&self, incident: &Incident) -> Option<&DownContainer> {
        let mut down = self.down.iter();
        down.find(|each| each.subject.key() == incident.subject.key())
    }

    /// The other exits that memory may have caused.
    pub fn suspect_exits(&self) -> impl Iterator<Item = &OtherExit> + Clone {
        let exits = self.other_exits.iter();
        exits.filter(|exit| exit.suspect.is_some())
    }

    pub fn has_deaths(&self) -> bool {
        !self.ooms.is_empty()
            || !self.survived.is_empty()
            || !self.evictions.is_empty()
            || self.suspect_exits().next().is_some()
    }
}

impl HeapFinding {
    fn of(node: &str, pod: &PodReport, container: &ContainerReport) -> Option<Self> {
        let heap = container.lifetime.heap?;
        let limit_bytes = container
            .limit_bytes
            .or(pod.lifetime.pod_level_limit_bytes)?;
        if heap.fits(limit_bytes) {
            return None;
        }
        Some(Self {
            subject: pod.subject(node, &container.container),
            heap,
            limit_bytes,
        })
    }
}

/// With no samples: it is from before the recorder started, or there is no recorder, or it has been pushed out.
fn last_kill(node: &str, pod: &PodReport, container: &ContainerReport) -> Option<Incident> {
    let lifetime = &container.lifetime;
    let kill = **lifetime.last_oom.as_ref()?;
    Some(Incident {
        kill,
        subject: pod.subject(node, &container.container),
        request_bytes: container.request_bytes,
        heap: lifetime.heap,
        hidden_settings: lifetime.hidden_settings,
        may_swap: lifetime.may_swap,
        is_recorded: lifetime.ooms.is_some(),
        // A status tells only of kills that ended the container.
        survived: lifetime.ooms.is_none().then_some(false),
        ..Incident::default()
    })
}
