//! The same past, as each usual install stores it and with each single series taken away.

mod as_stored;
mod cases;
mod shop;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::history::recording::{FIRST, Recording, Series, events, lines, list};
use crate::prometheus::{Front, Store};
use crate::support::{Run, run_with};
use as_stored::{INSTALLS, Install, PLAIN};

struct Asker<'a> {
    url: String,
    install: &'a str,
}

/// By workload: its settings today, and the advised ones.
type Advice = BTreeMap<String, [Value; 2]>;

/// Takes from a command's output what must not change.
type Read = fn(&Run) -> Value;

impl Asker<'_> {
    fn run(&self, line: &str, objects: bool) -> Run {
        let (url, install) = (&self.url, self.install);
        let file = if objects { "-f -" } else { "" };
        let store = format!("--prometheus {url} --prometheus-selector install={install}");
        run_with(&format!("{line} {store} {file}"), shop::OBJECTS)
    }

    fn in_shop(&self, command: &str, objects: bool) -> Run {
        self.run(
            &format!("{command} -n shop {} -o json", shop::WINDOW),
            objects,
        )
    }

    fn recorded_history(&self, recording: &Recording) -> Run {
        let (objects, window) = (recording.objects_flag(), recording.window_flags());
        self.run(
            &format!("history sessions -A {window} {objects} -o json"),
            false,
        )
    }
}

fn advice(run: &Run) -> Advice {
    let report = run.json();
    let entry = |workload: &Value| {
        let settings = |keys: [&str; 2]| {
            let containers = list(&workload["containers"]).iter();
            Value::from_iter(
                containers.map(|each| json!([each["container"], each[keys[0]], each[keys[1]]])),
            )
        };
        let today = settings(["requestBytes", "limitBytes"]);
        let advised = settings(["advisedRequestBytes", "advisedLimitBytes"]);
        let name =
            format!("{}/{}", workload["workloadKind"], workload["workload"]).replace('"', "");
        let target = &workload["hpa"]["advisedMetrics"];
        let advised = if advised == today && target.is_null() {
            advised
        } else {
            json!([advised, target])
        };
        (name, [today, advised])
    };
    list(&report["workloads"]).iter().map(entry).collect()
}

/// The causes of the steps, and the steps of the replay.
fn story(run: &Run) -> Value {
    let hpa = &run.json()["hpas"][0];
    let steps = hpa["replay"]["steps"].as_array().into_iter().flatten();
    json!([
        events(hpa),
        Vec::from_iter(steps.map(|step| &step["replicas"]))
    ])
}

fn kills(run: &Run) -> Value {
    let report = run.json();
    let all = list(&report["ooms"]).iter();
    all.map(|kill| json!([kill["workload"], kill["container"], kill["limitBytes"]]))
        .collect()
}

fn decision(run: &Run) -> Value {
    let hpa = &run.json()["hpas"][0];
    json!([
        hpa["currentReplicas"],
        hpa["desiredReplicas"],
        hpa["metrics"][0]["current"]["averageUtilization"]
    ])
}

#[test]
#[ignore = "needs Prometheus"]
fn each_install_gives_the_plain_answers_or_names_what_it_lacks() {
    let recording = Recording::serve(FIRST);
    let all = [shop::series(), recording.series_of("sessions")].concat();
    let stored = [&[PLAIN], INSTALLS].concat();
    let store = Store::of_samples(
        &lines(&Vec::from_iter(
            stored.iter().flat_map(|install| install.store(&all)),
        )),
        &[],
    );
    let asker = |install: &'static Install| Asker {
        url: install
            .front
            .map_or(store.url.clone(), |front| front.before(&store)),
        install: install.stored_as(),
    };

    let plain = asker(&PLAIN);
    let plain_runs = [false, true].map(|objects| plain.in_shop("advise", objects));
    assert_eq!(plain_runs[0].err, "");
    let plain_advice = plain_runs.each_ref().map(advice);
    let changed = plain_advice[0]
        .iter()
        .filter(|(_, [today, advised])| today != advised);
    assert_eq!(
        Vec::from_iter(changed.map(|(name, _)| name)),
        shop::WORKLOADS
    );
    let plain_story = story(&plain.in_shop("history web", true));
    let plain_recorded = story(&plain.recorded_history(&recording));
    let plain_kills = kills(&plain.in_shop("oom", false));
    let plain_decision = decision(&plain.in_shop("explain web", true));
    for story in [&plain_story, &plain_recorded] {
        assert!(
            story[0][0].as_str().unwrap().contains("memory") && list(&story[1]).len() > 1,
            "{story}"
        );
    }
    assert_eq!(list(&plain_kills).len(), 3);

    for install in INSTALLS {
        let (name, asker) = (install.name, asker(install));
        println!("{name}");
        if let Some(missing) = install.refusal {
            for command in ["advise", "oom"] {
                asker.in_shop(command, false).fails_with(&[missing]);
            }
            asker.in_shop("history", false).says("has no kube_");
            continue;
        }
        for (objects, expected) in [false, true].into_iter().zip(&plain_advice) {
            let run = asker.in_shop("advise", objects);
            assert_eq!(
                run.err.is_empty(),
                install.says.is_empty(),
                "{name}: {}",
                run.err
            );
            install.says.iter().for_each(|text| _ = run.says(text));
            let found = advice(&run);
            assert_eq!(
                Vec::from_iter(found.keys()),
                Vec::from_iter(expected.keys()),
                "{name}"
            );
            for (workload, figures @ [today, advised]) in &found {
                if !objects
                    && install
                        .unchanged_without_objects
                        .contains(&workload.as_str())
                {
                    assert_eq!(today, advised, "{name}: {workload}");
                } else if !install.differs.contains(&workload.as_str()) {
                    assert_eq!(
                        figures, &expected[workload],
                        "{name}: {workload}, {objects}"
                    );
                }
            }
        }
        assert_eq!(
            story(&asker.in_shop("history web", true)),
            plain_story,
            "{name}"
        );
        assert_eq!(
            decision(&asker.in_shop("explain web", true)),
            plain_decision,
            "{name}"
        );
        if name != "memgap" {
            assert_eq!(
                story(&asker.recorded_history(&recording))[0],
                plain_recorded[0],
                "{name}"
            );
        }
        let oom = asker.in_shop("oom", false);
        if kills(&oom) != plain_kills {
            oom.says("no kube_pod_container_status_terminated_reason");
        }
    }
}

#[test]
#[ignore = "needs Prometheus"]
fn no_series_can_be_taken_away_and_change_an_answer_in_silence() {
    let all = PLAIN.store(&shop::series());
    let store = Store::of_samples(&lines(&all), &[]);
    let answers = |url: String| {
        let asker = Asker {
            url,
            install: PLAIN.name,
        };
        let as_json = |run: &Run| json!(advice(run));
        let reads: [(&str, Read); 4] = [
            ("advise", as_json),
            ("history web", story),
            ("oom", kills),
            ("explain web", decision),
        ];
        reads.map(|(command, read)| {
            let run = asker.in_shop(command, false);
            ((run.status == 0).then(|| read(&run)), run.err, command)
        })
    };
    let plain = answers(store.url.clone());
    let metrics: BTreeSet<&str> = all.iter().map(Series::name).collect();
    assert!(metrics.len() > 25);
    let mut silent = Vec::new();
    for metric in metrics {
        let without = Front::Without(metric.to_owned().leak()).before(&store);
        for ((answer, message, command), (expected, ..)) in answers(without).into_iter().zip(&plain)
        {
            if answer != *expected && !message.contains(metric) {
                silent.push(format!(
                    "{command} without {metric}: {answer:?}, not {expected:?}: {message}"
                ));
            }
        }
    }
    assert!(silent.is_empty(), "{}", silent.join("\n\n"));
}
