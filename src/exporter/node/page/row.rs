//! One container, or one pod that is sized as a whole: a line that opens to its details.

use jiff::Timestamp;

use super::bar::Bar;
use super::card::{Kind, Name, Problem};
use crate::memory::container::ContainerReport;
use crate::memory::node::NodeReport;
use crate::memory::oom::risk::Risk;
use crate::memory::pod::PodReport;
use crate::memory::totals::Totals;
use crate::memory::views::Views;
use crate::model::units::Bytes;
use crate::report::chart::model::Chart;
use crate::report::trend;
use crate::report::{gap, oom, units};

/// What gets a row. With no container, it is the pod as a whole.
pub struct Entry<'a> {
    pod: &'a PodReport,
    container: Option<&'a ContainerReport>,
}

pub struct Row {
    pub name: Name,
    /// Its worst problem, and that problem's place on the page.
    pub problem: Option<(usize, Kind)>,
    pub console_view: String,
    pub hpa_view: String,
    pub is_above_request: bool,
    pub bar: Option<Bar>,
    pub sentence: String,
    /// Names and values.
    pub sizes: Vec<(&'static str, String)>,
    pub causes: Vec<String>,
    pub remedies: Vec<String>,
    pub trend: Option<Chart>,
    /// By the name of the choice under "Sort by". A figure that is missing is left out.
    pub sort_keys: Vec<(&'static str, f64)>,
}

/// The largest gap first.
pub fn entries(report: &NodeReport) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for pod in &report.pods {
        if is_sized_as_a_whole(pod) {
            entries.push(Entry {
                pod,
                container: None,
            });
        }
        let containers = pod.containers.iter().map(Some);
        entries.extend(containers.map(|container| Entry { pod, container }));
    }
    let gap = |entry: &Entry<'_>| Views::from(&entry.totals()).rank();
    entries.sort_by(|a, b| units::descending(gap(a), gap(b)));
    entries
}

fn is_sized_as_a_whole(pod: &PodReport) -> bool {
    pod.has_pod_level_request || pod.shared_limit().is_some()
}

impl Entry<'_> {
    fn totals(&self) -> Totals {
        match self.container {
            Some(container) => container.totals(),
            None => self.pod.totals(),
        }
    }

    fn unreclaimable(&self) -> Option<Bytes> {
        match self.container {
            Some(container) => container.memory?.unreclaimable_bytes,
            None => self.pod.lifetime.unreclaimable_bytes,
        }
    }

    fn sentence(&self, totals: &Totals) -> String {
        let Some(container) = self.container else {
            let lead = "Its containers share sizes that are set on the pod.";
            return match gap::cause(totals) {
                Some(cause) => format!("{lead} The gap's main cause: {cause}."),
                None => lead.to_owned(),
            };
        };
        match (container.absence, &container.lifetime.down) {
            (None, _) => gap::sentence(self.pod, container),
            (Some(_), Some(down)) => format!("It is down: {}.", oom::down(down)),
            (Some(absence), None) => format!("No figures: {}.", gap::absence(absence)),
        }
    }

    /// The console view and the HPA view, or why one is missing.
    fn views(&self, totals: &Totals) -> (String, String) {
        if totals.used.is_none() {
            return ("-".to_owned(), "-".to_owned());
        }
        let (mut console, mut hpa) = gap::both_views(&Views::from(totals));
        if totals.limit.bytes.is_none() && self.pod.shared_limit().is_some() {
            console = "pod's limit".to_owned();
        }
        if totals.request.bytes.is_none() && self.pod.has_pod_level_request {
            hpa = "pod's request".to_owned();
        }
        (console, hpa)
    }

    fn sizes(&self, totals: &Totals, now: Timestamp) -> Vec<(&'static str, String)> {
        let (request, limit) = match self.container {
            Some(container) => (container.request_bytes, container.limit_bytes),
            None => (totals.request.bytes, totals.limit.bytes),
        };
        let or_none = |bytes: Option<Bytes>| bytes.map_or("none".to_owned(), units::bytes);
        let mut sizes = vec![("Request", or_none(request)), ("Limit", or_none(limit))];
        let memory = self.container.and_then(|container| container.memory);
        let measured = [
            ("Working set", totals.used.map(|used| used.kubelet_wss)),
            ("RSS", totals.used.and_then(|used| used.rss)),
            ("Can't be reclaimed", self.unreclaimable()),
            (
                "Not yet on disk",
                memory.and_then(|memory| memory.unwritten_bytes),
            ),
            (
                "Peak, with cache",
                memory.and_then(|memory| memory.peak_bytes),
            ),
            ("Swapped out", memory.and_then(|memory| memory.swap_bytes)),
        ];
        for (name, bytes) in measured {
            sizes.extend(bytes.map(|bytes| (name, units::bytes(bytes))));
        }
        if let Some(ContainerReport { lifetime, .. }) = self.container {
            sizes.extend(
                lifetime
                    .restarts
                    .map(|count| ("Restarts", count.to_string())),
            );
            let last_kill = lifetime.last_oom.as_ref();
            sizes.extend(last_kill.map(|kill| ("Last OOM kill", oom::ago(kill.time, now))));
        }
        sizes
    }

    /// Those at risk by their urgency, and then the others by how full their limit is.
    fn risk(&self, totals: &Totals) -> Option<f64> {
        let risk = match self.container {
            Some(container) => Risk::of_container("", self.pod, container),
            None => Risk::of_pod("", self.pod),
        };
        let fullness = || totals.limit.ratio(self.unreclaimable()?.as_f64());
        risk.map(|risk| 1.0 + risk.rank()).or_else(fullness)
    }

    fn sort_keys(&self, totals: &Totals) -> Vec<(&'static str, f64)> {
        let views = Views::from(totals);
        let keys = [
            ("gap", views.rank()),
            ("hpa", views.kubelet_wss_request_ratio),
            ("console", views.rss_limit_ratio),
            ("wss", totals.used.map(|used| used.kubelet_wss.as_f64())),
            ("risk", self.risk(totals)),
        ];
        let known = keys
            .into_iter()
            .filter_map(|(name, key)| Some((name, key?)));
        known.collect()
    }
}

impl Row {
    pub fn new(entry: &Entry<'_>, problems: &[Problem], now: Timestamp) -> Self {
        let totals = entry.totals();
        let container = entry.container.map_or("", |each| &each.container);
        let name = Name::new([&entry.pod.namespace, &entry.pod.pod, container]);
        let problem = problems
            .iter()
            .enumerate()
            .find(|(_, each)| each.name == name);
        let mut remedies: Vec<String> = problem
            .iter()
            .map(|(_, each)| each.remedy.clone())
            .collect();
        // With no cluster, nothing acts on the gap.
        if !entry.pod.pod.is_empty() {
            remedies.extend(gap::remedy(&totals).map(str::to_owned));
        }
        let (console_view, hpa_view) = entry.views(&totals);
        let history = entry
            .container
            .and_then(|each| each.lifetime.history.as_deref());
        Self {
            name,
            problem: problem.map(|(place, each)| (place, each.kind)),
            console_view,
            hpa_view,
            is_above_request: Views::from(&totals).kubelet_wss_request_ratio > Some(1.0),
            bar: Bar::of_memory(&totals),
            sentence: entry.sentence(&totals),
            sizes: entry.sizes(&totals, now),
            causes: gap::both_causes(&totals),
            remedies,
            trend: history.map(|plot| trend::until_now(plot, totals.limit.bytes)),
            sort_keys: entry.sort_keys(&totals),
        }
    }
}
