//! Finds the usual installs among a cluster's Services.

use axum::http::{HeaderName, HeaderValue};
use jiff::Timestamp;
use serde::Deserialize;

use super::client::Prometheus;
use super::endpoint::{Access, Endpoint, Header};
use super::error::{Failure, PrometheusError};
use super::matcher::LabelFilter;
use super::query::{Aggregate, Query, Sampling};
use super::store::Store;
use crate::model::meta::Meta;
use crate::model::series::Window;
use crate::sources::kubernetes::api::{self, Api, Resource};

const NAME: &str = "app.kubernetes.io/name";
const COMPONENT: &str = "app.kubernetes.io/component";
const QUERY_PORT_NAMES: [&str; 3] = ["http-web", "web", "http"];
const QUERY_PORTS: [u16; 6] = [9090, 10902, 8428, 8481, 8080, 80];
const MAX_CANDIDATES: usize = 8;

struct Install {
    labels: &'static [(&'static str, &'static str)],
    /// Before `/api/v1`.
    path: &'static str,
}

const fn install(labels: &'static [(&str, &str)], path: &'static str) -> Install {
    Install { labels, path }
}

/// Long-term stores come first: where there is one, the Prometheus beside it keeps little.
const INSTALLS: &[Install] = &[
    install(&[(NAME, "thanos-query")], ""),
    install(&[(NAME, "thanos"), (COMPONENT, "query")], ""),
    install(&[("app", "thanos-query")], ""),
    install(&[("app", "thanos-querier")], ""),
    install(
        &[(NAME, "mimir"), (COMPONENT, "query-frontend")],
        "/prometheus",
    ),
    install(&[(NAME, "vmsingle")], ""),
    install(&[(NAME, "victoria-metrics-single")], ""),
    install(&[(NAME, "vmselect")], "/select/0/prometheus"),
    install(&[(COMPONENT, "vmselect")], "/select/0/prometheus"),
    install(&[("app", "vmselect")], "/select/0/prometheus"),
    install(&[("app", "kube-prometheus-stack-prometheus")], ""),
    install(&[("app", "rancher-monitoring-prometheus")], ""),
    install(&[("app", "prometheus-operator-prometheus")], ""),
    install(&[("app", "prometheus-prometheus")], ""),
    install(&[("app", "stack-prometheus")], ""),
    install(&[(NAME, "prometheus"), (COMPONENT, "server")], ""),
    install(&[("app", "prometheus"), ("component", "server")], ""),
    install(&[("app", "prometheus-server")], ""),
    install(&[("operated-prometheus", "true")], ""),
    install(&[(NAME, "prometheus")], ""),
    install(&[("app", "prometheus")], ""),
];

#[derive(Deserialize)]
struct Service {
    metadata: Meta,
    #[serde(default)]
    spec: Spec,
}

#[derive(Default, Deserialize)]
struct Spec {
    ports: Option<Vec<Port>>,
}

#[derive(Deserialize)]
struct Port {
    name: Option<String>,
    port: u16,
}

/// Takes the first store that has containers' memory, or failing that the first that answers.
pub async fn discover(
    api: &Api,
    access: &Access,
    filters: &[LabelFilter],
) -> Result<Prometheus, PrometheusError> {
    if access.has_token() || access.signs_for_aws || access.ca_file.is_some() {
        return Err(PrometheusError::CredentialsNeedUrl);
    }
    let query = api::Query::all(Resource::new("", "v1", "services"));
    let listed = api.list::<Service>(&query).await;
    let services = listed.map_err(|error| PrometheusError::CannotListServices(error.into()))?;

    let mut first_to_answer = None;
    let mut first_error = None;
    for (service, install, port) in candidates(&services) {
        let key = (&*service.metadata.namespace, &*service.metadata.name);
        let open = |headers: &[Header]| {
            let endpoint = Endpoint::behind_proxy(api, key, port, install.path, headers);
            Prometheus::new(endpoint, filters)
        };
        let store = open(&access.headers);
        match has_memory(&store).await {
            Ok(true) => return Ok(store),
            Ok(false) => first_to_answer = first_to_answer.or(Some(store)),
            Err(error) => {
                if let PrometheusError::Query {
                    failure: Failure::NoTenant,
                    ..
                } = error
                {
                    let store = open(&[&access.headers[..], &[usual_tenant()]].concat());
                    if let Ok(true) = has_memory(&store).await {
                        return Ok(store);
                    }
                }
                first_error = first_error.or(Some(error));
            }
        }
    }
    first_to_answer.ok_or(first_error.unwrap_or(PrometheusError::NotInstalled))
}

async fn has_memory(store: &Prometheus) -> Result<bool, PrometheusError> {
    let metrics = [
        "container_memory_working_set_bytes",
        "memgap_container_kubelet_wss_bytes",
    ];
    let query = Query::new(
        metrics.map(|metric| store.matcher(metric)),
        Sampling::Newest,
    );
    let now = Window::instant(Timestamp::now());
    let answer = store.read(&query.by(Aggregate::Count, &[]), now).await?;
    Ok(!answer.is_empty())
}

/// What the gateway in Mimir's chart gives to those who name none.
fn usual_tenant() -> Header {
    let name = HeaderName::from_static("x-scope-orgid");
    (name, HeaderValue::from_static("anonymous"))
}

fn candidates(services: &[Service]) -> Vec<(&Service, &'static Install, u16)> {
    let mut ranked = Vec::new();
    for service in services {
        let rank = INSTALLS.iter().position(|install| service.is(install));
        if let (Some(rank), Some(port)) = (rank, service.query_port()) {
            ranked.push((rank, service, port));
        }
    }
    ranked.sort_by_key(|&(rank, ..)| rank);
    ranked.truncate(MAX_CANDIDATES);
    ranked
        .into_iter()
        .map(|(rank, service, port)| (service, &INSTALLS[rank], port))
        .collect()
}

impl Service {
    fn is(&self, install: &Install) -> bool {
        let labels = &self.metadata.labels;
        install
            .labels
            .iter()
            .all(|&(key, wanted)| labels.get(key).is_some_and(|value| value == wanted))
    }

    fn query_port(&self) -> Option<u16> {
        let ports = self.spec.ports.as_deref()?;
        let named = ports.iter().find(|port| {
            let name = port.name.as_deref().unwrap_or_default();
            QUERY_PORT_NAMES.contains(&name)
        });
        let usual = ports.iter().find(|port| QUERY_PORTS.contains(&port.port));
        named.or(usual).or(ports.first()).map(|port| port.port)
    }
}
