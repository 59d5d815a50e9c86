use serde_json::json;

use super::*;
use crate::memory::oom::cgroup_record::CgroupReading;
use crate::memory::oom::incident::Scope;
use crate::memory::oom::pod_record::Seen;
use crate::memory::oom::ring::tests::START;
use crate::model::cgroup::{OomReading, Stat, Usage};
use crate::model::pod::{Stops, Termination};
use crate::model::units::{Bytes, HOUR_SECONDS};

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(START + second).unwrap()
}

/// Each container runs, with its name for its id. It has just started, whenever it is met.
fn pod(name: &str, containers: &[&str]) -> Arc<Pod> {
    let specs: Vec<_> = containers
        .iter()
        .map(|name| json!({"name": name}))
        .collect();
    let statuses = containers
        .iter()
        .map(|name| json!({"name": name, "containerID": name}));
    let status = json!({"startTime": at(1000), "containerStatuses": statuses.collect::<Vec<_>>()});
    let pod = json!({"metadata": {"name": name, "uid": name}, "spec": {"containers": specs}, "status": status});
    serde_json::from_value(pod).unwrap()
}

/// Of a cgroup whose own limit was reached `own` times, and that has had `kills` in all.
fn counting(own: u64, kills: u64) -> CgroupReading {
    let oom = OomReading {
        oom_kills: Some(kills),
        ooms: Some(kills),
        own_ooms: Some(own),
        ..OomReading::default()
    };
    CgroupReading {
        oom,
        ..CgroupReading::default()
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
    incidents
        .iter()
        .map(|each| &*each.subject.container)
        .collect()
}

#[test]
fn kills_that_a_container_survives_count_apart_unless_they_come_together() {
    let (mut recorder, pod) = (started(), pod("a", &["app"]));
    for (kills, second) in (1..).zip([10, 11, 20, 30]) {
        recorder.observe(&pod, visit([killed("app", kills)], kills), at(second));
        recorder.end_round(at(second));
    }
    assert_eq!(recorder.node_lifetime().tallies[0].kills.container_limit, 3);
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
        [900, 910, 25 * HOUR_SECONDS].map(&mut kept_at),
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
    assert_eq!(lifetime.tallies[1].kills.total(), 200);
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
    assert_eq!((tallies.len(), &*tallies[0].subject.pod), (128, "job-372"));
}

/// With the API down, no status names the runs. Of each, the cgroup is seen with its kill, without it, or not at all.
#[test]
fn a_crash_loop_in_an_outage_is_counted_in_full_and_never_blamed_on_the_node() {
    for period in [4, 10, 17, 29, 45] {
        let (mut recorder, mut pod) = (started(), pod("a", &["app"]));
        Arc::make_mut(&mut pod).containers[0].limit_bytes = Some(Bytes::mib(64));
        recorder.observe(&pod, visit([killed("app", 0)], 0), at(1));
        recorder.observe(&pod, visit([("app".to_owned(), Seen::Gone)], 0), at(2));
        for second in 3..50 * period + 60 {
            let (kills, id) = ((second / period) as u64, format!("run-{}", second / period));
            let runs = match kills % 3 {
                0 => vec![killed(&id, 1)],
                1 => vec![killed(&id, 0)],
                _ => vec![],
            };
            if second % period == 0 && kills <= 50 {
                recorder.observe(&pod, visit(runs, kills), at(second));
                recorder.observe(&pod, visit([(id, Seen::Gone)], kills), at(second));
            }
            recorder.end_round(at(second));
        }
        let kills = recorder.node_lifetime().tallies[0].kills;
        assert_eq!((kills.total(), kills.container_limit), (50, 50), "{period}");
    }
}

#[test]
fn a_kill_that_the_pods_cgroup_was_not_seen_to_count_is_not_the_nodes() {
    let (mut recorder, pod) = (started(), pod("a", &["app"]));
    recorder.observe(&pod, visit([killed("app", 0)], 0), at(1));
    let mut reading = counting(0, 0);
    reading.oom.oom_kills = Some(1);
    let unread = Visit {
        containers: vec![("app".to_owned(), Seen::Read(Box::new(reading)))],
        pod: None,
    };
    recorder.observe(&pod, unread, at(9));
    assert_eq!(recorder.end_round(at(9))[0].kill.scope, Scope::Unknown);
}

/// It has run for long, and its last run was killed in that second.
fn with_a_past(name: &str, second: i64) -> Arc<Pod> {
    let mut pod = Pod::clone(&pod(name, &["app"]));
    pod.start_time = Some(at(-HOUR_SECONDS));
    pod.containers[0].stops = Some(Box::new(Stops {
        previous: Some(Termination {
            id: "earlier".to_owned(),
            reason: "OOMKilled".to_owned(),
            finished_at: Some(at(second)),
            ..Termination::default()
        }),
        ..Stops::default()
    }));
    Arc::new(pod)
}

#[test]
fn a_pod_that_is_met_late_has_only_the_kills_that_its_status_dates_in_the_record() {
    for (killed_at, expected) in [(-600, vec![]), (100, vec![at(100)])] {
        let (mut recorder, pod) = (started(), with_a_past("a", killed_at));
        recorder.observe(&pod, visit([killed("app", 2)], 7), at(500));
        let incidents = recorder.end_round(at(560));
        let times: Vec<Timestamp> = incidents.iter().map(|each| each.kill.time).collect();
        assert_eq!(times, expected);
    }
}

#[test]
fn a_static_pod_whose_mirror_is_made_again_gets_no_kill_twice() {
    let (mut recorder, mut pod) = (started(), with_a_past("a", 100));
    Arc::make_mut(&mut pod).is_static = true;
    recorder.observe(&pod, visit([killed("app", 0)], 1), at(101));
    assert_eq!(recorder.end_round(at(101)).len(), 1);
    recorder.keep_only(&[], at(200));

    let mut bare = Pod::clone(&pod);
    (bare.containers[0].stops, bare.containers[0].running_id) = (None, None);
    recorder.observe(&Arc::new(bare), visit([killed("app", 0)], 1), at(210));
    recorder.observe(&pod, visit([killed("app", 0)], 1), at(212));
    assert!(recorder.end_round(at(260)).is_empty());
}

#[test]
fn whether_the_container_survived_is_settled_after_the_kill() {
    let survived = |ends: bool| {
        let (mut recorder, pod) = (started(), pod("a", &["app"]));
        let (bytes, mut reading) = (Bytes::mib(9), counting(1, 1));
        let stat = Stat {
            rss: Some(bytes),
            ..Stat::default()
        };
        reading.usage = Some(Usage { bytes, stat });
        let kill = ("app".to_owned(), Seen::Read(Box::new(reading)));
        recorder.observe(&pod, visit([kill], 1), at(9));
        assert_eq!(recorder.end_round(at(9))[0].survived, None);
        if ends {
            recorder.observe(&pod, visit([("app".to_owned(), Seen::Gone)], 1), at(12));
        }
        recorder.end_round(at(20));
        recorder.node_lifetime().incidents[0].survived
    };
    assert_eq!([false, true].map(survived), [Some(true), Some(false)]);
}

#[test]
fn an_eviction_that_is_reported_long_after_the_container_stopped_has_the_samples_before_its_fall() {
    let (mut recorder, pod) = (started(), pod("a", &["app"]));
    let holding = |mib| {
        let (bytes, stat) = (Bytes::mib(mib), Stat::default());
        let reading = CgroupReading {
            usage: Some(Usage { bytes, stat }),
            ..counting(0, 0)
        };
        Seen::Read(Box::new(reading))
    };
    let leak = (1..=80_i64).map(|second| (second, holding(820 + second.unsigned_abs())));
    for (second, seen) in leak.chain([(100, holding(3)), (115, Seen::Gone)]) {
        recorder.observe(&pod, visit([("app".to_owned(), seen)], 0), at(second));
    }
    let mut evicted = Pod::clone(&pod);
    evicted.evicted = Some(Box::default());
    let [eviction] = &recorder.note_changes(&[Arc::new(evicted)], &[], None, at(150))[..] else {
        unreachable!()
    };
    assert_eq!(eviction.usage_bytes, Some(Bytes::mib(900)));
    assert_eq!(eviction.samples.last().unwrap().time, at(99));
    assert!(eviction.node_then.is_some());
    let speed = eviction.bytes_per_second.unwrap() / Bytes::mib(1).as_f64();
    assert!((0.8..1.1).contains(&speed), "{speed}");
}
