//! Puts one workload's advice together.

use super::backtest;
use super::case::Case;
use super::decide::{Decision, decide};
use super::last_change::LastChange;
use super::result::{Advice, Backtest, ContainerAdvice, Outline};
use crate::commands::advise::sizing::demand::Demand;
use crate::commands::advise::sizing::evidence::{Confidence, Evidence};
use crate::commands::advise::sizing::observed::Observed;
use crate::commands::advise::sizing::spec::Limits;
use crate::model::history::grid::Grid;
use crate::model::history::track::Track;

const OUTLINE_FRAMES: usize = 240;

pub fn advise(case: &Case<'_>) -> Advice {
    let backtest = backtest::run(case);
    let mut policy = case.policy;
    if policy.limits == Limits::Tighten && backtest.as_ref().is_some_and(Backtest::adds_kills) {
        policy.limits = Limits::Raise;
    }
    let mut demands = case.demands(case.grid.frames());
    let decision = decide(case, case.grid.frames(), demands.clone(), policy);
    let (pods, advised_pods) = mean_pods(case, &decision);
    let today = case.pod.settings();
    let advised = decision.settings();

    let evidence = least_evidence(case, &demands);
    let mut containers = Vec::new();
    for (index, sizing) in decision.sizings.into_iter().enumerate() {
        let spec = &case.pod.containers[index];
        containers.push(ContainerAdvice {
            name: spec.name.clone(),
            today: spec.settings,
            advised: sizing.settings,
            reasons: sizing.reasons,
            demand: demands[index].take(),
            outline: case.observed[index]
                .filter(|_| case.has_charts)
                .map(outline),
        });
    }
    Advice {
        confidence: confidence(evidence, backtest.as_ref()),
        evidence,
        containers,
        hpa: decision.hpa,
        backtest,
        last_change: LastChange::of(case),
        reserved: case.pod.reserved_with(&today).times(pods),
        advised_reserved: case.pod.reserved_with(&advised).times(advised_pods),
        unreserved: case.pod.unreserved_with(&today).times(pods),
        advised_unreserved: case.pod.unreserved_with(&advised).times(advised_pods),
    }
}

/// Init containers are seldom caught by a scrape, which says nothing of the others. They count if nothing else ran.
fn least_evidence(case: &Case<'_>, demands: &[Option<Demand>]) -> Evidence {
    let lasting = case
        .pod
        .lasting()
        .filter_map(|index| demands[index].as_ref());
    let least = lasting.min_by_key(|demand| demand.evidence.confidence());
    let any = || demands.iter().flatten().next();
    least
        .or_else(any)
        .map(|demand| demand.evidence)
        .unwrap_or_default()
}

fn confidence(evidence: Evidence, backtest: Option<&Backtest>) -> Confidence {
    match backtest {
        Some(backtest) if !backtest.has_failed() => evidence.confidence(),
        _ => Confidence::Low,
    }
}

/// With today's settings and with the advised ones.
fn mean_pods(case: &Case<'_>, decision: &Decision) -> (f64, f64) {
    let recorded = case.mean_pods(case.lifetime());
    replayed_pods(case, decision).unwrap_or((recorded, recorded))
}

fn replayed_pods(case: &Case<'_>, decision: &Decision) -> Option<(f64, f64)> {
    let (past, advice) = (case.past.as_ref()?, decision.hpa.as_ref()?);
    let today = past.replay(&advice.today, &case.pod.settings(), case.span())?;
    let advised = past.replay(&advice.advised(), &decision.settings(), case.span())?;
    Some((today.outcome.mean_replicas, advised.outcome.mean_replicas))
}

fn outline(observed: &Observed) -> Outline {
    let fine = observed.grid;
    let frames_in_one = fine.len().div_ceil(OUTLINE_FRAMES);
    let kills = observed
        .deaths
        .iter()
        .filter(|death| death.cause.is_oom_kill());
    let mut outline = Outline {
        grid: Grid::new(fine.start(), fine.end(), fine.seconds_in(frames_in_one)),
        working_set: Track::default(),
        unreclaimable: Track::default(),
        kills: kills.map(|death| death.time).collect(),
    };
    for (frame, step) in observed.steps(fine.frames()) {
        let frame = frame / frames_in_one;
        outline
            .working_set
            .raise(frame, step.working_set().as_f64());
        outline
            .unreclaimable
            .raise(frame, step.unreclaimable().as_f64());
    }
    outline
}
