# Written by deploy/render from the chart in deploy/helm/memgap. Make changes there.
apiVersion: v1
kind: Namespace
metadata:
  name: memgap
  labels:
    # The pods are unprivileged, but the other two Pod Security levels forbid every hostPath, even a read-only one.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "memgap-hpa"
  namespace: "memgap"
  labels:
    app.kubernetes.io/component: hpa-exporter
    app.kubernetes.io/instance: memgap
    app.kubernetes.io/name: memgap
    app.kubernetes.io/version: 0.2.0
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "memgap"
  namespace: "memgap"
  labels:
    app.kubernetes.io/component: node-exporter
    app.kubernetes.io/instance: memgap
    app.kubernetes.io/name: memgap
    app.kubernetes.io/version: 0.2.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "memgap-hpa"
  labels:
    app.kubernetes.io/component: hpa-exporter
    app.kubernetes.io/instance: memgap
    app.kubernetes.io/name: memgap
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  # An HPA's target can be of any other kind. Its scale holds only a replica count and a selector.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  # In these two groups, each metric is a resource.
  - apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io]
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "memgap"
  labels:
    app.kubernetes.io/component: node-exporter
    app.kubernetes.io/instance: memgap
    app.kubernetes.io/name: memgap
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "memgap-hpa"
  labels:
    app.kubernetes.io/component: hpa-exporter
    app.kubernetes.io/instance: memgap
    app.kubernetes.io/name: memgap
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "memgap-hpa"
subjects:
  - kind: ServiceAccount
    name: "memgap-hpa"
    namespace: "memgap"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "memgap"
  labels:
    app.kubernetes.io/component: node-exporter
    app.kubernetes.io/instance: memgap
    app.kubernetes.io/name: memgap
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "memgap"
subjects:
  - kind: ServiceAccount
    name: "memgap"
    namespace: "memgap"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "memgap"
  namespace: "memgap"
  labels:
    app.kubernetes.io/component: node-exporter
    app.kubernetes.io/instance: memgap
    app.kubernetes.io/name: memgap
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: memgap
      app.kubernetes.io/instance: "memgap"
      app.kubernetes.io/component: node-exporter
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/component: node-exporter
        app.kubernetes.io/instance: memgap
        app.kubernetes.io/name: memgap
        app.kubernetes.io/version: 0.2.0
    spec:
      serviceAccountName: "memgap"
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsGroup: 65534
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      tolerations:
      - operator: Exists
      containers:
        - name: memgap
          image: "localhost/memgap:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --log.level=info
            - --log.format=text
          ports:
            - name: metrics
              containerPort: 10078
          # Patient, because a node that is short of memory is slow, and that is when its figures are wanted.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 5
          resources:
            limits:
              memory: 96Mi
            requests:
              cpu: 5m
              memory: 24Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: MEMGAP_PATH_CGROUP
              value: /host/sys/fs/cgroup
          volumeMounts:
            - mountPath: /host/sys/fs/cgroup
              name: cgroup
              readOnly: true
      volumes:
        - hostPath:
            path: /sys/fs/cgroup
            type: Directory
          name: cgroup
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "memgap-hpa"
  namespace: "memgap"
  labels:
    app.kubernetes.io/component: hpa-exporter
    app.kubernetes.io/instance: memgap
    app.kubernetes.io/name: memgap
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 1
  # Two at once would double every series.
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: memgap
      app.kubernetes.io/instance: "memgap"
      app.kubernetes.io/component: hpa-exporter
  template:
    metadata:
      labels:
        app.kubernetes.io/component: hpa-exporter
        app.kubernetes.io/instance: memgap
        app.kubernetes.io/name: memgap
        app.kubernetes.io/version: 0.2.0
    spec:
      serviceAccountName: "memgap-hpa"
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsGroup: 65534
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: memgap
          image: "localhost/memgap:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve-hpa
            - --log.level=info
            - --log.format=text
          ports:
            - name: metrics
              containerPort: 10078
          # Patient, because a node that is short of memory is slow, and that is when its figures are wanted.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 5
          resources:
            limits:
              memory: 160Mi
            requests:
              cpu: 10m
              memory: 80Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
