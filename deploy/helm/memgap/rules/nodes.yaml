name: memgap-nodes
rules:
  # The pod is in the text and not in a label, so that a change of order doesn't start the alert anew.
  - alert: MemgapNodeNearEviction
    expr: |
      min by (cluster, node) (memgap_node_available_bytes - memgap_node_eviction_threshold_bytes)
      < ${evictionHeadroomRatio} * max by (cluster, node) (memgap_node_capacity_bytes)
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: The kubelet is about to evict pods for memory.
      description: >-
        Node {{ $labels.node }} has {{ $value | humanize1024 }}B left before the kubelet evicts.
        {{- with printf "memgap_pod_eviction_rank{cluster=%q,node=%q} == 1" $labels.cluster $labels.node | query }}
        Pod {{ first . | label "namespace" }}/{{ first . | label "pod" }} goes first.{{ end }}

  # The counter appears with a pod's first eviction. An exporter counts only those that happen while it runs.
  - alert: MemgapPodEvicted
    expr: |
      max by (cluster, node, namespace, workload_kind, workload, pod) (
        max_over_time(memgap_pod_evictions_total[10m]) - last_over_time(memgap_pod_evictions_total[10m] offset 10m)
        or max_over_time(memgap_pod_evictions_total[10m])
      ) > 0
    labels: {severity: warning}
    annotations:
      summary: The kubelet evicted a pod because its node ran short of memory.
      description: >-
        {{ $of := printf "{cluster=%q,namespace=%q,pod=%q}[12m]))" $labels.cluster $labels.namespace $labels.pod -}}
        Pod {{ $labels.namespace }}/{{ $labels.pod }} was evicted from {{ $labels.node }} for memory.
        {{- range print "max(max_over_time(memgap_pod_kubelet_wss_bytes" $of | query }}
        It used {{ .Value | humanize1024 }}B
        {{ range print "max(last_over_time(memgap_pod_request_bytes" $of " > 0" | query -}}
        against a request of {{ .Value | humanize1024 }}B{{ else }}with no request{{ end }}.{{ end }}
