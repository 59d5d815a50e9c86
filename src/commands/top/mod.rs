//! `memgap top`.

pub mod fallback;
pub mod json;
pub mod summary;
pub mod terminal;
pub mod words;

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::inputs::choice::{Need, PastFlags, SourceFlags};
use crate::inputs::flags::output::{Output, Watch};
use crate::inputs::flags::scope::{PodFilter, WantedPods};
use crate::inputs::opened::{InputKind, Inputs};
use crate::memory::node::{NodeReport, RECORDING};
use crate::past::moment::Past;
use crate::report::gap::{self, Absences};
use crate::report::print::{causes, complain, left_out};
use crate::sources::exporters::error::{SearchError, Silence, Silent};
use crate::sources::kubernetes::api::Api;
use fallback::{Fallback, FallbackError};
use json::Top;
use summary::rows::{Level, Rows, SortKey};
use terminal::Layout;

#[derive(clap::Args)]
#[command(
    after_help = "With a kubeconfig it asks the cluster's exporters, or else its kubelets or its metrics API. Without one it reads this machine."
)]
pub struct Args {
    /// One row for each container, or sums for each pod or workload
    #[arg(long, default_value = "container")]
    by: Level,
    /// Figures sort from the largest down. With risk, those nearest to an OOM kill or an eviction come first
    #[arg(long, value_name = "KEY", default_value = "gap")]
    sort_by: SortKey,
    #[command(flatten)]
    watch: Watch,
    #[command(flatten)]
    pods: PodFilter,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    past: PastFlags,
}

/// What one round of reading has gathered.
struct Round<'a> {
    wanted: WantedPods<'a>,
    summary: Rows,
    absences: Absences,
    /// The `source` of each report.
    sources: BTreeSet<String>,
    silent: Vec<Silent>,
    remarks: Vec<String>,
}

pub async fn run(args: Args) -> Result<()> {
    args.past.check(&args.pods)?;
    let choice = args
        .sources
        .choice()
        .with_past(&args.past, &args.pods.scope);
    let inputs = choice.open(Need::Figures).await?;
    let once = async |inputs: &Inputs<'_>| {
        let round = args.read(inputs).await?;
        args.watch.clear(&args.output)?;
        Ok(args.show(inputs, round)?)
    };
    inputs.repeat(&args.watch, once).await
}

impl Args {
    async fn read<'a>(&'a self, inputs: &'a Inputs<'_>) -> Result<Round<'a>> {
        let mut round = Round {
            wanted: self.pods.wanted(inputs.api()),
            summary: Rows::new(self.by),
            absences: Absences::default(),
            sources: BTreeSet::new(),
            silent: Vec::new(),
            remarks: Vec::new(),
        };
        let cluster = match &inputs.kind {
            InputKind::Cluster(api) => Some(api),
            _ => None,
        };
        let nodes = self.pods.nodes(cluster).await;
        let on_report = |report| round.take_in(report);
        let lack = match inputs.each_report(nodes, on_report).await {
            Ok(silent) if silent.is_empty() || !round.sources.is_empty() => {
                return Ok(Round { silent, ..round });
            }
            Ok(silent) => none_answered(&silent),
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(SearchError::leaves_only_kubernetes) =>
            {
                causes(&error)
            }
            Err(error) => return Err(error),
        };
        match cluster {
            Some(api) => self.fall_back(api, round, &lack).await,
            None => bail!(lack),
        }
    }

    /// Reads what Kubernetes itself measures. `lack` says why no exporter was read.
    async fn fall_back<'a>(
        &self,
        api: &Api,
        mut round: Round<'a>,
        lack: &str,
    ) -> Result<Round<'a>> {
        let (wanted, timeout) = (round.wanted, self.sources.exporters.timeout);
        let on_report = |report| round.take_in(report);
        let taken = match fallback::each_report(api, &wanted, timeout, on_report).await {
            Ok(taken) => taken,
            Err(FallbackError::Pods(error)) => return Err(error.into()),
            Err(error) => bail!("{lack}; and {error}"),
        };
        round.remarks.extend(words::fallback(&taken, lack));
        if let Fallback::Kubelets { silent } = taken {
            round.silent = silent;
        }
        Ok(round)
    }

    fn show(&self, inputs: &Inputs<'_>, round: Round<'_>) -> io::Result<()> {
        let rows = round.summary.into_rows(self.sort_by);
        let is_recording = round.sources.contains(RECORDING);
        let is_live = !is_recording && !round.sources.contains("files");
        let layout = Layout {
            level: self.by,
            sort_key: self.sort_by,
            is_wide: self.output.is_wide(),
            now: is_live.then(|| inputs.past().map_or_else(Timestamp::now, Past::moment)),
        };
        let data = || Top {
            rows: &rows,
            silent_nodes: &round.silent,
        };
        self.output
            .print(data, |screen| terminal::draw(screen, &rows, &layout))?;

        if rows.is_empty() && !self.output.is_data() {
            complain("note", &nothing_found(round.wanted));
        }
        // Not for a pipe, whose reader has seen it before.
        if !rows.is_empty() && !self.output.is_data() && io::stdout().is_terminal() {
            complain("note", words::LEGEND);
        }
        if is_recording {
            complain("note", gap::RECORDING_NOTE);
        }
        for remark in &round.remarks {
            complain("note", remark);
        }
        for sentence in round.absences.sentences() {
            complain("warning", &sentence);
        }
        left_out(&round.silent);
        Ok(())
    }
}

impl Round<'_> {
    fn take_in(&mut self, report: NodeReport) {
        self.sources.insert(report.source);
        if !self.wanted.has_node(&report.node) {
            return;
        }
        let node: Arc<str> = report.node.into();
        for pod in &report.pods {
            if self.wanted.has_pod(&pod.namespace, &pod.labels) {
                self.summary.add(&node, pod);
                self.absences.add(pod);
            }
        }
    }
}

fn nothing_found(wanted: WantedPods<'_>) -> String {
    let mut text = "no containers found".to_owned();
    if let Some(namespace) = wanted.namespace {
        text += &format!(" in namespace {namespace}");
    }
    if let Some(node) = wanted.node {
        text += &format!(" on node {node}");
    }
    if let Some(selector) = wanted.selector {
        text += &format!(" with the labels {selector}");
    }
    text
}

/// With the reason of the first node that has an exporter.
fn none_answered(silent: &[Silent]) -> String {
    let running = silent
        .iter()
        .find(|each| !each.error.is_like(&Silence::NotRunning));
    match running.or(silent.first()) {
        Some(Silent { node, error }) => format!("no exporter answered. {node}: {error}"),
        None => "no exporter answered".to_owned(),
    }
}
