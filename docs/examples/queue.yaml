apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata: {name: worker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  maxReplicas: 5
  metrics:
    - type: External
      external:
        metricName: undelivered_messages
        metricSelector: {matchLabels: {queue: orders}}
        targetAverageValue: "1"
status:
  currentReplicas: 5
  desiredReplicas: 5
  currentMetrics:
    - type: External
      external:
        metricName: undelivered_messages
        metricSelector: {matchLabels: {queue: orders}}
        currentAverageValue: 200m
        currentValue: "0"
