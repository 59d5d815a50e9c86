apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - memgap.yaml
images:
  - name: localhost/memgap
    # Where you pushed the image. Add newTag or digest to choose another than the manifests' own version.
    newName: localhost/memgap
