//! Something that a store can tell of an object, whichever series carry it.

use super::stand_in::Conversion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fact {
    /// All of them are read.
    pub metrics: &'static [&'static str],
    /// The label that names the object which it is about.
    pub subject: &'static str,
    pub nature: Nature,
    /// Labels, each with the values that it may have.
    pub only: &'static [(&'static str, &'static [&'static str])],
    /// What is read in its place where the store has none of `metrics`.
    pub otherwise: Option<&'static Fact>,
    /// For one that stands in for a series of another shape.
    pub conversion: Option<Conversion>,
}

/// It decides what stands for a step, when not every sample is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    Gauge,
    /// Each change counts, however short.
    Replicas,
    /// Seldom anything but 0, which needn't be read.
    Flag,
    /// It seldom changes, so it needn't be read often.
    Setting,
    /// The highest sample counts.
    Peak,
    /// How fast it rises counts.
    Rate,
}

impl Fact {
    pub(super) const fn only(self, only: &'static [(&str, &[&str])]) -> Self {
        Self { only, ..self }
    }

    pub(super) const fn otherwise(self, other: &'static Self) -> Self {
        let otherwise = Some(other);
        Self { otherwise, ..self }
    }

    pub(super) const fn read_as(self, nature: Nature, conversion: Conversion) -> Self {
        let conversion = Some(conversion);
        Self {
            nature,
            conversion,
            ..self
        }
    }

    /// The series to name where the store lacks this fact.
    pub fn usual_metric(self) -> &'static str {
        self.metrics.first().copied().unwrap_or_default()
    }
}
