//! The saved objects of one namespace: each HPA with its target, its pods and its neighbours.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::values::{AdapterValues, SavedValues};
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::SourceError;
use crate::hpa::explain::situation::{Assumption, NoTarget};
use crate::memory::node::NodeReport;
use crate::memory::pod::PodReport;
use crate::model::hpa::{Hpa, Reference};
use crate::model::meta::{Labels, Meta};
use crate::model::neighbours::{ScaledObject, WorkloadManifest};
use crate::model::object_name::{HPA, SCALED_OBJECT};
use crate::model::pod::{Phase, Pod};
use crate::model::quantity::Quantity;
use crate::model::resources::Amounts;
use crate::model::scale::{Scalable, Scale};
use crate::model::usage::{ContainerMetrics, PodMetrics};
use crate::sources::autoscalers::gathered::{Broken, Gathered};
use crate::sources::autoscalers::index::Index;
use crate::sources::autoscalers::selection::{Pods, Scaled};
use crate::sources::autoscalers::surroundings::Surroundings;
use crate::sources::autoscalers::usage::NamespaceUsage;
use crate::sources::files::Document;

/// Those whose pods an HPA's selector may match. A ReplicaSet is left to its Deployment.
const WORKLOAD_KINDS: [&str; 6] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Job",
    "Rollout",
    "StatefulSet",
];

pub struct Namespace<'a> {
    pub name: &'a str,
    /// By kind and name.
    pub documents: BTreeMap<(&'a str, &'a str), &'a Document>,
    pub adapters: &'a AdapterValues<'a>,
    pub now: Option<Timestamp>,
    pub flags: &'a Flags,
}

/// Where an HPA's pods may be found.
struct Members<'a> {
    pods: Pods<'a>,
    usage: NamespaceUsage<'a>,
    /// A pod or its metrics that can't be read breaks only the HPAs that would have counted it.
    unreadable: &'a [Broken],
    unreadable_index: Index<'a>,
}

impl Namespace<'_> {
    pub fn gather(&self, measured: &[NodeReport]) -> Vec<Gathered> {
        let mut broken = Vec::new();
        let (hpas, made_by_keda) = self.hpas(&mut broken);
        let mut gathered: Vec<Gathered> = broken.into_iter().map(Err).collect();
        if hpas.is_empty() {
            return gathered;
        }
        let mut unreadable = Vec::new();
        let (hooks, pods): (Vec<_>, Vec<_>) = self
            .parse_each("Pod", &mut unreadable)
            .into_iter()
            .partition(is_unrun_hook);
        let metrics = self.pod_metrics(measured, &mut unreadable);
        let members = Members {
            pods: Pods::new(&pods),
            usage: NamespaceUsage::new(&metrics, &pods),
            unreadable: &unreadable,
            unreadable_index: Index::new(unreadable.iter().map(|each| (&*each.name, &each.labels))),
        };
        let mut surroundings = self.surroundings(hooks);

        let mut scaled = Vec::new();
        for hpa in hpas {
            match self.with_scale(&hpa, &mut surroundings, &members) {
                Ok(each) => scaled.push(each),
                Err(error) => gathered.push(Err(Broken::of(&hpa, error))),
            }
        }
        let mut situations = members.pods.select(scaled, self.now);
        surroundings.attach_to(&mut situations);
        let values = SavedValues {
            usage: &members.usage,
            adapters: self.adapters,
            flags: self.flags,
        };
        for mut situation in situations {
            if made_by_keda.contains(&situation.hpa.name) {
                situation.assumptions.insert(0, Assumption::MadeByKeda);
            }
            values.fill(&mut situation);
            gathered.push(Ok(situation));
        }
        gathered
    }

    /// With those that KEDA would make for targets that have none, whose names come second.
    fn hpas(&self, broken: &mut Vec<Broken>) -> (Vec<Arc<Hpa>>, HashSet<String>) {
        let mut hpas: Vec<Hpa> = self.parse_each(HPA, broken);
        let targets: HashSet<_> = hpas.iter().map(|hpa| hpa.target.workload()).collect();
        let mut made_by_keda = HashSet::new();
        for ScaledObject { hpa, .. } in self.parse_each(SCALED_OBJECT, broken) {
            if !targets.contains(&hpa.target.workload()) {
                made_by_keda.insert(hpa.name.clone());
                hpas.push(hpa);
            }
        }
        let placed = hpas.into_iter().map(|hpa| {
            Arc::new(Hpa {
                namespace: self.name.to_owned(),
                ..hpa
            })
        });
        (placed.collect(), made_by_keda)
    }

    fn pod_metrics(
        &self,
        measured: &[NodeReport],
        unreadable: &mut Vec<Broken>,
    ) -> Vec<PodMetrics> {
        let saved: Vec<PodMetrics> = self.parse_each("PodMetrics", unreadable);
        if !saved.is_empty() {
            return saved;
        }
        let pods = measured.iter().flat_map(|node| &node.pods);
        pods.filter(|pod| pod.namespace == self.name)
            .map(as_pod_metrics)
            .collect()
    }

    /// A neighbour that can't be read is left out. A target that can't be is reported where its scale is read.
    fn surroundings(&self, helm_hooks: Vec<Arc<Pod>>) -> Surroundings {
        let ignored = &mut Vec::new();
        let mut surroundings = Surroundings::default();
        surroundings.helm_hooks = helm_hooks;
        surroundings.limit_ranges = self.parse_each("LimitRange", ignored).into();
        for kind in WORKLOAD_KINDS {
            for manifest in self.parse_each(kind, ignored) {
                surroundings.add_workload(kind, manifest);
            }
        }
        for vpa in self.parse_each("VerticalPodAutoscaler", ignored) {
            surroundings.add_vpa(vpa);
        }
        for object in self.parse_each(SCALED_OBJECT, ignored) {
            surroundings.add_scaled_object(object);
        }
        for event in self.parse_each("Event", ignored) {
            surroundings.add_event(event);
        }
        surroundings
    }

    fn with_scale(
        &self,
        hpa: &Arc<Hpa>,
        surroundings: &mut Surroundings,
        members: &Members<'_>,
    ) -> Result<Scaled, SourceError> {
        let target = &hpa.target;
        if target.is_in_a_removed_group() {
            return Ok((Arc::clone(hpa), Err(NoTarget::NoSuchKind)));
        }
        let workload = self.read_target(target, surroundings)?;
        let selector = workload
            .as_ref()
            .and_then(|workload| workload.selector.as_ref());
        if let Some(&position) = members
            .unreadable_index
            .belonging_to(target, selector)
            .first()
        {
            return Err(Arc::clone(&members.unreadable[position].error));
        }
        let counts = [
            members.pods.of(target, selector).len(),
            members.usage.without_pods(target, selector).len(),
        ];
        let counted = counts
            .into_iter()
            .find(|&count| count > 0)
            .and_then(|count| i32::try_from(count).ok());
        let replicas = current_replicas(hpa, workload.as_ref()).or(counted);
        let scale = match workload {
            Some(it) => Ok(it.manifest_scale(replicas.unwrap_or(hpa.min_replicas.max(1)))),
            None => replicas.map(Scale::at).ok_or_else(|| missing_target(hpa)),
        };
        Ok((Arc::clone(hpa), scale))
    }

    fn read_target(
        &self,
        target: &Reference,
        surroundings: &mut Surroundings,
    ) -> Result<Option<Scalable>, SourceError> {
        self.read_workload(target, surroundings)?;
        let Some(manifest) = surroundings.workload(target).cloned() else {
            return Ok(None);
        };
        let mut scalable = manifest.scalable;
        if let Some(referenced) = &manifest.workload_ref {
            self.read_workload(referenced, surroundings)?;
            // A Rollout with no selector takes that of the workload too.
            let theirs = surroundings
                .workload(referenced)
                .and_then(|other| other.scalable.selector.clone());
            scalable.selector = scalable.selector.or(theirs);
        }
        Ok(Some(scalable))
    }

    /// One of any kind, or its scale.
    fn read_workload(
        &self,
        target: &Reference,
        surroundings: &mut Surroundings,
    ) -> Result<(), SourceError> {
        let saved = [target.kind.as_str(), "Scale"]
            .into_iter()
            .find_map(|kind| self.documents.get(&(kind, &target.name)).copied());
        if let Some(document) = saved
            && surroundings.workload(target).is_none()
        {
            let manifest: WorkloadManifest = document
                .decode()
                .map_err(|error| Arc::new(error) as SourceError)?;
            surroundings.add_workload(&target.kind, manifest);
        }
        Ok(())
    }

    fn parse_each<T: DeserializeOwned>(
        &self,
        kind: &'static str,
        unreadable: &mut Vec<Broken>,
    ) -> Vec<T> {
        let from_first = self
            .documents
            .range((kind, "")..)
            .map(|(_, &document)| document);
        let mut parsed = Vec::new();
        for document in from_first.take_while(|document| document.kind == kind) {
            match document.decode() {
                Ok(object) => parsed.push(object),
                Err(error) => unreadable.push(Broken {
                    namespace: self.name.to_owned(),
                    name: document.name.clone(),
                    labels: labels_of(document).unwrap_or_default(),
                    error: Arc::new(error),
                }),
            }
        }
        parsed
    }
}

/// A workload with no status is a manifest, whose replicas the HPA has long since changed.
fn current_replicas(hpa: &Hpa, workload: Option<&Scalable>) -> Option<i32> {
    let in_spec = workload.and_then(|workload| workload.replicas);
    let in_status = hpa.current_replicas();
    if workload.is_some_and(|workload| workload.status_replicas.is_some()) {
        in_spec.or(in_status)
    } else {
        in_status.or(in_spec)
    }
}

fn missing_target(hpa: &Hpa) -> NoTarget {
    let reported = hpa.trouble_of("FailedGetScale");
    reported.map_or(NoTarget::NotInInput, NoTarget::Reported)
}

/// One from a rendered chart. A hook that was saved from a cluster is a pod like any other.
fn is_unrun_hook(pod: &Arc<Pod>) -> bool {
    pod.is_helm_hook && pod.phase == Phase::Unknown
}

/// For an object that can't be read whole.
fn labels_of(document: &Document) -> Option<Labels> {
    #[derive(Deserialize)]
    struct Labelled {
        metadata: Meta,
    }
    Some(document.decode::<Labelled>().ok()?.metadata.labels)
}

fn as_pod_metrics(pod: &PodReport) -> PodMetrics {
    let containers = pod.containers.iter().filter_map(|container| {
        let memory = Some(Quantity::binary(
            container.memory?.kubelet_wss_bytes.milli(),
        ));
        Some(ContainerMetrics {
            name: container.container.clone(),
            usage: Amounts { cpu: None, memory },
        })
    });
    PodMetrics {
        metadata: Meta {
            name: pod.pod.clone(),
            labels: Labels::clone(&pod.labels),
            ..Meta::default()
        },
        containers: containers.collect(),
        ..PodMetrics::default()
    }
}
