apiVersion: v2
name: memgap
description: Both views of a Kubernetes container's memory, and the causes of the gap between them
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [memory, autoscaling, prometheus, exporter]
