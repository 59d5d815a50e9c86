rule_files: [../rules.yaml]
evaluation_interval: 1m
tests:
  - name: the nearer signal counts, and a change of order doesn't start the alert anew
    interval: 1m
    input_series:
      - {series: 'memgap_node_capacity_bytes{node="full"}', values: 4294967296x10}
      - {series: 'memgap_node_available_bytes{node="full",signal="memory.available"}', values: 1073741824x10}
      - {series: 'memgap_node_available_bytes{node="full",signal="allocatableMemory.available"}', values: 157286400x10}
      - {series: 'memgap_node_eviction_threshold_bytes{node="full",signal="memory.available"}', values: 104857600x10}
      - {series: 'memgap_node_eviction_threshold_bytes{node="full",signal="allocatableMemory.available"}', values: 104857600x10}
      - {series: 'memgap_pod_eviction_rank{node="full",namespace="shop",pod="web"}', values: 1x4 2x5}
      - {series: 'memgap_pod_eviction_rank{node="full",namespace="shop",pod="batch"}', values: 2x4 1x5}
      - {series: 'memgap_node_capacity_bytes{node="roomy"}', values: 4294967296x10}
      - {series: 'memgap_node_available_bytes{node="roomy",signal="memory.available"}', values: 1073741824x10}
      - {series: 'memgap_node_eviction_threshold_bytes{node="roomy",signal="memory.available"}', values: 104857600x10}
      - {series: 'memgap_pod_eviction_rank{node="roomy",namespace="shop",pod="db"}', values: 1x10}
    alert_rule_test:
      - {alertname: MemgapNodeNearEviction, eval_time: 1m, exp_alerts: []}
      - alertname: MemgapNodeNearEviction
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, node: full}
            exp_annotations:
              summary: The kubelet is about to evict pods for memory.
              description: Node full has 50MiB left before the kubelet evicts. Pod shop/web goes first.
      - alertname: MemgapNodeNearEviction
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, node: full}
            exp_annotations:
              summary: The kubelet is about to evict pods for memory.
              description: Node full has 50MiB left before the kubelet evicts. Pod shop/batch goes first.

  - name: a large working set with no request, though a sidecar has a small one
    interval: 1m
    input_series:
      - series: memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Job",workload="import",pod="a",container="app"}
        values: 1610612736x20
      - {series: 'memgap_pod_kubelet_wss_bytes{namespace="shop",workload_kind="Job",workload="import",pod="a"}', values: 1620000000x20}
      - {series: 'memgap_pod_request_bytes{namespace="shop",workload_kind="Job",workload="import",pod="a"}', values: 10000000x20}
      - {series: 'memgap_pod_eviction_rank{namespace="shop",workload_kind="Job",workload="import",pod="a"}', values: 1x20}
    alert_rule_test:
      - alertname: MemgapWorkingSetWithoutRequest
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload_kind: Job, workload: import, container: app}
            exp_annotations:
              summary: A container uses much memory and requests none.
              description: >-
                Container app of Job shop/import has a working set of 1.5GiB and no memory request. The scheduler leaves
                no room for it, and its pod is among the first to be evicted.

  - name: not a small container, one with a request, a static pod, or a pod whose own request covers it
    interval: 1m
    input_series:
      - {series: 'memgap_container_kubelet_wss_bytes{pod="small",container="app"}', values: 50000000x20}
      - {series: 'memgap_pod_eviction_rank{pod="small"}', values: 1x20}
      - {series: 'memgap_container_kubelet_wss_bytes{pod="requested",container="app"}', values: 900000000x20}
      - {series: 'memgap_container_request_bytes{pod="requested",container="app"}', values: 500000000x20}
      - {series: 'memgap_pod_eviction_rank{pod="requested"}', values: 2x20}
      - {series: 'memgap_container_kubelet_wss_bytes{pod="static",container="app"}', values: 900000000x20}
      - {series: 'memgap_container_kubelet_wss_bytes{pod="pod-level",container="app"}', values: 900000000x20}
      - {series: 'memgap_pod_kubelet_wss_bytes{pod="pod-level"}', values: 900000000x20}
      - {series: 'memgap_pod_request_bytes{pod="pod-level"}', values: 1000000000x20}
      - {series: 'memgap_pod_eviction_rank{pod="pod-level"}', values: 3x20}
    alert_rule_test:
      - {alertname: MemgapWorkingSetWithoutRequest, eval_time: 20m, exp_alerts: []}

  - name: an eviction is one alert with its figures, though the exporter restarts, and a second under the same name is another
    interval: 1m
    input_series:
      - {series: 'memgap_pod_kubelet_wss_bytes{node="a",namespace="shop",pod="importer"}', values: 3221225472x19 stale}
      - {series: 'memgap_pod_request_bytes{node="a",namespace="shop",pod="importer"}', values: 268435456x19 stale}
      - {series: 'memgap_pod_evictions_total{node="a",namespace="shop",pod="importer"}', values: _x20 1 1 stale}
      - {series: 'memgap_pod_kubelet_wss_bytes{node="a",namespace="shop",pod="db-0"}', values: 1073741824x60}
      - {series: 'memgap_pod_evictions_total{node="a",namespace="shop",pod="db-0"}', values: 1x39 2x20}
    alert_rule_test:
      - {alertname: MemgapPodEvicted, eval_time: 19m, exp_alerts: []}
      - alertname: MemgapPodEvicted
        eval_time: 27m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, namespace: shop, pod: importer}
            exp_annotations:
              summary: The kubelet evicted a pod because its node ran short of memory.
              description: Pod shop/importer was evicted from a for memory. It used 3GiB against a request of 256MiB.
      - {alertname: MemgapPodEvicted, eval_time: 31m, exp_alerts: []}
      - alertname: MemgapPodEvicted
        eval_time: 41m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, namespace: shop, pod: db-0}
            exp_annotations:
              summary: The kubelet evicted a pod because its node ran short of memory.
              description: Pod shop/db-0 was evicted from a for memory. It used 1GiB with no request.
      - {alertname: MemgapPodEvicted, eval_time: 51m, exp_alerts: []}
