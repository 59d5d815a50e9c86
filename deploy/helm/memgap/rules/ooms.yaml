name: memgap-ooms
rules:
  # Kills are counted by subtraction, because increase() extrapolates and misses a counter's first value.
  # The highest value counts, so that an alert keeps its scope when the exporter restarts and its counter falls to 0.
  # The rest is for kills that the exporter did not record, as with --sample.interval=0. Those have no scope or count.
  - alert: MemgapOOMKill
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container, scope) (
        (
          max_over_time(memgap_container_ooms_total[10m]) > 0
          unless ignoring (instance) last_over_time(memgap_container_ooms_total[1h] offset 10m)
          and on (cluster, node) memgap_source_info offset 10m
        )
        or last_over_time(memgap_container_ooms_total[10m]) - min_over_time(memgap_container_ooms_total[11m]) > 0
        or max_over_time(memgap_container_ooms_total[10m]) - memgap_container_ooms_total offset 10m > 0
      )
      or on (cluster, namespace, pod)
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        increase(memgap_container_oom_kills_total[9m]) > 0
        or (
          memgap_container_oom_kills_total > 0
          unless on (cluster, namespace, pod, container) last_over_time(memgap_container_oom_kills_total[1h] offset 9m)
          and on (cluster, node) memgap_source_info offset 9m
        )
        or max_over_time(memgap_container_last_oom_timestamp_seconds[9m]) > time() - 540
      ) ^ 0
      or on (cluster, namespace, pod)
      max by (cluster, node, namespace, workload_kind, workload, pod) (increase(memgap_pod_oom_kills_total[9m]) > 0) ^ 0
    # The wait lets the pod's status catch up with its counter, so that one kill makes one alert.
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: The kernel killed a process for lack of memory.
      description: >-
        {{ $limit := printf "max(last_over_time(memgap_container_last_oom_limit_bytes{cluster=%q,namespace=%q,pod=%q,container=%q}[10m]))"
        $labels.cluster $labels.namespace $labels.pod $labels.container -}}
        {{ with $labels.container }}Container {{ . }} of pod{{ else }}Pod{{ end }} {{ $labels.namespace }}/{{ $labels.pod }}
        on {{ $labels.node }} was OOM-killed
        {{ if not $labels.scope }}at least once{{ else if eq $value 1.0 }}once{{ else }}{{ $value }} times{{ end }}
        in the last 10 minutes.
        {{ if eq $labels.scope "container_limit" }}It reached its own limit{{ range query $limit }} of {{ .Value | humanize1024 }}B{{ end }}.
        {{- else if eq $labels.scope "pod_limit" }}The pod reached its limit{{ range query $limit }} of {{ .Value | humanize1024 }}B{{ end }}.
        {{- else if eq $labels.scope "node" }}The node ran out of memory. No limit was reached.
        {{- else }}Whose limit it reached is unknown{{ range query $limit }}, but it had one of {{ .Value | humanize1024 }}B{{ end }}.{{ end }}

  # Hits alone are normal for a container that reads a file once. Refaults alone can come from a node that is short.
  - alert: MemgapCacheThrashing
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        round(rate(memgap_container_refaults_total[5m])) > ${refaultsPerSecond}
        and rate(memgap_container_limit_hits_total[5m]) > 0
      )
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: A limit keeps forcing out page cache that is still in use.
      description: >-
        Container {{ $labels.container }} of pod {{ $labels.namespace }}/{{ $labels.pod }} reads back {{ $value }} pages a
        second that its memory limit forced out. It is slowed by the disk, though it may never be OOM-killed.
