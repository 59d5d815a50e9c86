apiVersion: apps/v1
kind: Deployment
metadata: {name: site}
spec:
  selector: {matchLabels: {app: site}}
  template:
    metadata: {labels: {app: site}}
    spec:
      containers:
        - name: app
          image: app
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: alike}
spec:
  selector: {matchLabels: {app: alike}}
  template:
    metadata: {labels: {app: alike}}
    spec:
      containers:
        - name: app
          image: app
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unlike}
spec:
  selector: {matchLabels: {app: unlike}}
  template:
    metadata: {labels: {app: unlike}}
    spec:
      containers:
        - name: app
          image: app
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 2Gi}
