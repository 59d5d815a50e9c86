# For a Prometheus without the operator, running in the cluster. It needs list and watch on pods.
# These jobs add no namespace, pod or container label, so every such label is that of the pod that was measured.
scrape_configs:
  - job_name: memgap
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=memgap,app.kubernetes.io/component=node-exporter
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: metrics;(Pending|Running)
        action: keep
      # The node's name, so that a new exporter pod carries on the same series.
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance

  - job_name: memgap-hpa
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=memgap,app.kubernetes.io/component=hpa-exporter
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: metrics;(Pending|Running)
        action: keep
