//! The series that one moment is made of, beyond those of a history.

pub use crate::past::history::metrics::*;

pub const POD_INFO: &str = "kube_pod_info";
pub const POD_READY_TIME: &str = "kube_pod_status_ready_time";
pub const CONTAINER_INFO: &str = "kube_pod_container_info";
pub const RESTARTS: &str = "kube_pod_container_status_restarts_total";
pub const WAITING: &str = "kube_pod_container_status_waiting_reason";
pub const TERMINATED: &str = "kube_pod_container_status_terminated_reason";
pub const LAST_TERMINATED: &str = "kube_pod_container_status_last_terminated_reason";
/// From kube-state-metrics 2.12.
pub const LAST_TERMINATED_TIME: &str = "kube_pod_container_status_last_terminated_timestamp";
pub const DEPLOYMENT_PODS: &str = "kube_deployment_status_replicas";

pub const CACHE: &str = "container_memory_cache";
pub const USAGE: &str = "container_memory_usage_bytes";
pub const SWAP: &str = "container_memory_swap";
pub const CONTAINER_STARTED: &str = "container_start_time_seconds";
/// Not in a store: when the working set was sampled.
pub const SAMPLE_TIME: &str = "sample time";

pub const MEMGAP_KUBELET_WSS: &str = "memgap_container_kubelet_wss_bytes";
pub const MEMGAP_RSS: &str = "memgap_container_rss_bytes";
pub const MEMGAP_WSS: &str = "memgap_container_wss_bytes";
pub const MEMGAP_CACHE: &str = "memgap_container_cache_bytes";
pub const MEMGAP_INACTIVE_FILE: &str = "memgap_container_inactive_file_bytes";
pub const MEMGAP_PEAK: &str = "memgap_container_peak_bytes";
pub const MEMGAP_SWAP: &str = "memgap_container_swap_bytes";
pub const MEMGAP_OOM_KILLS: &str = "memgap_container_oom_kills_total";
pub const MEMGAP_REQUEST: &str = "memgap_container_request_bytes";
pub const MEMGAP_LIMIT: &str = "memgap_container_limit_bytes";
pub const MEMGAP_OOMS: &str = "memgap_container_ooms_total";
pub const MEMGAP_LAST_OOM_TIME: &str = "memgap_container_last_oom_timestamp_seconds";
pub const MEMGAP_LAST_OOM_LIMIT: &str = "memgap_container_last_oom_limit_bytes";
pub const MEMGAP_POD_REQUEST: &str = "memgap_pod_request_bytes";
pub const MEMGAP_POD_LIMIT: &str = "memgap_pod_limit_bytes";
pub const MEMGAP_POD_LEVEL_LIMIT: &str = "memgap_pod_level_limit_bytes";
pub const MEMGAP_POD_UNOWNED: &str = "memgap_pod_unowned_bytes";
pub const MEMGAP_POD_UNRECLAIMABLE: &str = "memgap_pod_unreclaimable_bytes";

pub const MEMGAP_HPA_MIN: &str = "memgap_hpa_min_replicas";
pub const MEMGAP_HPA_MAX: &str = "memgap_hpa_max_replicas";
pub const MEMGAP_HPA_CURRENT: &str = "memgap_hpa_current_replicas";
pub const MEMGAP_HPA_TARGET: &str = "memgap_hpa_metric_target";
pub const MEMGAP_HPA_VALUE: &str = "memgap_hpa_metric_value";
pub const MEMGAP_HPA_LAST_SCALE: &str = "memgap_hpa_last_scale_timestamp_seconds";
