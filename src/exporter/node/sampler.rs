//! The thread that feeds the flight recorder: a round of samples at each interval, and a look at each notice.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::local::NodeReader;
use super::objects::Objects;
use super::probe::{Instruments, PodProbe};
use super::shared::Shared;
use crate::memory::oom::eviction::Eviction;
use crate::memory::oom::incident::Incident;
use crate::memory::oom::pod_record::Visit;
use crate::memory::oom::recorder::Recorder;
use crate::model::node::Node;
use crate::model::pod::{Container, Pod};
use crate::model::words::key;
use crate::sources::cgroup::gauge::Gauges;
use crate::sources::cgroup::hangs::Watchdog;
use crate::sources::cgroup::host;
use crate::sources::cgroup::locate::Locations;
use crate::sources::cgroup::notices::Notices;
use crate::sources::cgroup::read::Cgroup;
use crate::sources::cgroup::tree::Tree;

/// A search walks the tree. After a change of the pods each round has one for this long, and then one in as long.
const SEARCH_PERIOD: Duration = Duration::from_secs(15);
/// So that a stream of notices is taken in batches.
const PAUSE_AFTER_A_NOTICE: Duration = Duration::from_millis(20);
const WATCHDOG_PERIOD: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Settings {
    pub interval: Duration,
    /// How far back the recent maxima look.
    pub window: Duration,
}

/// All that it takes to start the thread, or another in its place.
struct Plan {
    tree: Tree,
    objects: Objects,
    recorder: Shared<Recorder>,
    interval: Duration,
}

struct Sampler {
    instruments: Instruments,
    objects: Objects,
    recorder: Shared<Recorder>,
    probes: Vec<PodProbe>,
    pods_changed_at: Option<Instant>,
    searched_at: Option<Instant>,
}

/// Gives the surveyor a flight recorder, and starts to feed it.
pub fn start(node_reader: &mut NodeReader, settings: Settings) -> io::Result<()> {
    let node = node_reader.blank.node.clone();
    let recorder = Shared::new(Recorder::new(node, Timestamp::now(), settings.window));
    node_reader.recorder = Some(recorder.clone());
    let plan = Plan {
        tree: node_reader.tree.for_another_thread(),
        objects: node_reader.objects.clone(),
        recorder,
        interval: settings.interval,
    };
    let watchdog = plan.spawn()?;
    tokio::spawn(plan.replace_when_stuck(watchdog));
    Ok(())
}

impl Plan {
    fn spawn(&self) -> io::Result<Watchdog> {
        let tree = self.tree.for_another_thread().keeping_no_files();
        let watchdog = tree.watchdog();
        let (objects, recorder, interval) =
            (self.objects.clone(), self.recorder.clone(), self.interval);
        thread::Builder::new()
            .name("sampler".to_owned())
            .spawn(move || Sampler::new(tree, objects, recorder).run(interval))?;
        Ok(watchdog)
    }

    async fn replace_when_stuck(self, mut watchdog: Watchdog) {
        loop {
            tokio::time::sleep(WATCHDOG_PERIOD).await;
            let Some(cgroup) = watchdog.abandon_if_stuck() else {
                continue;
            };
            tracing::warn!(cgroup = %cgroup.display(), "a read hangs; sampling goes on without this cgroup");
            match self.spawn() {
                Ok(next) => watchdog = next,
                Err(error) => {
                    return tracing::error!(%error, "cannot start a thread; sampling has stopped");
                }
            }
        }
    }
}

impl Sampler {
    fn new(tree: Tree, objects: Objects, recorder: Shared<Recorder>) -> Self {
        Self {
            instruments: Instruments {
                gauges: Gauges::for_tree(&tree),
                notices: Notices::for_tree(&tree),
                tree,
            },
            objects,
            recorder,
            probes: Vec::new(),
            pods_changed_at: None,
            searched_at: None,
        }
    }

    fn run(mut self, interval: Duration) {
        let mut next_round = Instant::now();
        while !self.instruments.tree.is_abandoned() {
            let now = Instant::now();
            if now < next_round {
                self.take_notices(next_round - now);
                continue;
            }
            self.round(now);
            // After a round that ran over, the thread still rests.
            next_round = (next_round + interval).max(Instant::now() + interval / 2);
        }
    }

    fn round(&mut self, now: Instant) {
        if matches!(self.objects, Objects::None) {
            self.follow_units(now);
        } else if let Some(mut objects) = self.objects.current() {
            // A pod in a hand-written file may have no UID, and then has no cgroup either.
            objects.pods.retain(|pod| !pod.cgroup_uid.is_empty());
            self.follow_pods(&objects.pods, objects.node.as_deref(), now);
            self.search(now);
        } else {
            return;
        }
        for probe in &mut self.probes {
            let visit = probe.visit_in_round(&self.instruments, now);
            record(&self.recorder, &self.instruments.tree, &probe.pod, visit);
        }
        if !self.instruments.tree.is_abandoned() {
            let incidents = self.recorder.lock().end_round(Timestamp::now());
            incidents.iter().for_each(|incident| log(incident));
        }
    }

    fn take_notices(&mut self, patience: Duration) {
        let fired = self.instruments.notices.wait(patience);
        if fired.is_empty() {
            return;
        }
        for probe in &mut self.probes {
            let visit = probe.visit_on_notice(&self.instruments, &fired);
            record(&self.recorder, &self.instruments.tree, &probe.pod, visit);
        }
        thread::sleep(PAUSE_AFTER_A_NOTICE);
    }

    fn follow_pods(&mut self, pods: &[Arc<Pod>], node: Option<&Node>, now: Instant) {
        let deleted = self.objects.take_deleted(pods);
        let known = self.probes.iter().map(|probe| Arc::as_ptr(&probe.pod));
        let is_same = deleted.is_empty() && known.eq(pods.iter().map(Arc::as_ptr));
        if self.pods_changed_at.is_some() && is_same {
            return;
        }
        self.pods_changed_at = Some(now);
        let mut known: HashMap<String, PodProbe> = self
            .probes
            .drain(..)
            .map(|probe| (probe.pod.cgroup_uid.clone(), probe))
            .collect();
        for pod in pods {
            let probe = known.remove(&pod.cgroup_uid);
            let mut probe = probe.unwrap_or_else(|| PodProbe::new(Arc::clone(pod)));
            probe.update(pod);
            self.probes.push(probe);
        }
        let time = Timestamp::now();
        let evictions = self
            .recorder
            .lock()
            .note_changes(pods, &deleted, node, time);
        evictions.iter().for_each(|eviction| log_eviction(eviction));
        let incidents = self.recorder.lock().keep_only(pods, time);
        incidents.iter().for_each(|incident| log(incident));
    }

    fn search(&mut self, now: Instant) {
        let has_just_changed = self
            .pods_changed_at
            .is_some_and(|at| now - at < SEARCH_PERIOD);
        if !has_just_changed && !self.is_search_overdue(now) {
            return;
        }
        self.searched_at = Some(now);
        let lacking = self.probes.iter().filter(|probe| probe.lacks_a_cgroup());
        let lacking: Vec<&Pod> = lacking.map(|probe| &*probe.pod).collect();
        if lacking.is_empty() {
            return;
        }
        let mut locations = Locations::default();
        // Scrapes meet the same errors, and count and log them.
        locations.update(&self.instruments.tree, &lacking);
        for probe in &mut self.probes {
            probe.take_locations(&self.instruments, &locations);
        }
    }

    fn is_search_overdue(&self, now: Instant) -> bool {
        self.searched_at.is_none_or(|at| now - at >= SEARCH_PERIOD)
    }

    /// With no cluster, the machine is one pod, and each unit's name is its id too.
    fn follow_units(&mut self, now: Instant) {
        if !self.is_search_overdue(now) {
            return;
        }
        self.searched_at = Some(now);
        let tree = &self.instruments.tree;
        let units = host::units(tree, &mut Vec::new());
        let containers = units.iter().map(|path| {
            let limit = Cgroup::open(tree, path).and_then(|mut cgroup| cgroup.limit());
            Container {
                name: host::unit_name(path),
                running_id: Some(host::unit_name(path)),
                limit_bytes: limit.ok().flatten(),
                ..Container::default()
            }
        });
        let machine = Pod {
            containers: containers.collect(),
            ..Pod::default()
        };
        self.follow_pods(&[Arc::new(machine)], None, now);
        for probe in &mut self.probes {
            for path in &units {
                probe.follow(&self.instruments, &host::unit_name(path), path);
            }
        }
    }
}

/// A thread that was given up on has only old news.
fn record(recorder: &Shared<Recorder>, tree: &Tree, pod: &Arc<Pod>, visit: Option<Visit>) {
    if let Some(visit) = visit
        && !tree.is_abandoned()
    {
        recorder.lock().observe(pod, visit, Timestamp::now());
    }
}

fn log_eviction(eviction: &Eviction) {
    tracing::warn!(
        namespace = eviction.subject.namespace,
        pod = eviction.subject.pod,
        container = eviction.subject.container,
        usage_bytes = eviction.usage_bytes.map(|bytes| bytes.0),
        request_bytes = eviction.request_bytes.map(|bytes| bytes.0),
        evicted_at = eviction.time.map(tracing::field::display),
        "eviction for memory"
    );
}

fn log(incident: &Incident) {
    let kill = &incident.kill;
    tracing::warn!(
        namespace = incident.subject.namespace,
        pod = incident.subject.pod,
        container = incident.subject.container,
        scope = kill.scope.label(),
        shape = key(kill.shape),
        part = kill.part.map(key),
        limit_bytes = kill.limit_bytes.map(|bytes| bytes.0),
        age_seconds = kill.age_seconds,
        killed_at = %kill.time,
        "OOM kill"
    );
}
