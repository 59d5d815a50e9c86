//! Splits the steps of one container in one pod into runs, at its deaths and its starts.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use crate::commands::advise::sizing::observed::{Cause, Death, Observed, Peaks};
use crate::commands::advise::sizing::run::Run;
use crate::memory::oom::incident::Scope;
use crate::model::history::grid::Grid;
use crate::model::units::Bytes;
use crate::past::ends::{self, End};
use crate::past::stretch::Step;
use crate::past::table::bytes;

/// A container that is unseen for this many steps has ended, even if one of its name comes back.
const MAX_GAP_STEPS: usize = 6;
/// An image's pull or the init containers may come between a start and its first sample.
const MAX_START_SECONDS: i64 = 3600;
/// The longest back-off before a restart.
const BACK_OFF_SECONDS: i64 = 300;
/// The step that holds a death belongs to the run before it if its peak is still this share of that run's last.
const SAME_RUN_SHARE: f64 = 0.9;

pub struct Runs {
    pod: Arc<str>,
    /// From its first sample to its last so far.
    pub seen: Option<Range<usize>>,
    current: Option<Run>,
    last_working_set: f64,
    last_peak: Option<Bytes>,
    /// Those to come, the next one last.
    breaks: Vec<Break>,
    /// The frame of a break that no run has followed yet.
    last_break: Option<usize>,
    /// The newest start that a series told of, in Unix milliseconds.
    last_start: Option<i64>,
}

struct Break {
    frame: usize,
    /// None for a start.
    death: Option<Death>,
    ends_run: bool,
}

impl Runs {
    /// Without `knows_limits`, a kill with no limit says nothing of the node.
    pub fn new<'a>(
        pod: Arc<str>,
        ends: impl DoubleEndedIterator<Item = &'a End>,
        grid: Grid,
        knows_limits: bool,
    ) -> Self {
        let breaks = ends.rev().map(|end| {
            let frame = grid.step_of(end.millis).min(grid.len() - 1);
            let death = Death {
                frame,
                time: end.time(),
                cause: cause(end, knows_limits),
                limit: end.limit,
                peak: None,
            };
            Break {
                frame,
                death: Some(death),
                ends_run: !matches!(
                    end.cause,
                    ends::Cause::OomKill {
                        is_in_status: false,
                        ..
                    }
                ),
            }
        });
        Self {
            pod,
            seen: None,
            current: None,
            last_working_set: 0.0,
            last_peak: None,
            breaks: breaks.collect(),
            last_break: None,
            last_start: None,
        }
    }

    /// Before the steps of the stretch that showed them.
    pub fn add_starts(&mut self, starts: &BTreeSet<i64>, grid: Grid) {
        let near = grid.frames_in(BACK_OFF_SECONDS) + 1;
        for &millis in starts {
            if Some(millis) <= self.last_start {
                continue;
            }
            self.last_start = Some(millis);
            let frame = grid.step_of(millis);
            let mut deaths = self
                .breaks
                .iter()
                .filter(|each| each.death.is_some() && each.ends_run);
            let is_restart = self.seen.is_some() || frame > 0;
            let is_known = is_restart && deaths.any(|each| each.frame.abs_diff(frame) <= near);
            let is_past = self.seen.as_ref().is_some_and(|seen| frame < seen.end);
            if millis >= (grid.second(0) - grid.step_seconds()) * 1000 && !is_known && !is_past {
                self.breaks.push(Break {
                    frame,
                    death: None,
                    ends_run: true,
                });
            }
        }
        self.breaks.sort_by_key(|each| Reverse(each.frame));
    }

    /// Steps must come in order.
    pub fn add(&mut self, step: Step, observed: &mut Observed) {
        let Step { frame, memory, .. } = step;
        self.pass(|each| each.frame < frame, observed);
        if self
            .seen
            .as_ref()
            .is_some_and(|seen| frame - seen.end >= MAX_GAP_STEPS)
        {
            observed.runs.extend(self.current.take());
        }
        if self.current.is_none() {
            self.pass(|each| each.frame == frame && each.death.is_none(), observed);
        } else if memory.working_set < self.last_working_set * SAME_RUN_SHARE {
            self.pass(|each| each.frame == frame, observed);
        }

        let peaks = Peaks {
            working_set: bytes(memory.working_set),
            unreclaimable: bytes(memory.unreclaimable()),
            cache: memory.cache.map(bytes).unwrap_or_default(),
            may_hide_shared_memory: memory.measured_unreclaimable.is_none(),
            rereads_cache: step.rereads_cache,
        };
        observed.add(frame, peaks);
        let run = match &mut self.current {
            Some(run) => run,
            None => self.begin(frame, observed.grid),
        };
        run.add(frame, peaks.working_set, peaks.unreclaimable);
        run.seconds += step.seconds;
        run.samples += step.samples;
        run.high_water_mark = run.high_water_mark.max(step.high_water_mark.map(bytes));
        self.last_peak = Some(run.peak_working_set);
        self.last_working_set = memory.working_set;
        self.seen.get_or_insert(frame..frame).end = frame + 1;
    }

    pub fn finish(mut self, observed: &mut Observed) {
        self.pass(|_| true, observed);
        observed.runs.extend(self.current);
    }

    fn begin(&mut self, frame: usize, grid: Grid) -> &mut Run {
        let soon = grid.frames_in(MAX_START_SECONDS).max(2);
        let follows_break = self.last_break.take().is_some_and(|at| frame - at <= soon);
        // Where no series has starts, a pod that turns up in the window is taken to be new.
        let seems_new = self.seen.is_none()
            && frame > 1
            && (self.last_start.is_none() || self.started_near(frame, grid));
        let mut run = Run::starting_at(Arc::clone(&self.pod), frame);
        run.was_start_seen = follows_break || seems_new;
        self.current.insert(run)
    }

    fn started_near(&self, frame: usize, grid: Grid) -> bool {
        self.last_start >= Some((grid.second(frame) - MAX_START_SECONDS) * 1000)
    }

    fn pass(&mut self, is_due: impl Fn(&Break) -> bool, observed: &mut Observed) {
        while let Some(passed) = self.breaks.pop_if(|each| is_due(each)) {
            let peak = self.last_peak;
            observed
                .deaths
                .extend(passed.death.map(|death| Death { peak, ..death }));
            if !passed.ends_run {
                continue;
            }
            self.last_break = Some(passed.frame);
            if let Some(mut run) = self.current.take() {
                run.was_killed = passed
                    .death
                    .is_some_and(|death| death.cause != Cause::Exited);
                observed.runs.push(run);
            }
        }
    }
}

fn cause(end: &End, knows_limits: bool) -> Cause {
    let has_no_limit = end.limit.is_none() && (knows_limits || end.request.is_some());
    match end.cause {
        ends::Cause::OomKill { scope, .. } => match scope {
            Scope::Node => Cause::KilledByNode,
            Scope::Unknown if has_no_limit => Cause::KilledByNode,
            Scope::ContainerLimit | Scope::PodLimit | Scope::Unknown => Cause::KilledAtLimit,
        },
        ends::Cause::Exit { .. } => Cause::Exited,
        ends::Cause::Eviction { .. } => Cause::Evicted,
    }
}
