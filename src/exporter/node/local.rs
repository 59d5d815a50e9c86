//! Reads this machine's cgroups for the pods that should be on it.

use std::path::Path;

use jiff::Timestamp;

use super::objects::{NodeObjects, Objects};
use super::oom_ledger::OomLedger;
use super::shared::Shared;
use crate::memory::container::{Absence, ContainerReport};
use crate::memory::eviction::Threshold;
use crate::memory::figures::Figures;
use crate::memory::node::NodeReport;
use crate::memory::oom::limit_change::note_raised_limits;
use crate::memory::oom::recorder::{Detail, Recorder};
use crate::memory::oom::{NodeLifetime, PodLifetime, status};
use crate::memory::pod::{PodCgroup, PodReport};
use crate::memory::room::Room;
use crate::model::cgroup::{ContainerReading, GroupReading, Usage};
use crate::model::pod::{Container, Pod};
use crate::sources::cgroup::error::ReadError;
use crate::sources::cgroup::host;
use crate::sources::cgroup::locate::{self, Locations};
use crate::sources::cgroup::read::Cgroup;
use crate::sources::cgroup::tree::Tree;

pub struct NodeReader {
    /// The node's name, source and cgroup version, and no figures.
    pub blank: NodeReport,
    pub objects: Objects,
    pub tree: Tree,
    pub(super) recorder: Option<Shared<Recorder>>,
    threshold: Option<Threshold>,
    locations: Locations,
    oom_ledger: Shared<OomLedger>,
    errors: Vec<ReadError>,
}

pub struct Survey {
    pub report: NodeReport,
    pub time: Timestamp,
    /// A cgroup that is gone is not among them.
    pub errors: Vec<ReadError>,
}

impl NodeReader {
    pub fn new(
        node: String,
        source: &str,
        objects: Objects,
        tree: Tree,
        threshold: impl Into<Option<Threshold>>,
    ) -> Self {
        let blank = NodeReport {
            node,
            source: source.to_owned(),
            cgroup_version: tree.version.label().to_owned(),
            ..NodeReport::default()
        };
        Self {
            blank,
            objects,
            tree,
            recorder: None,
            threshold: threshold.into(),
            locations: Locations::default(),
            oom_ledger: Shared::default(),
            errors: Vec::new(),
        }
    }

    /// One that carries on this one's counts, and finds the cgroups anew.
    pub fn for_another_thread(&self) -> Self {
        Self {
            blank: self.blank.clone(),
            objects: self.objects.clone(),
            tree: self.tree.for_another_thread(),
            recorder: self.recorder.clone(),
            threshold: self.threshold,
            locations: Locations::default(),
            oom_ledger: self.oom_ledger.clone(),
            errors: Vec::new(),
        }
    }

    pub fn survey(&mut self) -> Survey {
        self.survey_in(Detail::Risks)
    }

    pub fn survey_in(&mut self, detail: Detail) -> Survey {
        let objects = self.objects.current();
        let mut report = match (&objects, &self.objects) {
            (Some(objects), _) => self.node(objects, detail),
            (None, Objects::None) => self.host(detail),
            (None, _) => self.blank.clone(),
        };
        self.tree.end_survey();
        self.add_incidents(&mut report);
        if let Some(objects) = objects.filter(|_| detail >= Detail::Risks) {
            self.add_deaths_in_status(&objects, &mut report.lifetime);
        }
        self.errors.retain(|error| *error != ReadError::Gone);
        Survey {
            report,
            time: Timestamp::now(),
            errors: std::mem::take(&mut self.errors),
        }
    }

    /// All that can be said without reading a cgroup.
    pub fn without_figures(&self) -> NodeReport {
        let mut report = self.blank.clone();
        self.add_incidents(&mut report);
        report
    }

    /// Where the last survey found a pod UID or a container id.
    pub fn location(&self, id: &str) -> Option<&Path> {
        self.locations.get(id)
    }

    fn node(&mut self, objects: &NodeObjects, detail: Detail) -> NodeReport {
        let all = objects.pods.iter().map(|pod| &**pod);
        let unfinished: Vec<&Pod> = all.filter(|pod| !pod.is_finished()).collect();
        let errors = self.locations.update(&self.tree, &unfinished);
        self.errors.extend(errors);
        let uids = unfinished.iter().map(|pod| pod.cgroup_uid.as_str());
        self.oom_ledger.lock().keep_only(uids);

        let mut pods = Vec::with_capacity(objects.pods.len());
        for pod in &objects.pods {
            let mut report = self.pod(pod);
            self.add_the_past(&pod.cgroup_uid, &mut report, detail);
            pods.push(report);
        }
        let kubepods = self.kubepods(&unfinished);
        let root = self.root(&unfinished);
        let node = objects.node.as_deref();
        let report = NodeReport {
            room: Room::of(node, &objects.pods),
            pods,
            ..self.blank.clone()
        };
        report.with_node(node, root, kubepods, self.threshold)
    }

    fn kubepods(&mut self, pods: &[&Pod]) -> Option<GroupReading> {
        let mut uids = pods.iter().map(|pod| &pod.cgroup_uid);
        let path = uids.find_map(|uid| self.locations.kubepods(uid))?;
        let read = Cgroup::open(&self.tree, path).and_then(|mut cgroup| cgroup.group());
        self.or_note(read)
    }

    fn root(&mut self, pods: &[&Pod]) -> Option<Usage> {
        let read = Cgroup::open(&self.tree, Path::new("")).and_then(|mut root| root.usage());
        let usage = self.or_note(read)?;
        // A tree that has none of the node's pods is not the node's, so its root says nothing of the node.
        let mut ids = pods.iter().flat_map(|pod| locate::ids(pod));
        let is_the_nodes = pods.is_empty() || ids.any(|id| self.location(id).is_some());
        is_the_nodes.then_some(usage)
    }

    fn pod(&mut self, pod: &Pod) -> PodReport {
        let mut containers = Vec::with_capacity(pod.containers.len());
        let mut kills = Vec::new();
        for container in &pod.containers {
            let id = container.running_id.as_deref();
            let Some(id) = id.filter(|_| !pod.is_finished()) else {
                containers.extend(status::stopped_container(pod, container));
                continue;
            };
            let report = self.container(container, id);
            let killed = report.memory.and_then(|memory| memory.oom_kills);
            kills.extend(killed.map(|count| (id, count)));
            containers.push(report);
        }
        let read = self.read(&pod.cgroup_uid, |cgroup| cgroup.group());
        let (cgroup, oom_kills) = match read {
            Ok(reading) => {
                let cgroup = PodCgroup::Read {
                    reading,
                    holds_containers: self.holds_its_containers(pod),
                };
                let count = self.oom_ledger.lock().count(pod, reading.oom_kills, &kills);
                (cgroup, count)
            }
            Err(Absence::NoCgroup) => {
                let count = self.oom_ledger.lock().count(pod, None, &kills);
                (PodCgroup::Missing, count)
            }
            Err(_) => (PodCgroup::Unreadable, None),
        };
        // A container that is alone in its pod reaches the pod's limit first, since the pause process counts there.
        let pod_hits = read.ok().and_then(|reading| reading.own_limit_hits);
        for hits in containers
            .iter_mut()
            .flat_map(|c| &mut c.lifetime.limit_hits)
        {
            *hits = hits.saturating_add(pod_hits.unwrap_or(0));
        }
        PodReport {
            lifetime: PodLifetime::of(pod, read.ok()),
            ..PodReport::new(pod, cgroup, containers, oom_kills)
        }
    }

    fn container(&mut self, container: &Container, id: &str) -> ContainerReport {
        match self.read(id, |cgroup| cgroup.container()) {
            Ok(Some(reading)) => {
                let report = status::container(container, Ok(Figures::of(&reading)));
                with_counters(report, &reading)
            }
            Ok(None) => status::container(container, Err(Absence::EmptyCgroup)),
            Err(absence) => status::container(container, Err(absence)),
        }
    }

    /// It doesn't where the kubelet and the runtime have different cgroup drivers.
    fn holds_its_containers(&self, pod: &Pod) -> bool {
        let own = self.location(&pod.cgroup_uid);
        pod.running_containers()
            .all(|(_, id)| self.location(id).and_then(Path::parent) == own)
    }

    fn read<T>(
        &mut self,
        id: &str,
        read: impl Fn(&mut Cgroup<'_>) -> Result<T, ReadError>,
    ) -> Result<T, Absence> {
        let path = self.locations.get(id).ok_or(Absence::NoCgroup)?;
        match Cgroup::open(&self.tree, path).and_then(|mut cgroup| read(&mut cgroup)) {
            Ok(reading) => Ok(reading),
            Err(ReadError::Gone) => {
                self.locations.forget(id);
                Err(Absence::NoCgroup)
            }
            Err(error) => {
                self.errors.push(error);
                Err(Absence::Unreadable)
            }
        }
    }

    fn or_note<T>(&mut self, read: Result<T, ReadError>) -> Option<T> {
        read.map_err(|error| self.errors.push(error)).ok()
    }

    fn add_the_past(&self, uid: &str, report: &mut PodReport, detail: Detail) {
        if let Some(recorder) = &self.recorder {
            let now = Timestamp::now();
            recorder.lock().annotate(uid, report, now, detail);
        }
    }

    fn add_incidents(&self, report: &mut NodeReport) {
        if let Some(recorder) = &self.recorder {
            report.lifetime = recorder.lock().node_lifetime();
        }
    }

    fn add_deaths_in_status(&self, objects: &NodeObjects, lifetime: &mut NodeLifetime) {
        objects.pods.iter().for_each(|pod| lifetime.add_status(pod));
        if let Some(recorder) = &self.recorder {
            recorder.lock().blame_lowered_limits(lifetime);
        }
        note_raised_limits(&mut lifetime.incidents, &objects.pods);
    }

    fn host(&mut self, detail: Detail) -> NodeReport {
        let mut pod = PodReport::default();
        for path in host::units(&self.tree, &mut self.errors) {
            let unit = self.unit(&path);
            pod.containers.extend(self.or_note(unit).flatten());
        }
        self.add_the_past("", &mut pod, detail);
        NodeReport {
            pods: vec![pod],
            ..self.blank.clone()
        }
    }

    fn unit(&self, path: &Path) -> Result<Option<ContainerReport>, ReadError> {
        let mut cgroup = Cgroup::open(&self.tree, path)?;
        let Some(reading) = cgroup.container()? else {
            return Ok(None);
        };
        let (request, limit) = (cgroup.reservation()?, cgroup.limit()?);
        let memory = Ok(Figures::of(&reading));
        let report = ContainerReport::new(&host::unit_name(path), request, limit, memory);
        Ok(Some(with_counters(report, &reading)))
    }
}

fn with_counters(mut report: ContainerReport, reading: &ContainerReading) -> ContainerReport {
    report.lifetime.limit_hits = reading.limit_hits;
    report.lifetime.refaults = reading.usage.stat.refaults;
    report.lifetime.may_swap = reading.may_swap;
    report
}
