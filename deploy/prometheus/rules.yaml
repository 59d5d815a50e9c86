# Written by deploy/render from the chart in deploy/helm/memgap. Make changes there.
groups:
- interval: 3m
  name: memgap-containers
  rules:
  - expr: |
      memgap_container_kubelet_wss_bytes / (
        memgap_container_request_bytes <= memgap_container_limit_bytes / 4
        unless ignoring (container) memgap_pod_level_limit_bytes
      )
      or memgap_pod_hpa_usage_bytes
        / (memgap_pod_hpa_request_bytes <= memgap_pod_level_limit_bytes / 4 > 0)
    record: cgroup:memgap_kubelet_wss_skewed_request:ratio
  - alert: MemgapRequestLimitSkew
    annotations:
      description: '{{ $of := printf "{cluster=%q,namespace=%q,workload_kind=%q,workload=%q,container=%q}"
        $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.container
        -}} {{ $times := printf "max(memgap_container_limit_bytes%s / memgap_container_request_bytes%s)"
        $of $of -}} {{ if not $labels.container }}{{ $times = printf "max(memgap_pod_level_limit_bytes%s
        / memgap_pod_hpa_request_bytes%s)" $of $of }}{{ end -}} {{ with $labels.container
        }}Container {{ . }}{{ else }}A pod{{ end }} of {{ $labels.workload_kind }}
        {{ $labels.namespace }}/{{ $labels.workload }} has a working set of {{ $value
        | humanizePercentage }} of its request {{- range query $times }}, and a limit
        of {{ .Value | humanize }} times that request{{ end }}. The autoscaler and
        eviction go by the request.'
      summary: A container looks idle against its limit, but has outgrown its request.
    expr: |
      max by (cluster, namespace, workload_kind, workload, container) (
        cgroup:memgap_kubelet_wss_skewed_request:ratio > 1
        unless (
          cgroup:memgap_kubelet_wss_skewed_request:ratio <= 1.5
          and cgroup:memgap_kubelet_wss_skewed_request:ratio offset 4h <= 1
        )
      )
      unless on (cluster, namespace, workload_kind, workload) ALERTS{alertname=~"MemgapHPAScaledBy(Cache|Skew)"}
    for: 15m
    labels:
      severity: warning
  - alert: MemgapWorkingSetWithoutRequest
    annotations:
      description: Container {{ $labels.container }} of {{ $labels.workload_kind }}
        {{ $labels.namespace }}/{{ $labels.workload }} has a working set of {{ $value
        | humanize1024 }}B and no memory request. The scheduler leaves no room for
        it, and its pod is among the first to be evicted.
      summary: A container uses much memory and requests none.
    expr: |
      max by (cluster, namespace, workload_kind, workload, container) (
        memgap_container_kubelet_wss_bytes > 268435456
        unless memgap_container_request_bytes
        unless ignoring (container) memgap_pod_request_bytes >= memgap_pod_kubelet_wss_bytes
        and ignoring (container) memgap_pod_eviction_rank
      )
    for: 15m
    labels:
      severity: warning
  - alert: MemgapMemoryPressure
    annotations:
      description: In container {{ $labels.container }} of pod {{ $labels.namespace
        }}/{{ $labels.pod }}, some process is waiting for memory {{ $value | humanizePercentage
        }} of the time.
      summary: A container is losing time to a shortage of memory.
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        rate(memgap_container_pressure_waiting_seconds_total[5m])
      ) > 0.1
    for: 15m
    labels:
      severity: warning
- name: memgap-exporters
  rules:
  - alert: MemgapExporterDown
    annotations:
      description: Every scrape of {{ $labels.instance }} in job {{ $labels.job }}
        has failed, so its alerts can't fire.
      summary: Prometheus can't scrape a memgap exporter.
    expr: up{job=~"memgap|memgap-hpa"} == 0 or up{app_kubernetes_io_name="memgap"}
      == 0
    for: 10m
    labels:
      severity: warning
  - expr: count by (cluster) (memgap_source_info)
    record: cluster:memgap_node_exporters:count
  - expr: count by (cluster) (memgap_hpa_pass_timestamp_seconds)
    record: cluster:memgap_hpa_exporters:count
  - alert: MemgapExporterAbsent
    annotations:
      description: No node{{ with $labels.cluster }} of cluster {{ . }}{{ end }} reports
        memgap's metrics, so none of its memory alerts can fire.
      summary: Prometheus has no data from memgap.
    expr: |
      max_over_time(cluster:memgap_node_exporters:count[1d]) unless cluster:memgap_node_exporters:count
      or on () absent(memgap_source_info)
    for: 15m
    labels:
      severity: warning
  - alert: MemgapHPAExporterAbsent
    annotations:
      description: serve-hpa{{ with $labels.cluster }} in cluster {{ . }}{{ end }}
        reports nothing, so none of memgap's alerts about autoscalers can fire.
      summary: Prometheus has no data from memgap's HPA exporter.
    expr: |
      max_over_time(cluster:memgap_hpa_exporters:count[1d]) unless cluster:memgap_hpa_exporters:count
      or on () absent(memgap_hpa_pass_timestamp_seconds)
    for: 15m
    labels:
      severity: warning
  - alert: MemgapKubeDataStale
    annotations:
      description: Exporter {{ $labels.instance }} has had no news of {{ $labels.resource
        }} for {{ $value | humanizeDuration }}. It still reports from the last that
        it saw.
      summary: A memgap exporter has lost its watch on the Kubernetes API.
    expr: memgap_kube_stale_seconds > 300
    for: 1m
    labels:
      severity: warning
  - alert: MemgapUnmatchedContainers
    annotations:
      description: On node {{ $labels.node }}, memgap can't match {{ $value }} of
        the containers with a cgroup.
      summary: Some containers have no memgap metrics.
    expr: memgap_unmatched_containers > 0
    for: 15m
    labels:
      severity: warning
  - alert: MemgapScrapeErrors
    annotations:
      description: On node {{ $labels.node }}, memgap had {{ $value }} {{ $labels.reason
        }} errors in the last 10 minutes. What it couldn't read is left out of its
        metrics.
      summary: A memgap exporter keeps failing to read cgroups.
    expr: round(increase(memgap_scrape_errors_total[10m])) > 0
    for: 15m
    labels:
      severity: warning
  - alert: MemgapHPASyncErrors
    annotations:
      description: Exporter {{ $labels.instance }} had {{ $value }} {{ $labels.reason
        }} errors from {{ $labels.api }} in the last 10 minutes. The HPAs themselves
        may be healthy.
      summary: memgap keeps failing to read what the autoscalers act on.
    expr: round(increase(memgap_hpa_sync_errors_total[10m])) > 0
    for: 15m
    labels:
      severity: warning
  - alert: MemgapWebConfigInvalid
    annotations:
      description: Exporter {{ $labels.instance }} still serves with the last settings
        that were valid, and won't start again with these.
      summary: A memgap exporter has rejected its new TLS or password settings.
    expr: memgap_web_config_valid == 0
    for: 15m
    labels:
      severity: warning
  - alert: MemgapUndecodableObjects
    annotations:
      description: Exporter {{ $labels.instance }} can't decode {{ $value }} of the
        {{ $labels.resource }}. Its log names them.
      summary: memgap leaves out objects that it can't decode.
    expr: memgap_kube_undecodable_objects > 0
    for: 15m
    labels:
      severity: warning
- name: memgap-hpas
  rules:
  - expr: |
      max by (cluster, namespace, horizontalpodautoscaler, workload_kind, workload) (
        memgap_hpa_metric_target{metric="memory", metric_type="Resource", target_type="Utilization"}
        and (
          memgap_hpa_metric_proposed_replicas
          >= ignoring (metric_index, metric, metric_type, target_type, container) group_left ()
          (memgap_hpa_current_replicas > memgap_hpa_min_replicas)
        )
      )
    record: hpa:memgap_memory_target_holding_replicas:ratio
  - alert: MemgapHPAScaledByCache
    annotations:
      description: '{{ $pinned := printf "memgap_hpa_held{reason=''max_replicas'',cluster=%q,namespace=%q,horizontalpodautoscaler=%q}
        == 1" $labels.cluster $labels.namespace $labels.horizontalpodautoscaler -}}
        HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler }} is {{ if
        query $pinned }}stuck at its maximum{{ else }}above its minimum{{ end }} because
        of memory, but RSS is only {{ $value | humanizePercentage }} of the request.
        More replicas won''t shrink the rest.'
      summary: An autoscaler keeps extra replicas for cache or other memory outside
        RSS.
    expr: |
      (workload:memgap_rss_request:ratio < 0.75 * workload:memgap_kubelet_wss_request:ratio)
      * ignoring (horizontalpodautoscaler) group_right () hpa:memgap_memory_target_holding_replicas:ratio ^ 0
      < 0.75 * hpa:memgap_memory_target_holding_replicas:ratio
    for: 30m
    labels:
      severity: warning
  - alert: MemgapHPAScaledBySkew
    annotations:
      description: '{{ $pinned := printf "memgap_hpa_held{reason=''max_replicas'',cluster=%q,namespace=%q,horizontalpodautoscaler=%q}
        == 1" $labels.cluster $labels.namespace $labels.horizontalpodautoscaler -}}
        HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler }} is {{ if
        query $pinned }}stuck at its maximum{{ else }}above its minimum{{ end }} because
        of memory, but RSS is only {{ $value | humanizePercentage }} of the limit.
        The HPA divides by the request.'
      summary: An autoscaler keeps extra replicas because the request is far below
        the limit.
    expr: |
      (
        workload:memgap_rss_limit:ratio
        * ignoring (horizontalpodautoscaler) group_right () hpa:memgap_memory_target_holding_replicas:ratio ^ 0
        < 0.75 * hpa:memgap_memory_target_holding_replicas:ratio
      )
      and (
        0.75 * hpa:memgap_memory_target_holding_replicas:ratio
        <= ignoring (horizontalpodautoscaler) group_left () workload:memgap_rss_request:ratio
      )
      and on (cluster, namespace, workload_kind, workload)
      workload:memgap_limit_bytes:sum / workload:memgap_hpa_request_bytes:sum >= 4
      and on (cluster, namespace, workload_kind, workload)
      (workload:memgap_kubelet_wss_request:ratio >= 1 or memgap_hpa_held{reason="max_replicas"} == 1)
    for: 30m
    labels:
      severity: warning
  - alert: MemgapHPAPinnedAtMax
    annotations:
      description: HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler
        }} asks for {{ $value }} replicas, which is more than its maxReplicas.
      summary: An autoscaler wants more replicas than its maximum allows.
    expr: |
      max by (cluster, namespace, horizontalpodautoscaler, workload_kind, workload) (memgap_hpa_metric_proposed_replicas)
      and on (cluster, namespace, horizontalpodautoscaler) memgap_hpa_held{reason="max_replicas"} == 1
      unless on (cluster, namespace, horizontalpodautoscaler) ALERTS{alertname=~"MemgapHPAScaledBy(Cache|Skew)"}
    for: 30m
    labels:
      severity: warning
  - alert: MemgapHPABlind
    annotations:
      description: HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler
        }} has no value for {{ $labels.metric }}. It can't scale in, and can scale
        out only on another metric.
      summary: One of an autoscaler's metrics has no value.
    expr: |
      max by (cluster, namespace, horizontalpodautoscaler, workload_kind, workload, metric) (memgap_hpa_metric_failed) == 1
      unless on (cluster, namespace, horizontalpodautoscaler) memgap_hpa_current_replicas == 0
    for: 15m
    labels:
      severity: warning
  - alert: MemgapHPAConflict
    annotations:
      description: At least {{ $value }} HPAs select the pods of {{ $labels.workload_kind
        }} {{ $labels.namespace }}/{{ $labels.workload }}.
      summary: Several autoscalers select the same pods, which stops them all.
    expr: |
      count by (cluster, namespace, workload_kind, workload) (
        max by (cluster, namespace, horizontalpodautoscaler, workload_kind, workload) (memgap_hpa_max_replicas)
      ) > 1
      or max by (cluster, namespace, workload_kind, workload) (memgap_hpa_held{reason="ambiguous_selector"} == 1) + 1
    for: 5m
    labels:
      severity: warning
  - alert: MemgapHPADataStale
    annotations:
      description: Exporter {{ $labels.instance }} finished its last sync of the HPAs
        {{ $value | humanizeDuration }} ago.
      summary: memgap's figures for autoscalers are old.
    expr: time() - memgap_hpa_pass_timestamp_seconds > 300
    for: 1m
    labels:
      severity: warning
- interval: 5m
  name: memgap-slow-leaks
  rules:
  - expr: max_over_time(cgroup:memgap_unreclaimable_limit:ratio[5m])
    record: cgroup:memgap_unreclaimable_limit:max_ratio5m
  - expr: |
      deriv(cgroup:memgap_unreclaimable_limit:max_ratio5m[2h]) > 0
      >= (1 - max_over_time(cgroup:memgap_unreclaimable_limit:max_ratio5m[30m])) / 21600
    record: cgroup:memgap_slow_leak:rate
  - expr: |
      max_over_time(cgroup:memgap_unreclaimable_limit:max_ratio5m[30m])
      and cgroup:memgap_slow_leak:rate
      and cgroup:memgap_unreclaimable_limit:ratio
    record: cgroup:memgap_slow_leak:ratio
  - expr: cgroup:memgap_slow_leak:rate / deriv(cgroup:memgap_unreclaimable_limit:max_ratio5m[2h]
      offset 2h) > 0.7 < 4
    record: cgroup:memgap_slow_leak:steadiness
  - alert: MemgapHeadingForLimit
    annotations:
      description: '{{ with $labels.container }}Container {{ . }} of pod{{ else }}Pod{{
        end }} {{ $labels.namespace }}/{{ $labels.pod }} will be OOM-killed in about
        {{ $value | humanizeDuration }} if it keeps growing as in the last few hours.'
      summary: Memory is growing steadily towards its limit.
    expr: |
      round(clamp_min(1 - cgroup:memgap_slow_leak:ratio, 0) / cgroup:memgap_slow_leak:rate, 600)
      and cgroup:memgap_slow_leak:steadiness
      unless (
        cgroup:memgap_slow_leak:ratio - max_over_time(cgroup:memgap_unreclaimable_limit:max_ratio5m[6h] offset 2h)
          < 3600 * cgroup:memgap_slow_leak:rate
        unless on (cluster, namespace, pod) time() - memgap_container_last_oom_timestamp_seconds < 9 * 3600
      )
    for: 30m
    labels:
      pace: slow
      severity: warning
- name: memgap-limits
  rules:
  - expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        memgap_container_unreclaimable_bytes / memgap_container_limit_bytes or memgap_pod_unreclaimable_limit_ratio
      )
    record: cgroup:memgap_unreclaimable_limit:ratio
  - alert: MemgapUnreclaimableNearLimit
    annotations:
      description: '{{ with $labels.container }}Container {{ . }} of pod{{ else }}Pod{{
        end }} {{ $labels.namespace }}/{{ $labels.pod }} has {{ $value | humanizePercentage
        }} of its limit in memory that the kernel can''t reclaim.'
      summary: A container is close to an OOM kill.
    expr: cgroup:memgap_unreclaimable_limit:ratio > 0.9
    for: 5m
    labels:
      severity: warning
  - expr: |
      deriv(cgroup:memgap_unreclaimable_limit:ratio[3m1s]) > 0
      >= (1 - cgroup:memgap_unreclaimable_limit:ratio) / 270
    record: cgroup:memgap_fast_leak:rate
  - expr: cgroup:memgap_unreclaimable_limit:ratio and cgroup:memgap_fast_leak:rate
    record: cgroup:memgap_fast_leak:ratio
  - expr: |
      cgroup:memgap_fast_leak:rate / deriv(cgroup:memgap_unreclaimable_limit:ratio[2m1s] offset 5m) > 0.7 < 4
      or (deriv(cgroup:memgap_unreclaimable_limit:ratio[2m1s]) and cgroup:memgap_fast_leak:ratio > 0.9)
        / deriv(cgroup:memgap_unreclaimable_limit:ratio[2m1s] offset 2m) > 0.7 < 4
    record: cgroup:memgap_fast_leak:steadiness
  - alert: MemgapHeadingForLimit
    annotations:
      description: '{{ with $labels.container }}Container {{ . }} of pod{{ else }}Pod{{
        end }} {{ $labels.namespace }}/{{ $labels.pod }} will be OOM-killed in about
        {{ $value | humanizeDuration }} if it keeps growing as in the last few minutes.'
      summary: Memory is growing steadily towards its limit.
    expr: |
      round(clamp_min(1 - cgroup:memgap_fast_leak:ratio, 0) / cgroup:memgap_fast_leak:rate, 10)
      and cgroup:memgap_fast_leak:steadiness
      unless (
        cgroup:memgap_fast_leak:ratio - max_over_time(cgroup:memgap_unreclaimable_limit:ratio[30m] offset 5m)
          < 150 * cgroup:memgap_fast_leak:rate
        unless on (cluster, namespace, pod) time() - memgap_container_last_oom_timestamp_seconds < 40 * 60
      )
    labels:
      pace: fast
      severity: warning
- name: memgap-nodes
  rules:
  - alert: MemgapNodeNearEviction
    annotations:
      description: Node {{ $labels.node }} has {{ $value | humanize1024 }}B left before
        the kubelet evicts. {{- with printf "memgap_pod_eviction_rank{cluster=%q,node=%q}
        == 1" $labels.cluster $labels.node | query }} Pod {{ first . | label "namespace"
        }}/{{ first . | label "pod" }} goes first.{{ end }}
      summary: The kubelet is about to evict pods for memory.
    expr: |
      min by (cluster, node) (memgap_node_available_bytes - memgap_node_eviction_threshold_bytes)
      < 0.05 * max by (cluster, node) (memgap_node_capacity_bytes)
    for: 2m
    labels:
      severity: warning
  - alert: MemgapPodEvicted
    annotations:
      description: '{{ $of := printf "{cluster=%q,namespace=%q,pod=%q}[12m]))" $labels.cluster
        $labels.namespace $labels.pod -}} Pod {{ $labels.namespace }}/{{ $labels.pod
        }} was evicted from {{ $labels.node }} for memory. {{- range print "max(max_over_time(memgap_pod_kubelet_wss_bytes"
        $of | query }} It used {{ .Value | humanize1024 }}B {{ range print "max(last_over_time(memgap_pod_request_bytes"
        $of " > 0" | query -}} against a request of {{ .Value | humanize1024 }}B{{
        else }}with no request{{ end }}.{{ end }}'
      summary: The kubelet evicted a pod because its node ran short of memory.
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod) (
        max_over_time(memgap_pod_evictions_total[10m]) - last_over_time(memgap_pod_evictions_total[10m] offset 10m)
        or max_over_time(memgap_pod_evictions_total[10m])
      ) > 0
    labels:
      severity: warning
- name: memgap-ooms
  rules:
  - alert: MemgapOOMKill
    annotations:
      description: '{{ $limit := printf "max(last_over_time(memgap_container_last_oom_limit_bytes{cluster=%q,namespace=%q,pod=%q,container=%q}[10m]))"
        $labels.cluster $labels.namespace $labels.pod $labels.container -}} {{ with
        $labels.container }}Container {{ . }} of pod{{ else }}Pod{{ end }} {{ $labels.namespace
        }}/{{ $labels.pod }} on {{ $labels.node }} was OOM-killed {{ if not $labels.scope
        }}at least once{{ else if eq $value 1.0 }}once{{ else }}{{ $value }} times{{
        end }} in the last 10 minutes. {{ if eq $labels.scope "container_limit" }}It
        reached its own limit{{ range query $limit }} of {{ .Value | humanize1024
        }}B{{ end }}. {{- else if eq $labels.scope "pod_limit" }}The pod reached its
        limit{{ range query $limit }} of {{ .Value | humanize1024 }}B{{ end }}. {{-
        else if eq $labels.scope "node" }}The node ran out of memory. No limit was
        reached. {{- else }}Whose limit it reached is unknown{{ range query $limit
        }}, but it had one of {{ .Value | humanize1024 }}B{{ end }}.{{ end }}'
      summary: The kernel killed a process for lack of memory.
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
    for: 1m
    labels:
      severity: warning
  - alert: MemgapCacheThrashing
    annotations:
      description: Container {{ $labels.container }} of pod {{ $labels.namespace }}/{{
        $labels.pod }} reads back {{ $value }} pages a second that its memory limit
        forced out. It is slowed by the disk, though it may never be OOM-killed.
      summary: A limit keeps forcing out page cache that is still in use.
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        round(rate(memgap_container_refaults_total[5m])) > 1000
        and rate(memgap_container_limit_hits_total[5m]) > 0
      )
    for: 10m
    labels:
      severity: warning
- name: memgap-views
  rules:
  - expr: group by (cluster) (memgap_source_info)
    labels:
      view_rules: loaded
    record: cluster:memgap_view_rules:info
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) (memgap_pod_hpa_request_bytes and memgap_pod_hpa_usage_bytes) > 0
      unless on (cluster, namespace, workload_kind, workload) memgap_pod_hpa_request_missing
    record: workload:memgap_hpa_request_bytes:sum
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) (memgap_pod_hpa_usage_bytes)
      and workload:memgap_hpa_request_bytes:sum
    record: workload:memgap_hpa_usage_bytes:sum
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) (
        memgap_container_rss_bytes and ignoring (container) memgap_pod_hpa_usage_bytes
      )
      and workload:memgap_hpa_request_bytes:sum
    record: workload:memgap_hpa_rss_bytes:sum
  - expr: memgap_container_rss_bytes and ignoring (container) memgap_pod_level_limit_bytes
    record: container:memgap_rss_under_pod_limit:bytes
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) (
        (memgap_pod_level_limit_bytes and ignoring (container) container:memgap_rss_under_pod_limit:bytes)
        or ignoring (container) memgap_container_limit_bytes
      )
    record: workload:memgap_limit_bytes:sum
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) (
        (memgap_container_rss_bytes and memgap_container_limit_bytes) or container:memgap_rss_under_pod_limit:bytes
      )
    record: workload:memgap_limited_rss_bytes:sum
  - expr: workload:memgap_hpa_usage_bytes:sum / workload:memgap_hpa_request_bytes:sum
    record: workload:memgap_kubelet_wss_request:ratio
  - expr: workload:memgap_limited_rss_bytes:sum / workload:memgap_limit_bytes:sum
    record: workload:memgap_rss_limit:ratio
  - expr: workload:memgap_hpa_rss_bytes:sum / workload:memgap_hpa_request_bytes:sum
    record: workload:memgap_rss_request:ratio
  - expr: (workload:memgap_hpa_usage_bytes:sum - workload:memgap_hpa_rss_bytes:sum)
      / workload:memgap_hpa_request_bytes:sum
    labels:
      cause: non_rss_memory
    record: workload:memgap_gap:ratio
  - expr: workload:memgap_rss_request:ratio - workload:memgap_rss_limit:ratio
    labels:
      cause: request_limit_skew
    record: workload:memgap_gap:ratio
  - expr: |
      sum by (cluster, namespace) (workload:memgap_hpa_usage_bytes:sum)
      / sum by (cluster, namespace) (workload:memgap_hpa_request_bytes:sum)
    record: namespace:memgap_kubelet_wss_request:ratio
  - expr: |
      sum by (cluster, namespace) (workload:memgap_limited_rss_bytes:sum)
      / sum by (cluster, namespace) (workload:memgap_limit_bytes:sum)
    record: namespace:memgap_rss_limit:ratio
  - expr: |
      sum by (cluster, namespace) (workload:memgap_hpa_usage_bytes:sum - workload:memgap_hpa_rss_bytes:sum)
      / sum by (cluster, namespace) (workload:memgap_hpa_request_bytes:sum)
    labels:
      cause: non_rss_memory
    record: namespace:memgap_gap:ratio
  - expr: |
      sum by (cluster, namespace) (workload:memgap_hpa_rss_bytes:sum)
      / sum by (cluster, namespace) (workload:memgap_hpa_request_bytes:sum)
      - namespace:memgap_rss_limit:ratio
    labels:
      cause: request_limit_skew
    record: namespace:memgap_gap:ratio
  - alert: MemgapViewsDiverge
    annotations:
      description: '{{ $of := printf "{cluster=%q,namespace=%q,workload_kind=%q,workload=%q}"
        $labels.cluster $labels.namespace $labels.workload_kind $labels.workload -}}
        {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }}
        has a working set of {{ range print "workload:memgap_kubelet_wss_request:ratio"
        $of | query }}{{ .Value | humanizePercentage }}{{ end }} of its request {{-
        range print "workload:memgap_rss_limit:ratio" $of | query }} and an RSS of
        {{ .Value | humanizePercentage }} of its limit{{ end }}. The gap is {{ $value
        | humanizePercentage }}, and its main cause is {{ $labels.cause }}.'
      summary: A console and the autoscaler disagree about this workload's memory.
    expr: |
      (
        sum without (cause) (workload:memgap_gap:ratio)
        and abs(sum without (cause) (workload:memgap_gap:ratio)) > 0.5
      )
      * ignoring (cause) group_right ()
      topk without (cause) (1, abs(avg_over_time(workload:memgap_gap:ratio[1h])) and workload:memgap_gap:ratio) ^ 0
      and on (cluster, namespace, workload_kind, workload) (
        workload:memgap_kubelet_wss_request:ratio > 1
        unless (workload:memgap_kubelet_wss_request:ratio <= 1.5 and workload:memgap_kubelet_wss_request:ratio offset 4h <= 1)
        or sum without (cause) (workload:memgap_gap:ratio) < 0
        or memgap_hpa_metric_value > 1.1 * memgap_hpa_metric_target{metric="memory"}
        or memgap_hpa_metric_value >= 0.75 * memgap_hpa_metric_target{metric="memory"}
        and on (cluster, namespace, workload_kind, workload)
        workload:memgap_rss_request:ratio < 0.75 * workload:memgap_kubelet_wss_request:ratio
      )
      unless on (cluster, namespace, workload_kind, workload)
      ALERTS{alertname=~"MemgapRequestLimitSkew|MemgapHPAScaledBy(Cache|Skew)"}
    for: 30m
    labels:
      severity: info
