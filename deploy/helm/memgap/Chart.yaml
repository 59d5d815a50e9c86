apiVersion: v2
name: memgap
description: Both views of a Kubernetes container's memory, and the causes of the gap between them
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [memory, autoscaling, prometheus, exporter]
