namespace: preview
namePrefix: new-
resources: [../../base]
patches:
  - target: {kind: Deployment, name: si.*}
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/resources/requests/memory
        value: 1Gi
      - {op: replace, path: /spec/template/spec/containers/0/resources/limits, value: {memory: 2Gi}}
