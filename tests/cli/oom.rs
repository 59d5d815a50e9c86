//! The flight recorder, on made-up cgroups and a scripted API server.
//!
//! `tests/cluster/test_oom.py` has real kills. The counters here move as they were seen to move there.

use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::api_server::ApiServer;
use crate::support::{MIB, Node, Server, container_cgroup, eventually, id, pod, run, running, uid};

const OOMS: &str = "memgap_container_ooms_total";
const RECENT_MAX: &str = "memgap_container_kubelet_wss_recent_max_bytes";
const CASE: &str = "-f tests/cases/oom-not-in-top/in.yaml";

/// An exporter over `pod-1` and `pod-2`, whose first round is done.
pub struct Scene {
    pub node: Node,
    pub api: ApiServer,
    pub server: Server,
}

fn pod_cgroup() -> String {
    format!("kubepods/pod{}", uid(1))
}

fn events(oom: u32, oom_kill: u32) -> String {
    format!(
        "low 0\nhigh 0\nmax {}\noom {oom}\noom_kill {oom_kill}\n",
        20 * oom
    )
}

fn rounds(server: &Server, count: u32) {
    let done = || server.scrape().value("memgap_sample_rounds_total", &[]);
    let goal = done().unwrap() + f64::from(count);
    eventually("rounds of sampling", || done() >= Some(goal));
}

/// `pod-1`, down after the run with `id(number)` ended so.
pub fn crashed(number: u32, reason: &str) -> Value {
    let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
    let container_id = format!("containerd://{}", id(number));
    let ended = json!({"containerID": container_id, "reason": reason, "exitCode": 137, "startedAt": now, "finishedAt": now});
    let mut pod = pod(1);
    pod["status"]["containerStatuses"] = json!([{
        "name": "app", "containerID": container_id, "restartCount": 1,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": ended},
    }]);
    pod
}

impl Scene {
    pub fn new(is_v2: bool, flags: &str) -> Self {
        let (node, api) = (Node::new(is_v2), ApiServer::start());
        node.populate(2).into_iter().for_each(|pod| api.apply(pod));
        api.apply(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}}));
        for cgroup in [pod_cgroup(), container_cgroup(1)] {
            let file = if is_v2 {
                "memory.events"
            } else {
                "memory.oom_control"
            };
            node.write(
                &cgroup,
                file,
                &if is_v2 {
                    events(0, 0)
                } else {
                    "oom_kill 0\n".to_owned()
                },
            );
        }
        let line = format!("serve --node-name n1 {} {flags}", node.cgroup_flag());
        let server = api.serve(&line);
        let scene = Self { node, api, server };
        scene.rounds(1);
        scene
    }

    pub fn quick(is_v2: bool) -> Self {
        Self::new(is_v2, "--sample.interval 100ms")
    }

    pub fn rounds(&self, count: u32) {
        rounds(&self.server, count);
    }

    fn ooms(&self) -> Vec<Value> {
        let reply: Value =
            serde_json::from_slice(&self.server.get("/api/v1/ooms", &[]).body).unwrap();
        reply["ooms"].as_array().unwrap().clone()
    }

    /// Waits for a recorded kill, and then for long enough that a second report of it would be there.
    fn the_one_kill(&self) -> Value {
        eventually("a kill", || {
            self.ooms().iter().any(|each| each["isRecorded"] == true)
        });
        self.rounds(3);
        let ooms = self.ooms();
        assert_eq!(ooms.len(), 1, "{ooms:#?}");
        assert_eq!(self.server.scrape().all(OOMS, &[]).iter().sum::<f64>(), 1.0);
        ooms[0].clone()
    }

    fn counts(&self, cgroup: &str, own_ooms: u32, ooms: u32, kills: u32) {
        self.node
            .write(cgroup, "memory.events.local", &events(own_ooms, 0));
        self.node
            .write(cgroup, "memory.events", &events(ooms, kills));
    }

    pub fn apply_and_wait(&self, pod: Value, text: &str) {
        self.api.apply(pod);
        eventually(text, || {
            self.server.get("/api/v1/node", &[]).text().contains(text)
        });
        self.rounds(2);
    }
}

#[test]
fn a_kill_that_both_cgroups_and_the_status_tell_of_is_one_incident_and_one_log_line() {
    let scene = Scene::quick(true);
    let zeros = scene.server.scrape().all(OOMS, &[("pod", "pod-1")]);
    assert_eq!(zeros, [0.0; 3], "container_limit, node and unknown");
    scene.counts(&container_cgroup(1), 1, 1, 2);
    scene.counts(&pod_cgroup(), 0, 1, 2);
    scene.rounds(2);
    fs::remove_dir_all(scene.node.path(&container_cgroup(1))).unwrap();
    scene.apply_and_wait(crashed(1, "OOMKilled"), "CrashLoopBackOff");

    let kill = scene.the_one_kill();
    assert_eq!(
        [&kill["pod"], &kill["container"], &kill["scope"]],
        ["pod-1", "app", "container_limit"]
    );
    assert_eq!(kill["limitBytes"], 40 * MIB);
    assert_eq!(kill["samples"][0]["unreclaimableBytes"], 10 * MIB);
    scene.server.wait_for_log("scope=\"container_limit\"");
    assert_eq!(scene.server.log().matches("OOM kill").count(), 1);
    run(&format!("oom --exporter {}", scene.server.address))
        .says("test pod-1 app")
        .says("its own limit of 40Mi")
        .says("It is down now: CrashLoopBackOff after OOMKilled, with 1 restart.");

    scene.api.delete("Pod", "test", "pod-1");
    eventually("the pod is gone", || {
        !scene
            .server
            .get("/api/v1/node", &[])
            .text()
            .contains("pod-1")
    });
    assert_eq!(scene.the_one_kill(), kill);
}

#[test]
fn a_run_whose_cgroup_was_never_seen_is_named_by_the_status_even_as_a_plain_error() {
    let scene = Scene::quick(true);
    scene.counts(&pod_cgroup(), 1, 1, 2);
    scene.rounds(2);
    scene.apply_and_wait(crashed(7, "Error"), "CrashLoopBackOff");
    let kill = scene.the_one_kill();
    assert_eq!(
        [&kill["container"], &kill["scope"], &kill["shape"]],
        ["app", "container_limit", "startup"]
    );
    let report = run(&format!("oom -o json --exporter {}", scene.server.address)).json();
    assert_eq!(report["otherExits"], json!([]));
}

#[test]
fn a_kill_by_a_probe_is_no_incident() {
    let scene = Scene::quick(true);
    fs::remove_dir_all(scene.node.path(&container_cgroup(1))).unwrap();
    scene.apply_and_wait(crashed(1, "Error"), "CrashLoopBackOff");
    assert_eq!(scene.ooms(), [] as [Value; 0]);
    run(&format!("oom --exporter {}", scene.server.address))
        .says("The kernel has killed nothing in this pod for memory.");
}

#[test]
fn a_container_is_sampled_before_its_status_names_it() {
    let scene = Scene::quick(true);
    let newborn = format!("{}/{}", pod_cgroup(), id(7));
    fs::remove_dir_all(scene.node.path(&container_cgroup(1))).unwrap();
    scene.node.cgroup(&newborn, 33 * MIB);
    scene.rounds(3);
    scene.node.cgroup(&newborn, 5 * MIB);
    let mut restarted = pod(1);
    restarted["status"]["containerStatuses"] = json!([running("app", 7)]);
    restarted["status"]["containerStatuses"][0]["restartCount"] = json!(9);
    scene.apply_and_wait(restarted, "\"restarts\":9");
    let highest = scene.server.scrape().value(RECENT_MAX, &[("pod", "pod-1")]);
    assert_eq!(highest, Some((33 * MIB) as f64));
}

#[test]
fn the_scope_follows_from_which_limit_was_reached() {
    let scope = |pod_level: Value, pod_ooms: u32| {
        let scene = Scene::quick(true);
        let mut pod = pod(1);
        pod["spec"]["resources"] = pod_level;
        pod["metadata"]["labels"] = json!({"changed": "yes"});
        scene.apply_and_wait(pod, "changed");
        scene.counts(&pod_cgroup(), pod_ooms, pod_ooms, 0);
        scene.counts(&container_cgroup(1), 0, 0, 1);
        scene.counts(&pod_cgroup(), pod_ooms, pod_ooms, 1);
        let kill = scene.the_one_kill();
        (
            kill["scope"].as_str().unwrap().to_owned(),
            kill["limitBytes"].as_u64().unwrap() / MIB,
        )
    };
    assert_eq!(scope(json!({}), 0), ("node".to_owned(), 40));
    assert_eq!(scope(json!({}), 1), ("container_limit".to_owned(), 40));
    assert_eq!(
        scope(json!({"limits": {"memory": "50Mi"}}), 1),
        ("pod_limit".to_owned(), 50)
    );
}

#[test]
fn on_v1_the_status_tells_of_the_kill_and_the_scope_needs_a_sample_near_the_limit() {
    for (last_sample, scope) in [(39, "container_limit"), (20, "unknown")] {
        let scene = Scene::quick(false);
        scene.node.cgroup(&container_cgroup(1), last_sample * MIB);
        scene.rounds(3);
        fs::remove_dir_all(scene.node.path(&container_cgroup(1))).unwrap();
        scene.apply_and_wait(crashed(1, "OOMKilled"), "CrashLoopBackOff");
        assert_eq!(scene.the_one_kill()["scope"], scope);
    }
}

#[test]
fn with_no_notices_a_kill_is_found_as_soon_as_the_usage_falls() {
    let scene = Scene::quick(false);
    let (node, cgroup) = (&scene.node, container_cgroup(1));
    node.cgroup(&cgroup, 39 * MIB);
    scene.rounds(2);
    node.write(&cgroup, "memory.oom_control", "oom_kill 1\n");
    node.cgroup(&cgroup, 5 * MIB);
    scene.rounds(3);
    assert_eq!(scene.ooms().len(), 1);
}

#[test]
fn a_kill_in_a_unit_that_was_restarted_is_found_as_soon_as_the_usage_falls() {
    let node = Node::new(true);
    node.cgroup("db.service", 90 * MIB);
    node.write("db.service", "memory.events", &events(0, 0));
    let server = Server::start(&format!("{} --sample.interval 100ms", node.cgroup_flag()));
    rounds(&server, 2);
    // The new cgroup has the old one's name, but not its files.
    node.write("db.service", "new", &events(0, 0));
    fs::rename(
        node.path("db.service/new"),
        node.path("db.service/memory.events"),
    )
    .unwrap();
    rounds(&server, 2);
    node.write("db.service", "memory.events", &events(1, 1));
    node.cgroup("db.service", 5 * MIB);
    rounds(&server, 30);
    assert_eq!(server.scrape().all(OOMS, &[]).iter().sum::<f64>(), 1.0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs inotify")]
fn a_notice_brings_a_sample_between_two_rounds() {
    let node = Node::new(true);
    let flags = node.with(&node.populate(1));
    node.write(&container_cgroup(1), "memory.events", &events(0, 0));
    let server = Server::start(&format!("{flags} --sample.interval 10s"));
    let value = |name| server.scrape().value(name, &[]).unwrap();
    eventually("a round", || value("memgap_sample_rounds_total") > 0.0);
    let rounds = value("memgap_sample_rounds_total");
    node.cgroup(&container_cgroup(1), 39 * MIB);
    node.write(
        &container_cgroup(1),
        "memory.events",
        "max 5\noom 0\noom_kill 0\n",
    );
    std::thread::sleep(std::time::Duration::from_secs(2));
    node.cgroup(&container_cgroup(1), MIB);
    assert_eq!(value(RECENT_MAX), (39 * MIB) as f64);
    assert_eq!(
        value("memgap_sample_rounds_total"),
        rounds,
        "the machine is too slow to tell"
    );
}

#[test]
fn a_spike_stays_for_the_window_however_often_it_is_scraped_with_no_cluster_too() {
    let node = Node::new(true);
    node.cgroup("db.service", 90 * MIB);
    let flags = format!(
        "{} --sample.interval 100ms --sample.window 5s",
        node.cgroup_flag()
    );
    let server = Server::start(&flags);
    let value = |name| server.scrape().value(name, &[]).unwrap() as u64;
    eventually("a round", || value("memgap_sample_rounds_total") > 0);
    node.cgroup("db.service", 10 * MIB);
    assert_eq!(value("memgap_container_kubelet_wss_bytes"), 10 * MIB);
    assert_eq!([value(RECENT_MAX), value(RECENT_MAX)], [90 * MIB; 2]);
    eventually("the window has passed", || value(RECENT_MAX) == 10 * MIB);
}

#[test]
fn kills_from_before_the_exporter_started_are_shown_and_not_counted() {
    let server = Server::start(&format!(
        "{CASE} --path.cgroup tests/cases/oom-not-in-top/cgroup"
    ));
    eventually("a round", || {
        server.scrape().value("memgap_sample_rounds_total", &[]) > Some(1.0)
    });
    assert_eq!(server.scrape().all(OOMS, &[]), [0.0; 9]);
    run(&format!("oom --exporter {}", server.address))
        .says("default spiky app")
        .says("only the pod's status knows of it")
        .says("default/workers/app 3 of its processes were killed");
}

#[test]
fn with_the_recorder_off_its_series_are_absent_and_bad_settings_are_refused() {
    let scrape = Server::start("--demo --sample.interval 0").scrape();
    for name in ["recent_max", OOMS, "memgap_sample_rounds_total"] {
        assert!(!scrape.text.contains(name), "{name}");
    }
    for (flag, message) in [
        ("--sample.interval 1ms", "the least is 100ms"),
        ("--sample.interval 1m", "the most is 10s"),
        ("--sample.window 0", "from 1s to 1h"),
    ] {
        assert_eq!(run(&format!("serve --demo {flag}")).says(message).status, 2);
    }
}
