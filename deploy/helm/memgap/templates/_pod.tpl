{{/*
What the two exporters' pod templates share. "args" begins the command line.
It ends inside the container, so that the caller can add to the container and then to the pod.
*/}}
{{- define "memgap.pod" -}}
{{- $all := .root.Values -}}
{{- $own := get $all .exporter.values -}}
metadata:
  labels:
    {{- include "memgap.labels" (dict "root" .root "exporter" .exporter "labels" $own.podLabels) | nindent 4 }}
  {{- with $own.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ .exporter.name | quote }}
  enableServiceLinks: false
  {{- $optional := pick $own "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
  {{- $_ := set $optional "imagePullSecrets" $all.imagePullSecrets }}
  {{- $_ := set $optional "securityContext" $all.podSecurityContext }}
  {{- range $field, $value := $optional }}
  {{- if $value }}
  {{- dict $field $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  containers:
    - name: memgap
      image: {{ include "memgap.image" .root | quote }}
      imagePullPolicy: {{ $all.image.pullPolicy }}
      args:
        {{- $log := list (print "--log.level=" $all.log.level) (print "--log.format=" $all.log.format) }}
        {{- concat .args $log ($own.extraArgs | default list) | toYaml | nindent 8 }}
      ports:
        - name: metrics
          containerPort: {{ include "memgap.port" . }}
      # Patient, because a node that is short of memory is slow, and that is when its figures are wanted.
      livenessProbe:
        httpGet:
          path: /healthz
          port: metrics
        periodSeconds: 30
        timeoutSeconds: 10
        failureThreshold: 5
      readinessProbe:
        httpGet:
          path: /readyz
          port: metrics
        timeoutSeconds: 5
      resources:
        {{- $own.resources | default dict | toYaml | nindent 8 }}
      securityContext:
        {{- $all.securityContext | default dict | toYaml | nindent 8 }}
{{- end -}}

{{/* An exporter's service account, bound to the ClusterRole of the same name. */}}
{{- define "memgap.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "memgap.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "memgap.metadata" (merge (dict "clusterWide" true) .) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .exporter.name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .exporter.name | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}
