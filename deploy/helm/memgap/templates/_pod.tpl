{{/*
What the two exporters' pod templates share. "args" begins the command line.
"env", "mounts" and "volumes" are the exporter's own, and may be left out.
*/}}
{{- define "memgap.pod" -}}
{{- $all := .root.Values -}}
{{- $own := get $all .exporter.values -}}
{{- $web := include "memgap.webAdditions" .root | fromYaml -}}
metadata:
  labels:
    {{- include "memgap.labels" (dict "root" .root "exporter" .exporter "labels" $own.podLabels) | nindent 4 }}
  {{- with merge $web.annotations ($own.podAnnotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "memgap.accountName" . | quote }}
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
        {{- concat .args $log $web.args ($own.extraArgs | default list) | toYaml | nindent 8 }}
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
      {{- with .env }}
      env:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with concat (.mounts | default list) $web.mounts ($own.extraVolumeMounts | default list) }}
      volumeMounts:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with concat (.volumes | default list) $web.volumes ($own.extraVolumes | default list) }}
  volumes:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}
