{{- if .Values.hpaExporter.enabled }}
{{- $exporter := include "memgap.exporters" . | fromYamlArray | last }}
{{- $this := dict "root" . "exporter" $exporter }}
{{- include "memgap.account" $this }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "memgap.metadata" (dict "root" . "exporter" $exporter "clusterWide" true) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list, watch]
  # An HPA's target can be of any other kind. Its scale holds only a replica count and a selector.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  # In these two groups, each metric is a resource.
  - apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io]
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "memgap.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  # Two at once would double every series.
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "memgap.selector" $this | nindent 6 }}
  template:
    {{- include "memgap.pod" (dict "root" . "exporter" $exporter "args" (list "serve-hpa")) | nindent 4 }}
{{- end }}
