//! `memgap node`.

mod evictions;
pub mod json;
pub mod terminal;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

use crate::inputs::choice::{Choice, Need, SourceFlags};
use crate::inputs::flags::output::Output;
use crate::inputs::flags::usage::WrongUsage;
use crate::inputs::opened::{InputKind, Inputs};
use crate::memory::eviction::Threshold;
use crate::memory::node::{NodeReport, RECORDING};
use crate::memory::provider::Provider;
use crate::model::object_name::ObjectName;
use crate::model::quantity::Quantity;
use crate::model::units::Bytes;
use crate::report::gap;
use crate::report::print::{complain, left_out};
use crate::sources::exporters::error::SearchError;
use crate::sources::files::Documents;
use crate::sources::fleet::{Fleet, NodeView, Unmeasured};
use crate::sources::node_requests;
use json::Nodes;

/// For all of the exporters together, since whether a request fits doesn't depend on them.
const PATIENCE_WITH_FIT: Duration = Duration::from_millis(500);
const ESTIMATE: &str = "A node not yet bought";

#[derive(clap::Args)]
pub struct Args {
    /// The node. The default is all
    #[arg(value_parser = node_name)]
    name: Option<String>,
    /// Say where a pod with this memory request fits
    #[arg(long, value_name = "QUANTITY", value_parser = Quantity::parse_memory)]
    fit: Option<Quantity>,
    #[command(flatten)]
    output: Output,
    /// Estimate a node of this service, with no cluster
    #[arg(long, requires = "capacity", conflicts_with_all = ["name", "files", "demo", "urls"], help_heading = ESTIMATE)]
    provider: Option<Service>,
    /// The machine's memory
    #[arg(long, value_name = "QUANTITY", requires = "provider", value_parser = Quantity::parse_memory, help_heading = ESTIMATE)]
    capacity: Option<Quantity>,
    /// For AKS, the node's maximum of pods. For EKS, the instance type's own limit, even if maxPods overrides it
    #[arg(long, value_name = "COUNT", requires = "provider", help_heading = ESTIMATE)]
    max_pods: Option<u32>,
    #[command(flatten)]
    sources: SourceFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Service {
    Gke,
    Eks,
    Aks,
}

pub async fn run(args: Args) -> Result<()> {
    if let (Some(service), Some(capacity)) = (args.provider, args.capacity) {
        return args.estimate(service, capacity.bytes());
    }
    let fleet = &args.look().await?;
    let request = args.fit.map(Quantity::bytes);
    args.output.print(
        || Nodes { fleet, request },
        |screen| terminal::draw(screen, fleet, request, args.output.is_wide()),
    )?;
    let mut reports = fleet.nodes.iter().filter_map(NodeView::report);
    if reports.any(|report| report.source == RECORDING) {
        complain("note", gap::RECORDING_NOTE);
    }
    Ok(())
}

impl Args {
    fn estimate(&self, service: Service, capacity: Bytes) -> Result<()> {
        let (name, provider) = match (service, self.max_pods) {
            (Service::Gke, _) => ("GKE", Provider::Gke),
            (Service::Eks, Some(max_pods)) => ("EKS", Provider::Eks { max_pods }),
            (Service::Aks, Some(max_pods)) => ("AKS", Provider::Aks { max_pods }),
            (_, None) => bail!(WrongUsage(
                "EKS and AKS reserve memory for each pod that a node may run: give --max-pods"
                    .to_owned()
            )),
        };
        let threshold = self.sources.source.eviction_threshold;
        let estimate = NodeView {
            name: format!("a new {name} node"),
            room: provider.empty_node(capacity, threshold.unwrap_or(Threshold::DEFAULT)),
            evictions: Vec::new(),
            measured: Err(Unmeasured::Estimate),
        };
        let fleet = &Fleet {
            nodes: vec![estimate],
            ..Fleet::default()
        };
        let request = self.fit.map(Quantity::bytes);
        Ok(self.output.print(
            || Nodes { fleet, request },
            |screen| terminal::draw_estimate(screen, &fleet.nodes[0], request, provider),
        )?)
    }

    /// With files, `--node-name` chooses as well.
    fn name(&self) -> Option<&str> {
        let source = &self.sources.source;
        match &self.name {
            Some(name) => Some(name),
            None if source.files.are_given() && !source.files.demo => source.node_name(),
            None => None,
        }
    }

    fn choice(&self) -> Choice<'_> {
        let choice = self.sources.choice();
        let node_name = match self.name() {
            Some(name) if choice.files.are_given() => Some(name),
            // In an exporter's pod, another node's name means the cluster.
            Some(name) if choice.node_name != Some(name) => None,
            _ => choice.node_name,
        };
        Choice {
            node_name,
            ..choice
        }
    }

    async fn look(&self) -> Result<Fleet> {
        let inputs = self.choice().open(Need::Nodes).await?;
        let mut fleet = match &inputs.kind {
            InputKind::Files(documents) => self.in_files(&inputs, documents).await?,
            InputKind::Cluster(api) => {
                let mut fleet = node_requests::of_cluster(api, self.name()).await?;
                self.ask_exporters(&inputs, &mut fleet).await?;
                fleet
            }
            _ => from_reports(&inputs).await?,
        };
        if let Some(name) = self.name() {
            fleet.nodes.retain(|node| node.name == name);
        }
        if fleet.nodes.is_empty() {
            let name = self
                .name()
                .map(|name| format!(" {name}"))
                .unwrap_or_default();
            bail!("there is no node{name}: `kubectl get nodes` lists them");
        }
        Ok(fleet)
    }

    async fn in_files(&self, inputs: &Inputs<'_>, documents: &Documents) -> Result<Fleet> {
        let mut fleet = node_requests::of_files(documents)?;
        if self.sources.source.files.name_cgroups() {
            inputs.each_report(None, |report| fleet.add(report)).await?;
        }
        ensure!(
            !fleet.nodes.is_empty(),
            "there is no Node in the input: save them with `kubectl get nodes,pods -A -o json`"
        );
        Ok(fleet)
    }

    async fn ask_exporters(&self, inputs: &Inputs<'_>, fleet: &mut Fleet) -> Result<()> {
        let names = fleet.nodes.iter().map(|node| node.name.clone()).collect();
        let asking = inputs.each_report(Some(names), |report| {
            if fleet.node_mut(&report.node).is_some() {
                fleet.add(report);
            }
        });
        let patience = if self.fit.is_some() {
            PATIENCE_WITH_FIT
        } else {
            Duration::MAX
        };
        match tokio::time::timeout(patience, asking).await {
            Ok(Ok(silent)) => {
                for silent in silent {
                    if let Some(node) = fleet.node_mut(&silent.node) {
                        node.measured = Err(Unmeasured::Silent(silent.error));
                    }
                }
            }
            Ok(Err(error)) => {
                let error = Arc::new(error.downcast::<SearchError>()?);
                fleet.explain_the_unmeasured(&Unmeasured::NotFound(error));
            }
            Err(_) => fleet.explain_the_unmeasured(&Unmeasured::NotAwaited),
        }
        Ok(())
    }
}

/// With no API to ask, each report brings its node's room.
async fn from_reports(inputs: &Inputs<'_>) -> Result<Fleet> {
    let mut fleet = Fleet::default();
    let mut are_all_nodes = true;
    let on_report = |report: NodeReport| {
        are_all_nodes &= report.room.requested_bytes.is_some();
        fleet.add(report);
    };
    let silent = inputs.each_report(None, on_report).await?;
    if let Some(first) = silent.first()
        && fleet.nodes.is_empty()
    {
        bail!("{}: {}", first.node, first.error);
    }
    left_out(&silent);
    ensure!(
        are_all_nodes,
        "memgap is not on a Kubernetes node there, or lacks --node-name: `memgap top` shows what it has"
    );
    Ok(fleet)
}

fn node_name(text: &str) -> Result<String, &'static str> {
    match text.parse::<ObjectName>() {
        Ok(node) if node.may_be("Node") && node.namespace().is_none() => Ok(node.name),
        _ => Err("write a node's name, as `kubectl get nodes` prints it"),
    }
}
