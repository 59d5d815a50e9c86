//! Containers' peaks in each step of about a day. A long window is read as such stretches, and never held whole.

use std::ops::Range;
use std::time::Duration;

use super::facts::{self, Fact, Nature};
use super::pod::{ContainerPast, Memory};
use super::reader::{DAY, HOUR, Plan, Reader};
use super::table::Table;
use crate::memory::thresholds::REREAD_PAGES_PER_SECOND;
use crate::model::history::grid::Grid;
use crate::model::history::track::Track;
use crate::model::series::Window;
use crate::sources::prometheus::{Function, PrometheusError, Sampling};

const FACTS: [Fact; 10] = [
    facts::PEAK_WORKING_SET,
    facts::RSS,
    facts::CACHE,
    facts::PEAK_UNRECLAIMABLE,
    facts::OWN_REFAULTS,
    facts::REQUEST,
    facts::LIMIT,
    facts::CPU_REQUEST,
    facts::CPU_LIMIT,
    facts::INIT_INFO,
];

pub struct Stretch {
    pub table: Table,
    /// Each frame stands for the step that ends at it.
    grid: Grid,
    frames: Range<usize>,
}

/// One container during one step.
#[derive(Clone, Copy)]
pub struct Peaks {
    pub memory: Memory,
    /// Whether it kept reading back cache that had been reclaimed.
    pub rereads_cache: bool,
}

impl Stretch {
    /// The frames of each, oldest first. The last one is a whole day.
    pub fn all_of(grid: Grid) -> impl Iterator<Item = Range<usize>> {
        let day = grid.frames_in(DAY.as_secs() as i64).max(1);
        let ends = (1..=grid.len()).rev().step_by(day).collect::<Vec<_>>();
        ends.into_iter()
            .rev()
            .map(move |end| end.saturating_sub(day)..end)
    }

    pub async fn read(
        reader: Reader<'_>,
        grid: Grid,
        frames: Range<usize>,
    ) -> Result<Self, PrometheusError> {
        let step = Duration::from_secs(grid.step_seconds().unsigned_abs());
        let steps = Window {
            start: grid.time(frames.start),
            end: grid.time(frames.end - 1),
        };
        // One series of what two jobs, or a container and the one before it, both report.
        let by_container = |sampling| Plan {
            by: Some(&["container"]),
            ..Plan::new(sampling, steps)
        };
        let plan = |fact: Fact| match fact.nature {
            Nature::Setting => {
                let hours = steps.reaching_back(step).step_ends(HOUR);
                Plan::new(Sampling::each(HOUR, Function::Last), hours)
            }
            // A rate needs two samples, and a step may hold one.
            Nature::Rate => Plan {
                above: Some(REREAD_PAGES_PER_SECOND.into()),
                ..by_container(Sampling::Steps {
                    function: Function::Rate,
                    step,
                    range: step * 3,
                })
            },
            _ => by_container(Sampling::each(step, Function::Max)),
        };
        let table = reader.table(&FACTS, plan).await?;
        Ok(Self {
            table,
            grid,
            frames,
        })
    }

    /// For each frame in which the container had usage.
    pub fn peaks(
        &self,
        container: ContainerPast<'_>,
    ) -> impl Iterator<Item = (usize, Peaks)> + use<> {
        let track = |fact| self.track(container, fact);
        let working_set = track(facts::PEAK_WORKING_SET);
        let [rss, cache, measured, refaults] = [
            facts::RSS,
            facts::CACHE,
            facts::PEAK_UNRECLAIMABLE,
            facts::OWN_REFAULTS,
        ]
        .map(track);
        working_set.frames().filter_map(move |frame| {
            let memory = Memory {
                working_set: working_set.get(frame)?,
                rss: rss.get(frame),
                cache: cache.get(frame),
                measured_unreclaimable: measured.get(frame),
            };
            let rereads_cache = refaults.get(frame).is_some();
            Some((
                frame,
                Peaks {
                    memory,
                    rereads_cache,
                },
            ))
        })
    }

    fn track(&self, container: ContainerPast<'_>, fact: Fact) -> Track {
        let mut track = Track::default();
        for sample in container
            .series(fact)
            .into_iter()
            .flat_map(|series| &series.samples)
        {
            let frame = self.grid.step_of(sample.millis);
            if self.frames.contains(&frame) {
                track.raise(frame, sample.value);
            }
        }
        track
    }
}
