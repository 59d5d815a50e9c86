//! When a workload's pods were replaced, and what the newest of them requested at each time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::commands::advise::sizing::observed::Observed;
use crate::commands::advise::sizing::spec::Settings;
use crate::model::history::grid::Grid;
use crate::model::workload::Workload;
use crate::past::owners::OwnedPod;
use crate::past::pod::{ContainerPast, Setting};
use crate::past::table::bytes;

pub struct Releases<'a> {
    workload: &'a Workload,
    /// The frame after each release's last. Where pods have no revision each is its own, by its name and its start.
    /// Jobs have no releases.
    ends: BTreeMap<(&'a str, i64), usize>,
    /// By container, for this stretch.
    spans: BTreeMap<String, Vec<Span>>,
}

/// Frames in which one pod had the same settings.
struct Span {
    frames: Range<usize>,
    /// When the pod started, in Unix milliseconds.
    born: i64,
    settings: Settings,
}

impl<'a> Releases<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        Self {
            workload,
            ends: BTreeMap::new(),
            spans: BTreeMap::new(),
        }
    }

    /// `frames` are the container's in this stretch. A StatefulSet's pod comes back under its name, so it has `starts`.
    pub fn add(
        &mut self,
        pod: &'a OwnedPod,
        container: ContainerPast<'_>,
        mut frames: Range<usize>,
        starts: &BTreeSet<i64>,
        grid: Grid,
    ) {
        let timeline = container.settings();
        for (index, &born) in starts.iter().enumerate().rev() {
            let start = if index == 0 {
                frames.start
            } else {
                grid.step_of(born).max(frames.start)
            };
            if start >= frames.end {
                continue;
            }
            if !self.is_of_jobs() && container.role().is_lasting() {
                let has_revision = pod.revision != self.workload.name;
                let release = if has_revision {
                    (&*pod.revision, 0)
                } else {
                    (&*pod.name, born)
                };
                let end = self.ends.entry(release).or_default();
                *end = frames.end.max(*end);
            }
            let own = &timeline[timeline.partition_point(|setting| setting.millis < born)..];
            let spans = self.spans.entry(container.name.to_owned()).or_default();
            spans.extend(spans_of(own, start..frames.end, born, grid));
            frames.end = start;
        }
    }

    pub fn end_stretch(&mut self, containers: &mut BTreeMap<String, Observed>) {
        for (container, observed) in containers {
            let spans = self.spans.remove(container).unwrap_or_default();
            let edges = spans
                .iter()
                .flat_map(|span| [span.frames.start, span.frames.end]);
            for frame in BTreeSet::from_iter(edges) {
                let running = spans
                    .iter()
                    .rev()
                    .filter(|span| span.frames.contains(&frame));
                let newest = running.max_by_key(|span| span.born);
                observed
                    .settings
                    .extend(newest.map(|span| (frame, span.settings)));
            }
            observed.settings.dedup_by_key(|(_, settings)| *settings);
        }
    }

    pub fn is_of_jobs(&self) -> bool {
        self.workload.is_job()
    }

    /// The first frame without each release that was replaced.
    pub fn ends(&self) -> Vec<usize> {
        let mut ends: BTreeSet<usize> = self.ends.values().copied().collect();
        let last = ends.last().copied().unwrap_or(0);
        // Pods that run side by side are scraped at different moments, so their ends may be a step apart.
        ends.retain(|&end| end + 1 < last);
        ends.into_iter().collect()
    }
}

/// Settings are read seldom, so the first holds from the start of `frames`.
fn spans_of(timeline: &[Setting], frames: Range<usize>, born: i64, grid: Grid) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for setting in timeline {
        let size = |size: Option<f64>| size.filter(|&size| size > 0.0).map(bytes);
        let settings = Settings {
            request: size(setting.request),
            limit: size(setting.limit),
        };
        let mut start = frames.start;
        if let Some(last) = spans.last_mut() {
            if last.settings == settings {
                continue;
            }
            start = grid.step_of(setting.millis).clamp(frames.start, frames.end);
            last.frames.end = start;
        }
        spans.push(Span {
            frames: start..frames.end,
            born,
            settings,
        });
    }
    spans
}
