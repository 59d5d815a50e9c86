//! Makes a series read as the one that it stands in for, so that nothing after the reader need know which it was.

use crate::model::series::Series;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// That there is a sample says it all.
    Presence,
    /// From the labels and units of `serve-hpa` to those of kube-state-metrics.
    Hpa,
    /// From the labels on a container's start.
    Ready,
    ReadyCondition,
    Pending,
    Role,
}

/// In kube-state-metrics' series, and in those of `serve-hpa`.
const HPA_LABELS: [(&str, &str); 4] = [
    ("scaletargetref_kind", "workload_kind"),
    ("scaletargetref_name", "workload"),
    ("metric_name", "metric"),
    ("metric_target_type", "target_type"),
];

impl Conversion {
    /// The labels that it makes others of, which a query must keep.
    pub fn labels_read(self) -> Vec<&'static str> {
        match self {
            Self::Presence | Self::Pending => Vec::new(),
            Self::Hpa => HPA_LABELS.map(|(_, own)| own).to_vec(),
            Self::Ready | Self::ReadyCondition => vec!["pod_state"],
            Self::Role => vec!["role"],
        }
    }

    pub fn apply(self, series: &mut Series) {
        let is_ready = series.label("pod_state") == "ready";
        match self {
            Self::Presence => change_values(series, |_| 1.0),
            Self::Hpa => as_state_metrics(series),
            Self::Ready => change_values(series, |_| is_ready.into()),
            Self::ReadyCondition => flag(series, "condition", &is_ready.to_string()),
            Self::Pending => flag(series, "phase", "Pending"),
            Self::Role if series.label("role") == "sidecar" => {
                flag(series, "restart_policy", "Always")
            }
            Self::Role => {}
        }
    }
}

fn as_state_metrics(series: &mut Series) {
    for (usual, own) in HPA_LABELS {
        let value = match (own, series.label(own)) {
            ("target_type", "AverageValue") => "average".to_owned(),
            ("target_type", other) => other.to_lowercase(),
            (_, value) => value.to_owned(),
        };
        series.labels.insert(usual, &value);
    }
    if series.label("target_type") == "Utilization" {
        change_values(series, |ratio| (ratio * 100.0).round());
    }
}

fn flag(series: &mut Series, label: &str, value: &str) {
    series.labels.insert(label, value);
    change_values(series, |_| 1.0);
}

fn change_values(series: &mut Series, change: impl Fn(f64) -> f64) {
    for sample in &mut series.samples {
        sample.value = change(sample.value);
    }
}
