//! What each install does to the series, by its own configuration.

use crate::history::recording::Series;
use crate::prometheus::Front;

#[derive(Clone, Copy)]
pub struct Install {
    pub name: &'static str,
    /// The starts of the names that it drops.
    drops: &'static [&'static str],
    /// None for one that differs only in its front.
    relabel: Option<fn(Series) -> Vec<Series>>,
    pub front: Option<Front>,
    /// What `advise` must say of it. With none it must say nothing.
    pub says: &'static [&'static str],
    pub unchanged_without_objects: &'static [&'static str],
    /// Workloads of which a fact that `says` names is missing.
    pub differs: &'static [&'static str],
    pub refusal: Option<&'static str>,
}

pub const PLAIN: Install = Install {
    name: "plain",
    drops: &["memgap_"],
    relabel: Some(|series| vec![series]),
    front: None,
    says: &[],
    unchanged_without_objects: &[],
    differs: &[],
    refusal: None,
};
const SCALABLE: &[&str] = &[
    "Deployment/api",
    "Deployment/grown",
    "Deployment/web",
    "DeploymentConfig/legacy",
];
const NO_HPA_SETTINGS: &str =
    "no kube_horizontalpodautoscaler_info or kube_horizontalpodautoscaler_spec_target_metric";

#[rustfmt::skip]
pub const INSTALLS: &[Install] = &[
    Install { name: "kube-prometheus-stack", relabel: Some(with_the_targets_labels), ..PLAIN },
    Install { name: "not-honoured", relabel: Some(displaced), ..PLAIN },
    Install { name: "external-label", relabel: Some(|series| vec![with_unless_set(series, "deployment", "prod")]), ..PLAIN },
    Install { name: "replicas", relabel: Some(|series| ["a", "b"].map(|name| series.with("prometheus_replica", name)).into()), ..PLAIN },
    Install { name: "thanos", relabel: None, front: Some(Front::ThanosFrontend), ..PLAIN },
    Install { name: "google", relabel: None, front: Some(Front::Google), ..PLAIN },
    Install { name: "lower-case", relabel: None, front: Some(Front::Azure), ..PLAIN },
    Install { name: "memgap", drops: &["kube_", "container_"], ..PLAIN },
    Install {
        name: "grafana",
        drops: &[
            "memgap_", "kube_horizontalpodautoscaler_info", "kube_horizontalpodautoscaler_spec_target",
            "kube_horizontalpodautoscaler_status_target", "kube_horizontalpodautoscaler_status_condition",
            "kube_pod_status_ready", "kube_pod_container_status_ready", "kube_pod_created", "kube_pod_deletion",
            "kube_pod_container_status_terminated_reason",
        ],
        relabel: Some(|series| vec![series.with("job", "integrations/kubernetes/cadvisor")]),
        says: &[NO_HPA_SETTINGS, "no kube_pod_container_status_terminated_reason", "includeMetrics"],
        unchanged_without_objects: SCALABLE,
        differs: &["CronJob/report"],
        ..PLAIN
    },
    Install {
        name: "azure",
        drops: &[
            "memgap_", "kube_horizontalpodautoscaler_info", "kube_horizontalpodautoscaler_spec_target",
            "kube_horizontalpodautoscaler_status_target", "kube_horizontalpodautoscaler_status_condition",
            "kube_pod_status_ready", "kube_job_owner", "kube_pod_container_status_terminated_reason",
        ],
        front: Some(Front::Azure),
        says: &[NO_HPA_SETTINGS, "no kube_job_owner"],
        unchanged_without_objects: SCALABLE,
        differs: &["CronJob/report"],
        ..PLAIN
    },
    Install {
        name: "openshift-minimal",
        drops: &[
            "memgap_", "kube_horizontalpodautoscaler_info", "kube_horizontalpodautoscaler_spec_target",
            "kube_horizontalpodautoscaler_status_target", "kube_horizontalpodautoscaler_status_condition",
            "kube_job_owner", "kube_pod_container_status_ready", "kube_pod_start_time", "kube_pod_created",
            "kube_pod_deletion", "kube_pod_init_", "kube_pod_container_status_terminated_reason",
        ],
        relabel: Some(|series| with_the_targets_labels(series.with("prometheus", "openshift-monitoring/k8s"))),
        says: &[NO_HPA_SETTINGS, "no kube_job_owner", "collectionProfile"],
        unchanged_without_objects: SCALABLE,
        differs: &["CronJob/report"],
        ..PLAIN
    },
    Install {
        name: "gke-packages",
        drops: &["memgap_", "kube_pod_", "kube_replica", "kube_job", "kube_horizontalpodautoscaler_info"],
        front: Some(Front::Google),
        refusal: Some("kube_pod_owner"),
        ..PLAIN
    },
    Install { name: "opentelemetry", drops: &["memgap_", "kube_"], relabel: Some(with_other_names), refusal: Some("has no label `container`"), ..PLAIN },
];

impl Install {
    /// The value of the label `install` on its series.
    pub fn stored_as(&self) -> &'static str {
        self.relabel.map_or(PLAIN.name, |_| self.name)
    }

    pub fn store(&self, all: &[Series]) -> Vec<Series> {
        let is_kept = |series: &&Series| {
            !self
                .drops
                .iter()
                .any(|start| series.name().starts_with(start))
        };
        let kept = all
            .iter()
            .filter(is_kept)
            .map(|series| series.with("install", self.name));
        self.relabel
            .map(|relabel| kept.flat_map(relabel).collect())
            .unwrap_or_default()
    }
}

fn with_unless_set(series: Series, label: &str, value: &str) -> Series {
    if series.label(label).is_empty() {
        series.with(label, value)
    } else {
        series
    }
}

/// The operators put them on each series that lacks them, even where labels are honoured.
fn with_the_targets_labels(mut series: Series) -> Vec<Series> {
    if series.name().starts_with("kube_") {
        series = with_unless_set(series, "container", "kube-state-metrics");
        series = with_unless_set(series, "pod", "kube-state-metrics-0");
    }
    vec![series]
}

fn displaced(mut series: Series) -> Vec<Series> {
    let of_target: &[_] = match series.name().starts_with("kube_") {
        true => &[
            ("namespace", "monitoring"),
            ("pod", "kube-state-metrics-0"),
            ("container", "kube-state-metrics"),
        ],
        false => &[("namespace", "kube-system")],
    };
    for &(label, value) in of_target {
        if let Some(own) = series.labels.insert(label.to_owned(), value.to_owned()) {
            series.labels.insert(format!("exported_{label}"), own);
        }
    }
    vec![series]
}

fn with_other_names(mut series: Series) -> Vec<Series> {
    for label in ["namespace", "pod", "container"] {
        if let Some(value) = series.labels.remove(label) {
            series.labels.insert(format!("k8s_{label}_name"), value);
        }
    }
    vec![series]
}

pub fn named(name: &str) -> &'static Install {
    INSTALLS
        .iter()
        .find(|install| install.name == name)
        .unwrap_or(&PLAIN)
}
