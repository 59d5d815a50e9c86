{{/* The file for --web.config.file, or nothing if no value asks for one. */}}
{{- define "memgap.webConfig" -}}
{{- $tls := (.Values.web).tls | default dict }}
{{- if and $tls.clientSecretName (not $tls.secretName) }}
{{- fail "web.tls.clientSecretName needs web.tls.secretName: client certificates work only with TLS" }}
{{- end }}
{{- if and $tls.clientAllowedSans (not $tls.clientSecretName) }}
{{- fail "web.tls.clientAllowedSans needs web.tls.clientSecretName, which turns client certificates on" }}
{{- end }}
{{- if $tls.secretName }}
tls_server_config:
  cert_file: /etc/memgap/tls/tls.crt
  key_file: /etc/memgap/tls/tls.key
  {{- if $tls.clientSecretName }}
  client_auth_type: RequireAndVerifyClientCert
  client_ca_file: /etc/memgap/tls/ca.crt
  {{- end }}
  {{- with $tls.clientAllowedSans }}
  client_allowed_sans: {{ toJson . }}
  {{- end }}
{{- end }}
{{- with ((.Values.web).basicAuth).users }}
basic_auth_users: {{ toJson . }}
{{- end }}
{{- with (.Values.web).headers }}
http_server_config:
  headers: {{ toJson . }}
{{- end }}
{{- end -}}

{{/* What that file adds to each exporter's pod. The Secrets are mounted whole, so that changes reach the exporter. */}}
{{- define "memgap.webAdditions" -}}
{{- $secrets := dict }}
{{- $args := list }}
{{- if include "memgap.webConfig" . }}
{{- $_ := set $secrets "web" (printf "%s-web" (include "memgap.fullname" .)) }}
{{- $args = list "--web.config.file=/etc/memgap/web/web.yaml" }}
{{- end }}
{{- with ((.Values.web).tls).secretName }}
{{- $_ := set $secrets "tls" . }}
{{- end }}
{{- $mounts := list }}
{{- $volumes := list }}
{{- range $name, $secret := $secrets }}
{{- $mounts = append $mounts (dict "name" $name "mountPath" (print "/etc/memgap/" $name) "readOnly" true) }}
{{- $volumes = append $volumes (dict "name" $name "secret" (dict "secretName" $secret)) }}
{{- end }}
{{- /* A running exporter refuses to drop one of these, so a change among them rolls the pods. */}}
{{- $tls := (.Values.web).tls | default dict }}
{{- $protections := list }}
{{- range $name, $value := dict "client-certificates" $tls.clientSecretName "client-names" $tls.clientAllowedSans "passwords" ((.Values.web).basicAuth).users }}
{{- if $value }}
{{- $protections = append $protections $name }}
{{- end }}
{{- end }}
{{- $annotations := dict }}
{{- with $protections }}
{{- $_ := set $annotations "memgap/requires" (join "," .) }}
{{- end }}
{{- dict "args" $args "mounts" $mounts "volumes" $volumes "annotations" $annotations | toYaml }}
{{- end -}}

{{/* What a monitor's endpoint needs to get past it. */}}
{{- define "memgap.webClient" -}}
{{- $tls := (.Values.web).tls | default dict }}
{{- if $tls.secretName }}
scheme: https
tlsConfig:
  serverName: {{ $tls.serverName | required "with TLS, a monitor needs web.tls.serverName: a name in the certificate" | quote }}
  ca:
    secret: {name: {{ quote $tls.secretName }}, key: ca.crt}
  {{- with $tls.clientSecretName }}
  cert:
    secret: {name: {{ quote . }}, key: tls.crt}
  keySecret: {name: {{ quote . }}, key: tls.key}
  {{- end }}
{{- end }}
{{- if ((.Values.web).basicAuth).users }}
{{- $secret := .Values.web.basicAuth.secretName | required "with basic auth, a monitor needs web.basicAuth.secretName" }}
basicAuth:
  username: {name: {{ quote $secret }}, key: username}
  password: {name: {{ quote $secret }}, key: password}
{{- end }}
{{- end -}}
