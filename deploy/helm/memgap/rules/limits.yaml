name: memgap-limits
rules:
  # How full each limit is. A series with no container is a pod whose own limit can be reached before its containers'.
  - record: cgroup:memgap_unreclaimable_limit:ratio
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        memgap_container_unreclaimable_bytes / memgap_container_limit_bytes or memgap_pod_unreclaimable_limit_ratio
      )

  - alert: MemgapUnreclaimableNearLimit
    expr: cgroup:memgap_unreclaimable_limit:ratio > ${unreclaimableLimitRatio}
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A container is close to an OOM kill.
      description: >-
        {{ with $labels.container }}Container {{ . }} of pod{{ else }}Pod{{ end }} {{ $labels.namespace }}/{{ $labels.pod }}
        has {{ $value | humanizePercentage }} of its limit in memory that the kernel can't reclaim.

  # The growth of those few that would reach their limit in time, and how full they are.
  # The odd second keeps a range's first sample, which Prometheus 3 would leave out.
  - record: cgroup:memgap_fast_leak:rate
    expr: |
      deriv(cgroup:memgap_unreclaimable_limit:ratio[3m1s]) > 0
      >= (1 - cgroup:memgap_unreclaimable_limit:ratio) / ${fastLeakSeconds}
  - record: cgroup:memgap_fast_leak:ratio
    expr: cgroup:memgap_unreclaimable_limit:ratio and cgroup:memgap_fast_leak:rate
  # It grows about as fast as five minutes ago, unlike a warm-up or a single step. Above 90%, two minutes will do.
  - record: cgroup:memgap_fast_leak:steadiness
    expr: |
      cgroup:memgap_fast_leak:rate / deriv(cgroup:memgap_unreclaimable_limit:ratio[2m1s] offset 5m) > 0.7 < 4
      or (deriv(cgroup:memgap_unreclaimable_limit:ratio[2m1s]) and cgroup:memgap_fast_leak:ratio > 0.9)
        / deriv(cgroup:memgap_unreclaimable_limit:ratio[2m1s] offset 2m) > 0.7 < 4

  # The value is the seconds left. leaks.yaml has the slow form.
  # It must be well past the last half hour's high, unlike a heap that saws. After a kill, that high says nothing.
  - alert: MemgapHeadingForLimit
    expr: |
      round(clamp_min(1 - cgroup:memgap_fast_leak:ratio, 0) / cgroup:memgap_fast_leak:rate, 10)
      and cgroup:memgap_fast_leak:steadiness
      unless (
        cgroup:memgap_fast_leak:ratio - max_over_time(cgroup:memgap_unreclaimable_limit:ratio[30m] offset 5m)
          < 150 * cgroup:memgap_fast_leak:rate
        unless on (cluster, namespace, pod) time() - memgap_container_last_oom_timestamp_seconds < 40 * 60
      )
    labels: {severity: warning, pace: fast}
    annotations:
      summary: Memory is growing steadily towards its limit.
      description: >-
        {{ with $labels.container }}Container {{ . }} of pod{{ else }}Pod{{ end }} {{ $labels.namespace }}/{{ $labels.pod }}
        will be OOM-killed in about {{ $value | humanizeDuration }} if it keeps growing as in the last few minutes.
