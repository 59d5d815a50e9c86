//! The workloads and other objects of one namespace, and which of them concern each HPA.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::index::Index;
use crate::hpa::explain::situation::{Assumption, Neighbours, Situation};
use crate::model::hpa::{Hpa, Reference};
use crate::model::meta::Labels;
use crate::model::neighbours::{HpaEvent, LimitRange, ScaledObject, Vpa, WorkloadManifest};
use crate::model::pod::Pod;
use crate::model::workload::Workload;

const EVENTS_KEPT: usize = 5;

#[derive(Default)]
pub struct Surroundings {
    workloads: BTreeMap<Workload, WorkloadManifest>,
    /// With only their VPAs and ScaledObjects.
    by_target: HashMap<Workload, Neighbours>,
    /// By HPA.
    events: HashMap<String, Vec<HpaEvent>>,
    pub limit_ranges: Arc<[LimitRange]>,
    /// Pods of a rendered chart that run only now and then.
    pub helm_hooks: Vec<Arc<Pod>>,
}

impl Surroundings {
    pub fn add_workload(&mut self, kind: &str, manifest: WorkloadManifest) {
        let workload = Workload::named(kind, &manifest.scalable.key.1);
        self.workloads.insert(workload, manifest);
    }

    pub fn add_vpa(&mut self, vpa: Vpa) {
        self.of(&vpa.target).vpas.push(Arc::new(vpa));
    }

    pub fn add_scaled_object(&mut self, object: ScaledObject) {
        let neighbours = self.of(&object.hpa.target);
        neighbours.scaled_objects.push(Arc::new(object));
    }

    fn of(&mut self, target: &Reference) -> &mut Neighbours {
        self.by_target.entry(target.workload()).or_default()
    }

    pub fn add_event(&mut self, event: HpaEvent) {
        if let Some(hpa) = &event.hpa {
            self.events.entry(hpa.clone()).or_default().push(event);
        }
    }

    pub fn workload(&self, target: &Reference) -> Option<&WorkloadManifest> {
        self.workloads.get(&target.workload())
    }

    /// Gives each situation its template and its neighbours.
    pub fn attach_to(&self, situations: &mut [Situation]) {
        let running: Vec<(&Workload, &Labels)> = (self.workloads.iter())
            .filter(|(_, manifest)| manifest.scalable.replicas != Some(0))
            .filter_map(|(key, manifest)| Some((key, manifest.template_labels()?)))
            .collect();
        let templates = Index::new(running.iter().map(|&(it, labels)| (&*it.name, labels)));
        let hooks = Index::new(
            self.helm_hooks
                .iter()
                .map(|pod| (pod.name.as_str(), &*pod.labels)),
        );
        for situation in situations {
            let mut neighbours = self.neighbours_of(&situation.hpa);
            if let Some(selector) = situation
                .selector()
                .filter(|selector| !selector.selects_all())
            {
                let selected = templates
                    .selected_by(selector)
                    .into_iter()
                    .map(|position| running[position].0);
                let others = selected.filter(|&other| self.is_an_unseen_stranger(other, situation));
                neighbours.overlapping = others.cloned().collect();
                let selected = hooks.selected_by(selector).into_iter();
                neighbours.helm_hooks = selected
                    .map(|position| self.helm_hooks[position].name.clone())
                    .collect();
            }
            situation.neighbours = neighbours;
            self.attach_template(situation);
        }
    }

    fn neighbours_of(&self, hpa: &Hpa) -> Neighbours {
        let mut events = self.events.get(&hpa.name).cloned().unwrap_or_default();
        events.sort_by_key(|event| event.time);
        let of_target = self.by_target.get(&hpa.target.workload());
        Neighbours {
            limit_ranges: Arc::clone(&self.limit_ranges),
            pinned_replicas: self.workload(&hpa.target).and_then(|it| it.pinned_replicas),
            events: events.split_off(events.len().saturating_sub(EVENTS_KEPT)),
            ..of_target.cloned().unwrap_or_default()
        }
    }

    /// Where its pods are among those selected, they show it already.
    fn is_an_unseen_stranger(&self, other: &Workload, situation: &Situation) -> bool {
        let target = &situation.hpa.target;
        let referenced = self
            .workload(target)
            .and_then(|it| it.workload_ref.as_ref());
        let mut own = referenced.into_iter().chain([target]);
        let has_pods = situation.pods.iter().any(|pod| pod.workload == *other);
        !own.any(|own| own.workload() == *other) && !has_pods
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
            assumptions.push(Assumption::TemplateFrom(owner.workload()));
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
