//! Findings in an HPA's own spec and pods.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::findings::Finding;
use super::line::MetricLine;
use super::situation::Situation;
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::{Group, MetricValues, PodValue};
use crate::hpa::controller::pods::calculate_request;
use crate::memory::thresholds::{is_diluted, is_near_limit};
use crate::model::hpa::Target;
use crate::model::pod::Pod;
use crate::model::quantity::Quantity;
use crate::model::units::{Bytes, Milli};

pub fn of_metric(line: MetricLine<'_>) -> Vec<Finding> {
    let mut findings = Vec::from_iter(no_such_container(line));
    if line.metric.is_by_request() {
        findings.extend(without_request(line));
        findings.extend(dilution(line));
        findings.extend(percent_overflow(line));
    }
    if line.metric.source.is_memory() {
        findings.extend(request_above_limit(line));
        findings.extend(nearest_to_limit(line));
        findings.extend(threshold_above_limit(line));
    }
    findings
}

pub fn of_hpa(situation: &Situation, flags: &Flags) -> Vec<Finding> {
    let hpa = &situation.hpa;
    let mut findings = foreign_pods(situation);
    findings.extend(surge(situation));
    findings.extend(typos(situation));
    let own_tolerance = hpa
        .behavior
        .as_ref()
        .and_then(|behavior| behavior.up.tolerance.or(behavior.down.tolerance));
    if own_tolerance.is_some() && !flags.configurable_tolerance {
        findings.push(Finding::OwnToleranceIgnored);
    }
    if !hpa.unknown_fields.is_empty() {
        findings.push(Finding::UnknownFields(hpa.unknown_fields.clone()));
    }
    findings
}

/// The pods of a custom kind may all belong to something in between, so a stranger shows only beside the target's own.
fn stranger_test(situation: &Situation) -> impl Fn(&Pod) -> bool {
    let has_own_pods = situation.pods.iter().any(|pod| situation.owns(pod));
    move |pod| has_own_pods && !situation.owns(pod)
}

fn foreign_pods(situation: &Situation) -> Vec<Finding> {
    let (mut running, mut finished) = (Vec::new(), Vec::new());
    let is_stranger = stranger_test(situation);
    for pod in situation.pods.iter().filter(|pod| is_stranger(pod)) {
        if pod.is_finished() {
            finished.push(pod.name.clone());
        } else if !pod.terminating {
            running.push(pod.name.clone());
        }
    }
    let mut findings = Vec::new();
    if !running.is_empty() {
        findings.push(Finding::ForeignPods(running));
    }
    if !finished.is_empty() {
        findings.push(Finding::FinishedForeignPods(finished));
    }
    findings
}

fn surge(situation: &Situation) -> Option<Finding> {
    let scale = situation.scale.as_ref().ok()?;
    let pods = if situation.pods.is_empty() {
        scale.status_replicas
    } else {
        let is_stranger = stranger_test(situation);
        let own = situation
            .pods
            .iter()
            .filter(|pod| pod.is_staying() && !is_stranger(pod));
        i32::try_from(own.count()).unwrap_or(i32::MAX)
    };
    (pods > scale.replicas && scale.replicas > 0).then_some(Finding::Surge {
        pods,
        replicas: scale.replicas,
    })
}

fn no_such_container(line: MetricLine<'_>) -> Option<Finding> {
    let name = line.metric.source.container()?;
    let specs = line.situation.specs();
    let mut containers = specs.iter().flat_map(|pod| line.counted_in(pod));
    (!specs.is_empty() && containers.next().is_none())
        .then(|| Finding::NoSuchContainer(name.to_owned()))
}

/// A stranger needs other labels, not a request, so it has its own finding.
fn without_request(line: MetricLine<'_>) -> Vec<Finding> {
    let (situation, source, version) = (line.situation, &line.metric.source, line.flags.version);
    let Some(resource) = source.resource() else {
        return Vec::new();
    };
    let is_stranger = stranger_test(situation);
    let mut pods_by_container: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for pod in situation.specs() {
        if is_stranger(pod) || calculate_request(pod, source, version).is_ok() {
            continue;
        }
        for container in line.counted_in(pod) {
            if container.requests.get(resource).is_none() {
                pods_by_container
                    .entry(&container.name)
                    .or_default()
                    .push(pod.name.clone());
            }
        }
    }
    let findings = pods_by_container
        .into_iter()
        .map(|(container, pods)| Finding::NoRequest {
            resource: source.name().to_owned(),
            container: container.to_owned(),
            pods,
        });
    findings.collect()
}

fn ready_pods<'a>(line: MetricLine<'a>) -> impl Iterator<Item = &'a PodValue> {
    line.pods().iter().filter(|pod| pod.group == Group::Ready)
}

/// Each container's usage and request, summed over the ready pods.
pub fn sums_by_container(line: MetricLine<'_>) -> BTreeMap<&str, (Milli, Milli)> {
    let mut sums: BTreeMap<&str, (Milli, Milli)> = BTreeMap::new();
    for container in ready_pods(line).flat_map(|pod| &pod.containers) {
        let (usage, request) = sums.entry(&container.name).or_default();
        *usage += container.usage.unwrap_or_default();
        *request += container.request.unwrap_or_default();
    }
    sums
}

fn dilution(line: MetricLine<'_>) -> Option<Finding> {
    let mut sums = sums_by_container(line);
    let (&main, &(usage, request)) = sums.iter().max_by_key(|(_, (usage, _))| *usage)?;
    sums.remove(main);
    let alone = usage.percent_of(request)?;
    let values = line.values?;
    let (usage, request) = (values.average_usage()?, values.average_request().ok()?);
    let together = usage.percent_of(request)?;
    if sums.is_empty() || !is_diluted(alone, together) {
        return None;
    }
    Some(Finding::Dilution {
        resource: line.metric.source.name().to_owned(),
        main: main.to_owned(),
        others: sums.into_keys().map(str::to_owned).collect(),
        alone,
        together,
    })
}

fn percent_overflow(line: MetricLine<'_>) -> Option<Finding> {
    let proposal = line.proposal.ok()?;
    let measured = proposal.calculator.measured;
    let percent = measured.usage.percent_of(measured.request)?;
    let wrapped = proposal.current.average_utilization?;
    (percent != wrapped.into()).then(|| Finding::PercentOverflow {
        resource: line.metric.source.name().to_owned(),
        percent,
        wrapped,
    })
}

/// A container's working set against its limit, or where containers aren't told apart, a pod's.
pub struct UnderLimit<'a> {
    pod: &'a PodValue,
    container: Option<&'a str>,
    usage: Milli,
    limit: Bytes,
}

impl UnderLimit<'_> {
    pub fn is_near(&self) -> bool {
        is_near_limit(self.usage.bytes(), self.limit)
    }

    fn percent(&self) -> i128 {
        self.usage.percent_of(self.limit.milli()).unwrap_or(0)
    }
}

pub fn fullest(line: MetricLine<'_>) -> Option<UnderLimit<'_>> {
    let situation = line.situation;
    let pod_limit = line.declared_limit();
    let specs: BTreeMap<&str, &Arc<Pod>> = situation
        .pods
        .iter()
        .map(|pod| (pod.name.as_str(), pod))
        .collect();
    let typical = situation.typical_spec();
    let mut all = Vec::new();
    for pod in ready_pods(line) {
        let own_spec = pod
            .name
            .as_deref()
            .and_then(|name| specs.get(name).copied());
        if let (Some(usage), Some(limit)) = (pod.usage, pod_limit)
            && (pod.containers.is_empty() || own_spec.is_some_and(|spec| spec.pod_level.is_some()))
        {
            all.push(UnderLimit {
                pod,
                container: None,
                usage,
                limit,
            });
        }
        for declared in own_spec
            .or(typical)
            .iter()
            .flat_map(|spec| &spec.containers)
        {
            let measured = pod
                .containers
                .iter()
                .find(|container| container.name == declared.name);
            if let (Some(usage), Some(limit)) =
                (measured.and_then(|each| each.usage), declared.limit_bytes)
            {
                all.push(UnderLimit {
                    pod,
                    container: Some(&declared.name),
                    usage,
                    limit,
                });
            }
        }
    }
    all.into_iter().max_by_key(UnderLimit::percent)
}

fn nearest_to_limit(line: MetricLine<'_>) -> Option<Finding> {
    let fullest = fullest(line)?;
    fullest.is_near().then(|| Finding::NearLimit {
        pod: fullest.pod.name.clone(),
        container: fullest.container.map(str::to_owned),
        usage: fullest.usage.bytes(),
        limit: fullest.limit,
        percent: fullest.percent(),
    })
}

/// By the smallest request, since during a rollout the others may be of pods with another limit.
fn request_above_limit(line: MetricLine<'_>) -> Option<Finding> {
    let MetricValues::Pods(pods) = line.values? else {
        return None;
    };
    let requests = pods.iter().filter_map(|pod| pod.request.as_ref().ok());
    let request = requests.min()?.bytes();
    let limit = line.declared_limit()?;
    (request > limit).then_some(Finding::RequestAboveLimit { request, limit })
}

fn threshold_above_limit(line: MetricLine<'_>) -> Option<Finding> {
    let limit = line.declared_limit()?;
    let threshold = line.thresholds().scale_out?.average_value?.milli_value();
    (threshold >= limit.milli()).then_some(Finding::ThresholdAboveLimit { threshold, limit })
}

fn typos(situation: &Situation) -> Vec<Finding> {
    let mut typos = BTreeMap::new();
    for container in situation
        .pods
        .iter()
        .chain(&situation.template)
        .flat_map(|pod| &pod.containers)
    {
        if let Some(typo) = container.requests.memory.and_then(Quantity::memory_typo) {
            typos.insert(Some(container.name.clone()), typo);
        }
    }
    for metric in situation
        .hpa
        .metrics
        .iter()
        .filter(|metric| metric.source.is_memory())
    {
        if let Some(Target::AverageValue(target)) = metric.target
            && let Some(typo) = Quantity::decimal(target).memory_typo()
        {
            typos.insert(None, typo);
        }
    }
    typos
        .into_iter()
        .map(|(container, typo)| Finding::Typo { container, typo })
        .collect()
}
