rule_files: [../rules.yaml]
evaluation_interval: 1m
tests:
  - name: skew is one alert for all replicas
    interval: 1m
    input_series:
      - series: memgap_container_kubelet_wss_request_ratio{namespace="shop",workload_kind="Deployment",workload="web",pod="web-a",container="app"}
        values: 1.64x20
      - series: memgap_container_limit_request_ratio{namespace="shop",workload_kind="Deployment",workload="web",pod="web-a",container="app"}
        values: 25x20
      - series: memgap_container_kubelet_wss_request_ratio{namespace="shop",workload_kind="Deployment",workload="web",pod="web-b",container="app"}
        values: 1.2x20
      - series: memgap_container_limit_request_ratio{namespace="shop",workload_kind="Deployment",workload="web",pod="web-b",container="app"}
        values: 25x20
    alert_rule_test:
      - {alertname: MemgapRequestLimitSkew, eval_time: 14m, exp_alerts: []}
      - alertname: MemgapRequestLimitSkew
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload_kind: Deployment, workload: web, container: app}
            exp_annotations:
              summary: A container looks idle against its limit, but has outgrown its request.
              description: >-
                Container app of Deployment shop/web has a working set of 164% of its request, and a limit of 25 times
                that request. The autoscaler and eviction go by the request.
              runbook_url: docs/runbook.md#memgaprequestlimitskew

  - name: an idle burstable pod, a busy pod with a close limit, and one with no limit are not skewed
    interval: 1m
    input_series:
      - {series: 'memgap_container_kubelet_wss_request_ratio{pod="idle"}', values: 0.5x20}
      - {series: 'memgap_container_limit_request_ratio{pod="idle"}', values: 25x20}
      - {series: 'memgap_container_kubelet_wss_request_ratio{pod="busy"}', values: 1.5x20}
      - {series: 'memgap_container_limit_request_ratio{pod="busy"}', values: 2x20}
      - {series: 'memgap_container_kubelet_wss_request_ratio{pod="unlimited"}', values: 3x20}
    alert_rule_test:
      - {alertname: MemgapRequestLimitSkew, eval_time: 20m, exp_alerts: []}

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
              runbook_url: docs/runbook.md#memgapunreclaimablenearlimit

  - name: an OOM kill that the container survives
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
                Pod shop/web on a lost about 1 of its processes to the OOM killer in the last 10 minutes, in container app.
              runbook_url: docs/runbook.md#memgapoomkill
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
              runbook_url: docs/runbook.md#memgapoomkill
              description: Pod shop/web on a lost about 3 of its processes to the OOM killer in the last 10 minutes.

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

  - name: pressure has to last
    interval: 1m
    input_series:
      - series: memgap_container_pressure_waiting_seconds_total{namespace="shop",pod="thrashing",container="app"}
        values: 0+15x30
      - series: memgap_container_pressure_waiting_seconds_total{namespace="shop",pod="slight",container="app"}
        values: 0+1x30
      - series: memgap_container_pressure_waiting_seconds_total{namespace="shop",pod="burst",container="app"}
        values: 0x19 50+50x3 200x6
    alert_rule_test:
      - {alertname: MemgapMemoryPressure, eval_time: 10m, exp_alerts: []}
      - alertname: MemgapMemoryPressure
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: thrashing, container: app}
            exp_annotations:
              summary: A container is losing time to a shortage of memory.
              description: In container app of pod shop/thrashing, some process is waiting for memory 25% of the time.
              runbook_url: docs/runbook.md#memgapmemorypressure
