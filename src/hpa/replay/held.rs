//! Whether memory holds an HPA up, as its history tells, and what frees it.

use super::model::Model;
use crate::hpa::controller::flags::Flags;
use crate::hpa::freeing::{self, CpuLoad, Freeing, Held, NotFreed};
use crate::hpa::spread::Spread;
use crate::memory::thresholds::{is_much_cache, usual_share};
use crate::model::history::History;
use crate::model::history::pods::ContainerHistory;
use crate::model::history::track::Track;
use crate::model::hpa::{Hpa, Source, Target};
use crate::model::units::Bytes;

pub struct HeldByMemory {
    pub source: Source,
    /// None where the history can't tell whether more pods help.
    pub cause: Option<Cause>,
    pub freeing: Result<Freeing, NotFreed>,
    /// What a percentage is of. None where the target is an amount.
    request: Option<Bytes>,
}

#[derive(Clone, Copy)]
pub enum Cause {
    FixedMemory,
    Cache,
}

impl HeldByMemory {
    /// By the first of its memory metrics that does.
    pub fn find(history: &History, model: &Model<'_>, hpa: &Hpa, flags: &Flags) -> Option<Self> {
        let mut on_memory = hpa.metrics.iter().filter(|each| each.source.is_memory());
        on_memory
            .find_map(|metric| Self::of(history, model, hpa, &metric.source, metric.target?, flags))
    }

    fn of(
        history: &History,
        model: &Model<'_>,
        hpa: &Hpa,
        source: &Source,
        target: Target,
        flags: &Flags,
    ) -> Option<Self> {
        let grid = history.grid;
        let mut requests = grid
            .frames()
            .rev()
            .filter_map(|frame| history.request(source, frame));
        let is_percentage = matches!(target, Target::Utilization(_));
        let request = requests
            .next()
            .filter(|_| is_percentage)
            .map(|bytes| Bytes(bytes as u64));
        let point = target.point(request)?;
        let total = |share: f64, track: fn(&ContainerHistory) -> &Track| -> Bytes {
            let tracks = history.containers_of(source).map(track);
            tracks
                .filter_map(|track| track.quantile(share))
                .map(|bytes| Bytes(bytes as u64))
                .sum()
        };
        let working_set = |share| total(share, |each| &each.peak_working_set);
        let share = usual_share(grid.seconds_in(grid.len()));
        let (usual, median) = (working_set(share), working_set(0.5));

        let counted = history.containers.iter().zip(&model.containers);
        let counted = counted.filter(|(each, _)| source.counts(&each.name));
        let follows_load = |spread| matches!(spread, Some(Spread::Shared { .. }));
        let (main, estimate) = counted
            .map(|(container, model)| (container, model.estimate))
            .max_by_key(|(_, estimate)| (follows_load(estimate.spread), estimate.usual))?;
        let unreclaimable = total(1.0, |each| &each.peak_unreclaimable);
        let is_cache =
            is_cache_heavy(main) && freeing::is_over_by_cache(point, usual, unreclaimable);
        let cause = match estimate.spread {
            Some(Spread::Shared { .. }) => return None,
            _ if is_cache => Some(Cause::Cache),
            Some(Spread::Fixed) => Some(Cause::FixedMemory),
            None => None,
        };

        let others = median.saturating_sub(Bytes(main.peak_working_set.quantile(0.5)? as u64));
        let cpu = CpuLoad::of(history, grid.frames());
        let held = Held {
            hpa,
            tolerances: flags.tolerances_for(hpa),
            usual,
            limit: main
                .resources
                .memory_limit
                .last()
                .map(|limit| Bytes(limit as u64) + others),
            cpu: cpu.as_ref(),
            is_proven: cause.is_some(),
        };
        let lately =
            grid.len()
                .saturating_sub(grid.frames_in(freeing::LATELY_SECONDS))..grid.len();
        held.is_held_at(point, median, &model.recorded(lately))
            .then(|| Self {
                source: source.clone(),
                cause,
                freeing: held.freeing(),
                request,
            })
    }

    /// In the terms of today's target, with today's request.
    pub fn target_at(&self, point: Bytes) -> Target {
        match self.request.and_then(|request| point.share_of(request)) {
            Some(share) => Target::Utilization((share * 100.0).ceil() as i32),
            None => Target::AverageValue(point.milli().round_up_to(Bytes::mib(1).milli())),
        }
    }

    pub fn freed(&self, hpa: &Hpa) -> Option<Hpa> {
        let freeing = self.freeing.ok()?;
        let mut freed = hpa.clone();
        let index = hpa
            .metrics
            .iter()
            .position(|each| each.source == self.source)?;
        match freeing.point {
            Some(point) => freed.metrics[index].target = Some(self.target_at(point)),
            None => drop(freed.metrics.remove(index)),
        }
        freeing.guard.add_to(&mut freed);
        Some(freed)
    }
}

fn is_cache_heavy(container: &ContainerHistory) -> bool {
    let peaks = container
        .peak_working_set
        .max()
        .zip(container.peak_unreclaimable.max());
    peaks.is_some_and(|(all, held)| is_much_cache(Bytes((all - held) as u64), Bytes(all as u64)))
}
