# These alerts are about what lasts, and they read several series of every container, so they run less often.
name: memgap-containers
interval: 3m
rules:
  # Working set / request, where the request is far below the limit. A pod-level limit stands for all of the pod's.
  - record: cgroup:memgap_kubelet_wss_skewed_request:ratio
    expr: |
      memgap_container_kubelet_wss_bytes / (
        memgap_container_request_bytes <= memgap_container_limit_bytes / ${skewLimitRequestRatio}
        unless ignoring (container) memgap_pod_level_limit_bytes
      )
      or memgap_pod_hpa_usage_bytes
        / (memgap_pod_hpa_request_bytes <= memgap_pod_level_limit_bytes / ${skewLimitRequestRatio} > 0)

  # Replicas share their sizes, so there is one alert for all of them, and it outlives each pod.
  # It gives way to an alert about what the sizes do to the workload's HPA.
  # A well-sized request has peaks above it: for under 1% of a fortnight, and by at most half. Those get four hours.
  - alert: MemgapRequestLimitSkew
    expr: |
      max by (cluster, namespace, workload_kind, workload, container) (
        cgroup:memgap_kubelet_wss_skewed_request:ratio > ${skewUsageRequestRatio}
        unless (
          cgroup:memgap_kubelet_wss_skewed_request:ratio <= 1.5
          and cgroup:memgap_kubelet_wss_skewed_request:ratio offset 4h <= 1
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

  # Not where the pod's request as a whole covers its working set, nor for a pod that is never evicted.
  - alert: MemgapWorkingSetWithoutRequest
    expr: |
      max by (cluster, namespace, workload_kind, workload, container) (
        memgap_container_kubelet_wss_bytes > ${unrequestedBytes}
        unless memgap_container_request_bytes
        unless ignoring (container) memgap_pod_request_bytes >= memgap_pod_kubelet_wss_bytes
        and ignoring (container) memgap_pod_eviction_rank
      )
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A container uses much memory and requests none.
      description: >-
        Container {{ $labels.container }} of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }}
        has a working set of {{ $value | humanize1024 }}B and no memory request. The scheduler leaves no room for it,
        and its pod is among the first to be evicted.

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
