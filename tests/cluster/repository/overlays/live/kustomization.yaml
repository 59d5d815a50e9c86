namespace: live
resources: [../../base, hpa.yaml]
patches:
  - path: site.yaml
