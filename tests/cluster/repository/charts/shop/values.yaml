# All three start out the same, so only their keys tell them apart.
api:
  resources:
    requests:
      memory: 1Gi # for now
    limits:
      memory: 2Gi
  sidecar:
    resources:
      requests: {memory: "1024Mi"}
      limits: {memory: 2Gi}
worker:
  resources:
    requests:
      memory: '1Gi'
    limits:
      memory: 2Gi
