//! The workloads and other objects of one namespace, and which of them concern each HPA.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::index::Index;
use crate::hpa::explain::situation::{Assumption, Neighbours, Situation};
use crate::model::hpa::Reference;
use crate::model::meta::Labels;
use crate::model::neighbours::{HpaEvent, LimitRange, Manifest, ScaledObject, Vpa};
use crate::model::pod::Pod;
use crate::model::workload::Workload;

const EVENTS_KEPT: usize = 5;

/// Kind and name.
type WorkloadKey = (String, String);

#[derive(Default)]
pub struct Surroundings {
    workloads: BTreeMap<WorkloadKey, Manifest>,
    vpas: HashMap<WorkloadKey, Vec<Arc<Vpa>>>,
    scaled_objects: HashMap<WorkloadKey, Vec<Arc<ScaledObject>>>,
    /// By HPA.
    events: HashMap<String, Vec<HpaEvent>>,
    pub limit_ranges: Arc<[LimitRange]>,
    /// Pods of a rendered chart that run only now and then.
    pub helm_hooks: Vec<Arc<Pod>>,
}

fn key(target: &Reference) -> WorkloadKey {
    (target.kind.clone(), target.name.clone())
}

impl Surroundings {
    pub fn add_workload(&mut self, kind: &str, manifest: Manifest) {
        self.workloads
            .insert((kind.to_owned(), manifest.scalable.key.1.clone()), manifest);
    }

    pub fn add_vpa(&mut self, vpa: Vpa) {
        self.vpas
            .entry(key(&vpa.target))
            .or_default()
            .push(Arc::new(vpa));
    }

    pub fn add_scaled_object(&mut self, object: ScaledObject) {
        self.scaled_objects
            .entry(key(&object.hpa.target))
            .or_default()
            .push(Arc::new(object));
    }

    pub fn add_event(&mut self, event: HpaEvent) {
        if let Some(hpa) = &event.hpa {
            self.events.entry(hpa.clone()).or_default().push(event);
        }
    }

    pub fn workload(&self, target: &Reference) -> Option<&Manifest> {
        self.workloads.get(&key(target))
    }

    /// Gives each situation its template and its neighbours.
    pub fn attach_to(&self, situations: &mut [Situation]) {
        let running: Vec<(&WorkloadKey, &Labels)> = (self.workloads.iter())
            .filter(|(_, manifest)| manifest.scalable.replicas != Some(0))
            .filter_map(|(key, manifest)| Some((key, manifest.template_labels()?)))
            .collect();
        let templates = Index::new(
            running
                .iter()
                .map(|&((_, name), labels)| (name.as_str(), labels)),
        );
        let hooks = Index::new(
            self.helm_hooks
                .iter()
                .map(|pod| (pod.name.as_str(), &*pod.labels)),
        );
        for situation in situations {
            let mut neighbours = self.neighbours_of(situation);
            if let Some(selector) = situation
                .selector()
                .filter(|selector| !selector.selects_all())
            {
                let selected = templates
                    .selected_by(selector)
                    .into_iter()
                    .map(|position| running[position].0);
                let others = selected.filter(|&other| self.is_an_unseen_stranger(other, situation));
                neighbours.overlapping = others
                    .cloned()
                    .map(|(kind, name)| Workload { kind, name })
                    .collect();
                let selected = hooks.selected_by(selector).into_iter();
                neighbours.helm_hooks = selected
                    .map(|position| self.helm_hooks[position].name.clone())
                    .collect();
            }
            situation.neighbours = neighbours;
            self.attach_template(situation);
        }
    }

    fn neighbours_of(&self, situation: &Situation) -> Neighbours {
        let target = key(&situation.hpa.target);
        let mut events = self
            .events
            .get(&situation.hpa.name)
            .cloned()
            .unwrap_or_default();
        events.sort_by_key(|event| event.time);
        Neighbours {
            vpas: self.vpas.get(&target).cloned().unwrap_or_default(),
            limit_ranges: Arc::clone(&self.limit_ranges),
            scaled_objects: self
                .scaled_objects
                .get(&target)
                .cloned()
                .unwrap_or_default(),
            pinned_replicas: self
                .workloads
                .get(&target)
                .and_then(|manifest| manifest.pinned_replicas),
            events: events.split_off(events.len().saturating_sub(EVENTS_KEPT)),
            ..Neighbours::default()
        }
    }

    /// Where its pods are among those selected, they show it already.
    fn is_an_unseen_stranger(&self, other: &WorkloadKey, situation: &Situation) -> bool {
        let target = &situation.hpa.target;
        let referenced = self
            .workload(target)
            .and_then(|manifest| manifest.workload_ref.as_ref());
        let is_own = [Some(target), referenced]
            .into_iter()
            .flatten()
            .any(|own| key(own) == *other);
        let has_pods = situation
            .pods
            .iter()
            .any(|pod| pod.workload.kind == other.0 && pod.workload.name == other.1);
        !is_own && !has_pods
    }

    /// As its pods would be admitted.
    fn attach_template(&self, situation: &mut Situation) {
        let target = &situation.hpa.target;
        let Some(manifest) = self.workload(target) else {
            return;
        };
        let owner = manifest.workload_ref.as_ref().unwrap_or(target);
        let Some(mut template) = self
            .workload(owner)
            .and_then(|owner| owner.template.clone())
        else {
            return;
        };
        template.name = format!("{}'s template", owner.name);
        let mut assumptions = Vec::new();
        if manifest.workload_ref.is_some() {
            let (kind, name) = key(owner);
            assumptions.push(Assumption::TemplateFrom(Workload { kind, name }));
        }
        for range in self.limit_ranges.iter() {
            let containers = range.apply_defaults(&mut template);
            if !containers.is_empty() {
                assumptions.push(Assumption::DefaultRequests {
                    limit_range: range.name.clone(),
                    containers,
                });
            }
        }
        situation.template = Some(Arc::new(template));
        situation.assumptions.extend(assumptions);
    }
}
