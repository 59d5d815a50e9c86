{{- /*
Each file in rules/ is one group, with ${name} where a threshold goes.
They aren't Helm templates, so that Prometheus's own templates need no escaping in them.
*/}}
{{- if .Values.prometheusRule.enabled }}
{{- $options := .Values.prometheusRule }}
{{- $changes := $options.alerts | default dict | deepCopy }}
{{- if not .Values.hpaExporter.enabled }}
  {{- $_ := set $changes "MemgapHPAExporterAbsent" (dict "enabled" false) }}
{{- end }}
{{- if not (include "memgap.unlessOff" .Values.nodeExporter.enabled) }}
  {{- $_ := set $changes "MemgapExporterAbsent" (dict "enabled" false) }}
{{- end }}
{{- /* Repeated from values.yaml for `helm upgrade --reuse-values`: see memgap.unlessOff. */}}
{{- $thresholds := dict "fastLeakSeconds" 270 "slowLeakSeconds" 21600 "refaultsPerSecond" 1000 }}
{{- range $name, $threshold := $options.thresholds }}
  {{- $_ := set $thresholds $name $threshold }}
{{- end }}
{{- $groups := list }}
{{- $alerts := list }}

{{- range $path, $_ := .Files.Glob "rules/*.yaml" }}
  {{- $text := include "memgap.withNamespaceLabel" (dict "root" $ "text" ($.Files.Get $path)) }}
  {{- range $name, $threshold := $thresholds }}
    {{- $text = replace (printf "${%s}" $name) (toJson $threshold) $text }}
  {{- end }}
  {{- with regexFind "\\$\\{\\w+\\}" $text }}
    {{- fail (printf "%s needs a number for %s in prometheusRule.thresholds" $path .) }}
  {{- end }}
  {{- $group := fromYaml $text }}
  {{- with $group.Error }}
    {{- fail (printf "%s: %s" $path .) }}
  {{- end }}

  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- $change := get $changes ($rule.alert | default "") | default dict }}
    {{- if $rule.alert }}
      {{- $alerts = append $alerts $rule.alert }}
      {{- if regexMatch "^https?://" ($options.runbookUrl | default "") }}
        {{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" $options.runbookUrl (lower $rule.alert)) }}
      {{- end }}
      {{- $_ := set $rule "labels" (merge (pick $change "severity") ($change.labels | default dict) $rule.labels ($options.alertLabels | default dict)) }}
      {{- with $change.for }}{{ $_ := set $rule "for" . }}{{ end }}
    {{- end }}
    {{- if dig "enabled" true $change }}
      {{- $rules = append $rules $rule }}
    {{- end }}
  {{- end }}
  {{- if and $rules (or $options.overviewRules (ne $group.name "memgap-overview")) }}
    {{- $groups = append $groups (set $group "rules" $rules) }}
  {{- end }}
{{- end }}

{{- range $name, $_ := $changes }}
  {{- if not (has $name $alerts) }}
    {{- fail (printf "prometheusRule.alerts: there is no alert %s; choose from %s" $name (join ", " (uniq $alerts))) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "memgap.metadata" (dict "root" . "labels" $options.labels) | nindent 2 }}
spec:
  {{- dict "groups" $groups | toYaml | nindent 2 }}
{{- end }}
