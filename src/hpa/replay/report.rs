//! All that `memgap history` says of one HPA: its scaling events, its real settings replayed, and other settings beside them.

use crate::hpa::changes::ChangeError;
use crate::hpa::controller::flags::Flags;
use crate::hpa::replay::difference::Difference;
use crate::hpa::replay::estimate::Estimate;
use crate::hpa::replay::model::{Extreme, Model, NothingToReplay, Replay};
use crate::hpa::replay::remedy::{Remedy, Trial};
use crate::hpa::replay::settings::{Alternative, Settings};
use crate::hpa::replay::start_up::StartUp;
use crate::hpa::replay::totals::{Match, Totals};
use crate::hpa::scaling_events::ScalingEvents;
use crate::model::history::History;
use crate::model::hpa::Hpa;

pub struct Report {
    /// Without its pods, which are most of its size.
    pub history: History,
    pub scaling: ScalingEvents,
    pub pods_seen: usize,
    /// For how long the HPA had ready pods of which the store has no usage. A replay holds still then.
    pub unmeasured_seconds: i64,
    pub start_up: StartUp,
    pub memory: Vec<MemoryModel>,
    pub recorded: Totals,
    pub replay: Result<(Replays, Match), NothingToReplay>,
    pub what_if: Option<Result<WhatIf, ChangeError>>,
    pub remedies: Vec<Remedy>,
}

/// A what-if under one assumption about its memory.
pub struct Outcome<'a> {
    /// None where it makes no difference.
    pub assumes: Option<Extreme>,
    pub replay: &'a Replay,
    /// None if the real settings can't be replayed.
    pub difference: Option<Difference>,
}

pub struct MemoryModel {
    pub container: String,
    pub estimate: Estimate,
    pub warm_up_seconds: Option<i64>,
}

/// One replay, or one for each extreme where the history can't tell how much memory is fixed.
pub struct Replays {
    /// With the extreme that is closer to what happened.
    pub main: Replay,
    pub other_extreme: Option<(Extreme, Replay)>,
}

pub struct WhatIf {
    pub before: Described,
    pub after: Described,
    /// Containers of the other settings that never ran.
    pub unknown_containers: Vec<String>,
    pub replays: Result<Replays, NothingToReplay>,
}

/// The settings at the end of the window.
pub struct Described {
    pub spec: Hpa,
    /// The stabilization windows.
    pub scale_up_seconds: i64,
    pub scale_down_seconds: i64,
    pub containers: Vec<DescribedContainer>,
}

pub struct DescribedContainer {
    pub name: String,
    /// In cores and bytes.
    pub cpu_request: Option<f64>,
    pub memory_request: Option<f64>,
    pub memory_limit: Option<f64>,
}

impl Report {
    /// Remedies take more replays, which a ranking can do without.
    pub fn new(
        mut history: History,
        alternative: &Alternative,
        with_remedies: bool,
        flags: &Flags,
    ) -> Self {
        let mut scaling = ScalingEvents::of(&history, flags);
        let model = Model::of(&history, &scaling);
        if model.memory_follows_load() {
            scaling.allow_for_shared_memory(&history, flags);
        }
        let settings = Settings::recorded(&history);
        let mut replay = replay_extremes(&history, &model, &settings, Extreme::AllFixed, flags);
        let likely = replay.as_mut().map_or(Extreme::AllFixed, |replays| {
            replays.put_closer_first(&history)
        });
        let what_if = (!alternative.is_empty())
            .then(|| WhatIf::new(&history, &model, alternative, likely, flags));
        let trial = Trial {
            history: &history,
            model: &model,
            extreme: likely,
            flags,
        };
        let main = replay.as_ref().ok().map(|replays| &replays.main);
        let remedies = with_remedies.then(|| trial.remedies(&scaling.summary, main));

        let (start_up, recorded) = (model.start_up, model.recorded(history.grid.frames()));
        let memory = memory_models(&history, &model);
        let pods_seen = std::mem::take(&mut history.pods).len();
        Self {
            replay: replay.map(|replays| {
                let fit = Match::between(&history, &replays.main.replicas);
                (replays, fit)
            }),
            unmeasured_seconds: unmeasured_seconds(&history),
            history,
            scaling,
            pods_seen,
            start_up,
            memory,
            recorded,
            what_if,
            remedies: remedies.unwrap_or_default(),
        }
    }

    pub fn what_if(&self) -> Option<&WhatIf> {
        self.what_if.as_ref()?.as_ref().ok()
    }

    pub fn what_if_replays(&self) -> Option<&Replays> {
        self.what_if()?.replays.as_ref().ok()
    }

    /// The likelier first. Each is compared with the replay that assumes the same.
    pub fn outcomes(&self) -> Vec<Outcome<'_>> {
        let Some(replays) = self.what_if_replays() else {
            return Vec::new();
        };
        let real = self.replay.as_ref().ok().map(|(real, _)| real);
        let outcome = |assumes, replay| Outcome {
            assumes,
            replay,
            difference: real
                .map(|real| Difference::between(&self.history, real.assuming(assumes), replay)),
        };
        match &replays.other_extreme {
            None => vec![outcome(None, &replays.main)],
            Some((extreme, other)) => vec![
                outcome(Some(extreme.opposite()), &replays.main),
                outcome(Some(*extreme), other),
            ],
        }
    }
}

impl WhatIf {
    fn new(
        history: &History,
        model: &Model<'_>,
        alternative: &Alternative,
        likely: Extreme,
        flags: &Flags,
    ) -> Result<Self, ChangeError> {
        let changed = Settings::changed(history, alternative)?;
        let mut unknown_containers: Vec<String> = alternative.containers.keys().cloned().collect();
        unknown_containers.retain(|name| history.containers.iter().all(|each| each.name != *name));
        Ok(Self {
            before: Described::of(history, &Settings::recorded(history), flags),
            after: Described::of(history, &changed, flags),
            unknown_containers,
            replays: replay_extremes(history, model, &changed, likely, flags),
        })
    }
}

impl Replays {
    fn assuming(&self, wanted: Option<Extreme>) -> &Replay {
        match &self.other_extreme {
            Some((extreme, other)) if Some(*extreme) == wanted => other,
            _ => &self.main,
        }
    }

    /// Whether all replays of both have the same steps.
    pub fn scale_like(&self, other: &Self) -> bool {
        let extremes = [&self.other_extreme, &other.other_extreme]
            .into_iter()
            .flatten();
        let mut replays = extremes.map(|(_, replay)| replay).chain([&other.main]);
        replays.all(|replay| replay.steps == self.main.steps)
    }

    /// Returns the extreme of the main replay, which was all fixed before.
    fn put_closer_first(&mut self, history: &History) -> Extreme {
        let error = |replay: &Replay| Match::between(history, &replay.replicas).mean_error;
        if let Some((extreme, other)) = &mut self.other_extreme
            && error(other) < error(&self.main)
        {
            std::mem::swap(&mut self.main, other);
            *extreme = Extreme::AllFixed;
            return Extreme::AllShared;
        }
        Extreme::AllFixed
    }
}

impl Extreme {
    pub fn opposite(self) -> Self {
        match self {
            Self::AllFixed => Self::AllShared,
            Self::AllShared => Self::AllFixed,
        }
    }
}

impl Described {
    fn of(history: &History, settings: &Settings, flags: &Flags) -> Self {
        let containers = history.containers.iter().zip(&settings.containers);
        let containers = containers.map(|(container, resources)| DescribedContainer {
            name: container.name.clone(),
            cpu_request: resources.cpu_request.last(),
            memory_request: resources.memory_request.last(),
            memory_limit: resources.memory_limit.last(),
        });
        let spec = settings.last_spec().map(|spec| Hpa::clone(spec));
        let spec = spec.unwrap_or_default();
        Self {
            scale_up_seconds: flags.scale_up_window(&spec).as_secs(),
            scale_down_seconds: flags.scale_down_window(&spec).as_secs(),
            spec,
            containers: containers.collect(),
        }
    }
}

fn replay_extremes(
    history: &History,
    model: &Model<'_>,
    settings: &Settings,
    first: Extreme,
    flags: &Flags,
) -> Result<Replays, NothingToReplay> {
    let replay = |extreme| model.replay(settings, extreme, history.grid.frames(), flags);
    let mut replays = Replays {
        main: replay(first)?,
        other_extreme: None,
    };
    if model.is_uncertain() {
        let other = replay(first.opposite())?;
        // They are the same where the replicas are the real ones throughout.
        if other.steps != replays.main.steps || other.totals != replays.main.totals {
            replays.other_extreme = Some((first.opposite(), other));
        }
    }
    Ok(replays)
}

fn memory_models(history: &History, model: &Model<'_>) -> Vec<MemoryModel> {
    let containers = history.containers.iter().zip(&model.containers);
    containers
        .filter(|(container, _)| !container.mean.working_set.is_empty())
        .map(|(container, model)| MemoryModel {
            container: container.name.clone(),
            estimate: model.estimate,
            warm_up_seconds: model.warm_up_seconds(),
        })
        .collect()
}

/// The newest samples are always a little behind, so a short stretch doesn't count.
fn unmeasured_seconds(history: &History) -> i64 {
    let grid = history.grid;
    let runs = grid.runs(|frame| {
        let mut containers = history.containers.iter();
        history.spec(frame).is_some()
            && history.frames[frame].replicas > Some(0)
            && containers.all(|container| container.mean.working_set.get(frame).is_none())
    });
    let lengths = runs.iter().map(|run| grid.seconds_in(run.len()));
    lengths
        .filter(|&seconds| seconds > history.sample_seconds * 3)
        .sum()
}
