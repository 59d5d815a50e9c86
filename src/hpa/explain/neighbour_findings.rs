//! Findings in the objects beside an HPA.

use super::findings::{Finding, MovedRequest};
use super::situation::Situation;
use crate::hpa::controller::flags::Version;
use crate::hpa::controller::pods::{calculate_request, counted_containers};
use crate::model::hpa::Source;
use crate::model::neighbours::Vpa;

pub fn find(situation: &Situation, version: Version) -> Vec<Finding> {
    let (hpa, neighbours) = (&situation.hpa, &situation.neighbours);
    let mut findings = keda(situation);
    if !situation.rivals.names.is_empty() {
        findings.push(Finding::Rivals(situation.rivals.names.clone()));
    }
    findings.extend(hpa.trouble().cloned().map(Finding::Reported));
    for vpa in &neighbours.vpas {
        for metric in hpa.metrics.iter().filter(|metric| metric.is_by_request()) {
            findings.extend(vpa_on_the_same_request(
                situation,
                vpa,
                &metric.source,
                version,
            ));
        }
    }
    if !neighbours.helm_hooks.is_empty() {
        findings.push(Finding::HelmHooks(neighbours.helm_hooks.clone()));
    }
    if !neighbours.overlapping.is_empty() {
        findings.push(Finding::OverlappingWorkloads(
            neighbours.overlapping.clone(),
        ));
    }
    findings.extend(neighbours.pinned_replicas.map(Finding::PinnedReplicas));
    findings
}

fn keda(situation: &Situation) -> Vec<Finding> {
    let owner = situation.hpa.scaled_object.as_ref();
    let mut findings = Vec::from_iter(owner.cloned().map(Finding::OwnedByKeda));
    for scaled_object in &situation.neighbours.scaled_objects {
        if owner != Some(&scaled_object.name) {
            findings.push(Finding::SecondAutoscaler(scaled_object.name.clone()));
        }
    }
    findings
}

fn vpa_on_the_same_request(
    situation: &Situation,
    vpa: &Vpa,
    source: &Source,
    version: Version,
) -> Option<Finding> {
    let resource = source.resource()?;
    let is_controlled = match situation.typical_spec() {
        Some(pod) => counted_containers(pod, source, version)
            .any(|container| vpa.controls(&container.name, resource)),
        None => vpa.controls(source.container().unwrap_or("*"), resource),
    };
    is_controlled.then(|| Finding::Vpa {
        name: vpa.name.clone(),
        resource: source.name().to_owned(),
        moved: moved_request(situation, source, version),
    })
}

fn moved_request(situation: &Situation, source: &Source, version: Version) -> Option<MovedRequest> {
    let declared = calculate_request(situation.template.as_ref()?, source, version).ok()?;
    let actual = situation.declared_request(source, version).ok()?;
    (declared != actual).then(|| MovedRequest {
        declared,
        actual,
        is_memory: source.is_memory(),
    })
}
