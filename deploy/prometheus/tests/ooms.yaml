rule_files: [../rules.yaml]
evaluation_interval: 1m
tests:
  - name: three kills are three, whatever the number of processes, with the limit and whose it was
    interval: 1m
    input_series:
      - series: memgap_container_ooms_total{node="a",namespace="shop",pod="web",container="app",scope="container_limit"}
        values: 0x19 1 1 2 2 3x20
      - series: memgap_container_ooms_total{node="a",namespace="shop",pod="web",container="app",scope="node"}
        values: 0x44
      - series: memgap_pod_oom_kills_total{node="a",namespace="shop",pod="web"}
        values: 0x19 2 2 4 4 6x20
      - series: memgap_container_last_oom_timestamp_seconds{node="a",namespace="shop",pod="web",container="app"}
        values: _x20 1190 1190 1310 1310 1430x20
      - series: memgap_container_last_oom_limit_bytes{node="a",namespace="shop",pod="web",container="app"}
        values: _x20 134217728x24
    alert_rule_test:
      - {alertname: MemgapOOMKill, eval_time: 19m, exp_alerts: []}
      - alertname: MemgapOOMKill
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, namespace: shop, pod: web, container: app, scope: container_limit}
            exp_annotations:
              summary: The kernel killed a process for lack of memory.
              description: >-
                Container app of pod shop/web on a was OOM-killed 3 times in the last 10 minutes. It reached its own
                limit of 128MiB.
      - {alertname: MemgapOOMKill, eval_time: 35m, exp_alerts: []}
      - {alertname: MemgapOOMKill, eval_time: 36m, exp_alerts: []}

  - name: kills before the first scrape, by a pod's limit and by the node
    interval: 1m
    input_series:
      - series: memgap_source_info{node="a"}
        values: 1x40
      - series: memgap_container_ooms_total{node="a",namespace="shop",pod="shared",container="app",scope="pod_limit"}
        values: _x20 1 2x19
      - series: memgap_container_last_oom_limit_bytes{node="a",namespace="shop",pod="shared",container="app"}
        values: _x20 268435456x20
      - series: memgap_container_ooms_total{node="a",namespace="shop",pod="victim",container="app",scope="node"}
        values: 0x19 1x20
    alert_rule_test:
      - alertname: MemgapOOMKill
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, namespace: shop, pod: shared, container: app, scope: pod_limit}
            exp_annotations:
              summary: The kernel killed a process for lack of memory.
              description: >-
                Container app of pod shop/shared on a was OOM-killed 2 times in the last 10 minutes. The pod reached its
                limit of 256MiB.
          - exp_labels: {severity: warning, node: a, namespace: shop, pod: victim, container: app, scope: node}
            exp_annotations:
              summary: The kernel killed a process for lack of memory.
              description: >-
                Container app of pod shop/victim on a was OOM-killed once in the last 10 minutes. The node ran out of
                memory. No limit was reached.
      - {alertname: MemgapOOMKill, eval_time: 33m, exp_alerts: []}

  - name: an exporter's restart is no kill
    interval: 1m
    input_series:
      - series: memgap_source_info{node="a"}
        values: 1x40
      - series: memgap_container_ooms_total{node="a",namespace="shop",pod="web",container="app",scope="container_limit"}
        values: 4x19 0x20
    alert_rule_test:
      - {alertname: MemgapOOMKill, eval_time: 22m, exp_alerts: []}
      - {alertname: MemgapOOMKill, eval_time: 29m, exp_alerts: []}

  - name: a kill is one alert, though the exporter restarts while it fires
    interval: 1m
    input_series:
      - series: memgap_container_ooms_total{node="a",namespace="shop",pod="web",container="app",scope="container_limit"}
        values: 0x19 1 1 1 0x20
      - series: memgap_container_last_oom_timestamp_seconds{node="a",namespace="shop",pod="web",container="app"}
        values: _x20 1190x23
    promql_expr_test:
      - expr: count by (scope) (count_over_time(ALERTS{alertname="MemgapOOMKill",alertstate="firing"}[40m]))
        eval_time: 40m
        exp_samples:
          - {labels: '{scope="container_limit"}', value: 1}

  - name: a pod's own limit counts beside its containers'
    interval: 1m
    input_series:
      - series: memgap_container_unreclaimable_bytes{namespace="shop",pod="summed",container="app"}
        values: 95x10
      - series: memgap_container_limit_bytes{namespace="shop",pod="summed",container="app"}
        values: 100x10
      - series: memgap_pod_unreclaimable_limit_ratio{namespace="shop",pod="pod-level"}
        values: 0.94x10
      - series: memgap_container_unreclaimable_bytes{namespace="shop",pod="pod-level",container="app"}
        values: 50x10
      - series: memgap_container_limit_bytes{namespace="shop",pod="pod-level",container="app"}
        values: 100x10
    alert_rule_test:
      - alertname: MemgapUnreclaimableNearLimit
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: summed, container: app}
            exp_annotations:
              summary: A container is close to an OOM kill.
              description: >-
                Container app of pod shop/summed has 95% of its limit in memory that the kernel can't reclaim.
          - exp_labels: {severity: warning, namespace: shop, pod: pod-level}
            exp_annotations:
              summary: A container is close to an OOM kill.
              description: >-
                Pod shop/pod-level has 94% of its limit in memory that the kernel can't reclaim.

  - name: cache thrashes when the limit forces out pages that are read back
    interval: 1m
    input_series:
      - series: memgap_container_refaults_total{namespace="shop",pod="thrashing",container="app"}
        values: 0+300000x30
      - series: memgap_container_limit_hits_total{namespace="shop",pod="thrashing",container="app"}
        values: 0+9000x30
      - series: memgap_container_refaults_total{namespace="shop",pod="reads-once",container="app"}
        values: 0x30
      - series: memgap_container_limit_hits_total{namespace="shop",pod="reads-once",container="app"}
        values: 0+9000x30
      - series: memgap_container_refaults_total{namespace="shop",pod="short-node",container="app"}
        values: 0+300000x30
      - series: memgap_container_limit_hits_total{namespace="shop",pod="short-node",container="app"}
        values: 0x30
      - series: memgap_container_refaults_total{namespace="shop",pod="burst",container="app"}
        values: 0x14 900000x15
      - series: memgap_container_limit_hits_total{namespace="shop",pod="burst",container="app"}
        values: 0x14 9000x15
    alert_rule_test:
      - {alertname: MemgapCacheThrashing, eval_time: 9m, exp_alerts: []}
      - alertname: MemgapCacheThrashing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: thrashing, container: app}
            exp_annotations:
              summary: A limit keeps forcing out page cache that is still in use.
              description: >-
                Container app of pod shop/thrashing reads back 5000 pages a second that its memory limit forced out. It
                is slowed by the disk, though it may never be OOM-killed.

  - name: only memory that can't be reclaimed counts towards the limit
    interval: 1m
    input_series:
      - {series: 'memgap_container_unreclaimable_bytes{namespace="shop",pod="heap",container="app"}', values: 95x10}
      - {series: 'memgap_container_limit_bytes{namespace="shop",pod="heap",container="app"}', values: 100x10}
      - {series: 'memgap_container_unreclaimable_bytes{namespace="shop",pod="cache",container="app"}', values: 20x10}
      - {series: 'memgap_container_kubelet_wss_bytes{namespace="shop",pod="cache",container="app"}', values: 99x10}
      - {series: 'memgap_container_limit_bytes{namespace="shop",pod="cache",container="app"}', values: 100x10}
      - {series: 'memgap_container_unreclaimable_bytes{namespace="shop",pod="unlimited",container="app"}', values: 500x10}
    alert_rule_test:
      - {alertname: MemgapUnreclaimableNearLimit, eval_time: 4m, exp_alerts: []}
      - alertname: MemgapUnreclaimableNearLimit
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: heap, container: app}
            exp_annotations:
              summary: A container is close to an OOM kill.
              description: Container app of pod shop/heap has 95% of its limit in memory that the kernel can't reclaim.

  - name: with sampling off, an OOM kill that the container survives
    interval: 1m
    input_series:
      - {series: 'memgap_container_oom_kills_total{node="a",namespace="shop",pod="web",container="app"}', values: 0x19 1x20}
      - {series: 'memgap_pod_oom_kills_total{node="a",namespace="shop",pod="web"}', values: 0x19 1x20}
    alert_rule_test: &one-kill-at-20m
      - {alertname: MemgapOOMKill, eval_time: 19m, exp_alerts: []}
      - alertname: MemgapOOMKill
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, namespace: shop, pod: web, container: app}
            exp_annotations:
              summary: The kernel killed a process for lack of memory.
              description: >-
                Container app of pod shop/web on a was OOM-killed at least once in the last 10 minutes.
                Whose limit it reached is unknown.
      - {alertname: MemgapOOMKill, eval_time: 32m, exp_alerts: []}

  - name: an OOM kill with a restart is one alert, though the pod's counter moves before its status
    interval: 1m
    input_series:
      - {series: 'memgap_container_oom_kills_total{node="a",namespace="shop",pod="web",container="app"}', values: 0x40}
      - {series: 'memgap_pod_oom_kills_total{node="a",namespace="shop",pod="web"}', values: 0x19 2x20}
      - series: memgap_container_last_oom_timestamp_seconds{node="a",namespace="shop",pod="web",container="app"}
        values: _x21 1190x19
    alert_rule_test: *one-kill-at-20m

  - name: an OOM kill that only the pod's status shows, as on cgroup v1
    interval: 1m
    input_series:
      - series: memgap_container_last_oom_timestamp_seconds{node="a",namespace="shop",pod="web",container="app"}
        values: _x20 1190x20
    alert_rule_test: *one-kill-at-20m

  - name: an OOM kill before a new container's first scrape
    interval: 1m
    input_series:
      - {series: 'memgap_source_info{node="a"}', values: 1x40}
      - {series: 'memgap_container_oom_kills_total{node="a",namespace="shop",pod="web",container="app"}', values: _x20 1x20}
    alert_rule_test: *one-kill-at-20m

  - name: an OOM kill that only the pod's counter shows
    interval: 1m
    input_series:
      - {series: 'memgap_pod_oom_kills_total{node="a",namespace="shop",pod="web"}', values: 0x19 3x20}
    alert_rule_test:
      - alertname: MemgapOOMKill
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, namespace: shop, pod: web}
            exp_annotations:
              summary: The kernel killed a process for lack of memory.
              description: >-
                Pod shop/web on a was OOM-killed at least once in the last 10 minutes. Whose limit it reached is unknown.

  - name: old kills are no news when memgap is installed, nor when their counter is reset
    interval: 1m
    input_series:
      - {series: 'memgap_source_info{node="a"}', values: _x20 1x20}
      - {series: 'memgap_container_oom_kills_total{node="a",pod="web",container="app"}', values: _x20 4x11 0x8}
      - {series: 'memgap_pod_oom_kills_total{node="a",pod="web"}', values: _x20 4x20}
      - {series: 'memgap_container_last_oom_timestamp_seconds{node="a",pod="web",container="app"}', values: _x20 60x20}
    alert_rule_test:
      - {alertname: MemgapOOMKill, eval_time: 23m, exp_alerts: []}
      - {alertname: MemgapOOMKill, eval_time: 31m, exp_alerts: []}
      - {alertname: MemgapOOMKill, eval_time: 35m, exp_alerts: []}
