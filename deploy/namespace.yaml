apiVersion: v1
kind: Namespace
metadata:
  name: memgap
  labels:
    # The pods are unprivileged, but the other two Pod Security levels forbid every hostPath, even a read-only one.
    pod-security.kubernetes.io/enforce: privileged
