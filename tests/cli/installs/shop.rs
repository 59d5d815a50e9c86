//! A made-up day in one namespace, as cAdvisor, kube-state-metrics and memgap's exporters would each export it.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use crate::history::recording::Series;
use crate::support::MIB;

const END: i64 = 1_767_308_400;
const START: i64 = END - 27 * 3600;
const SCRAPE_SECONDS: usize = 120;
/// It ends an hour before midnight, and between two steps.
pub const WINDOW: &str = "--since 2025-12-31T20:05:00Z --until 2026-01-01T22:58:37Z";
pub const WORKLOADS: [&str; 5] = [
    "CronJob/report",
    "Deployment/api",
    "Deployment/grown",
    "Deployment/web",
    "DeploymentConfig/legacy",
];
pub const OBJECTS: &str = "
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 8
  metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 30}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  template:
    spec:
      initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}}]
      containers: [{name: app, resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}}]
";

#[derive(Default)]
struct Scrapes {
    now: i64,
    /// By the labels, written as `name=value` with spaces between.
    samples: BTreeMap<String, Vec<(f64, f64)>>,
}

/// Each container requests 1Gi and has a limit of 2Gi.
struct Pod {
    name: String,
    /// The kind and name of its controller, and of its workload.
    owners: [(&'static str, String); 2],
    born: i64,
}

pub fn series() -> Vec<Series> {
    let mut scrapes = Scrapes::default();
    let (mut web_births, mut wishes) = (vec![START - 3600; 2], Vec::new());
    for now in (START..=END).step_by(SCRAPE_SECONDS) {
        scrapes.now = now;
        scrapes.web(&mut web_births, &mut wishes);

        let api = scrapes.pod("Deployment", "api", "7f", START - 3600);
        let kills = Vec::from_iter(
            [5, 20]
                .map(|hour| START + hour * 3600 - 30)
                .into_iter()
                .filter(|&at| at < now),
        );
        scrapes.container(&api, "app", 1900.0, &kills);
        scrapes.container(&api, "proxy", 100.0, &[]);

        // It needs more since noon, which a store that rounds a day's step down to midnight would hide.
        let noon = END - 11 * 3600;
        let (revision, born, mib) = if now < noon {
            ("5a", START - 3600, 200.0)
        } else {
            ("5b", noon, 1500.0)
        };
        for (kind, name) in [("Deployment", "grown"), ("DeploymentConfig", "legacy")] {
            let pod = scrapes.pod(kind, name, revision, born);
            scrapes.container(&pod, "app", mib, &[]);
        }
        scrapes.report();
    }
    let series = |(labels, samples): (String, _)| {
        let pairs = labels
            .split_whitespace()
            .filter_map(|pair| pair.split_once('='));
        let labels = pairs
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        Series { labels, samples }
    };
    scrapes.samples.into_iter().map(series).collect()
}

impl Scrapes {
    fn put(&mut self, metric: &str, labels: &str, value: f64) {
        let labels = format!("__name__={metric} namespace=shop {labels}");
        self.samples
            .entry(labels)
            .or_default()
            .push((self.now as f64, value));
    }

    /// Its memory follows the load, and its HPA scales at 30%.
    fn web(&mut self, births: &mut Vec<i64>, wishes: &mut Vec<f64>) {
        let replicas = births.len() as f64;
        let load = 700.0 + 450.0 * ((self.now - START) as f64 / (13.0 * 3600.0) * TAU).sin();
        let mib = (110.0 + load / replicas).round();
        for (index, &born) in births.iter().enumerate() {
            let pod = self.named_pod(
                format!("web-5d9c-{born}{index}"),
                "Deployment",
                "web",
                "5d9c",
                born,
            );
            self.container(&pod, "app", mib, &[]);
        }
        let percent = (mib / 10.24).floor();
        let is_tolerated = (percent / 30.0 - 1.0).abs() <= 0.1;
        wishes.push(if is_tolerated {
            replicas
        } else {
            (percent / 30.0 * replicas).ceil()
        });
        let desired = wishes
            .iter()
            .rev()
            .take(3)
            .fold(2.0, |most, &wish| wish.max(most))
            .min(8.0);

        let hpa = "horizontalpodautoscaler=web";
        let metric = format!("{hpa} metric_name=memory metric_target_type=utilization");
        let target = format!("{hpa} scaletargetref_kind=Deployment scaletargetref_name=web");
        let active = format!("{hpa} condition=ScalingActive status=true");
        for (name, labels, value) in [
            ("info", &*target, 1.0),
            ("spec_min_replicas", hpa, 2.0),
            ("spec_max_replicas", hpa, 8.0),
            ("spec_target_metric", &metric, 30.0),
            ("status_target_metric", &metric, percent),
            ("status_current_replicas", hpa, replicas),
            ("status_desired_replicas", hpa, desired),
            ("status_condition", &active, 1.0),
        ] {
            self.put(
                &format!("kube_horizontalpodautoscaler_{name}"),
                labels,
                value,
            );
        }
        self.put("kube_deployment_spec_replicas", "deployment=web", desired);
        let hpa = format!("{hpa} workload_kind=Deployment workload=web");
        let metric = format!(
            "{hpa} metric_index=0 metric=memory metric_type=Resource target_type=Utilization"
        );
        for (name, labels, value) in [
            ("min_replicas", &hpa, 2.0),
            ("max_replicas", &hpa, 8.0),
            ("current_replicas", &hpa, desired),
            ("status_current_replicas", &hpa, replicas),
            ("status_desired_replicas", &hpa, desired),
            ("behavior_set", &hpa, 0.0),
            ("metric_target", &metric, 0.3),
            ("metric_value", &metric, percent / 100.0),
        ] {
            self.put(&format!("memgap_hpa_{name}"), labels, value);
        }
        births.resize(desired as usize, self.now);
    }

    /// It runs for half an hour in every three, and its third run is killed.
    fn report(&mut self) {
        let (run, age) = ((self.now - START) / 10_800, (self.now - START) % 10_800);
        let (born, is_killed) = (self.now - age, run == 2);
        if age < 2400 {
            let pod = self.pod("CronJob", "report", &(born / 60).to_string(), born);
            let labels = format!("pod={} container=app", pod.name);
            if age < 1800 {
                return self.container(&pod, "app", 400.0, &[]);
            }
            let reason = if is_killed { "OOMKilled" } else { "Completed" };
            self.put(
                "kube_pod_container_status_terminated_reason",
                &format!("{labels} reason={reason}"),
                1.0,
            );
            self.settings("kube_pod_container", &labels, 0);
            if is_killed {
                self.own_kills(&format!("{labels} {}", pod.own_labels()), &[born + 1790]);
            }
        }
    }

    fn pod(&mut self, kind: &'static str, workload: &str, revision: &str, born: i64) -> Pod {
        self.named_pod(
            format!("{workload}-{revision}-x"),
            kind,
            workload,
            revision,
            born,
        )
    }

    fn named_pod(
        &mut self,
        name: String,
        kind: &'static str,
        workload: &str,
        revision: &str,
        born: i64,
    ) -> Pod {
        let (controller_kind, label) = match kind {
            "CronJob" => ("Job", "job_name"),
            "DeploymentConfig" => ("ReplicationController", "replicationcontroller"),
            _ => ("ReplicaSet", "replicaset"),
        };
        let controller = format!("{workload}-{revision}");
        let owned = |kind: &str, name: &str| {
            format!("owner_kind={kind} owner_name={name} owner_is_controller=true")
        };
        self.put(
            "kube_pod_owner",
            &format!("pod={name} {}", owned(controller_kind, &controller)),
            1.0,
        );
        let metric = format!("kube_{}_owner", controller_kind.to_lowercase());
        self.put(
            &metric,
            &format!("{label}={controller} {}", owned(kind, workload)),
            1.0,
        );
        for metric in ["kube_pod_created", "kube_pod_start_time"] {
            self.put(metric, &format!("pod={name}"), born as f64);
        }
        if kind == "Deployment" && workload != "web" {
            self.put(
                "kube_deployment_spec_replicas",
                &format!("deployment={workload}"),
                1.0,
            );
        }
        let owners = [(controller_kind, controller), (kind, workload.to_owned())];
        Pod { name, owners, born }
    }

    /// The container `proxy` is a native sidecar. 10Mi of each one's memory is cache.
    fn container(&mut self, pod: &Pod, name: &str, mib: f64, kills: &[i64]) {
        let labels = format!("pod={} container={name}", pod.name);
        let own = format!("{labels} {}", pod.own_labels());
        let is_sidecar = name == "proxy";
        if is_sidecar {
            self.put(
                "kube_pod_init_container_info",
                &format!("{labels} restart_policy=Always"),
                1.0,
            );
            self.settings("kube_pod_init_container", &labels, 0);
        } else {
            self.put(
                "kube_pod_status_ready",
                &format!("pod={} condition=true", pod.name),
                1.0,
            );
            self.put(
                "kube_pod_status_phase",
                &format!("pod={} phase=Running", pod.name),
                1.0,
            );
            self.put("kube_pod_container_status_ready", &labels, 1.0);
            self.settings("kube_pod_container", &labels, kills.len());
        }
        if !kills.is_empty() {
            self.put(
                "kube_pod_container_status_last_terminated_reason",
                &format!("{labels} reason=OOMKilled"),
                1.0,
            );
        }
        for (metric, labels, mib) in [
            ("container_memory_working_set_bytes", &labels, mib),
            ("container_memory_rss", &labels, mib - 10.0),
            ("container_memory_cache", &labels, 10.0),
            ("memgap_container_kubelet_wss_bytes", &own, mib),
            ("memgap_container_rss_bytes", &own, mib - 10.0),
            ("memgap_container_unreclaimable_bytes", &own, mib - 10.0),
            ("memgap_container_request_bytes", &own, 1024.0),
            ("memgap_container_limit_bytes", &own, 2048.0),
        ] {
            self.put(metric, labels, mib * MIB as f64);
        }
        let role = if is_sidecar { "sidecar" } else { "regular" };
        let start = format!(
            "{own} role={role} pod_state=ready revision={}",
            pod.owners[0].1
        );
        self.put(
            "memgap_container_start_timestamp_seconds",
            &start,
            *kills.last().unwrap_or(&pod.born) as f64,
        );
        self.own_kills(&own, kills);
    }

    fn settings(&mut self, family: &str, labels: &str, restarts: usize) {
        for (name, mib) in [("requests", 1024), ("limits", 2048)] {
            self.put(
                &format!("{family}_resource_{name}"),
                &format!("{labels} resource=memory"),
                (mib * MIB) as f64,
            );
        }
        self.put(
            &format!("{family}_status_restarts_total"),
            labels,
            restarts as f64,
        );
    }

    fn own_kills(&mut self, labels: &str, kills: &[i64]) {
        self.put(
            "memgap_container_ooms_total",
            &format!("{labels} scope=container_limit"),
            kills.len() as f64,
        );
        if let Some(&last) = kills.last() {
            self.put(
                "memgap_container_last_oom_timestamp_seconds",
                labels,
                last as f64,
            );
            self.put(
                "memgap_container_last_oom_limit_bytes",
                labels,
                (2048 * MIB) as f64,
            );
        }
    }
}

impl Pod {
    fn own_labels(&self) -> String {
        let (kind, name) = &self.owners[1];
        format!("node=a workload_kind={kind} workload={name}")
    }
}
