apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: flux, namespace: flux}
spec:
  chart:
    spec: {chart: ./charts/shop, sourceRef: {kind: GitRepository, name: main}}
  values:
    api:
      resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}
      sidecar:
        resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}
    worker:
      resources:
        requests:
          memory: 1Gi
        limits:
          memory: 2Gi
