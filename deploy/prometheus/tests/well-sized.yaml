rule_files: [../rules.yaml]
evaluation_interval: 5m
tests:
  - name: a request just above the usual use and a generous limit raise nothing
    interval: 5m
    input_series:
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Pod",workload="steady",container="app"}', values: 95x72}
      - {series: 'memgap_container_rss_bytes{namespace="shop",workload_kind="Pod",workload="steady",container="app"}', values: 90x72}
      - {series: 'memgap_container_request_bytes{namespace="shop",workload_kind="Pod",workload="steady",container="app"}', values: 100x72}
      - {series: 'memgap_container_limit_bytes{namespace="shop",workload_kind="Pod",workload="steady",container="app"}', values: 2000x72}
      - {series: 'memgap_pod_hpa_usage_bytes{namespace="shop",workload_kind="Pod",workload="steady"}', values: 95x72}
      - {series: 'memgap_pod_hpa_request_bytes{namespace="shop",workload_kind="Pod",workload="steady"}', values: 100x72}
      # An hour above the request.
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Pod",workload="peak",container="app"}', values: 90x50 140x12 90x10}
      - {series: 'memgap_container_rss_bytes{namespace="shop",workload_kind="Pod",workload="peak",container="app"}', values: 85x50 135x12 85x10}
      - {series: 'memgap_container_request_bytes{namespace="shop",workload_kind="Pod",workload="peak",container="app"}', values: 100x72}
      - {series: 'memgap_container_limit_bytes{namespace="shop",workload_kind="Pod",workload="peak",container="app"}', values: 2000x72}
      - {series: 'memgap_pod_hpa_usage_bytes{namespace="shop",workload_kind="Pod",workload="peak"}', values: 90x50 140x12 90x10}
      - {series: 'memgap_pod_hpa_request_bytes{namespace="shop",workload_kind="Pod",workload="peak"}', values: 100x72}
      # A target over 100%, at the minimum, and with a second replica that rounding up keeps.
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Pod",workload="freed",container="app"}', values: 95x72}
      - {series: 'memgap_container_rss_bytes{namespace="shop",workload_kind="Pod",workload="freed",container="app"}', values: 90x72}
      - {series: 'memgap_container_request_bytes{namespace="shop",workload_kind="Pod",workload="freed",container="app"}', values: 100x72}
      - {series: 'memgap_container_limit_bytes{namespace="shop",workload_kind="Pod",workload="freed",container="app"}', values: 2000x72}
      - {series: 'memgap_pod_hpa_usage_bytes{namespace="shop",workload_kind="Pod",workload="freed"}', values: 95x72}
      - {series: 'memgap_pod_hpa_request_bytes{namespace="shop",workload_kind="Pod",workload="freed"}', values: 100x72}
      - {series: 'memgap_hpa_min_replicas{namespace="shop",workload_kind="Pod",workload="freed",horizontalpodautoscaler="freed"}', values: 1x72}
      - {series: 'memgap_hpa_current_replicas{namespace="shop",workload_kind="Pod",workload="freed",horizontalpodautoscaler="freed"}', values: 1x72}
      - {series: 'memgap_hpa_metric_target{namespace="shop",workload_kind="Pod",workload="freed",horizontalpodautoscaler="freed",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 2.1x72}
      - {series: 'memgap_hpa_metric_value{namespace="shop",workload_kind="Pod",workload="freed",horizontalpodautoscaler="freed",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 0.95x72}
      - {series: 'memgap_hpa_metric_proposed_replicas{namespace="shop",workload_kind="Pod",workload="freed",horizontalpodautoscaler="freed",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 1x72}
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Pod",workload="rounded",container="app"}', values: 95x72}
      - {series: 'memgap_container_rss_bytes{namespace="shop",workload_kind="Pod",workload="rounded",container="app"}', values: 90x72}
      - {series: 'memgap_container_request_bytes{namespace="shop",workload_kind="Pod",workload="rounded",container="app"}', values: 100x72}
      - {series: 'memgap_container_limit_bytes{namespace="shop",workload_kind="Pod",workload="rounded",container="app"}', values: 2000x72}
      - {series: 'memgap_pod_hpa_usage_bytes{namespace="shop",workload_kind="Pod",workload="rounded"}', values: 95x72}
      - {series: 'memgap_pod_hpa_request_bytes{namespace="shop",workload_kind="Pod",workload="rounded"}', values: 100x72}
      - {series: 'memgap_hpa_min_replicas{namespace="shop",workload_kind="Pod",workload="rounded",horizontalpodautoscaler="rounded"}', values: 1x72}
      - {series: 'memgap_hpa_current_replicas{namespace="shop",workload_kind="Pod",workload="rounded",horizontalpodautoscaler="rounded"}', values: 2x72}
      - {series: 'memgap_hpa_metric_target{namespace="shop",workload_kind="Pod",workload="rounded",horizontalpodautoscaler="rounded",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 1.5x72}
      - {series: 'memgap_hpa_metric_value{namespace="shop",workload_kind="Pod",workload="rounded",horizontalpodautoscaler="rounded",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 0.95x72}
      - {series: 'memgap_hpa_metric_proposed_replicas{namespace="shop",workload_kind="Pod",workload="rounded",horizontalpodautoscaler="rounded",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 2x72}
      # An HPA that keeps its pods at its target, within their request.
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Pod",workload="scaling",container="app"}', values: 80x72}
      - {series: 'memgap_container_rss_bytes{namespace="shop",workload_kind="Pod",workload="scaling",container="app"}', values: 75x72}
      - {series: 'memgap_container_request_bytes{namespace="shop",workload_kind="Pod",workload="scaling",container="app"}', values: 100x72}
      - {series: 'memgap_container_limit_bytes{namespace="shop",workload_kind="Pod",workload="scaling",container="app"}', values: 2000x72}
      - {series: 'memgap_pod_hpa_usage_bytes{namespace="shop",workload_kind="Pod",workload="scaling"}', values: 80x72}
      - {series: 'memgap_pod_hpa_request_bytes{namespace="shop",workload_kind="Pod",workload="scaling"}', values: 100x72}
      - {series: 'memgap_hpa_min_replicas{namespace="shop",workload_kind="Pod",workload="scaling",horizontalpodautoscaler="scaling"}', values: 1x72}
      - {series: 'memgap_hpa_current_replicas{namespace="shop",workload_kind="Pod",workload="scaling",horizontalpodautoscaler="scaling"}', values: 4x72}
      - {series: 'memgap_hpa_metric_target{namespace="shop",workload_kind="Pod",workload="scaling",horizontalpodautoscaler="scaling",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 0.8x72}
      - {series: 'memgap_hpa_metric_value{namespace="shop",workload_kind="Pod",workload="scaling",horizontalpodautoscaler="scaling",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 0.8x72}
      - {series: 'memgap_hpa_metric_proposed_replicas{namespace="shop",workload_kind="Pod",workload="scaling",horizontalpodautoscaler="scaling",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 4x72}
    promql_expr_test:
      - expr: count by (alertname, workload) (count_over_time(ALERTS{alertstate="firing",workload!=""}[6h]))
        eval_time: 6h
        exp_samples: []

  - name: a gap misleads under a memory HPA that is behind or that sees cache, in a high peak, and once a peak has lasted four hours
    interval: 5m
    input_series:
      # Its HPA is past its tolerance, and a policy keeps it from catching up.
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Pod",workload="behind",container="app"}', values: 80x120}
      - {series: 'memgap_container_rss_bytes{namespace="shop",workload_kind="Pod",workload="behind",container="app"}', values: 75x120}
      - {series: 'memgap_container_request_bytes{namespace="shop",workload_kind="Pod",workload="behind",container="app"}', values: 100x120}
      - {series: 'memgap_container_limit_bytes{namespace="shop",workload_kind="Pod",workload="behind",container="app"}', values: 2000x120}
      - {series: 'memgap_pod_hpa_usage_bytes{namespace="shop",workload_kind="Pod",workload="behind"}', values: 80x120}
      - {series: 'memgap_pod_hpa_request_bytes{namespace="shop",workload_kind="Pod",workload="behind"}', values: 100x120}
      - {series: 'memgap_hpa_min_replicas{namespace="shop",workload_kind="Pod",workload="behind",horizontalpodautoscaler="behind"}', values: 1x120}
      - {series: 'memgap_hpa_current_replicas{namespace="shop",workload_kind="Pod",workload="behind",horizontalpodautoscaler="behind"}', values: 4x120}
      - {series: 'memgap_hpa_metric_target{namespace="shop",workload_kind="Pod",workload="behind",horizontalpodautoscaler="behind",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 0.6x120}
      - {series: 'memgap_hpa_metric_value{namespace="shop",workload_kind="Pod",workload="behind",horizontalpodautoscaler="behind",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 0.8x120}
      - {series: 'memgap_hpa_metric_proposed_replicas{namespace="shop",workload_kind="Pod",workload="behind",horizontalpodautoscaler="behind",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 6x120}
      # Its HPA is at its minimum, and cache has brought it near its target.
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Pod",workload="cached",container="app"}', values: 80x120}
      - {series: 'memgap_container_rss_bytes{namespace="shop",workload_kind="Pod",workload="cached",container="app"}', values: 20x120}
      - {series: 'memgap_container_request_bytes{namespace="shop",workload_kind="Pod",workload="cached",container="app"}', values: 100x120}
      - {series: 'memgap_container_limit_bytes{namespace="shop",workload_kind="Pod",workload="cached",container="app"}', values: 2000x120}
      - {series: 'memgap_pod_hpa_usage_bytes{namespace="shop",workload_kind="Pod",workload="cached"}', values: 80x120}
      - {series: 'memgap_pod_hpa_request_bytes{namespace="shop",workload_kind="Pod",workload="cached"}', values: 100x120}
      - {series: 'memgap_hpa_min_replicas{namespace="shop",workload_kind="Pod",workload="cached",horizontalpodautoscaler="cached"}', values: 1x120}
      - {series: 'memgap_hpa_current_replicas{namespace="shop",workload_kind="Pod",workload="cached",horizontalpodautoscaler="cached"}', values: 1x120}
      - {series: 'memgap_hpa_metric_target{namespace="shop",workload_kind="Pod",workload="cached",horizontalpodautoscaler="cached",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 0.8x120}
      - {series: 'memgap_hpa_metric_value{namespace="shop",workload_kind="Pod",workload="cached",horizontalpodautoscaler="cached",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 0.8x120}
      - {series: 'memgap_hpa_metric_proposed_replicas{namespace="shop",workload_kind="Pod",workload="cached",horizontalpodautoscaler="cached",metric="memory",metric_type="Resource",target_type="Utilization"}', values: 1x120}
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Pod",workload="high",container="app"}', values: 90x50 160x70}
      - {series: 'memgap_container_rss_bytes{namespace="shop",workload_kind="Pod",workload="high",container="app"}', values: 85x50 155x70}
      - {series: 'memgap_container_request_bytes{namespace="shop",workload_kind="Pod",workload="high",container="app"}', values: 100x120}
      - {series: 'memgap_container_limit_bytes{namespace="shop",workload_kind="Pod",workload="high",container="app"}', values: 2000x120}
      - {series: 'memgap_pod_hpa_usage_bytes{namespace="shop",workload_kind="Pod",workload="high"}', values: 90x50 160x70}
      - {series: 'memgap_pod_hpa_request_bytes{namespace="shop",workload_kind="Pod",workload="high"}', values: 100x120}
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",workload_kind="Pod",workload="lasting",container="app"}', values: 90x50 120x70}
      - {series: 'memgap_container_rss_bytes{namespace="shop",workload_kind="Pod",workload="lasting",container="app"}', values: 85x50 115x70}
      - {series: 'memgap_container_request_bytes{namespace="shop",workload_kind="Pod",workload="lasting",container="app"}', values: 100x120}
      - {series: 'memgap_container_limit_bytes{namespace="shop",workload_kind="Pod",workload="lasting",container="app"}', values: 2000x120}
      - {series: 'memgap_pod_hpa_usage_bytes{namespace="shop",workload_kind="Pod",workload="lasting"}', values: 90x50 120x70}
      - {series: 'memgap_pod_hpa_request_bytes{namespace="shop",workload_kind="Pod",workload="lasting"}', values: 100x120}
    promql_expr_test:
      - expr: count by (alertname, workload) (count_over_time(ALERTS{alertstate="firing",workload!=""}[7h]))
        eval_time: 7h
        exp_samples:
          - {labels: '{alertname="MemgapViewsDiverge",workload="behind"}', value: 1}
          - {labels: '{alertname="MemgapViewsDiverge",workload="cached"}', value: 1}
          - {labels: '{alertname="MemgapRequestLimitSkew",workload="high"}', value: 1}
      - expr: count by (alertname, workload) (count_over_time(ALERTS{alertstate="firing",workload!=""}[10h]))
        eval_time: 10h
        exp_samples:
          - {labels: '{alertname="MemgapViewsDiverge",workload="behind"}', value: 1}
          - {labels: '{alertname="MemgapViewsDiverge",workload="cached"}', value: 1}
          - {labels: '{alertname="MemgapRequestLimitSkew",workload="high"}', value: 1}
          - {labels: '{alertname="MemgapRequestLimitSkew",workload="lasting"}', value: 1}
