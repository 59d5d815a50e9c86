{{- $exporter := include "memgap.exporters" . | fromYamlArray | first }}
{{- $this := dict "root" . "exporter" $exporter }}
{{- include "memgap.account" $this }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "memgap.metadata" (dict "root" . "exporter" $exporter "clusterWide" true) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "memgap.metadata" $this | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "memgap.selector" $this | nindent 6 }}
  {{- with .Values.nodeExporter.updateStrategy }}
  updateStrategy:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  template:
    {{- include "memgap.pod" (dict "root" . "exporter" $exporter "args" (list "serve")) | nindent 4 }}
          # Not flags, so that `kubectl exec ... memgap doctor` has them too.
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: MEMGAP_PATH_CGROUP
              value: /host/sys/fs/cgroup
            - name: MEMGAP_EVICTION_THRESHOLD
              value: {{ .Values.nodeExporter.evictionThreshold | quote }}
          volumeMounts:
            - name: cgroup
              mountPath: /host/sys/fs/cgroup
              readOnly: true
      volumes:
        - name: cgroup
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
