name: memgap-containers
rules:
  # Replicas share their sizes, so there is one alert for all of them, and it outlives each pod.
  - alert: MemgapRequestLimitSkew
    expr: |
      max by (cluster, namespace, workload_kind, workload, container) (
        memgap_container_kubelet_wss_request_ratio > ${skewUsageRequestRatio}
        and memgap_container_limit_request_ratio >= ${skewLimitRequestRatio}
      )
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A container looks idle against its limit, but has outgrown its request.
      description: >-
        {{ $of := printf "{cluster=%q,namespace=%q,workload_kind=%q,workload=%q,container=%q}"
        $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.container -}}
        Container {{ $labels.container }} of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }}
        has a working set of {{ $value | humanizePercentage }} of its request
        {{- range printf "max(memgap_container_limit_request_ratio%s)" $of | query }},
        and a limit of {{ .Value | humanize }} times that request{{ end }}.
        The autoscaler and eviction go by the request.

  - alert: MemgapUnreclaimableNearLimit
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        memgap_container_unreclaimable_bytes / memgap_container_limit_bytes
      ) > ${unreclaimableLimitRatio}
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A container is close to an OOM kill.
      description: >-
        Container {{ $labels.container }} of pod {{ $labels.namespace }}/{{ $labels.pod }} has
        {{ $value | humanizePercentage }} of its limit in memory that the kernel can't reclaim.

  - alert: MemgapOOMKill
    # In order: a container that survived; a counter that was above 0 from its first scrape, on a node that was
    # already scraped; a container that died; and last the pod's counter, if no container accounts for it.
    # The wait lets the pod's status catch up with its counter, so that one kill makes one alert.
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        round(increase(memgap_container_oom_kills_total[10m])) > 0
        or (
          memgap_container_oom_kills_total > 0
          unless on (cluster, namespace, pod, container) last_over_time(memgap_container_oom_kills_total[1h] offset 10m)
          and on (cluster, node) memgap_source_info offset 10m
        )
        or (max_over_time(memgap_container_last_oom_timestamp_seconds[10m]) > time() - 600) ^ 0
      )
      or on (cluster, namespace, pod)
      max by (cluster, node, namespace, workload_kind, workload, pod) (
        round(increase(memgap_pod_oom_kills_total[10m])) > 0
      )
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: The kernel killed a process for lack of memory.
      description: >-
        Pod {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.node }} lost about {{ $value }} of its processes to
        the OOM killer in the last 10 minutes{{ with $labels.container }}, in container {{ . }}{{ end }}.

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
