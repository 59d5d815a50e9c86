name: memgap-hpas
rules:
  # The target of each HPA that is above its minimum, and that a percentage of memory keeps there.
  - record: hpa:memgap_memory_target_holding_replicas:ratio
    expr: |
      max by (cluster, namespace, horizontalpodautoscaler, workload_kind, workload) (
        memgap_hpa_metric_target{metric="memory", metric_type="Resource", target_type="Utilization"}
        and (
          memgap_hpa_metric_proposed_replicas
          >= ignoring (metric_index, metric, metric_type, target_type, container) group_left ()
          (memgap_hpa_current_replicas > memgap_hpa_min_replicas)
        )
      )

  # In both, the middle term is 1 and brings the HPA's name.
  # Rounding up can hold a replica far below the target too, so RSS must also be low for the working set.
  - alert: MemgapHPAScaledByCache
    expr: |
      (workload:memgap_rss_request:ratio < ${hpaRssTargetRatio} * workload:memgap_kubelet_wss_request:ratio)
      * ignoring (horizontalpodautoscaler) group_right () hpa:memgap_memory_target_holding_replicas:ratio ^ 0
      < ${hpaRssTargetRatio} * hpa:memgap_memory_target_holding_replicas:ratio
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: An autoscaler keeps extra replicas for cache or other memory outside RSS.
      description: >-
        {{ $pinned := printf "memgap_hpa_held{reason='max_replicas',cluster=%q,namespace=%q,horizontalpodautoscaler=%q} == 1"
        $labels.cluster $labels.namespace $labels.horizontalpodautoscaler -}}
        HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler }} is
        {{ if query $pinned }}stuck at its maximum{{ else }}above its minimum{{ end }} because of memory, but
        RSS is only {{ $value | humanizePercentage }} of the request. More replicas won't shrink the rest.

  # An HPA that keeps its pods within their request and below its maximum works, however generous the limit.
  - alert: MemgapHPAScaledBySkew
    expr: |
      (
        workload:memgap_rss_limit:ratio
        * ignoring (horizontalpodautoscaler) group_right () hpa:memgap_memory_target_holding_replicas:ratio ^ 0
        < ${hpaRssTargetRatio} * hpa:memgap_memory_target_holding_replicas:ratio
      )
      and (
        ${hpaRssTargetRatio} * hpa:memgap_memory_target_holding_replicas:ratio
        <= ignoring (horizontalpodautoscaler) group_left () workload:memgap_rss_request:ratio
      )
      and on (cluster, namespace, workload_kind, workload)
      workload:memgap_limit_bytes:sum / workload:memgap_hpa_request_bytes:sum >= ${skewLimitRequestRatio}
      and on (cluster, namespace, workload_kind, workload)
      (workload:memgap_kubelet_wss_request:ratio >= 1 or memgap_hpa_held{reason="max_replicas"} == 1)
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: An autoscaler keeps extra replicas because the request is far below the limit.
      description: >-
        {{ $pinned := printf "memgap_hpa_held{reason='max_replicas',cluster=%q,namespace=%q,horizontalpodautoscaler=%q} == 1"
        $labels.cluster $labels.namespace $labels.horizontalpodautoscaler -}}
        HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler }} is
        {{ if query $pinned }}stuck at its maximum{{ else }}above its minimum{{ end }} because of memory, but
        RSS is only {{ $value | humanizePercentage }} of the limit. The HPA divides by the request.

  # It gives way to the two above, which name the cause and say that the HPA is at its maximum.
  - alert: MemgapHPAPinnedAtMax
    expr: |
      max by (cluster, namespace, horizontalpodautoscaler, workload_kind, workload) (memgap_hpa_metric_proposed_replicas)
      and on (cluster, namespace, horizontalpodautoscaler) memgap_hpa_held{reason="max_replicas"} == 1
      unless on (cluster, namespace, horizontalpodautoscaler) ALERTS{alertname=~"MemgapHPAScaledBy(Cache|Skew)"}
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: An autoscaler wants more replicas than its maximum allows.
      description: >-
        HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler }} asks for {{ $value }} replicas, which is more
        than its maxReplicas.

  - alert: MemgapHPABlind
    expr: |
      max by (cluster, namespace, horizontalpodautoscaler, workload_kind, workload, metric) (memgap_hpa_metric_failed) == 1
      unless on (cluster, namespace, horizontalpodautoscaler) memgap_hpa_current_replicas == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: One of an autoscaler's metrics has no value.
      description: >-
        HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler }} has no value for {{ $labels.metric }}. It can't
        scale in, and can scale out only on another metric.

  - alert: MemgapHPAConflict
    expr: |
      count by (cluster, namespace, workload_kind, workload) (
        max by (cluster, namespace, horizontalpodautoscaler, workload_kind, workload) (memgap_hpa_max_replicas)
      ) > 1
      or max by (cluster, namespace, workload_kind, workload) (memgap_hpa_held{reason="ambiguous_selector"} == 1) + 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Several autoscalers select the same pods, which stops them all.
      description: >-
        At least {{ $value }} HPAs select the pods of {{ $labels.workload_kind }}
        {{ $labels.namespace }}/{{ $labels.workload }}.

  - alert: MemgapHPADataStale
    expr: time() - memgap_hpa_pass_timestamp_seconds > ${staleSeconds}
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: memgap's figures for autoscalers are old.
      description: Exporter {{ $labels.instance }} finished its last sync of the HPAs {{ $value | humanizeDuration }} ago.
