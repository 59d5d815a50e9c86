//! Containers' peaks in each step of about a day. A long window is read as such stretches, and never held whole.

use std::ops::Range;
use std::time::Duration;

use super::facts::{self, Fact, Nature};
use super::pod::{ContainerPast, Memory};
use super::reader::{Names, Plan, Reader};
use super::scrapes::Scrapes;
use super::table::{Table, last_value};
use crate::memory::thresholds::REREAD_PAGES_PER_SECOND;
use crate::model::history::grid::Grid;
use crate::model::history::track::Track;
use crate::model::series::Window;
use crate::model::units::{DAY, HOUR};
use crate::sources::prometheus::{Function, PrometheusError, Sampling};

const EACH_STEP: [Fact; 5] = [
    facts::PEAK_WORKING_SET,
    facts::RSS,
    facts::CACHE,
    facts::PEAK_UNRECLAIMABLE,
    facts::OWN_REFAULTS,
];
/// At every sixth step, or each hour if that is sooner.
const NOW_AND_THEN: [Fact; 5] = [
    facts::REQUEST,
    facts::LIMIT,
    facts::POD_STARTED,
    facts::RUN_STARTED,
    facts::HIGH_WATER_MARK,
];
/// Of the working set, that is how many samples it has.
const ONCE: [Fact; 4] = [
    facts::CPU_REQUEST,
    facts::CPU_LIMIT,
    facts::INIT_INFO,
    facts::WORKING_SET,
];

pub struct Stretch {
    pub table: Table,
    pub frames: Range<usize>,
    /// Each frame stands for the step that ends at it.
    grid: Grid,
    scrapes: Scrapes,
}

/// One container during one step.
#[derive(Clone, Copy)]
pub struct Step {
    pub frame: usize,
    pub memory: Memory,
    /// Whether it kept reading back cache that had been reclaimed.
    pub rereads_cache: bool,
    /// The kernel's own, for some of the steps.
    pub high_water_mark: Option<f64>,
    /// How many scrapes caught it, and how long it ran. Both are means over its steps in the stretch.
    pub samples: f64,
    pub seconds: f64,
}

impl Stretch {
    /// The frames of each, oldest first. The last one is a whole day.
    pub fn all_of(grid: Grid) -> impl Iterator<Item = Range<usize>> {
        let day = grid.frames_in(DAY.as_secs() as i64).max(1);
        let ends = Vec::from_iter((1..=grid.len()).rev().step_by(day)).into_iter();
        ends.rev().map(move |end| end.saturating_sub(day)..end)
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
        let all = [&EACH_STEP[..], &NOW_AND_THEN, &ONCE].concat();
        let table = reader.table(&all, |fact| plan(fact, steps, step)).await?;
        let scrapes = scrapes(reader, &table, steps.reaching_back(step)).await?;
        Ok(Self {
            table,
            frames,
            grid,
            scrapes,
        })
    }

    /// Those in which the container had usage.
    pub fn steps(&self, container: ContainerPast<'_>) -> Vec<Step> {
        let [working_set, rss, cache, measured, refaults] =
            EACH_STEP.map(|fact| self.track(container, fact));
        let mut marks = self.track(container, facts::HIGH_WATER_MARK);
        // They are read seldom, so the highest may be at a step without usage.
        if let Some((last, mark)) = working_set.frames().last().zip(marks.max()) {
            marks.raise(last, mark);
        }
        let count = working_set.iter().count();
        // There is a series for each run.
        let runs = container.series(facts::WORKING_SET).into_iter();
        let samples = runs.filter_map(last_value).reduce(|a, b| a + b);
        let seconds = self.seconds_run(samples, count);
        let step = |(frame, working_set)| Step {
            frame,
            memory: Memory {
                working_set,
                rss: rss.get(frame),
                cache: cache.get(frame),
                measured_unreclaimable: measured.get(frame),
            },
            rereads_cache: refaults.get(frame).is_some(),
            high_water_mark: marks.get(frame),
            samples: samples.map_or(1.0, |samples| samples / count as f64),
            seconds: seconds / count as f64,
        };
        let mut steps = Vec::with_capacity(count);
        steps.extend(working_set.iter().map(step));
        steps
    }

    /// The first step and the last may hold only a moment of it, which counts for a short job.
    fn seconds_run(&self, samples: Option<f64>, steps: usize) -> f64 {
        let [least, most] =
            [steps.saturating_sub(2), steps].map(|steps| self.grid.seconds_in(steps) as f64);
        match samples {
            Some(samples) if steps < self.frames.len().max(3) => {
                (samples * self.scrapes.interval_millis as f64 / 1000.0).clamp(least, most)
            }
            _ => most,
        }
    }

    fn track(&self, container: ContainerPast<'_>, fact: Fact) -> Track {
        let all = container.series(fact);
        let mut track = Track::with_capacity(all.first().map_or(0, |first| first.samples.len()));
        for sample in all.into_iter().flat_map(|series| &series.samples) {
            let frame = self.grid.step_of(sample.millis);
            if self.frames.contains(&frame) {
                track.raise(frame, sample.value);
            }
        }
        track
    }
}

fn plan(fact: Fact, steps: Window, step: Duration) -> Plan {
    let whole = steps.reaching_back(step);
    let (every, window) = if ONCE.contains(&fact) {
        (whole.length(), Window::instant(steps.end))
    } else if NOW_AND_THEN.contains(&fact) {
        let every = (step * 6).min(HOUR).max(step);
        // With what was in force as the stretch began.
        (every, whole.reaching_back(every).step_ends(every))
    } else {
        (step, steps)
    };
    // One series of what two jobs, or a container and the one before it, both report.
    let highest = |labels, sampling| Plan {
        by: Some(labels),
        ..Plan::new(sampling, window)
    };
    match fact.nature {
        _ if fact == facts::WORKING_SET => {
            highest(&["container", "id"], Sampling::each(every, Function::Count))
        }
        Nature::Setting => Plan::new(Sampling::each(every, Function::Last), window),
        Nature::Rate => {
            // A rate needs two samples, and a step may hold one.
            let (function, range) = (Function::Rate, step * 3);
            Plan {
                above: Some(REREAD_PAGES_PER_SECOND.into()),
                ..highest(
                    &["container"],
                    Sampling::Steps {
                        function,
                        step,
                        range,
                    },
                )
            }
        }
        _ => highest(&["container"], Sampling::each(every, Function::Max)),
    }
}

/// By the raw samples of the pod that has the most.
async fn scrapes(
    reader: Reader<'_>,
    table: &Table,
    window: Window,
) -> Result<Scrapes, PrometheusError> {
    let counts = table.rows().flat_map(|(_, row)| row.of(facts::WORKING_SET));
    let Some(most) = counts.max_by_key(|series| last_value(series).map(|count| count as u64))
    else {
        return Ok(Scrapes::of([]));
    };
    let pod = [most.label("pod")];
    let raw = Plan::new(Sampling::Raw, window);
    let all = reader
        .only(Names::OneOf(&pod))
        .read(facts::WORKING_SET, raw);
    Ok(Scrapes::of(&all.await?))
}
