//! The kinds of install that keep only a list of series, and how to add to each one's list.

use super::facts::WORKING_SET;
use super::reader::{Plan, Reader};
use crate::model::series::Window;
use crate::model::units::HOUR;
use crate::sources::prometheus::{Aggregate, PrometheusError, Query};

struct Install {
    /// Any of these, in the store's address or as `name=value` in a label of cAdvisor's series.
    marks: &'static [&'static str],
    how_to_keep: &'static str,
}

const MARKING_LABELS: [&str; 3] = ["job", "prometheus", "project_id"];
const INSTALLS: [Install; 4] = [
    Install {
        marks: &["job=integrations/kubernetes/", ".grafana.net"],
        how_to_keep: "In Grafana's k8s-monitoring chart, add each to metricsTuning.includeMetrics, under \
                      clusterMetrics.kube-state-metrics or clusterMetrics.cadvisor",
    },
    Install {
        marks: &[".monitor.azure."],
        how_to_keep: "In the ConfigMap kube-system/ama-metrics-settings-configmap, add each to kubestate or cadvisor \
                      under default-targets-metrics-keep-list",
    },
    Install {
        marks: &["openshift-monitoring"],
        how_to_keep: "In the ConfigMap openshift-monitoring/cluster-monitoring-config, set \
                      prometheusK8s.collectionProfile to full",
    },
    Install {
        marks: &["project_id=", "monitoring.googleapis.com"],
        how_to_keep: "GKE's packages keep few series: run kube-state-metrics as in Google's example, and scrape the \
                      kubelets through the OperatorConfig's kubeletScraping",
    },
];
const ELSEWHERE: &str = "Look for what drops them in the scrape's metric_relabel_configs, and in the \
                         --metric-allowlist and --resources of kube-state-metrics";

pub async fn how_to_keep_series(
    reader: Reader<'_>,
    window: Window,
) -> Result<&'static str, PrometheusError> {
    let plan = Plan::ever(&[], Window::instant(window.end).reaching_back(HOUR));
    let query = Query::new([reader.usual(WORKING_SET)], plan.sampling);
    let query = query.by(Aggregate::Count, &MARKING_LABELS);
    let answer = reader.store.read(&query, plan.window).await?;
    let labels = answer.iter().flat_map(|series| series.labels.iter());
    let mut signs = Vec::from_iter(labels.map(|(name, value)| format!("{name}={value}")));
    signs.push(reader.store.origin().to_string());
    Ok(by_signs(&signs.join(" ")))
}

fn by_signs(signs: &str) -> &'static str {
    let is_marked = |install: &&Install| install.marks.iter().any(|mark| signs.contains(mark));
    INSTALLS
        .iter()
        .find(is_marked)
        .map_or(ELSEWHERE, |install| install.how_to_keep)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_managed_store_is_known_by_its_address() {
        for (address, setting) in [
            (
                "https://prometheus-prod-01-eu-west-0.grafana.net/api/prom",
                "includeMetrics",
            ),
            (
                "https://shop-a1b2.westeurope.prometheus.monitor.azure.com",
                "keep-list",
            ),
            (
                "https://thanos-querier-openshift-monitoring.apps.example.com",
                "collectionProfile",
            ),
            (
                "https://monitoring.googleapis.com/v1/projects/shop/location/global/prometheus",
                "kubeletScraping",
            ),
            ("http://localhost:9090", "metric_relabel_configs"),
        ] {
            assert!(by_signs(address).contains(setting), "{address}");
        }
    }
}
