name: memgap-containers
rules:
  # The requests that are far below their limit. A pod-level limit stands for all of the pod's.
  - record: container:memgap_skewed_request:bytes
    expr: |
      memgap_container_request_bytes <= memgap_container_limit_bytes / ${skewLimitRequestRatio}
      unless ignoring (container) memgap_pod_level_limit_bytes
  - record: pod:memgap_skewed_request:bytes
    expr: memgap_pod_hpa_request_bytes <= memgap_pod_level_limit_bytes / ${skewLimitRequestRatio} > 0

  # Replicas share their sizes, so there is one alert for all of them, and it outlives each pod.
  # It gives way to an alert about what the sizes do to the workload's HPA.
  # A well-sized request has peaks above it: for under 1% of a fortnight, and by at most half. Those get four hours.
  - alert: MemgapRequestLimitSkew
    expr: |
      max by (cluster, namespace, workload_kind, workload, container) (
        memgap_container_kubelet_wss_bytes / container:memgap_skewed_request:bytes > ${skewUsageRequestRatio}
        unless (
          memgap_container_kubelet_wss_bytes <= 1.5 * container:memgap_skewed_request:bytes
          and memgap_container_kubelet_wss_bytes offset 4h <= container:memgap_skewed_request:bytes
        )
        or memgap_pod_hpa_usage_bytes / pod:memgap_skewed_request:bytes > ${skewUsageRequestRatio}
        unless (
          memgap_pod_hpa_usage_bytes <= 1.5 * pod:memgap_skewed_request:bytes
          and memgap_pod_hpa_usage_bytes offset 4h <= pod:memgap_skewed_request:bytes
        )
      )
      unless on (cluster, namespace, workload_kind, workload) ALERTS{alertname=~"MemgapHPAScaledBy(Cache|Skew)"}
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A container looks idle against its limit, but has outgrown its request.
      description: >-
        {{ $of := printf "{cluster=%q,namespace=%q,workload_kind=%q,workload=%q,container=%q}"
        $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.container -}}
        {{ $times := printf "max(memgap_container_limit_bytes%s / memgap_container_request_bytes%s)" $of $of -}}
        {{ if not $labels.container }}{{ $times = printf "max(memgap_pod_level_limit_bytes%s / memgap_pod_hpa_request_bytes%s)" $of $of }}{{ end -}}
        {{ with $labels.container }}Container {{ . }}{{ else }}A pod{{ end }} of {{ $labels.workload_kind }}
        {{ $labels.namespace }}/{{ $labels.workload }}
        has a working set of {{ $value | humanizePercentage }} of its request
        {{- range query $times }},
        and a limit of {{ .Value | humanize }} times that request{{ end }}.
        The autoscaler and eviction go by the request.

  - alert: MemgapMemoryPressure
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        rate(memgap_container_pressure_waiting_seconds_total[5m])
      ) > ${pressureRatio}
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A container is losing time to a shortage of memory.
      description: >-
        In container {{ $labels.container }} of pod {{ $labels.namespace }}/{{ $labels.pod }}, some process is waiting
        for memory {{ $value | humanizePercentage }} of the time.
