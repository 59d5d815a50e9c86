# Each view is a ratio of sums. `cluster` is kept for those who evaluate rules over several.
name: memgap-views
rules:
  # Tells the Overview dashboard that it can read the views from here.
  - record: cluster:memgap_view_rules:info
    labels: {view_rules: loaded}
    expr: group by (cluster) (memgap_source_info)

  # The HPA view is the controller's: whole pods, and no figure at all if one container lacks a request.
  - record: workload:memgap_hpa_request_bytes:sum
    expr: |
      sum by (cluster, namespace, workload_kind, workload) (memgap_pod_hpa_request_bytes and memgap_pod_hpa_usage_bytes) > 0
      unless on (cluster, namespace, workload_kind, workload) memgap_pod_hpa_request_missing
  - record: workload:memgap_hpa_usage_bytes:sum
    expr: |
      sum by (cluster, namespace, workload_kind, workload) (memgap_pod_hpa_usage_bytes)
      and workload:memgap_hpa_request_bytes:sum
  - record: workload:memgap_hpa_rss_bytes:sum
    expr: |
      sum by (cluster, namespace, workload_kind, workload) (
        memgap_container_rss_bytes and ignoring (container) memgap_pod_hpa_usage_bytes
      )
      and workload:memgap_hpa_request_bytes:sum

  # The console view covers the containers that have a limit. A pod-level limit stands for all of the pod's.
  - record: container:memgap_rss_under_pod_limit:bytes
    expr: memgap_container_rss_bytes and ignoring (container) memgap_pod_level_limit_bytes
  - record: workload:memgap_limit_bytes:sum
    expr: |
      sum by (cluster, namespace, workload_kind, workload) (
        (memgap_pod_level_limit_bytes and ignoring (container) container:memgap_rss_under_pod_limit:bytes)
        or ignoring (container) memgap_container_limit_bytes
      )
  - record: workload:memgap_limited_rss_bytes:sum
    expr: |
      sum by (cluster, namespace, workload_kind, workload) (
        (memgap_container_rss_bytes and memgap_container_limit_bytes) or container:memgap_rss_under_pod_limit:bytes
      )

  - record: workload:memgap_kubelet_wss_request:ratio
    expr: workload:memgap_hpa_usage_bytes:sum / workload:memgap_hpa_request_bytes:sum
  - record: workload:memgap_rss_limit:ratio
    expr: workload:memgap_limited_rss_bytes:sum / workload:memgap_limit_bytes:sum
  - record: workload:memgap_rss_request:ratio
    expr: workload:memgap_hpa_rss_bytes:sum / workload:memgap_hpa_request_bytes:sum
  - record: workload:memgap_gap:ratio
    labels: {cause: non_rss_memory}
    expr: (workload:memgap_hpa_usage_bytes:sum - workload:memgap_hpa_rss_bytes:sum) / workload:memgap_hpa_request_bytes:sum
  - record: workload:memgap_gap:ratio
    labels: {cause: request_limit_skew}
    expr: workload:memgap_rss_request:ratio - workload:memgap_rss_limit:ratio

  - record: namespace:memgap_kubelet_wss_request:ratio
    expr: |
      sum by (cluster, namespace) (workload:memgap_hpa_usage_bytes:sum)
      / sum by (cluster, namespace) (workload:memgap_hpa_request_bytes:sum)
  - record: namespace:memgap_rss_limit:ratio
    expr: |
      sum by (cluster, namespace) (workload:memgap_limited_rss_bytes:sum)
      / sum by (cluster, namespace) (workload:memgap_limit_bytes:sum)
  - record: namespace:memgap_gap:ratio
    labels: {cause: non_rss_memory}
    expr: |
      sum by (cluster, namespace) (workload:memgap_hpa_usage_bytes:sum - workload:memgap_hpa_rss_bytes:sum)
      / sum by (cluster, namespace) (workload:memgap_hpa_request_bytes:sum)
  - record: namespace:memgap_gap:ratio
    labels: {cause: request_limit_skew}
    expr: |
      sum by (cluster, namespace) (workload:memgap_hpa_rss_bytes:sum)
      / sum by (cluster, namespace) (workload:memgap_hpa_request_bytes:sum)
      - namespace:memgap_rss_limit:ratio

  # In this group so that it sees the ratios above from the same pass.
  - alert: MemgapViewsDiverge
    # The second factor is 1, and brings the label. The hour's mean keeps two close causes from taking turns.
    # A generous limit alone makes a gap too. It misleads above the request, passing peaks aside, where the console
    # shows the higher figure, and under a memory HPA that is past its tolerance, or near its target for memory outside RSS.
    # It gives way to an alert that names a consequence.
    expr: |
      (
        sum without (cause) (workload:memgap_gap:ratio)
        and abs(sum without (cause) (workload:memgap_gap:ratio)) > ${gapRatio}
      )
      * ignoring (cause) group_right ()
      topk without (cause) (1, abs(avg_over_time(workload:memgap_gap:ratio[1h])) and workload:memgap_gap:ratio) ^ 0
      and on (cluster, namespace, workload_kind, workload) (
        workload:memgap_kubelet_wss_request:ratio > 1
        unless (workload:memgap_kubelet_wss_request:ratio <= 1.5 and workload:memgap_kubelet_wss_request:ratio offset 4h <= 1)
        or sum without (cause) (workload:memgap_gap:ratio) < 0
        or memgap_hpa_metric_value > 1.1 * memgap_hpa_metric_target{metric="memory"}
        or memgap_hpa_metric_value >= ${hpaRssTargetRatio} * memgap_hpa_metric_target{metric="memory"}
        and on (cluster, namespace, workload_kind, workload)
        workload:memgap_rss_request:ratio < ${hpaRssTargetRatio} * workload:memgap_kubelet_wss_request:ratio
      )
      unless on (cluster, namespace, workload_kind, workload)
      ALERTS{alertname=~"MemgapRequestLimitSkew|MemgapHPAScaledBy(Cache|Skew)"}
    for: 30m
    labels: {severity: info}
    annotations:
      summary: A console and the autoscaler disagree about this workload's memory.
      description: >-
        {{ $of := printf "{cluster=%q,namespace=%q,workload_kind=%q,workload=%q}"
        $labels.cluster $labels.namespace $labels.workload_kind $labels.workload -}}
        {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }} has a working set of
        {{ range print "workload:memgap_kubelet_wss_request:ratio" $of | query }}{{ .Value | humanizePercentage }}{{ end }}
        of its request
        {{- range print "workload:memgap_rss_limit:ratio" $of | query }}
        and an RSS of {{ .Value | humanizePercentage }} of its limit{{ end }}.
        The gap is {{ $value | humanizePercentage }}, and its main cause is {{ $labels.cause }}.
