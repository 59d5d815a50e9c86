use serde_json::json;

use super::*;
use crate::memory::oom::cgroup_record::Reading;
use crate::memory::oom::incident::Scope;
use crate::memory::oom::pod_record::Seen;
use crate::memory::oom::ring::tests::START;
use crate::model::cgroup::OomReading;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(START + second).unwrap()
}

/// Each container runs, with its name for its id.
fn pod(name: &str, containers: &[&str]) -> Arc<Pod> {
    let specs: Vec<_> = containers
        .iter()
        .map(|name| json!({"name": name}))
        .collect();
    let statuses = containers
        .iter()
        .map(|name| json!({"name": name, "containerID": name}));
    let status = json!({"containerStatuses": statuses.collect::<Vec<_>>()});
    let pod = json!({"metadata": {"name": name, "uid": name}, "spec": {"containers": specs}, "status": status});
    serde_json::from_value(pod).unwrap()
}

/// Of a cgroup whose own limit was reached `own` times, and that has had `kills` in all.
fn counting(own: u64, kills: u64) -> Reading {
    let oom = OomReading {
        oom_kills: Some(kills),
        ooms: Some(kills),
        own_ooms: Some(own),
        ..OomReading::default()
    };
    Reading {
        oom,
        ..Reading::default()
    }
}

fn killed(id: &str, kills: u64) -> (String, Seen) {
    (id.to_owned(), Seen::Read(Box::new(counting(kills, kills))))
}

fn visit(containers: impl Into<Vec<(String, Seen)>>, kills: u64) -> Visit {
    Visit {
        containers: containers.into(),
        pod: Some(counting(0, kills)),
    }
}

fn started() -> Recorder {
    let mut recorder = Recorder::new("n1".to_owned(), at(0), Duration::from_secs(60));
    recorder.end_round(at(0));
    recorder
}

fn victims(incidents: &[Arc<Incident>]) -> Vec<&str> {
    incidents.iter().map(|each| &*each.container).collect()
}

#[test]
fn kills_that_a_container_survives_count_apart_unless_they_come_together() {
    let (mut recorder, pod) = (started(), pod("a", &["app"]));
    for (kills, second) in (1..).zip([10, 11, 20, 30]) {
        recorder.observe(&pod, visit([killed("app", kills)], kills), at(second));
        recorder.end_round(at(second));
    }
    assert_eq!(
        recorder.node_lifetime().tallies[0].counts.container_limit,
        3
    );
}

#[test]
fn two_containers_that_die_together_are_two_incidents() {
    let (mut recorder, pod) = (started(), pod("a", &["app", "proxy"]));
    recorder.observe(
        &pod,
        visit([killed("app", 1), killed("proxy", 1)], 2),
        at(9),
    );
    assert_eq!(victims(&recorder.end_round(at(9))), ["app", "proxy"]);
}

#[test]
fn with_no_news_from_the_api_the_victim_is_the_one_whose_cgroup_went() {
    let (mut recorder, pod) = (started(), pod("a", &["app", "proxy"]));
    let proxy = || ("proxy".to_owned(), Seen::Unchanged);
    recorder.observe(
        &pod,
        visit([killed("app", 0), killed("proxy", 0)], 0),
        at(1),
    );
    recorder.observe(
        &pod,
        visit([("app".to_owned(), Seen::Gone), proxy()], 2),
        at(100),
    );
    assert_eq!(victims(&recorder.end_round(at(103))), ["app"]);

    // Its next run is never seen at all, and the other container still runs.
    recorder.observe(&pod, visit([proxy()], 4), at(120));
    assert!(recorder.end_round(at(149)).is_empty());
    let late = recorder.end_round(at(150));
    assert_eq!(
        (victims(&late), late[0].kill.scope),
        (vec!["app"], Scope::ContainerLimit)
    );
}

#[test]
fn a_kill_in_a_pod_that_is_deleted_at_once_is_kept_and_then_forgotten() {
    let (mut recorder, pod) = (started(), pod("a", &["app", "proxy"]));
    recorder.observe(&pod, visit([], 1), at(5));
    assert_eq!(victims(&recorder.keep_only(&[], at(6))), [""]);
    let mut kept_at = |second| {
        recorder.end_round(at(second));
        let lifetime = recorder.node_lifetime();
        (lifetime.tallies.len(), lifetime.incidents.len())
    };
    assert_eq!(
        [900, 910, 25 * HOUR].map(&mut kept_at),
        [(1, 1), (0, 1), (0, 0)]
    );
}

#[test]
fn a_crash_loop_is_counted_in_full_and_pushes_out_only_its_own_incidents() {
    let (mut recorder, once, often) = (started(), pod("a", &["once"]), pod("b", &["often"]));
    recorder.observe(&once, visit([killed("once", 1)], 1), at(1));
    for kills in 1..=200 {
        let now = at(10 * kills as i64);
        recorder.observe(&often, visit([killed("often", kills)], kills), now);
        recorder.end_round(now);
    }
    let lifetime = recorder.node_lifetime();
    assert_eq!(lifetime.tallies[1].counts.total(), 200);
    assert_eq!(
        victims(&lifetime.incidents),
        ["often", "often", "often", "often", "often", "once"]
    );
}

#[test]
fn of_many_deleted_pods_only_the_latest_counts_are_kept() {
    let mut recorder = started();
    for second in 0..500 {
        let job = pod(&format!("job-{second:03}"), &["app"]);
        recorder.observe(&job, visit([killed("app", 1)], 1), at(second));
        recorder.keep_only(&[], at(second));
    }
    let tallies = recorder.node_lifetime().tallies;
    assert_eq!((tallies.len(), &*tallies[0].pod), (128, "job-372"));
}
