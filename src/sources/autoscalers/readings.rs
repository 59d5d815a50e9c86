//! Reads each HPA's metrics from the metrics APIs, and tells the controller's failures from memgap's own.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::usage::NamespaceUsage;
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::{MetricFailure, MetricReading, NoValue, Unobserved};
use crate::hpa::controller::pods::{adapter_values, resource_values};
use crate::hpa::explain::situation::{Assumption, NoTarget, Situation};
use crate::hpa::explain::status::scale_from_status;
use crate::model::hpa::{Hpa, Source};
use crate::model::pod::Pod;
use crate::model::scale::Scale;
use crate::sources::kubernetes::api::{ApiError, Cause};
use crate::sources::kubernetes::metrics::MetricsApis;

pub const AT_ONCE: usize = 4;

/// For which HPAs the adapters are left alone, and their values taken from the HPA's status.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum AdapterValuesFromStatus {
    Keda,
    All,
    None,
}

pub struct MetricsReader<'a> {
    pub apis: &'a MetricsApis,
    pub flags: &'a Flags,
    pub from_status: AdapterValuesFromStatus,
}

/// The target's scale, and what stands in for it if memgap may not read it.
pub struct TargetScale {
    pub scale: Result<Scale, NoTarget>,
    pub assumption: Option<Assumption>,
}

impl TargetScale {
    pub fn known(scale: Result<Scale, NoTarget>) -> Self {
        Self {
            scale,
            assumption: None,
        }
    }
}

impl MetricsReader<'_> {
    pub async fn target(&self, hpa: &Hpa) -> TargetScale {
        let error = match self.apis.scale(hpa).await {
            Ok(scale) => return TargetScale::known(Ok(scale)),
            Err(error) if error.cause == Cause::UnknownKind => {
                return TargetScale::known(Err(NoTarget::NoSuchKind));
            }
            Err(error) if error.cause == Cause::NotFound => {
                return TargetScale::known(Err(NoTarget::NotFound));
            }
            Err(error) => Arc::new(error),
        };
        let scale = scale_from_status(hpa, error.clone());
        let assumption = scale
            .is_ok()
            .then_some(Assumption::ReplicasFromStatus(error));
        TargetScale { scale, assumption }
    }

    /// For the situations and the pods of one namespace.
    pub async fn read(
        &self,
        situations: Vec<Situation>,
        pods: Result<&[Arc<Pod>], Unobserved>,
    ) -> Vec<Situation> {
        let pods = match pods {
            Ok(pods) => pods,
            Err(because) => {
                return situations
                    .into_iter()
                    .map(|each| self.without_pods(each, &because))
                    .collect();
            }
        };
        let needing: Vec<&Situation> = situations
            .iter()
            .filter(|situation| needs_pod_metrics(situation))
            .collect();
        let metrics = match needing[..] {
            [] => Ok(Vec::new()),
            [only] => {
                self.apis
                    .pod_metrics(&only.hpa.namespace, only.selector())
                    .await
            }
            [first, ..] => self.apis.pod_metrics(&first.hpa.namespace, None).await,
        };
        let usage = match &metrics {
            Ok(metrics) => Ok(NamespaceUsage::new(metrics, pods)),
            Err(error) => Err(blame(error.clone())),
        };
        let reading = stream::iter(situations).map(|situation| self.read_one(situation, &usage));
        reading.buffered(AT_ONCE).collect().await
    }

    fn without_pods(&self, mut situation: Situation, because: &Unobserved) -> Situation {
        for metric in &Arc::clone(&situation.hpa).metrics {
            situation.add_reading(metric, Err(because.clone().into()), self.flags.version);
        }
        situation
    }

    async fn read_one(
        &self,
        mut situation: Situation,
        usage: &Result<NamespaceUsage<'_>, NoValue>,
    ) -> Situation {
        for metric in &Arc::clone(&situation.hpa).metrics {
            let reading = self.reading(&situation, &metric.source, usage).await;
            situation.add_reading(metric, reading, self.flags.version);
        }
        situation
    }

    async fn reading(
        &self,
        situation: &Situation,
        source: &Source,
        usage: &Result<NamespaceUsage<'_>, NoValue>,
    ) -> MetricReading {
        self.check_worth_asking(situation, source)?;
        let namespace = &situation.hpa.namespace;
        let values = match source {
            Source::Resource { .. } => {
                let metrics = usage.as_ref().map_err(NoValue::clone)?.of(situation);
                return resource_values(
                    source,
                    &situation.pods,
                    &metrics,
                    situation.now,
                    self.flags,
                );
            }
            Source::Unknown(name) => return Err(MetricFailure::UnknownType(name.clone()).into()),
            Source::Pods(metric) => {
                self.apis
                    .of_pods(namespace, metric, situation.selector())
                    .await
            }
            Source::Object(metric, object) => self.apis.of_object(namespace, metric, object).await,
            Source::External(metric) => self.apis.external(namespace, metric).await,
        };
        adapter_values(source, &situation.pods, &values.map_err(blame)?, self.flags)
    }

    fn check_worth_asking(&self, situation: &Situation, source: &Source) -> Result<(), Unobserved> {
        let scale = situation.scale.as_ref().map_err(|_| Unobserved::NoTarget)?;
        if scale.replicas == 0 {
            return Err(Unobserved::NotAskedAtZero);
        }
        // With no selector, nothing shows that these are the pods that the controller sees.
        if scale.selector.is_none()
            && (situation.pods.is_empty() || matches!(source, Source::Pods(_)))
        {
            return Err(Unobserved::NoTarget);
        }
        let spares_adapter = match self.from_status {
            AdapterValuesFromStatus::Keda => situation.hpa.scaled_object.is_some(),
            AdapterValuesFromStatus::All => true,
            AdapterValuesFromStatus::None => false,
        };
        if spares_adapter && source.is_from_adapter() {
            return Err(Unobserved::AdapterNotAsked);
        }
        Ok(())
    }
}

fn needs_pod_metrics(situation: &Situation) -> bool {
    let mut metrics = situation.hpa.metrics.iter();
    situation.replicas() > Some(0) && metrics.any(|metric| metric.source.resource().is_some())
}

/// The controller gets the same answer from an API that is missing or broken. Its rights and its patience are its own.
fn blame(error: ApiError) -> NoValue {
    match error.cause {
        Cause::NotFound | Cause::UnknownKind | Cause::Unavailable => {
            MetricFailure::Api(Arc::new(error)).into()
        }
        _ => Unobserved::Unreadable(Arc::new(error)).into(),
    }
}
