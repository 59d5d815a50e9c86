//! All that memgap reads from a store, and the series that carry it. `OWN_` facts come only from memgap's exporters.

use super::fact::Nature::{Flag, Gauge, Peak, Rate, Replicas, Setting};
pub use super::fact::{Fact, Nature};
use super::stand_in::Conversion;

pub const HPA_LABEL: &str = "horizontalpodautoscaler";

// Owners.
pub const POD_OWNER: Fact = pod(Setting, &["kube_pod_owner"]);
pub const REPLICASET_OWNER: Fact = of("replicaset", Setting, &["kube_replicaset_owner"]);
pub const JOB_OWNER: Fact = of("job_name", Setting, &["kube_job_owner"]);
pub const CONTROLLER_OWNER: Fact = of("replicationcontroller", Setting, &["kube_replicationcontroller_owner"]);
/// The count of kills outlives a pod that no scrape caught alive.
pub const OWN_WORKLOAD: Fact = pod(Flag, &["memgap_container_start_timestamp_seconds", "memgap_pod_kubelet_wss_bytes", "memgap_container_kubelet_wss_bytes", "memgap_container_ooms_total", "memgap_pod_evictions_total"]);

// A pod's state.
pub const NODE: Fact = pod(Setting, &["kube_pod_info"]).otherwise(&OWN_NODE);
const OWN_NODE: Fact = pod(Setting, &["memgap_pod_kubelet_wss_bytes", "memgap_container_ooms_total", "memgap_container_last_oom_timestamp_seconds", "memgap_pod_evictions_total"]);
pub const PHASE: Fact = pod(Flag, &["kube_pod_status_phase"]);
pub const NOT_RUNNING: Fact = PHASE.only(&[("phase", &["Pending", "Succeeded", "Failed"])]).otherwise(&OWN_PENDING);
const OWN_PENDING: Fact = OWN_START.only(&[("pod_state", &["pending"])]).read_as(Flag, Conversion::Pending);
pub const READINESS: Fact = pod(Gauge, &["kube_pod_status_ready"]).otherwise(&OWN_START.read_as(Gauge, Conversion::ReadyCondition));
pub const READY: Fact = READINESS.only(&[("condition", &["true"])]).otherwise(&CONTAINER_READY);
pub const CONTAINER_READY: Fact = pod(Gauge, &["kube_pod_container_status_ready"]).otherwise(&OWN_READY);
const OWN_READY: Fact = OWN_START.read_as(Gauge, Conversion::Ready).otherwise(&RUNNING);
const RUNNING: Fact = pod(Gauge, PHASE.metrics).only(&[("phase", &["Running"])]).otherwise(&MEASURED);
const MEASURED: Fact = pod(Gauge, &["memgap_container_kubelet_wss_bytes", "container_memory_working_set_bytes"]).read_as(Gauge, Conversion::Presence);
pub const READY_TIME: Fact = pod(Setting, &["kube_pod_status_ready_time"]);
pub const POD_CREATED: Fact = pod(Setting, &["kube_pod_created"]);
pub const POD_STARTED: Fact = pod(Setting, &["kube_pod_start_time"]);
/// A restart then looks like a new pod, which to its memory it is.
pub const POD_OR_RUN_STARTED: Fact = POD_STARTED.otherwise(&RUN_STARTED);
pub const POD_DELETED: Fact = pod(Gauge, &["kube_pod_deletion_timestamp"]).otherwise(&OWN_START.only(&[("pod_state", &["terminating"])]));
/// For any resource.
pub const EVICTED: Fact = pod(Flag, &["kube_pod_status_reason"]).only(&[("reason", &["Evicted"])]);
/// For memory. It is there only for a while after one.
pub const OWN_EVICTIONS: Fact = pod(Flag, &["memgap_pod_evictions_total"]);
/// Of a node. It tells what an eviction was for.
pub const MEMORY_PRESSURE: Fact = of("node", Gauge, &["kube_node_status_condition"]).only(&[("condition", &["MemoryPressure"]), ("status", &["true"])]);

// A container's settings.
pub const CONTAINER_INFO: Fact = pod(Setting, &["kube_pod_container_info"]);
pub const INIT_INFO: Fact = pod(Setting, &["kube_pod_init_container_info"]).otherwise(&OWN_INIT_INFO);
const OWN_INIT_INFO: Fact = OWN_START.only(&[("role", &["init", "sidecar"])]).read_as(Setting, Conversion::Role);
pub const SIDECAR: Fact = INIT_INFO.only(&[("restart_policy", &["Always"])]);
pub const ANY_REQUEST: Fact = pod(Setting, &["kube_pod_container_resource_requests"]);
pub const ANY_LIMIT: Fact = pod(Setting, &["kube_pod_container_resource_limits"]);
pub const INIT_REQUEST: Fact = pod(Setting, &["kube_pod_init_container_resource_requests"]);
pub const INIT_LIMIT: Fact = pod(Setting, &["kube_pod_init_container_resource_limits"]);
const REQUESTS: Fact = pod(Setting, &["kube_pod_container_resource_requests", "kube_pod_init_container_resource_requests"]);
const LIMITS: Fact = pod(Setting, &["kube_pod_container_resource_limits", "kube_pod_init_container_resource_limits"]);
pub const REQUEST: Fact = REQUESTS.only(&[("resource", &["memory"])]).otherwise(&OWN_REQUEST);
pub const LIMIT: Fact = LIMITS.only(&[("resource", &["memory"])]).otherwise(&OWN_LIMIT);
pub const CPU_REQUEST: Fact = REQUESTS.only(&[("resource", &["cpu"])]);
pub const CPU_LIMIT: Fact = LIMITS.only(&[("resource", &["cpu"])]);
pub const OWN_REQUEST: Fact = pod(Setting, &["memgap_container_request_bytes"]);
/// The limit in effect, which trails the spec during a resize.
pub const OWN_LIMIT: Fact = pod(Setting, &["memgap_container_limit_bytes"]);

// A container's ends.
pub const RESTARTS: Fact = pod(Gauge, &["kube_pod_container_status_restarts_total", "kube_pod_init_container_status_restarts_total"]);
pub const WAITING: Fact = pod(Flag, &["kube_pod_container_status_waiting_reason", "kube_pod_init_container_status_waiting_reason"]);
pub const TERMINATED: Fact = pod(Flag, &["kube_pod_container_status_terminated_reason", "kube_pod_init_container_status_terminated_reason"]);
pub const TERMINATED_BY_OOM: Fact = TERMINATED.only(&[("reason", &["OOMKilled"])]);
/// It stays until the next end.
pub const LAST_END_REASON: Fact = pod(Flag, &["kube_pod_container_status_last_terminated_reason", "kube_pod_init_container_status_last_terminated_reason"]);
/// From kube-state-metrics 2.12.
pub const LAST_END_TIME: Fact = pod(Gauge, &["kube_pod_container_status_last_terminated_timestamp"]);
pub const LAST_EXIT_CODE: Fact = pod(Gauge, &["kube_pod_container_status_last_terminated_exitcode"]);
/// By scope. It also has the kills that left the container running.
pub const OWN_OOMS: Fact = pod(Gauge, &["memgap_container_ooms_total"]);
pub const OWN_LAST_OOM_TIME: Fact = pod(Gauge, &["memgap_container_last_oom_timestamp_seconds"]);
pub const OWN_LAST_OOM_LIMIT: Fact = pod(Gauge, &["memgap_container_last_oom_limit_bytes"]);
pub const OWN_KILLED_PROCESSES: Fact = pod(Gauge, &["memgap_container_oom_kills_total"]);

// A container's usage.
pub const WORKING_SET: Fact = pod(Gauge, &["container_memory_working_set_bytes"]).otherwise(&OWN_WORKING_SET);
/// Of two series with the same labels the first counts, so the one with the spikes comes first.
pub const PEAK_WORKING_SET: Fact = pod(Peak, &["container_memory_working_set_bytes", "memgap_container_kubelet_wss_recent_max_bytes", "memgap_container_kubelet_wss_bytes"]);
pub const PEAK_UNRECLAIMABLE: Fact = pod(Peak, &["memgap_container_unreclaimable_recent_max_bytes", "memgap_container_unreclaimable_bytes"]);
pub const RSS: Fact = pod(Peak, &["container_memory_rss"]).otherwise(&OWN_RSS);
pub const CACHE: Fact = pod(Peak, &["container_memory_cache"]).otherwise(&OWN_CACHE);
pub const USAGE: Fact = pod(Gauge, &["container_memory_usage_bytes"]);
pub const SWAP: Fact = pod(Gauge, &["container_memory_swap"]);
pub const CPU: Fact = pod(Rate, &["container_cpu_usage_seconds_total"]);
pub const HIGH_WATER_MARK: Fact = pod(Peak, &["container_memory_max_usage_bytes", "memgap_container_peak_bytes"]);
pub const RUN_STARTED: Fact = pod(Peak, &["container_start_time_seconds"]).otherwise(&OWN_START);
pub const OWN_START: Fact = pod(Peak, &["memgap_container_start_timestamp_seconds"]);
pub const OWN_WORKING_SET: Fact = pod(Gauge, &["memgap_container_kubelet_wss_bytes"]);
pub const OWN_WORKING_SET_SPIKE: Fact = pod(Peak, &["memgap_container_kubelet_wss_recent_max_bytes"]);
pub const OWN_UNRECLAIMABLE: Fact = pod(Peak, &["memgap_container_unreclaimable_bytes"]);
pub const OWN_UNRECLAIMABLE_SPIKE: Fact = pod(Peak, &["memgap_container_unreclaimable_recent_max_bytes"]);
pub const OWN_RSS: Fact = pod(Peak, &["memgap_container_rss_bytes"]);
pub const OWN_WSS: Fact = pod(Gauge, &["memgap_container_wss_bytes"]);
pub const OWN_CACHE: Fact = pod(Peak, &["memgap_container_cache_bytes"]);
pub const OWN_INACTIVE_FILE: Fact = pod(Gauge, &["memgap_container_inactive_file_bytes"]);
pub const OWN_PARTS: Fact = pod(Setting, &["memgap_container_non_rss_bytes"]);
pub const OWN_HIGH_WATER_MARK: Fact = pod(Peak, &["memgap_container_peak_bytes"]);
pub const OWN_REFAULTS: Fact = pod(Rate, &["memgap_container_refaults_total"]);
pub const OWN_SWAP: Fact = pod(Gauge, &["memgap_container_swap_bytes"]);

// A whole pod's figures.
pub const OWN_POD_WORKING_SET: Fact = pod(Gauge, &["memgap_pod_kubelet_wss_bytes"]);
pub const OWN_POD_UNRECLAIMABLE: Fact = pod(Gauge, &["memgap_pod_unreclaimable_bytes"]);
pub const OWN_POD_UNOWNED: Fact = pod(Gauge, &["memgap_pod_unowned_bytes"]);
pub const OWN_POD_REQUEST: Fact = pod(Setting, &["memgap_pod_request_bytes"]);
pub const OWN_POD_LIMIT: Fact = pod(Setting, &["memgap_pod_limit_bytes"]);
pub const OWN_POD_LEVEL_LIMIT: Fact = pod(Setting, &["memgap_pod_level_limit_bytes"]);

// Workloads.
/// The replicas in the spec of each kind.
pub const SPEC_REPLICAS: [(&str, Fact); 3] = [
    ("Deployment", of("deployment", Replicas, &["kube_deployment_spec_replicas"])),
    ("StatefulSet", of("statefulset", Replicas, &["kube_statefulset_replicas"])),
    ("ReplicaSet", of("replicaset", Replicas, &["kube_replicaset_spec_replicas"])),
];
pub const DEPLOYMENT_PODS: Fact = of("deployment", Gauge, &["kube_deployment_status_replicas"]);
pub const STATEFULSET_REVISION: Fact = of("statefulset", Gauge, &["kube_statefulset_status_update_revision"]);

// HPAs.
pub const HPA_INFO: Fact = hpa(Setting, &["kube_horizontalpodautoscaler_info"]).otherwise(&OWN_HPA_MAX.read_as(Setting, Conversion::Hpa));
pub const ANY_HPA: Fact = hpa(Setting, &["kube_horizontalpodautoscaler_spec_max_replicas", "kube_horizontalpodautoscaler_info"]);
pub const HPA_MIN: Fact = hpa(Gauge, &["kube_horizontalpodautoscaler_spec_min_replicas"]).otherwise(&OWN_HPA_MIN);
pub const HPA_MAX: Fact = hpa(Gauge, &["kube_horizontalpodautoscaler_spec_max_replicas"]).otherwise(&OWN_HPA_MAX);
pub const HPA_TARGET: Fact = hpa(Gauge, &["kube_horizontalpodautoscaler_spec_target_metric"]).otherwise(&OWN_HPA_TARGET);
/// Despite its name, the value that the controller saw.
pub const HPA_VALUE: Fact = hpa(Gauge, &["kube_horizontalpodautoscaler_status_target_metric"]).otherwise(&OWN_HPA_VALUE);
pub const HPA_CURRENT: Fact = hpa(Replicas, &["kube_horizontalpodautoscaler_status_current_replicas"]).otherwise(&OWN_HPA_FOUND);
pub const HPA_DESIRED: Fact = hpa(Replicas, &["kube_horizontalpodautoscaler_status_desired_replicas"]).otherwise(&OWN_HPA_DESIRED);
pub const HPA_CONDITION: Fact = hpa(Flag, &["kube_horizontalpodautoscaler_status_condition"]);
pub const HPA_INACTIVE: Fact = HPA_CONDITION.only(&[("condition", &["ScalingActive"]), ("status", &["false"])]).otherwise(&OWN_HPA_FAILING);
const OWN_HPA_FAILING: Fact = hpa(Flag, &["memgap_hpa_held"]).only(&[("reason", &["failed_metric"])]);
pub const OWN_HPA_FOUND: Fact = hpa(Replicas, &["memgap_hpa_status_current_replicas"]);
pub const OWN_HPA_DESIRED: Fact = hpa(Replicas, &["memgap_hpa_status_desired_replicas"]);
pub const OWN_HPA_CPU_REQUEST: Fact = hpa(Gauge, &["memgap_hpa_metric_cpu_request_cores"]);
pub const OWN_HPA_MIN: Fact = hpa(Gauge, &["memgap_hpa_min_replicas"]);
pub const OWN_HPA_MAX: Fact = hpa(Gauge, &["memgap_hpa_max_replicas"]).read_as(Gauge, Conversion::Hpa);
pub const OWN_HPA_CURRENT: Fact = hpa(Replicas, &["memgap_hpa_current_replicas"]);
pub const OWN_HPA_TARGET: Fact = hpa(Gauge, &["memgap_hpa_metric_target"]).read_as(Gauge, Conversion::Hpa);
pub const OWN_HPA_VALUE: Fact = hpa(Gauge, &["memgap_hpa_metric_value"]).read_as(Gauge, Conversion::Hpa);
pub const OWN_HPA_LAST_SCALE: Fact = hpa(Gauge, &["memgap_hpa_last_scale_timestamp_seconds"]);
pub const OWN_BEHAVIOR_SET: Fact = hpa(Setting, &["memgap_hpa_behavior_set"]);
pub const OWN_BEHAVIOR_WINDOW: Fact = hpa(Setting, &["memgap_hpa_behavior_window_seconds"]);
pub const OWN_BEHAVIOR_POLICY: Fact = hpa(Setting, &["memgap_hpa_behavior_policy"]);
pub const OWN_BEHAVIOR_TOLERANCE: Fact = hpa(Setting, &["memgap_hpa_behavior_tolerance_ratio"]);

const fn of(subject: &'static str, nature: Nature, metrics: &'static [&str]) -> Fact {
    Fact {
        metrics,
        subject,
        nature,
        only: &[],
        otherwise: None,
        conversion: None,
    }
}

const fn pod(nature: Nature, metrics: &'static [&str]) -> Fact {
    of("pod", nature, metrics)
}

const fn hpa(nature: Nature, metrics: &'static [&str]) -> Fact {
    of(HPA_LABEL, nature, metrics)
}
