apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: site}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: site}
  maxReplicas: 70
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
    - type: Resource
      resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}
