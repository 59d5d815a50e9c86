# Written by deploy/render from the chart in deploy/helm/memgap. Make changes there.
groups:
- name: memgap-containers
  rules:
  - alert: MemgapRequestLimitSkew
    annotations:
      description: '{{ $of := printf "{cluster=%q,namespace=%q,workload_kind=%q,workload=%q,container=%q}"
        $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.container
        -}} Container {{ $labels.container }} of {{ $labels.workload_kind }} {{ $labels.namespace
        }}/{{ $labels.workload }} has a working set of {{ $value | humanizePercentage
        }} of its request {{- range printf "max(memgap_container_limit_request_ratio%s)"
        $of | query }}, and a limit of {{ .Value | humanize }} times that request{{
        end }}. The autoscaler and eviction go by the request.'
      runbook_url: docs/runbook.md#memgaprequestlimitskew
      summary: A container looks idle against its limit, but has outgrown its request.
    expr: |
      max by (cluster, namespace, workload_kind, workload, container) (
        memgap_container_kubelet_wss_request_ratio > 1
        and memgap_container_limit_request_ratio >= 4
      )
    for: 15m
    labels:
      severity: warning
  - alert: MemgapUnreclaimableNearLimit
    annotations:
      description: Container {{ $labels.container }} of pod {{ $labels.namespace }}/{{
        $labels.pod }} has {{ $value | humanizePercentage }} of its limit in memory
        that the kernel can't reclaim.
      runbook_url: docs/runbook.md#memgapunreclaimablenearlimit
      summary: A container is close to an OOM kill.
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod, container) (
        memgap_container_unreclaimable_bytes / memgap_container_limit_bytes
      ) > 0.9
    for: 5m
    labels:
      severity: warning
  - alert: MemgapOOMKill
    annotations:
      description: Pod {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.node
        }} lost about {{ $value }} of its processes to the OOM killer in the last
        10 minutes{{ with $labels.container }}, in container {{ . }}{{ end }}.
      runbook_url: docs/runbook.md#memgapoomkill
      summary: The kernel killed a process for lack of memory.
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
    labels:
      severity: warning
  - alert: MemgapMemoryPressure
    annotations:
      description: In container {{ $labels.container }} of pod {{ $labels.namespace
        }}/{{ $labels.pod }}, some process is waiting for memory {{ $value | humanizePercentage
        }} of the time.
      runbook_url: docs/runbook.md#memgapmemorypressure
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
      runbook_url: docs/runbook.md#memgapexporterdown
      summary: Prometheus can't scrape a memgap exporter.
    expr: up{job=~"memgap|memgap-hpa"} == 0 or up{app_kubernetes_io_name="memgap"}
      == 0
    for: 10m
    labels:
      severity: warning
  - alert: MemgapExporterAbsent
    annotations:
      description: 0 nodes report memgap's metrics, so none of its memory alerts can
        fire.
      runbook_url: docs/runbook.md#memgapexporterabsent
      summary: Prometheus has no data from memgap.
    expr: absent(memgap_source_info)
    for: 15m
    labels:
      severity: warning
  - alert: MemgapKubeDataStale
    annotations:
      description: Exporter {{ $labels.instance }} has had no news of {{ $labels.resource
        }} for {{ $value | humanizeDuration }}. It still reports from the last that
        it saw.
      runbook_url: docs/runbook.md#memgapkubedatastale
      summary: A memgap exporter has lost its watch on the Kubernetes API.
    expr: memgap_kube_stale_seconds > 300
    for: 1m
    labels:
      severity: warning
  - alert: MemgapUnmatchedContainers
    annotations:
      description: On node {{ $labels.node }}, memgap can't match {{ $value }} of
        the containers with a cgroup.
      runbook_url: docs/runbook.md#memgapunmatchedcontainers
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
      runbook_url: docs/runbook.md#memgapscrapeerrors
      summary: A memgap exporter keeps failing to read cgroups.
    expr: round(increase(memgap_scrape_errors_total[10m])) > 0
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
      description: HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler
        }} is above its minimum because of memory, but RSS is only {{ $value | humanizePercentage
        }} of the request. More replicas won't shrink the rest.
      runbook_url: docs/runbook.md#memgaphpascaledbycache
      summary: An autoscaler keeps extra replicas for cache or other memory outside
        RSS.
    expr: |
      workload:memgap_rss_request:ratio
      * ignoring (horizontalpodautoscaler) group_right () hpa:memgap_memory_target_holding_replicas:ratio ^ 0
      < 0.75 * hpa:memgap_memory_target_holding_replicas:ratio
    for: 30m
    labels:
      severity: warning
  - alert: MemgapHPAScaledBySkew
    annotations:
      description: HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler
        }} is above its minimum because of memory, but RSS is only {{ $value | humanizePercentage
        }} of the limit. The HPA divides by the request.
      runbook_url: docs/runbook.md#memgaphpascaledbyskew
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
      and on (cluster, namespace, workload_kind, workload) memgap_container_limit_request_ratio >= 4
    for: 30m
    labels:
      severity: warning
  - alert: MemgapHPAPinnedAtMax
    annotations:
      description: HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler
        }} asks for {{ $value }} replicas, which is more than its maxReplicas.
      runbook_url: docs/runbook.md#memgaphpapinnedatmax
      summary: An autoscaler wants more replicas than its maximum allows.
    expr: |
      max by (cluster, namespace, horizontalpodautoscaler, workload_kind, workload) (memgap_hpa_metric_proposed_replicas)
      and on (cluster, namespace, horizontalpodautoscaler) memgap_hpa_held{reason="max_replicas"} == 1
    for: 30m
    labels:
      severity: warning
  - alert: MemgapHPABlind
    annotations:
      description: HPA {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler
        }} has no value for {{ $labels.metric }}. It can't scale in, and can scale
        out only on another metric.
      runbook_url: docs/runbook.md#memgaphpablind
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
      runbook_url: docs/runbook.md#memgaphpaconflict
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
      description: Exporter {{ $labels.instance }} finished its last pass over the
        HPAs {{ $value | humanizeDuration }} ago.
      runbook_url: docs/runbook.md#memgaphpadatastale
      summary: memgap's figures for autoscalers are old.
    expr: time() - memgap_hpa_pass_timestamp_seconds > 300
    for: 1m
    labels:
      severity: warning
- name: memgap-nodes
  rules:
  - alert: MemgapNodeNearEviction
    annotations:
      description: Node {{ $labels.node }} has {{ $value | humanize1024 }}B left before
        the kubelet evicts. {{- with printf "memgap_pod_eviction_rank{cluster=%q,node=%q}
        == 1" $labels.cluster $labels.node | query }} Pod {{ first . | label "namespace"
        }}/{{ first . | label "pod" }} goes first.{{ end }}
      runbook_url: docs/runbook.md#memgapnodeneareviction
      summary: The kubelet is about to evict pods for memory.
    expr: |
      min by (cluster, node) (memgap_node_available_bytes - memgap_node_eviction_threshold_bytes)
      < 0.05 * max by (cluster, node) (memgap_node_capacity_bytes)
    for: 2m
    labels:
      severity: warning
  - alert: MemgapWorkingSetWithoutRequest
    annotations:
      description: Container {{ $labels.container }} of {{ $labels.workload_kind }}
        {{ $labels.namespace }}/{{ $labels.workload }} has a working set of {{ $value
        | humanize1024 }}B and no memory request. The scheduler leaves no room for
        it, and its pod is among the first to be evicted.
      runbook_url: docs/runbook.md#memgapworkingsetwithoutrequest
      summary: A container uses much memory and requests none.
    expr: |
      max by (cluster, namespace, workload_kind, workload, container) (
        (memgap_container_kubelet_wss_bytes > 268435456 unless memgap_container_request_bytes)
        and ignoring (container) (
          memgap_pod_eviction_rank unless memgap_pod_request_bytes >= memgap_pod_kubelet_wss_bytes
        )
      )
    for: 15m
    labels:
      severity: warning
- name: memgap-views
  rules:
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) (memgap_container_kubelet_wss_bytes and memgap_container_request_bytes)
      / sum by (cluster, namespace, workload_kind, workload) (memgap_container_request_bytes and memgap_container_kubelet_wss_bytes)
    record: workload:memgap_kubelet_wss_request:ratio
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) (memgap_container_rss_bytes and memgap_container_limit_bytes)
      / sum by (cluster, namespace, workload_kind, workload) (memgap_container_limit_bytes and memgap_container_rss_bytes)
    record: workload:memgap_rss_limit:ratio
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) (memgap_container_rss_bytes and memgap_container_request_bytes)
      / sum by (cluster, namespace, workload_kind, workload) (memgap_container_request_bytes and memgap_container_rss_bytes)
    record: workload:memgap_rss_request:ratio
  - expr: |
      sum by (cluster, namespace, workload_kind, workload) ((memgap_container_kubelet_wss_bytes - memgap_container_rss_bytes) and memgap_container_request_bytes)
      / sum by (cluster, namespace, workload_kind, workload) (memgap_container_request_bytes and memgap_container_rss_bytes)
    labels:
      cause: non_rss_memory
    record: workload:memgap_gap:ratio
  - expr: workload:memgap_rss_request:ratio - workload:memgap_rss_limit:ratio
    labels:
      cause: request_limit_skew
    record: workload:memgap_gap:ratio
  - expr: |
      sum by (cluster, namespace) (memgap_container_kubelet_wss_bytes and memgap_container_request_bytes)
      / sum by (cluster, namespace) (memgap_container_request_bytes and memgap_container_kubelet_wss_bytes)
    record: namespace:memgap_kubelet_wss_request:ratio
  - expr: |
      sum by (cluster, namespace) (memgap_container_rss_bytes and memgap_container_limit_bytes)
      / sum by (cluster, namespace) (memgap_container_limit_bytes and memgap_container_rss_bytes)
    record: namespace:memgap_rss_limit:ratio
  - expr: |
      sum by (cluster, namespace) ((memgap_container_kubelet_wss_bytes - memgap_container_rss_bytes) and memgap_container_request_bytes)
      / sum by (cluster, namespace) (memgap_container_request_bytes and memgap_container_rss_bytes)
    labels:
      cause: non_rss_memory
    record: namespace:memgap_gap:ratio
  - expr: |
      sum by (cluster, namespace) (memgap_container_rss_bytes and memgap_container_request_bytes)
      / sum by (cluster, namespace) (memgap_container_request_bytes and memgap_container_rss_bytes)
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
      runbook_url: docs/runbook.md#memgapviewsdiverge
      summary: A console and the autoscaler disagree about this workload's memory.
    expr: |
      (
        sum without (cause) (workload:memgap_gap:ratio)
        and abs(sum without (cause) (workload:memgap_gap:ratio)) > 0.5
      )
      * ignoring (cause) group_right ()
      topk without (cause) (1, abs(avg_over_time(workload:memgap_gap:ratio[1h])) and workload:memgap_gap:ratio) ^ 0
    for: 30m
    labels:
      severity: info
