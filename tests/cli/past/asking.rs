//! What the tests of made-up pasts share: the series of memgap's own exporter, and the way to ask a command.

use jiff::Timestamp;

use crate::made_up_past::{Container, END, MINUTE, Past, Pod, UNTIL_END};
use crate::prometheus::Store;
use crate::support::{MIB, Run, run};

pub const OOM_KILLED: &str = "OOMKilled";
/// How long memgap's count outlives a pod.
const COUNT_KEPT: i64 = 15 * MINUTE;

pub fn kills_of(container: &Container) -> impl Iterator<Item = i64> {
    let lives = container.lives.iter();
    lives
        .filter(|life| life.ended_by == OOM_KILLED)
        .map(|life| life.end)
}

/// `scope` is that of all the pod's kills.
pub fn add_memgap(past: &mut Past, pod: &Pod, scope: &str) {
    let (kind, workload) = pod.owner.split_once('/').unwrap();
    let until = pod.until.unwrap_or(0);
    let bytes = |mebibytes: f64| mebibytes * MIB as f64;
    for container in &pod.containers {
        let key = format!(
            "node=\"node-1\",pod={:?},workload_kind={kind:?},workload={workload:?},container={:?}",
            pod.name, container.name
        );
        let [request, limit] =
            [container.request, container.limit].map(|size| size.unwrap() as f64);
        for life in &container.lives {
            let (rss, cache) = ((life.rss)(0.0), (life.cache)(0.0));
            for (metric, size) in [
                ("kubelet_wss", rss + life.kernel + cache),
                ("rss", rss),
                ("cache", cache),
                ("unreclaimable", rss + life.kernel),
                ("request", request),
                ("limit", limit),
            ] {
                let alive = pod.scrapes(life.start, life.end);
                past.add(
                    &format!("memgap_container_{metric}_bytes"),
                    &key,
                    &alive,
                    |_| bytes(size),
                );
            }
        }
        let kills = |now| kills_of(container).filter(move |&kill| kill <= now);
        let kept = |from| pod.scrapes(from, (until + COUNT_KEPT).min(0));
        let (counted, whole) = (
            format!("{key},scope={scope:?}"),
            kept(container.lives[0].start),
        );
        past.add("memgap_container_ooms_total", &counted, &whole, |now| {
            kills(now).count() as f64
        });
        if let Some(first) = kills_of(container).next() {
            let last = |now| (END + kills(now).last().unwrap()) as f64;
            past.add(
                "memgap_container_last_oom_timestamp_seconds",
                &key,
                &pod.scrapes(first, until),
                last,
            );
            past.add(
                "memgap_container_last_oom_limit_bytes",
                &key,
                &kept(first),
                |_| bytes(limit),
            );
        }
    }
}

pub fn time(second: i64) -> String {
    Timestamp::from_second(END + second).unwrap().to_string()
}

/// `line` is a command with its flags.
pub fn ask(store: &Store, line: &str) -> Run {
    run(&format!("{line} --prometheus {} {UNTIL_END}", store.url))
}
