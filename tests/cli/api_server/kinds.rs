//! The kinds that the server knows, and the paths that name them.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    pub group: String,
    pub version: String,
    pub name: String,
    pub plural: String,
    pub is_custom: bool,
}

#[rustfmt::skip]
const BUILT_IN: &[(&str, &str, &str)] = &[
    ("v1", "ConfigMap", "configmaps"),
    ("v1", "Event", "events"),
    ("v1", "LimitRange", "limitranges"),
    ("v1", "Namespace", "namespaces"),
    ("v1", "Node", "nodes"),
    ("v1", "Pod", "pods"),
    ("v1", "ReplicationController", "replicationcontrollers"),
    ("v1", "ResourceQuota", "resourcequotas"),
    ("v1", "Service", "services"),
    ("apps/v1", "DaemonSet", "daemonsets"),
    ("apps/v1", "Deployment", "deployments"),
    ("apps/v1", "ReplicaSet", "replicasets"),
    ("apps/v1", "StatefulSet", "statefulsets"),
    ("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
    ("batch/v1", "Job", "jobs"),
    ("networking.k8s.io/v1", "Ingress", "ingresses"),
    ("metrics.k8s.io/v1beta1", "PodMetrics", "pods"),
    ("custom.metrics.k8s.io/v1beta2", "MetricValueList", "*"),
    ("custom.metrics.k8s.io/v1beta1", "MetricValueList", "*"),
    ("external.metrics.k8s.io/v1beta1", "ExternalMetricValueList", "*"),
];

impl Kind {
    pub fn built_in() -> Vec<Self> {
        let kinds = BUILT_IN.iter().map(|(api_version, name, plural)| Self {
            is_custom: false,
            ..Self::custom(api_version, name, plural)
        });
        kinds.collect()
    }

    pub fn custom(api_version: &str, name: &str, plural: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self {
            group: group.to_owned(),
            version: version.to_owned(),
            name: name.to_owned(),
            plural: plural.to_owned(),
            is_custom: true,
        }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() {
            return self.version.clone();
        }
        format!("{}/{}", self.group, self.version)
    }

    /// As in `deployments.apps`.
    pub fn resource(&self) -> String {
        if self.group.is_empty() {
            return self.plural.clone();
        }
        format!("{}.{}", self.plural, self.group)
    }

    pub fn is_namespaced(&self) -> bool {
        !matches!(self.name.as_str(), "Node" | "Namespace")
    }

    pub fn has_scale(&self) -> bool {
        let scalable = [
            "Deployment",
            "ReplicaSet",
            "StatefulSet",
            "ReplicationController",
        ];
        self.is_custom || scalable.contains(&self.name.as_str())
    }
}

/// A path under `/api` or `/apis`. What it lacks is empty.
#[derive(Default)]
pub struct Path<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub namespace: &'a str,
    pub plural: &'a str,
    pub name: &'a str,
    pub subresource: &'a str,
}

impl<'a> Path<'a> {
    pub fn parse(path: &'a str) -> Option<Self> {
        let segments: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
        let (group, rest) = match segments.as_slice() {
            ["api", rest @ ..] => ("", rest),
            ["apis", group, rest @ ..] => (*group, rest),
            _ => return None,
        };
        let (version, rest) = rest.split_first().unwrap_or((&"", &[]));
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let part = |index: usize| rest.get(index).copied().unwrap_or_default();
        Some(Self {
            group,
            version,
            namespace,
            plural: part(0),
            name: part(1),
            subresource: part(2),
        })
    }
}
