//! What a pod's series showed around its containers' ends, without the samples that only repeat the one before.

use std::collections::BTreeMap;

use crate::model::series::Series;
use crate::past::facts::{self, Fact, Nature};
use crate::past::scrapes::Scrapes;
use crate::past::table::Row;

/// Prometheus's own lookback, and the longest back-off before a restart.
pub const NEARBY_MILLIS: i64 = 300_000;
pub const FACTS: [Fact; 16] = [
    facts::RESTARTS,
    facts::WAITING,
    facts::TERMINATED_BY_OOM,
    facts::LAST_END_REASON,
    facts::LAST_END_TIME,
    facts::LAST_EXIT_CODE,
    facts::EVICTED,
    facts::POD_STARTED,
    facts::NODE,
    facts::REQUEST,
    facts::LIMIT,
    facts::OWN_LIMIT,
    facts::OWN_OOMS,
    facts::OWN_LAST_OOM_TIME,
    facts::OWN_LAST_OOM_LIMIT,
    facts::OWN_EVICTIONS,
];

#[derive(Default)]
pub struct Evidence(Vec<Line>);

/// One figure over time, whichever jobs scraped it.
pub struct Line {
    pub fact: Fact,
    /// Empty for a fact about the pod.
    pub container: String,
    /// The reason, the scope or the node.
    pub detail: String,
    /// Oldest first.
    pub spells: Vec<Spell>,
}

/// The same value at each scrape. A gap ends it too.
#[derive(Clone, Copy)]
pub struct Spell {
    pub value: f64,
    pub from: i64,
    pub until: i64,
    /// How long a pause between its scrapes may be without being a gap.
    pub longest_pause: i64,
}

impl Evidence {
    /// Calls come in the order of time, and may overlap.
    pub fn add(&mut self, pod: &Row) {
        // Signs come and go, so the series that are always there tell best how often they are scraped.
        let steady = [facts::RESTARTS, facts::POD_STARTED, facts::OWN_OOMS];
        let usual = Scrapes::of(steady.into_iter().flat_map(|fact| pod.of(fact)));
        for fact in FACTS {
            let mut lines: BTreeMap<(&str, &str), Vec<&Series>> = BTreeMap::new();
            for series in pod.of(fact) {
                lines
                    .entry(identity(fact, series))
                    .or_default()
                    .push(series);
            }
            for ((container, detail), all) in lines {
                let is_steady = fact.nature != Nature::Flag
                    && all.iter().any(|series| series.samples.len() > 1);
                let scrapes = if is_steady {
                    Scrapes::of(all.clone())
                } else {
                    usual
                };
                self.line(fact, container, detail).extend(&all, scrapes);
            }
        }
    }

    fn line(&mut self, fact: Fact, container: &str, detail: &str) -> &mut Line {
        let is_it =
            |line: &Line| line.fact == fact && line.container == container && line.detail == detail;
        let index = self.0.iter().position(is_it).unwrap_or_else(|| {
            self.0.push(Line {
                fact,
                container: container.to_owned(),
                detail: detail.to_owned(),
                spells: Vec::new(),
            });
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    pub fn all(&self) -> &[Line] {
        &self.0
    }

    pub fn lines(&self, fact: Fact, container: &str) -> impl Iterator<Item = &Line> {
        let all = self.0.iter();
        all.filter(move |line| line.fact == fact && line.container == container)
    }

    /// The line that the last scrape up to a moment had, with its value.
    pub fn at(&self, fact: Fact, container: &str, millis: i64) -> Option<(&Line, f64)> {
        let spells = self.lines(fact, container).filter_map(|line| {
            let begun = line.spells.partition_point(|spell| spell.from <= millis);
            Some((line, *line.spells[..begun].last()?))
        });
        let (line, spell) = spells.max_by_key(|(_, spell)| spell.until.min(millis))?;
        spell.is_near(millis).then_some((line, spell.value))
    }

    /// The same of the first scrape from a moment on.
    pub fn after(&self, fact: Fact, container: &str, millis: i64) -> Option<(&Line, f64)> {
        let spells = self.lines(fact, container).filter_map(|line| {
            let ended = line.spells.partition_point(|spell| spell.until < millis);
            Some((line, *line.spells.get(ended)?))
        });
        let (line, spell) = spells.min_by_key(|(_, spell)| spell.from)?;
        spell.is_near(millis).then_some((line, spell.value))
    }

    /// Whether the scrape just before a moment had one of these facts of the pod.
    pub fn was_watched(&self, facts: &[Fact], millis: i64) -> bool {
        let mut lines = self.0.iter().filter(|line| facts.contains(&line.fact));
        lines.any(|line| {
            let begun = line.spells.partition_point(|spell| spell.from < millis);
            line.spells[..begun]
                .last()
                .is_some_and(|spell| spell.reaches(millis))
        })
    }
}

/// The container and the detail. A scrape's target may add a `container` or a `node` of its own to any series.
fn identity(fact: Fact, series: &Series) -> (&str, &str) {
    let container = series.label("container");
    match fact {
        facts::NODE => ("", series.label("node")),
        facts::EVICTED | facts::OWN_EVICTIONS | facts::POD_STARTED => ("", ""),
        facts::OWN_OOMS => (container, series.label("scope")),
        _ => (container, series.label("reason")),
    }
}

impl Line {
    fn extend(&mut self, all: &[&Series], scrapes: Scrapes) {
        for sample in scrapes.merged(all.iter().copied()) {
            // Some flags are there at 0 for every container.
            if self.fact.nature == Nature::Flag && sample.value == 0.0 {
                continue;
            }
            let value = if self.fact == facts::NODE {
                1.0
            } else {
                sample.value
            };
            match self.spells.last_mut() {
                Some(last) if sample.millis <= last.until => {}
                Some(last) if last.value == value && last.reaches(sample.millis) => {
                    last.until = sample.millis
                }
                _ => self.spells.push(Spell {
                    value,
                    from: sample.millis,
                    until: sample.millis,
                    longest_pause: scrapes.longest_pause_millis(),
                }),
            }
        }
    }

    /// Each spell, with the one before it.
    pub fn changes(&self) -> impl Iterator<Item = (Option<Spell>, Spell)> {
        let before = std::iter::once(None).chain(self.spells.iter().copied().map(Some));
        before.zip(self.spells.iter().copied())
    }
}

impl Spell {
    /// Whether there is no gap between its end and a later sample.
    pub fn reaches(self, millis: i64) -> bool {
        millis - self.until <= self.longest_pause
    }

    fn is_near(self, millis: i64) -> bool {
        let reach = self.longest_pause.max(NEARBY_MILLIS);
        (self.from - reach..=self.until + reach).contains(&millis)
    }
}
