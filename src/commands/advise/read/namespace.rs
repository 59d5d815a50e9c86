//! Advises the workloads of one namespace.

use jiff::Timestamp;

use super::fold::Folded;
use super::objects::Objects;
use super::subject::{Sources, Subject, autoscaler};
use super::surroundings::{Neighbourhood, Tenant};
use crate::commands::advise::advised::Advised;
use crate::commands::advise::sizing::observed::Observed;
use crate::commands::advise::sizing::spec::{Limits, Policy};
use crate::commands::advise::workload::assemble::advise;
use crate::commands::advise::workload::case::Case;
use crate::commands::advise::workload::past::Past;
use crate::hpa::controller::flags::Flags;
use crate::model::history::History;
use crate::model::history::grid::Grid;
use crate::model::hpa::Hpa;
use crate::model::workload::Workload;
use crate::past::history::listing::Listed;

/// What is the same for all namespaces.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub objects: &'a Objects,
    pub policy: Policy,
    pub flags: &'a Flags,
    /// What a chart needs takes more memory than all the rest of a workload's advice.
    pub has_charts: bool,
}

pub struct Namespace<'a> {
    pub name: &'a str,
    grid: Grid,
    rules: Rules<'a>,
    neighbourhood: Neighbourhood<'a>,
}

impl<'a> Namespace<'a> {
    pub fn new(name: &'a str, grid: Grid, rules: Rules<'a>) -> Self {
        Self {
            name,
            grid,
            rules,
            neighbourhood: Neighbourhood::new(name, rules.objects),
        }
    }

    pub fn subjects(
        &self,
        workloads: impl Iterator<Item = (Workload, Folded)>,
        last_usage: Timestamp,
    ) -> Vec<Subject> {
        let sources = Sources {
            namespace: self.name,
            grid: self.grid,
            last_usage,
            objects: self.rules.objects,
            limit_ranges: &self.neighbourhood.limit_ranges,
        };
        workloads
            .filter_map(|(workload, folded)| sources.subject(workload, folded))
            .collect()
    }

    fn hpa_object(&self, workload: &Workload) -> Option<&'a Hpa> {
        let objects = self.rules.objects;
        objects.hpa_of(self.name, &workload.kind, &workload.name)
    }

    /// An HPA that is known not to scale on memory needs no replay.
    pub fn hpa_to_load(&self, workload: &Workload, listed: &[Listed]) -> Option<Listed> {
        if let Some(object) = self.hpa_object(workload) {
            object.memory_metric()?;
            let mut hpa = listed.iter().find(|hpa| hpa.name == object.name)?.clone();
            hpa.set_object(object.clone());
            return Some(hpa);
        }
        if self.rules.objects.is_listed("HorizontalPodAutoscaler") {
            return None;
        }
        let mut all = listed.iter();
        all.find(|hpa| hpa.target.kind == workload.kind && hpa.target.name == workload.name)
            .cloned()
    }

    pub fn advise(&self, mut subject: Subject, history: Option<&History>) -> Advised {
        subject.pod.is_job = subject.workload.is_job();
        subject.pod.has_manifest = subject.origins.has_manifest;
        let object = self.hpa_object(&subject.workload);
        let hpa = object.or_else(|| current_spec(history?));
        let hpa = hpa.filter(|_| !subject.is_opted_out);
        subject.origins.autoscaler = hpa.map(|hpa| autoscaler(self.name, hpa, self.rules.objects));
        let observed = subject.folded.containers.values();
        let tenant = Tenant {
            workload: &subject.workload,
            pod: &subject.pod,
            hpa,
            most_pods: observed.map(Observed::most_pods).max().unwrap_or_default(),
        };
        let surroundings = self.neighbourhood.surroundings(&tenant);

        let scales_on_memory = hpa.is_some_and(|hpa| hpa.memory_metric().is_some());
        let past = match history {
            Some(history) if scales_on_memory => {
                Some(Past::of(history, &subject.pod, self.grid, self.rules.flags))
            }
            _ => None,
        };
        let containers = subject.pod.containers.iter();
        let mut policy = self.rules.policy;
        if subject.has_unknown_limits {
            policy.limits = Limits::Keep;
        }
        let case = Case {
            pod: &subject.pod,
            grid: self.grid,
            observed: containers
                .map(|container| subject.folded.containers.get(&container.name))
                .collect(),
            surroundings: &surroundings,
            policy,
            flags: self.rules.flags,
            hpa,
            past,
            has_charts: self.rules.has_charts,
        };
        let advice = advise(&case);
        let advised: Vec<_> = advice.containers.iter().map(|each| each.advised).collect();
        self.neighbourhood.take_from_quotas(&tenant, &advised);
        Advised {
            namespace: self.name.to_owned(),
            advice,
            workload: subject.workload,
            origins: subject.origins,
        }
    }
}

/// None if the HPA was deleted before the end of its history.
fn current_spec(history: &History) -> Option<&Hpa> {
    let recent_frames = history.grid.frames_in(3600).max(2);
    let mut recent = history.frames.iter().rev().take(recent_frames);
    recent.find_map(|frame| frame.spec.as_deref())
}
