//! All that `explain` says about one HPA.

use super::console::Console;
use super::decision::{Decision, decide};
use super::findings::Finding;
use super::line::{MetricLine, lines};
use super::projection::{Projection, project};
use super::remedy::{self, Remedy};
use super::situation::Situation;
use super::{neighbour_findings, pod_findings};
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::outcome::Hold;
use crate::hpa::spread::Spread;
use crate::memory::container::ContainerReport;

pub struct Explanation {
    pub situation: Situation,
    pub flags: Flags,
    pub decision: Decision,
    pub findings: Vec<Finding>,
    pub projection: Projection,
    pub remedy: Option<Remedy>,
    /// For an HPA on memory: the comparison, or why there is none.
    pub console: Option<Result<Console, String>>,
    /// Its pods' containers, each with its pod's name.
    pub containers: Vec<(String, ContainerReport)>,
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Stopped,
    FailedMetric,
    Unobserved,
    AtMaximum,
    ScalingOut,
    ScalingIn,
    HasFindings,
    Calm,
}

impl Explanation {
    pub fn new(
        situation: Situation,
        flags: Flags,
        console: Option<Result<Console, String>>,
        containers: Vec<(String, ContainerReport)>,
    ) -> Self {
        let decision = decide(&situation, &flags);
        let mut findings = neighbour_findings::find(&situation, flags.version);
        findings.extend(lines(&situation, &decision, &flags).flat_map(pod_findings::of_metric));
        findings.extend(pod_findings::of_hpa(&situation, &flags));
        let comparison = console.as_ref().and_then(|console| console.as_ref().ok());
        Self {
            projection: project(&situation, Spread::usual_for, &flags),
            remedy: remedy::find(&situation, &decision, comparison, &flags),
            containers,
            decision,
            findings,
            situation,
            flags,
            console,
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = MetricLine<'_>> {
        lines(&self.situation, &self.decision, &self.flags)
    }

    pub fn leading_line(&self) -> Option<MetricLine<'_>> {
        self.lines().nth(self.decision.leading?)
    }

    pub fn urgency(&self) -> Urgency {
        let decision = &self.decision;
        let stops = [
            Hold::NoTarget,
            Hold::InvalidSelector,
            Hold::AmbiguousSelector,
            Hold::FailedMetric,
        ];
        if stops.into_iter().any(|hold| decision.is_held_by(hold)) {
            return Urgency::Stopped;
        }
        if decision.has_a_failed_metric() && !decision.is_held_by(Hold::ScalingDisabled) {
            return Urgency::FailedMetric;
        }
        if decision.is_held_by(Hold::Unobserved) {
            return Urgency::Unobserved;
        }
        if decision.is_held_by(Hold::MaxReplicas) || self.remedy.is_some() {
            return Urgency::AtMaximum;
        }
        match decision.replicas {
            Some(replicas) if replicas.desired > replicas.current => Urgency::ScalingOut,
            Some(replicas) if replicas.desired < replicas.current => Urgency::ScalingIn,
            _ if !self.findings.is_empty() => Urgency::HasFindings,
            _ => Urgency::Calm,
        }
    }
}
