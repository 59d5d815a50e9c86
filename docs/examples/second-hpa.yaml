apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: api-cpu}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  maxReplicas: 6
  targetCPUUtilizationPercentage: 80
