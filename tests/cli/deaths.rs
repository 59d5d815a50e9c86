//! Evictions, and the deaths that the kernel doesn't report. `tests/cluster/test_unreported_deaths.py` has real ones.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::api_server::ApiServer;
use crate::oom::{Scene, crashed};
use crate::support::{MIB, Node, Server, container_cgroup, eventually, pod, run, run_with, uid};

const GIB: u64 = 1 << 30;
const EVICTIONS: &str = "memgap_pod_evictions_total";

fn minutes_ago(minutes: i64) -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap()
        - SignedDuration::from_mins(minutes)
}

/// `pod-1`, as the kubelet leaves it.
fn evicted(resource: &str, time: Timestamp) -> Value {
    let message = format!(
        "The node was low on resource: {resource}. Threshold quantity: 100Mi, available: 98496Ki. \
         Container app was using 30720Ki, request is 20Mi, has larger consumption of {resource}. "
    );
    let condition = json!({"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet", "message": message, "lastTransitionTime": time});
    let mut pod = crashed(1, "Error");
    pod["status"]["phase"] = json!("Failed");
    pod["status"]["reason"] = json!("Evicted");
    pod["status"]["message"] = json!(message);
    pod["status"]["conditions"] = json!([condition]);
    pod
}

fn node_object(capacity: &str, allocatable: &str) -> Value {
    let status = json!({"capacity": {"memory": capacity}, "allocatable": {"memory": allocatable}});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}, "status": status})
}

#[test]
fn an_eviction_in_a_saved_pod_is_told_once_by_oom_and_by_node() {
    let file = "-f tests/cases/evicted/in.yaml";
    let report = run(&format!("oom {file} -o json")).json();
    let [eviction] = &report["evictions"].as_array().unwrap()[..] else {
        panic!("{report}");
    };
    assert_eq!(eviction["time"], "2026-05-31T21:35:00Z");
    assert_eq!(
        [&eviction["node"], &eviction["container"]],
        ["node-1", "app"]
    );
    assert_eq!(
        [&eviction["usageBytes"], &eviction["requestBytes"]],
        [46 * GIB, 15 * GIB]
    );
    assert_eq!([&report["ooms"], &report["otherExits"]], [&json!([]); 2]);
    let told = run(&format!("oom {file} manager-5d8f-0"));
    told.says("It used 46Gi against a request of 15Gi")
        .says("`memgap node --fit 52Gi`");
    assert!(!told.out.contains("No recent"));
    run(&format!("node {file}")).says("node-1 shop manager-5d8f-0 2026-05-31T21:35:00Z 46Gi 15Gi");
}

#[test]
fn an_eviction_for_disk_is_no_death_by_memory() {
    let pod = evicted("ephemeral-storage", minutes_ago(1)).to_string();
    run_with("oom -f -", pod).says("No recent OOM kills. No eviction for memory is known.");
}

#[test]
fn the_recorder_explains_and_counts_an_eviction_whose_pod_is_deleted_at_once() {
    let scene = Scene::new(true, "--sample.interval 500ms --metrics.lean");
    scene.api.apply(node_object("200Mi", "44Mi"));
    scene.node.cgroup(&container_cgroup(1), 30 * MIB);
    scene.rounds(3);
    assert_eq!(scene.server.scrape().value(EVICTIONS, &[]), None);
    scene.api.apply(evicted("memory", minutes_ago(0)));
    scene.api.delete("Pod", "test", "pod-1");
    scene.server.wait_for_log("eviction for memory");
    scene.rounds(2);

    let counted = scene.server.scrape().value(EVICTIONS, &[("pod", "pod-1")]);
    assert_eq!(counted, Some(1.0));
    let command = format!("oom --exporter {}", scene.server.address);
    run(&command)
        .says("It used 30Mi against a request of 20Mi. It went first because no other pod was above its request.")
        .says("The pods held 40Mi of 44Mi allocatable, the largest being test/pod-1 (30Mi), test/pod-2 (10Mi).")
        .says("it needed a request of 34Mi, and the node had room for 24Mi");
    let report = run(&format!("{command} -o json")).json();
    assert_eq!(report["evictions"].as_array().unwrap().len(), 1);
    let samples = report["evictions"][0]["samples"].as_array().unwrap();
    assert_eq!(samples.last().unwrap()["kubeletWssBytes"], 30 * MIB);
    let page = scene.server.get("/", &[]);
    assert!(page.text().contains("The pod is gone."));
}

#[test]
fn an_eviction_from_before_the_exporter_started_is_shown_and_not_counted() {
    let node = Node::new(true);
    let server = Server::start(&node.with(&[evicted("memory", minutes_ago(5))]));
    eventually("a round", || {
        server.scrape().value("memgap_sample_rounds_total", &[]) > Some(1.0)
    });
    assert_eq!(server.scrape().value(EVICTIONS, &[]), None);
    run(&format!("oom --exporter {}", server.address)).says("test pod-1 app 5m ago 30Mi 20Mi");
}

#[test]
fn a_pod_with_no_limit_on_a_nearly_full_node_is_first_by_risk() {
    let node = Node::new(true);
    let mut objects = node.populate(2);
    objects[1]["spec"]["containers"][0]["resources"]["limits"] = json!({});
    for cgroup in [container_cgroup(2), format!("kubepods/pod{}", uid(2))] {
        node.cgroup(&cgroup, 3570 * MIB);
    }
    objects.push(node_object("6000Mi", "5900Mi"));
    let flags = node.with(&objects);
    let at_risk = || run(&format!("oom {flags} -o json")).json()["atRisk"].clone();
    node.cgroup("", 4000 * MIB);
    assert_eq!(at_risk(), json!([]));

    node.cgroup("", 5683 * MIB);
    assert_eq!(at_risk()[0]["secondsToEviction"], Value::Null);
    run(&format!("oom {flags}"))
        .says("It uses 3570Mi against a request of 20Mi, and has no limit.")
        .says("The node is 217Mi from eviction, and this pod goes first.");
    let top = run(&format!("top {flags} --sort-by risk"));
    let first = top.out.lines().nth(1).unwrap();
    assert!(
        first.contains("pod-2") && first.ends_with("217Mi from eviction"),
        "{first}"
    );
    run(&format!("node {flags}"))
        .says("At risk of eviction NODE NAMESPACE POD TIME LEFT n1 test pod-2");
}

#[test]
fn an_exit_with_137_is_told_with_its_suspects_and_is_no_oom_kill() {
    let command = "oom -f tests/cases/exit-137/in.yaml";
    let report = run(&format!("{command} -o json")).json();
    let exit = &report["otherExits"][0];
    assert_eq!(exit["exitCode"], 137);
    assert_eq!(
        [&exit["suspect"], &exit["time"]],
        ["liveness_probe", "2026-05-31T23:52:03Z"]
    );
    assert_eq!(report["ooms"], json!([]));
    run(command).says("which was not reported as an OOM kill");

    let suspect = |pod: &Value| {
        let report = run_with("oom -f - -o json", pod.to_string()).json();
        report["otherExits"][0]["suspect"].clone()
    };
    let mut pod = crashed(1, "Error");
    assert_eq!(suspect(&pod), "unreported_oom_kill");
    pod["metadata"]["deletionTimestamp"] = json!(minutes_ago(0));
    assert_eq!(suspect(&pod), Value::Null);
}

/// `pod-NUMBER` of the Deployment `search`.
fn replica(mut pod: Value, limit: &str, started: Timestamp) -> Value {
    let hash = limit.to_lowercase();
    let owner = json!({"kind": "ReplicaSet", "name": format!("search-{hash}"), "controller": true});
    pod["metadata"]["ownerReferences"] = json!([owner]);
    pod["metadata"]["labels"] = json!({"pod-template-hash": hash});
    pod["spec"]["containers"][0]["resources"]["limits"]["memory"] = json!(limit);
    pod["status"]["startTime"] = json!(started);
    pod
}

fn out_of_heap() -> Value {
    let mut pod = replica(crashed(1, "Error"), "288Mi", minutes_ago(5));
    pod["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"] = json!(3);
    pod
}

#[test]
fn failures_after_a_lowered_limit_are_found_in_the_revisions_and_say_what_to_go_back_to() {
    let api = ApiServer::start();
    api.apply(out_of_heap());
    let revision = |limit: &str, minutes: i64| {
        let owner = json!({"kind": "Deployment", "name": "search", "controller": true});
        let metadata = json!({"name": limit, "namespace": "test", "ownerReferences": [owner], "creationTimestamp": minutes_ago(minutes)});
        let template = json!({"spec": replica(pod(1), limit, minutes_ago(0))["spec"]});
        api.apply(json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": {"template": template}}));
    };
    revision("1Gi", 9000);
    revision("288Mi", 3000);
    api.run("oom -n test").says("No recent OOM kills.");
    api.delete("ReplicaSet", "test", "288Mi");
    revision("288Mi", 5);
    api.run("oom -n test")
        .says("It failed with exit code 3 after its limit was lowered from 1Gi to 288Mi.")
        .says("Go back to a limit of 1Gi.");

    let mut killed = out_of_heap();
    let ended = &mut killed["status"]["containerStatuses"][0]["lastState"]["terminated"];
    (ended["reason"], ended["exitCode"]) = (json!("OOMKilled"), json!(137));
    ended["finishedAt"] = json!(minutes_ago(2));
    api.apply(killed);
    api.run("oom search -n test")
        .says("before this kill. Go back to a limit of 1Gi.");
}

#[test]
fn a_limit_counts_as_raised_only_when_no_pod_has_the_one_that_killed() {
    let api = ApiServer::start();
    let mut killed = replica(crashed(1, "OOMKilled"), "288Mi", minutes_ago(5));
    api.apply(killed.clone());
    api.apply(replica(pod(2), "1Gi", minutes_ago(1)));
    api.run("oom search -n test")
        .says("raise the limit to 400Mi");
    killed["status"]["phase"] = json!("Failed");
    api.apply(killed);
    api.run("oom rs/pod -n test")
        .says("Its limit has since been raised to 1Gi.");
}

#[test]
fn the_recorder_remembers_the_limit_of_a_pod_that_was_replaced() {
    let scene = Scene::quick(true);
    scene.api.delete("Pod", "test", "pod-1");
    scene.apply_and_wait(replica(pod(2), "1Gi", minutes_ago(90)), "search");
    scene.api.delete("Pod", "test", "pod-2");
    scene.rounds(2);
    scene.apply_and_wait(out_of_heap(), "CrashLoopBackOff");
    let page = scene.server.get("/", &[]);
    assert!(page.text().contains("Go back to a limit of 1Gi."));
}

#[test]
fn pages_that_wait_for_the_disk_count_towards_the_risk() {
    let flags = "-f tests/cases/dirty-cache/in.yaml --path.cgroup tests/cases/dirty-cache/cgroup";
    let report = run(&format!("oom {flags} -o json")).json();
    assert_eq!(report["atRisk"][0]["unwrittenBytes"], 2015 * MIB);
    run(&format!("oom {flags}")).says("2015Mi of unwritten pages");
    run(&format!("top {flags}")).says("at its limit with 2015Mi not yet on disk");
    let scrape = Server::start(flags).scrape();
    let unwritten = scrape.value("memgap_container_unwritten_bytes", &[]);
    assert_eq!(unwritten, Some((2015 * MIB) as f64));
}

#[test]
fn a_job_that_ends_between_two_samples_keeps_the_peak_that_its_pod_saw() {
    let scene = Scene::quick(true);
    let pod_cgroup = format!("kubepods/pod{}", uid(1));
    let set_peak = |mib: u64| {
        let bytes = (mib * MIB).to_string();
        scene.node.write(&pod_cgroup, "memory.peak", &bytes);
    };
    let mut job = pod(1);
    job["metadata"]["labels"] = json!({"changed": "yes"});
    set_peak(11);
    scene.apply_and_wait(job.clone(), "changed");
    set_peak(38);
    scene.node.cgroup(&pod_cgroup, 3 * MIB);
    std::fs::remove_dir_all(scene.node.path(&container_cgroup(1))).unwrap();
    job["status"]["phase"] = json!("Succeeded");
    job["status"]["containerStatuses"][0]["state"] =
        json!({"terminated": {"reason": "Completed", "exitCode": 0}});
    job["metadata"]["labels"] = json!({"done": "yes"});
    scene.apply_and_wait(job, "\"done\"");

    let scrape = scene.server.scrape();
    let mib = |name| scrape.value(name, &[("pod", "pod-1")]).unwrap() as u64 / MIB;
    assert_eq!(mib("memgap_container_peak_bytes"), 38);
    assert_eq!(mib("memgap_container_kubelet_wss_recent_max_bytes"), 35);
}

#[test]
fn a_pod_with_one_container_stays_within_its_budget_of_series() {
    for (flags, most) in [("", 48), ("--metrics.lean", 22)] {
        let scrape = Server::start(&format!("--demo {flags}")).scrape();
        let own = scrape
            .samples
            .keys()
            .filter(|it| it.contains("pod=\"skewed-0\""));
        assert!((most / 2..=most).contains(&own.count()), "{flags}");
    }
}
