image:
  # No image is published. The default is the name under which docs/install.md builds one.
  registry: localhost
  repository: memgap
  # The chart's appVersion if empty.
  tag: ""
  # As in sha256:... It wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
# As in [{name: my-secret}].
imagePullSecrets: []

# These change the objects' names, but not the label app.kubernetes.io/name, by which the commands find the exporters.
nameOverride: ""
fullnameOverride: ""
# Added to every object and pod.
commonLabels: {}

log:
  level: info
  # text or json.
  format: text

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65534
  runAsGroup: 65534
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

rbac:
  # If false, the chart makes no role or binding. deploy/memgap.yaml shows the ones to make.
  create: true
  # If false, no rule has a "*". serve-hpa can then read the scale of Deployments, StatefulSets and ReplicaSets, and no
  # custom or external metric. Name the others that your HPAs use in hpaExporter.extraRules.
  wildcards: true
  # A read-only ClusterRole and Role for people who run the commands.
  viewer:
    create: false
    # Whom to bind them to, as in [{kind: Group, name: sre}].
    subjects: []

# TLS and passwords for both exporters. docs/security.md has an example.
web:
  tls:
    # A Secret with tls.crt, tls.key and ca.crt, as cert-manager writes it.
    secretName: ""
    # A name in that certificate, for the monitors to check, since they scrape by address.
    serverName: ""
    # A Secret with the tls.crt and tls.key that Prometheus presents. With it, every client needs a certificate.
    clientSecretName: ""
    clientAllowedSans: []
  basicAuth:
    # Names and bcrypt hashes.
    users: {}
    # A Secret with username and password, for the monitors.
    secretName: ""
  # Added to every reply.
  headers: {}

# The DaemonSet that runs `memgap serve`.
nodeExporter:
  # Turn it off where hostPath volumes are forbidden.
  enabled: true
  # The kubelets' evictionHard memory.available, as a quantity or a percentage. If empty, each exporter works out its
  # own node's.
  evictionThreshold: ""
  # How often the flight recorder samples each container: 1s if empty. "0" turns it off.
  sampleInterval: ""
  # How far back the *_recent_max_bytes series look: 60s if empty. Keep it at least as long as the scrape interval.
  sampleWindow: ""
  # Fewer series for each container. docs/metrics.md lists the lean set, and the groups that can be left out.
  metrics:
    lean: false
    omit: []
  extraArgs: []
  serviceAccount:
    create: true
    # The exporter's name if empty.
    name: ""
    annotations: {}
  # Added to its ClusterRole.
  extraRules: []
  extraVolumes: []
  extraVolumeMounts: []
  # Sized for 150 containers whose memory all moves, or several times as many idle ones. Raise the CPU in proportion.
  resources:
    requests:
      cpu: 5m
      memory: 24Mi
    limits:
      memory: 96Mi
  podLabels: {}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  # Fargate and virtual nodes have no cgroups to mount.
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
              - {key: type, operator: NotIn, values: [virtual-kubelet]}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%

# The Deployment that runs `memgap serve-hpa`.
hpaExporter:
  enabled: true
  # For which HPAs custom and external metrics are taken from the HPA's status, and the adapter is not asked:
  # keda, all or none. keda if empty, because each request to KEDA reaches a backend that may be billed.
  adapterValuesFromStatus: ""
  extraArgs: []
  serviceAccount:
    create: true
    # The exporter's name if empty.
    name: ""
    annotations: {}
  # Added to its ClusterRole.
  extraRules: []
  extraVolumes: []
  extraVolumeMounts: []
  # Sized for 10,000 pods. Raise the memory in proportion past that.
  resources:
    requests:
      cpu: 10m
      memory: 80Mi
    limits:
      memory: 160Mi
  podLabels: {}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  affinity: {}

# The label in which the rules and dashboards find a measured pod's namespace. See values-openshift.yaml.
namespaceLabel: namespace

# For the Prometheus operator: turn on one of the two monitors.
serviceMonitor:
  enabled: false
  # kube-prometheus-stack by default selects only monitors and rules with the label `release: ITS_RELEASE_NAME`.
  labels: {}
  # Prometheus's own if empty.
  interval: ""
  scrapeTimeout: ""
  # 0 is no limit.
  sampleLimit: 0
  # Applied after the chart's own.
  relabelings: []
  metricRelabelings: []
podMonitor:
  enabled: false
  labels: {}
  interval: ""
  scrapeTimeout: ""
  sampleLimit: 0
  relabelings: []
  metricRelabelings: []

# prometheus.io/scrape and prometheus.io/port, on a headless Service for each exporter.
scrapeAnnotations:
  enabled: false

prometheusRule:
  enabled: false
  labels: {}
  # Adds the recording rules that only the Overview dashboard reads. It shows the same without them, but is slow on a
  # cluster with tens of thousands of containers.
  overviewRules: false
  # Added to every alert.
  alertLabels: {}
  # The http or https URL of your copy of docs/runbook.md. Each alert links to its own section, and without this to none.
  runbookUrl: ""
  # Changes to single alerts, as in
  # {MemgapOOMKill: {severity: critical, for: 5m, labels: {team: shop}}, MemgapViewsDiverge: {enabled: false}}.
  alerts: {}
  # A ratio of 1 means 100%.
  thresholds:
    # MemgapRequestLimitSkew: limit / request is at least the first, and working set / request is above the second.
    skewLimitRequestRatio: 4
    skewUsageRequestRatio: 1
    # MemgapViewsDiverge: HPA view less console view, in either direction.
    gapRatio: 0.5
    # MemgapUnreclaimableNearLimit: unreclaimable memory / limit.
    unreclaimableLimitRatio: 0.9
    # MemgapHeadingForLimit: the time left at the growth of the last minutes, and of the last hours.
    fastLeakSeconds: 270
    slowLeakSeconds: 21600
    # MemgapCacheThrashing: pages read back after they were reclaimed. 1000 pages of 4Ki are about 4Mi.
    refaultsPerSecond: 1000
    # MemgapMemoryPressure: the share of time in which some process waits for memory.
    pressureRatio: 0.1
    # MemgapNodeNearEviction: memory left before eviction / the node's capacity.
    evictionHeadroomRatio: 0.05
    # MemgapWorkingSetWithoutRequest: 256Mi.
    unrequestedBytes: 268435456
    # MemgapHPAScaledByCache, MemgapHPAScaledBySkew and MemgapViewsDiverge: usage is low below this share of a target.
    hpaRssTargetRatio: 0.75
    # MemgapKubeDataStale and MemgapHPADataStale.
    staleSeconds: 300

# One ConfigMap for each dashboard, for Grafana's sidecar.
dashboards:
  enabled: false
  # The release's if empty.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

# Lets only `from` connect to the exporters. `memgap top`, `node` and `explain` come through the API server,
# so add its addresses as an ipBlock if you use them.
networkPolicy:
  enabled: false
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
