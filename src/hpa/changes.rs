//! Other settings for an HPA, as the user supposes them.

use crate::model::hpa::{Hpa, Source, Target};
use crate::model::quantity::{MemoryTypo, Quantity};
use crate::model::resources::Resource;

#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Which metric the target and the request are about. By default the first on memory, or else the first.
    pub metric: Option<String>,
    pub target: Option<Goal>,
    /// For each pod, all containers together.
    pub request: Option<Quantity>,
    pub min_replicas: Option<i32>,
    pub max_replicas: Option<i32>,
}

#[derive(Clone, Copy, Debug)]
pub enum Goal {
    Percent(i32),
    Amount(Quantity),
    /// A small whole number. For cpu or memory it could be either of the others.
    Bare(Quantity),
}

/// Something that was supposed doesn't suit the HPA.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("the minimum of {min_replicas} replicas is above the maximum of {max_replicas}")]
    MinimumAboveMaximum {
        min_replicas: i32,
        max_replicas: i32,
    },
    #[error("--metric {wanted} is not one of this HPA's metrics: {}", .known.join(", "))]
    NoSuchMetric { wanted: String, known: Vec<String> },
    #[error("--usage names {wanted}, which is not one of this HPA's metrics: {}", .known.join(", "))]
    NoSuchMetricForUsage { wanted: String, known: Vec<String> },
    #[error("{0} is not cpu or memory, so it has no request and no percentage")]
    NotAResource(String),
    #[error("--rss is about memory, and the metric is {0}")]
    NotMemory(String),
    #[error("--target {0} is ambiguous: write {0}%, or an amount such as 512Mi, 500m or 2.0")]
    AmbiguousTarget(Quantity),
    #[error("{0} is memory, and the metric is cpu")]
    MemoryForCpu(Quantity),
    #[error(transparent)]
    Typo(MemoryTypo),
    #[error(
        "for a share of the request, give --target a percentage such as 85%. As an amount, {0}"
    )]
    TypoInTarget(MemoryTypo),
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        let has_a_bound = self.min_replicas.is_some() || self.max_replicas.is_some();
        !has_a_bound && self.metric.is_none() && self.target.is_none() && self.request.is_none()
    }

    /// Changes the bounds and the target, and returns the index of the chosen metric. The request is left to the caller.
    pub fn apply(&self, hpa: &mut Hpa) -> Result<usize, ChangeError> {
        let index = match &self.metric {
            Some(wanted) => {
                find_metric(hpa, wanted).map_err(|known| ChangeError::NoSuchMetric {
                    wanted: wanted.clone(),
                    known,
                })?
            }
            None => hpa.memory_metric().unwrap_or(0),
        };
        let min_replicas = self.min_replicas.unwrap_or(hpa.min_replicas);
        let max_replicas = self.max_replicas.unwrap_or(hpa.max_replicas);
        if min_replicas > max_replicas {
            return Err(ChangeError::MinimumAboveMaximum {
                min_replicas,
                max_replicas,
            });
        }
        hpa.min_replicas = min_replicas;
        hpa.max_replicas = max_replicas;
        if let Some(metric) = hpa.metrics.get_mut(index) {
            self.check_units(&metric.source)?;
            if let Some(goal) = self.target {
                metric.target = Some(goal.in_place_of(metric.target));
            }
        }
        Ok(index)
    }

    fn check_units(&self, source: &Source) -> Result<(), ChangeError> {
        if source.resource().is_none() {
            if self.request.is_some() || matches!(self.target, Some(Goal::Percent(_))) {
                return Err(ChangeError::NotAResource(source.name().to_owned()));
            }
            return Ok(());
        }
        match self.target {
            Some(Goal::Bare(number)) => return Err(ChangeError::AmbiguousTarget(number)),
            Some(Goal::Amount(amount)) => match check_unit(amount, source) {
                Err(ChangeError::Typo(typo)) => return Err(ChangeError::TypoInTarget(typo)),
                checked => checked?,
            },
            Some(Goal::Percent(_)) | None => {}
        }
        self.request
            .map_or(Ok(()), |request| check_unit(request, source))
    }
}

pub fn check_unit(amount: Quantity, source: &Source) -> Result<(), ChangeError> {
    match source.resource() {
        Some(Resource::Memory) => amount
            .memory_typo()
            .map_or(Ok(()), |typo| Err(ChangeError::Typo(typo))),
        Some(Resource::Cpu) if amount.is_binary() => Err(ChangeError::MemoryForCpu(amount)),
        Some(Resource::Cpu) | None => Ok(()),
    }
}

/// By its name, by its container, or as `memory/CONTAINER`. Failing that, the names that there are.
pub fn find_metric(hpa: &Hpa, wanted: &str) -> Result<usize, Vec<String>> {
    let known: Vec<String> = hpa
        .metrics
        .iter()
        .map(|metric| full_name(&metric.source))
        .collect();
    if let Some(index) = known.iter().position(|name| name == wanted) {
        return Ok(index);
    }
    let mut sources = hpa.metrics.iter().map(|metric| &metric.source);
    let by_part =
        sources.position(|source| source.name() == wanted || source.container() == Some(wanted));
    by_part.ok_or(known)
}

fn full_name(source: &Source) -> String {
    match source.container() {
        Some(container) => format!("{}/{container}", source.name()),
        None => source.name().to_owned(),
    }
}

impl Goal {
    fn in_place_of(self, target: Option<Target>) -> Target {
        match (self, target) {
            (Self::Percent(percent), _) => Target::Utilization(percent),
            (Self::Amount(amount) | Self::Bare(amount), Some(Target::Value(_))) => {
                Target::Value(amount.milli_value())
            }
            (Self::Amount(amount) | Self::Bare(amount), _) => {
                Target::AverageValue(amount.milli_value())
            }
        }
    }
}
