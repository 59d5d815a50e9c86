apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: argo, namespace: argocd}
spec:
  destination: {namespace: argo}
  source:
    path: charts/shop
    helm:
      values: |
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
