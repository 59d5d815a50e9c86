//! Asks what the HPA controller asks: a target's scale, and the three metrics APIs.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::api::{Api, ApiError, Cause, Resource, escape};
use super::discovery::Discovery;
use crate::model::hpa::{Hpa, Identifier, Reference};
use crate::model::scale::{Scalable, Scale};
use crate::model::selector::Selector;
use crate::model::usage::{MetricValue, PodMetrics};

/// An API that hangs must not hold up the others for long.
const TIMEOUT: Duration = Duration::from_secs(10);
const CUSTOM_GROUP: &str = "custom.metrics.k8s.io";
const EXTERNAL_GROUP: &str = "external.metrics.k8s.io";

/// Remembers what it learns of the API's groups, so make a new one for each sync.
pub struct MetricsApis {
    api: Api,
    pub discovery: Discovery,
    /// Each with its API group.
    failures: Mutex<Vec<(String, ApiError)>>,
}

#[derive(Deserialize)]
struct List<T> {
    items: Option<Vec<T>>,
}

impl MetricsApis {
    pub fn new(api: &Api) -> Self {
        let api = api.with_timeout(TIMEOUT);
        Self {
            discovery: Discovery::new(api.clone()),
            failures: Mutex::default(),
            api,
        }
    }

    /// The requests that have failed so far, each with its API group.
    pub fn failures(&self) -> MutexGuard<'_, Vec<(String, ApiError)>> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn server_version(&self) -> Result<String, ApiError> {
        self.api.server_version().await
    }

    pub async fn scale(&self, hpa: &Hpa) -> Result<Scale, ApiError> {
        let resource = self.resource_of(&hpa.target).await?;
        let path = resource.object_path(Some(&hpa.namespace), &hpa.target.name) + "/scale";
        let rbac = resource.subresource("scale");
        let scale: Scalable = self.get(&path, "get", &rbac).await?;
        Ok(scale.live_scale())
    }

    pub async fn pod_metrics(
        &self,
        namespace: &str,
        pods: Option<&Selector>,
    ) -> Result<Vec<PodMetrics>, ApiError> {
        let resource = Resource::pod_metrics();
        let mut path = resource.path(Some(namespace));
        if let Some(selector) = pods {
            path += &format!("?labelSelector={}", escape(&selector.to_string()));
        }
        self.items(&path, "list", &resource).await
    }

    pub async fn external(
        &self,
        namespace: &str,
        metric: &Identifier,
    ) -> Result<Vec<MetricValue>, ApiError> {
        let resource = Resource::new(EXTERNAL_GROUP, "v1beta1", &metric.name);
        let path = format!(
            "/apis/{EXTERNAL_GROUP}/v1beta1/namespaces/{}/{}?labelSelector={}",
            escape(namespace),
            escape(&metric.name),
            escape(&metric.selector.to_string()),
        );
        self.items(&path, "list", &resource).await
    }

    pub async fn of_pods(
        &self,
        namespace: &str,
        metric: &Identifier,
        pods: Option<&Selector>,
    ) -> Result<Vec<MetricValue>, ApiError> {
        let selector = pods.map(ToString::to_string).unwrap_or_default();
        self.custom(namespace, "pods", "/*", metric, &selector)
            .await
    }

    pub async fn of_object(
        &self,
        namespace: &str,
        metric: &Identifier,
        object: &Reference,
    ) -> Result<Vec<MetricValue>, ApiError> {
        if object.kind == "Namespace" {
            return self.custom(namespace, "metrics", "", metric, "").await;
        }
        let resource = self.resource_of(object).await?.to_string();
        self.custom(
            namespace,
            &resource,
            &format!("/{}", escape(&object.name)),
            metric,
            "",
        )
        .await
    }

    /// `object` is the part of the path after `resource`.
    async fn custom(
        &self,
        namespace: &str,
        resource: &str,
        object: &str,
        metric: &Identifier,
        label_selector: &str,
    ) -> Result<Vec<MetricValue>, ApiError> {
        let versions = self.discovery.versions(CUSTOM_GROUP).await;
        let versions = versions.inspect_err(|error| self.record(CUSTOM_GROUP, error))?;
        let version = versions.first().map_or("v1beta2", String::as_str);
        let path = format!(
            "/apis/{CUSTOM_GROUP}/{}/namespaces/{}/{resource}{object}/{}?labelSelector={}&metricLabelSelector={}",
            escape(version),
            escape(namespace),
            escape(&metric.name),
            escape(label_selector),
            escape(&metric.selector.to_string()),
        );
        let rbac = Resource::new(
            CUSTOM_GROUP,
            version,
            &format!("{resource}/{}", metric.name),
        );
        self.items(&path, "get", &rbac).await
    }

    async fn resource_of(&self, object: &Reference) -> Result<Resource, ApiError> {
        let found = self.discovery.resource_of(object.group(), &object.kind);
        let record = |error: &ApiError| self.record(object.group(), error);
        found.await.inspect_err(record)
    }

    async fn items<T: DeserializeOwned>(
        &self,
        path: &str,
        verb: &str,
        resource: &Resource,
    ) -> Result<Vec<T>, ApiError> {
        let list: List<T> = self.get(path, verb, resource).await?;
        Ok(list.items.unwrap_or_default())
    }

    async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        verb: &str,
        resource: &Resource,
    ) -> Result<T, ApiError> {
        if let Some(earlier) = self.reason_not_to_ask(&resource.group) {
            return Err(earlier);
        }
        let reply = self.api.get(path, verb, resource).await;
        reply.inspect_err(|error| self.record(&resource.group, error))
    }

    /// An API that hung or asked for a pause is not asked again, so a sync waits for it once and not once for each HPA.
    fn reason_not_to_ask(&self, group: &str) -> Option<ApiError> {
        let failures = self.failures();
        let mut earlier = failures
            .iter()
            .filter(|(failed_group, error)| match error.cause {
                Cause::Unreachable => true,
                Cause::TimedOut(_) | Cause::Throttled { .. } => failed_group == group,
                _ => false,
            });
        earlier.next().map(|(_, error)| error.clone())
    }

    fn record(&self, group: &str, error: &ApiError) {
        self.failures().push((group.to_owned(), error.clone()));
    }
}
