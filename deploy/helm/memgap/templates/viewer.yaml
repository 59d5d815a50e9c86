{{- /* What `memgap top`, `node`, `explain`, `oom` and `advise` read. The pod proxy is granted in the exporters' namespace alone. */}}
{{- if and ((.Values.rbac).viewer).create (include "memgap.unlessOff" .Values.rbac.create) }}
{{- $name := printf "%s-viewer" (include "memgap.fullname" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "memgap.metadata" (dict "root" . "name" $name "clusterWide" true) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [events, limitranges, nodes, pods, resourcequotas]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list]
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, list]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list]
  {{- include "memgap.scaleAndMetricRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "memgap.metadata" (dict "root" . "name" $name) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [get]
{{- with .Values.rbac.viewer.subjects }}
{{- $subjects := . }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "memgap.metadata" (dict "root" $ "name" $name "clusterWide" (eq $kind "ClusterRole")) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name | quote }}
subjects:
  {{- toYaml $subjects | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
