{{- range $name := list "api" "worker" }}
{{- $values := index $.Values $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels:
    helm.sh/chart: {{ $.Chart.Name }}-{{ $.Chart.Version }}
    app.kubernetes.io/instance: {{ $.Release.Name }}
    app.kubernetes.io/managed-by: {{ $.Release.Service }}
spec:
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata: {labels: {app: {{ $name }}}}
    spec:
      containers:
        - {name: app, image: app, resources: {{ toJson $values.resources }}}
        {{- with $values.sidecar }}
        - {name: proxy, image: proxy, resources: {{ toJson .resources }}}
        {{- end }}
{{- end }}
