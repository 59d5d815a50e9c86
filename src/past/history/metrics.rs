//! The names of the series that a history is made of.

pub const HPA_INFO: &str = "kube_horizontalpodautoscaler_info";
pub const HPA_MIN: &str = "kube_horizontalpodautoscaler_spec_min_replicas";
pub const HPA_MAX: &str = "kube_horizontalpodautoscaler_spec_max_replicas";
pub const HPA_TARGET: &str = "kube_horizontalpodautoscaler_spec_target_metric";
/// Despite its name, the value that the controller saw.
pub const HPA_VALUE: &str = "kube_horizontalpodautoscaler_status_target_metric";
pub const HPA_CURRENT: &str = "kube_horizontalpodautoscaler_status_current_replicas";
pub const HPA_DESIRED: &str = "kube_horizontalpodautoscaler_status_desired_replicas";
pub const HPA_CONDITION: &str = "kube_horizontalpodautoscaler_status_condition";
pub const HPA_LABEL: &str = "horizontalpodautoscaler";

/// A kind of target, the series with the replicas in its spec, and the label with its name.
pub const SPEC_REPLICAS: [(&str, &str, &str); 3] = [
    ("Deployment", "kube_deployment_spec_replicas", "deployment"),
    ("StatefulSet", "kube_statefulset_replicas", "statefulset"),
    ("ReplicaSet", "kube_replicaset_spec_replicas", "replicaset"),
];
pub const STATEFULSET_REVISION: &str = "kube_statefulset_status_update_revision";

pub const POD_OWNER: &str = "kube_pod_owner";
pub const REPLICASET_OWNER: &str = "kube_replicaset_owner";
pub const JOB_OWNER: &str = "kube_job_owner";
pub const POD_READY: &str = "kube_pod_status_ready";
pub const POD_PHASE: &str = "kube_pod_status_phase";
pub const POD_CREATED: &str = "kube_pod_created";
pub const POD_STARTED: &str = "kube_pod_start_time";
pub const POD_DELETED: &str = "kube_pod_deletion_timestamp";
pub const REQUESTS: &str = "kube_pod_container_resource_requests";
pub const LIMITS: &str = "kube_pod_container_resource_limits";
pub const INIT_INFO: &str = "kube_pod_init_container_info";
pub const INIT_REQUESTS: &str = "kube_pod_init_container_resource_requests";
pub const INIT_LIMITS: &str = "kube_pod_init_container_resource_limits";

pub const WORKING_SET: &str = "container_memory_working_set_bytes";
pub const RSS: &str = "container_memory_rss";
pub const CPU_SECONDS: &str = "container_cpu_usage_seconds_total";

pub const MEMGAP_POD: &str = "memgap_pod_kubelet_wss_bytes";
pub const MEMGAP_PARTS: &str = "memgap_container_non_rss_bytes";
pub const MEMGAP_UNRECLAIMABLE: &str = "memgap_container_unreclaimable_bytes";
pub const MEMGAP_WORKING_SET_SPIKE: &str = "memgap_container_kubelet_wss_recent_max_bytes";
pub const MEMGAP_UNRECLAIMABLE_SPIKE: &str = "memgap_container_unreclaimable_recent_max_bytes";
pub const BEHAVIOR_SET: &str = "memgap_hpa_behavior_set";
pub const BEHAVIOR_WINDOW: &str = "memgap_hpa_behavior_window_seconds";
pub const BEHAVIOR_POLICY: &str = "memgap_hpa_behavior_policy";
pub const BEHAVIOR_TOLERANCE: &str = "memgap_hpa_behavior_tolerance_ratio";

/// Not in a store: what stepped queries make of the series above.
pub const CPU_CORES: &str = "cores";
pub const WORKING_SET_PEAK: &str = "working set peak";
