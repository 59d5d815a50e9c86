# Written by deploy/render from the chart in deploy/helm/memgap. Make changes there.
# Optional, and needs rules.yaml.
groups:
- name: memgap-overview
  rules:
  - expr: group by (cluster) (memgap_source_info)
    labels:
      overview_rules: loaded
    record: cluster:memgap_overview_rules:info
  - expr: sum by (cluster, namespace, workload_kind, workload, part) (memgap_container_non_rss_bytes)
      != 0
    record: workload:memgap_non_rss_bytes:sum
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) (
        memgap_container_kubelet_wss_bytes and ignoring (container) memgap_pod_hpa_request_missing
        unless memgap_container_request_bytes
      )
    record: workload:memgap_unrequested_bytes:sum
  - expr: sum by (cluster, namespace, workload_kind, workload) (memgap_pod_kubelet_wss_bytes
      > bool memgap_pod_request_bytes)
    record: workload:memgap_pods_above_request:count
  - expr: max by (cluster, namespace, workload_kind, workload) (cgroup:memgap_unreclaimable_limit:ratio)
    record: workload:memgap_unreclaimable_limit:max_ratio
