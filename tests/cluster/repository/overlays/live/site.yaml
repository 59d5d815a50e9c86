apiVersion: apps/v1
kind: Deployment
metadata: {name: site}
spec:
  template:
    spec:
      containers:
        - name: app
          resources:
            requests: {memory: 1536Mi}
            limits: {memory: 3Gi}
