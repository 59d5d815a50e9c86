//! Several series tell of one end, each in its way and at its own time, and each can miss one.

use std::collections::BTreeSet;

use super::end::{Cause, End};
use super::evidence::{Evidence, Line, NEARBY_MILLIS, Spell};
use super::reported_end::{ReportedEnd, corroborate};
use crate::memory::oom::incident::Scope;
use crate::model::series::{Window, seconds_to_millis};
use crate::past::facts::{self, Fact};
use crate::past::table::bytes;

const BACK_OFF: &str = "CrashLoopBackOff";
const OOM_KILLED: &str = "OOMKilled";
/// More than can happen between two scrapes, so that a wrong sample can't fill memory.
const MAX_RISE: f64 = 1000.0;
/// How long `memgap_pod_evictions_total` outlives a pod.
const EVICTION_KEPT_MILLIS: i64 = 900_000;
const LONG_AGO: i64 = i64::MIN / 2;
/// What kube-state-metrics has of a pod at every scrape.
const STATUS: [Fact; 2] = [facts::RESTARTS, facts::POD_STARTED];

/// One container of a pod, or with no name the pod itself.
#[derive(Clone, Copy)]
struct Subject<'a> {
    evidence: &'a Evidence,
    container: &'a str,
    window: Window,
}

/// Oldest first.
pub fn ends(evidence: &Evidence, window: Window) -> Vec<End> {
    let lines = evidence.all().iter();
    let containers: BTreeSet<&str> = lines.map(|line| line.container.as_str()).collect();
    let mut ends = Vec::new();
    for container in containers {
        let subject = Subject {
            evidence,
            container,
            window,
        };
        let mut known = Vec::new();
        for witness in subject.witnesses() {
            corroborate(&mut known, witness);
        }
        known.retain(|end| (window.start_millis()..=window.end_millis()).contains(&end.latest));
        ends.extend(known.into_iter().map(|report| subject.end(report)));
    }
    ends.sort_by_key(|end| end.millis);
    ends
}

impl Subject<'_> {
    /// The most exact first.
    fn witnesses(self) -> Vec<Vec<ReportedEnd>> {
        let status_kill = |_| kill(Scope::Unknown, true);
        let last_end = |millis| self.last_end(millis);
        let eviction = |_| Cause::Eviction {
            is_for_memory: false,
        };
        vec![
            self.timestamps(facts::OWN_LAST_OOM_TIME, status_kill),
            self.timestamps(facts::LAST_END_TIME, last_end),
            self.restarts(),
            self.appearances(facts::TERMINATED_BY_OOM, status_kill),
            self.back_offs(),
            self.appearances(facts::LAST_END_REASON, last_end),
            self.counted_kills(),
            self.appearances(facts::EVICTED, eviction),
            self.counted_evictions(),
        ]
    }

    fn timestamps(self, fact: Fact, cause: impl Fn(i64) -> Cause) -> Vec<ReportedEnd> {
        let mut seen = BTreeSet::new();
        let spells = self.lines(fact).flat_map(|line| &line.spells);
        let report = |spell: &Spell| {
            let millis = seconds_to_millis(spell.value);
            let is_new = seen.insert(millis);
            is_new.then(|| ReportedEnd::between(millis, millis, cause(spell.from)))
        };
        spells.filter_map(report).collect()
    }

    /// A series that is there after a gap may have been there all along.
    fn appearances(self, fact: Fact, cause: impl Fn(i64) -> Cause) -> Vec<ReportedEnd> {
        let changes = self.lines(fact).flat_map(Line::changes);
        let report = |(before, spell): (Option<Spell>, Spell)| {
            let earliest = if self.evidence.was_watched(&STATUS, spell.from) {
                spell.from - spell.longest_pause - NEARBY_MILLIS
            } else {
                self.started_between(before, spell)?
            };
            Some(ReportedEnd::between(
                earliest,
                spell.from,
                cause(spell.from),
            ))
        };
        changes.filter_map(report).collect()
    }

    /// A container that waits for its restart has ended already.
    fn back_offs(self) -> Vec<ReportedEnd> {
        let mut waits = self.appearances(facts::WAITING, |millis| self.last_end(millis));
        let has = |fact, millis| self.evidence.at(fact, self.container, millis);
        waits.retain(|wait| {
            has(facts::LAST_END_REASON, wait.latest).is_some()
                && has(facts::WAITING, wait.latest).is_some_and(|(line, _)| line.detail == BACK_OFF)
        });
        waits
    }

    /// The reason stays until the next end, so only these tell how many there were.
    fn restarts(self) -> Vec<ReportedEnd> {
        let mut reports = Vec::new();
        let mut run_began = LONG_AGO;
        for (before, spell) in self.lines(facts::RESTARTS).flat_map(Line::changes) {
            let (since, count) = match (self.started_between(before, spell), before) {
                (Some(started), _) => (started, 0.0),
                (None, Some(before)) => (before.until, before.value),
                (None, None) => (spell.from - NEARBY_MILLIS, spell.value),
            };
            if before.is_none() || spell.value < count {
                run_began = since;
            }
            let follows_gap = spell.from - since > spell.longest_pause;
            for earlier in 0..rise(count, spell.value) {
                // The reason is that of the last. What ended the others during a gap is unknown.
                let cause = if earlier > 0 && follows_gap {
                    exit("", None)
                } else {
                    self.last_end(spell.from)
                };
                reports.push(ReportedEnd::between(run_began, spell.from, cause));
            }
            if spell.value > count {
                run_began = since;
            }
        }
        if let Some(last) = reports.last() {
            reports.extend(self.down_since(last.latest, run_began));
        }
        reports
    }

    /// An end that no restart has followed yet. `restart` is the scrape that showed the last one.
    fn down_since(self, restart: i64, earliest: i64) -> Option<ReportedEnd> {
        let back_offs = self
            .lines(facts::WAITING)
            .filter(|line| line.detail == BACK_OFF);
        let mut lines = self.lines(facts::TERMINATED_BY_OOM).chain(back_offs);
        lines.find_map(|line| {
            let spell = line.spells.iter().find(|spell| spell.until >= restart)?;
            let seen = spell.from.max(restart);
            let cause = match line.fact {
                facts::WAITING => self.last_end(seen),
                _ => kill(Scope::Unknown, true),
            };
            Some(ReportedEnd::between(earliest, seen, cause))
        })
    }

    fn counted_kills(self) -> Vec<ReportedEnd> {
        let mut reports = Vec::new();
        for line in self.lines(facts::OWN_OOMS) {
            let scope = Scope::ALL
                .into_iter()
                .find(|scope| scope.label() == line.detail);
            let cause = kill(scope.unwrap_or_default(), false);
            for (before, spell) in line.changes() {
                let mut report = ReportedEnd::between(LONG_AGO, spell.from, cause.clone());
                let mut kills = rise(0.0, spell.value);
                if let Some(started) = self.started_between(before, spell) {
                    report.earliest = started;
                } else if let Some(before) = before {
                    report.earliest = before.until - spell.longest_pause;
                    kills = rise(before.value, spell.value);
                } else if self.evidence.was_watched(&[facts::OWN_OOMS], spell.from) {
                    report.earliest = spell.from - spell.longest_pause;
                } else {
                    // Either an old count after a gap, or a pod that died before any scrape.
                    kills = kills.min(1);
                    report.is_doubtful = self.started(spell.from).is_some();
                }
                reports.extend(std::iter::repeat_n(report, kills));
            }
        }
        reports
    }

    fn counted_evictions(self) -> Vec<ReportedEnd> {
        let changes = self.lines(facts::OWN_EVICTIONS).flat_map(Line::changes);
        let reports = |(before, spell): (Option<Spell>, Spell)| {
            let kept = before.filter(|before| spell.from - before.until < EVICTION_KEPT_MILLIS);
            let count = rise(kept.map_or(0.0, |before| before.value), spell.value);
            let cause = Cause::Eviction {
                is_for_memory: true,
            };
            let report = ReportedEnd::between(spell.from - EVICTION_KEPT_MILLIS, spell.from, cause);
            std::iter::repeat_n(report, count)
        };
        changes.flat_map(reports).collect()
    }

    /// When the pod started, if that was in the window and after the spell before. Then all that it shows is new.
    fn started_between(self, before: Option<Spell>, spell: Spell) -> Option<i64> {
        let after = before.map_or(self.window.start_millis() - NEARBY_MILLIS, |before| {
            before.until
        });
        // A status that dates its last end earlier is more exact.
        let last_end = self
            .evidence
            .at(facts::LAST_END_TIME, self.container, spell.from);
        let last_end = last_end.map(|(_, seconds)| seconds_to_millis(seconds));
        self.started(spell.from)
            .filter(|&started| started > after && last_end.is_none_or(|end| end >= started))
    }

    fn started(self, millis: i64) -> Option<i64> {
        Some(seconds_to_millis(
            self.evidence.at(facts::POD_STARTED, "", millis)?.1,
        ))
    }

    /// What the scrape at this time said of the container's last end.
    fn last_end(self, millis: i64) -> Cause {
        let at = |fact| self.evidence.at(fact, self.container, millis);
        match at(facts::LAST_END_REASON).map_or("", |(line, _)| &line.detail) {
            OOM_KILLED => kill(Scope::Unknown, true),
            reason => exit(
                reason,
                at(facts::LAST_EXIT_CODE).map(|(_, code)| code as i32),
            ),
        }
    }

    fn end(self, ReportedEnd { latest, cause, .. }: ReportedEnd) -> End {
        let around = |fact, container| {
            let before = self.evidence.at(fact, container, latest);
            let near = before.or_else(|| self.evidence.after(fact, container, latest));
            // A pod's status can date an end before the store's first sample. The container had its limit then too.
            near.or_else(|| {
                let lines = self.evidence.lines(fact, container);
                let firsts = lines.filter_map(|line| Some((line, line.spells.first()?)));
                let (line, first) = firsts.min_by_key(|(_, spell)| spell.from)?;
                (first.from > latest).then_some((line, first.value))
            })
        };
        let amount = |fact| Some(bytes(around(fact, self.container)?.1));
        let recorded = self
            .evidence
            .after(facts::OWN_LAST_OOM_LIMIT, self.container, latest);
        let recorded = recorded.filter(|_| matches!(cause, Cause::OomKill { .. }));
        let recorded = recorded.map(|(_, limit)| bytes(limit));
        let (own_limit, pods_limit) = match cause {
            Cause::OomKill {
                scope: Scope::PodLimit,
                ..
            } => (None, recorded),
            _ => (recorded, None),
        };
        End {
            container: self.container.to_owned(),
            millis: latest,
            cause,
            node: around(facts::NODE, "")
                .map_or("", |(line, _)| &line.detail)
                .to_owned(),
            request: amount(facts::REQUEST),
            pods_limit,
            limit: own_limit
                .or(amount(facts::OWN_LIMIT))
                .or(amount(facts::LIMIT)),
        }
    }

    fn lines(&self, fact: Fact) -> impl Iterator<Item = &Line> {
        self.evidence.lines(fact, self.container)
    }
}

fn kill(scope: Scope, is_in_status: bool) -> Cause {
    Cause::OomKill {
        scope,
        is_in_status,
    }
}

fn exit(reason: &str, code: Option<i32>) -> Cause {
    let reason = reason.to_owned();
    Cause::Exit { reason, code }
}

/// A counter that fell has started again, and no more is known.
fn rise(before: f64, after: f64) -> usize {
    (after - before).clamp(0.0, MAX_RISE) as usize
}
