//! `memgap oom`.

pub mod gather;
mod heaps;
pub mod json;
mod notes;
mod tables;
pub mod terminal;

use std::collections::BTreeSet;
use std::io;

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::inputs::choice::{Need, PastFlags, SourceFlags};
use crate::inputs::flags::output::{Output, Watch};
use crate::inputs::flags::scope::PodFilter;
use crate::inputs::opened::{InputKind, Inputs};
use crate::memory::oom::report::NodeOoms;
use crate::model::object_name::ObjectName;
use crate::model::pod::Pod;
use crate::past::moment::Past;
use crate::report::print::{causes, complain, left_out};
use crate::sources::kubernetes::api::Api;
use gather::GatheredOoms;
use json::Ooms;
use terminal::Layout;

const OOMS_ROUTE: &str = "/api/v1/ooms";

#[derive(clap::Args)]
#[command(
    after_help = "With a kubeconfig it asks the exporters of the whole cluster. Where there is none, it gives what the pods' status knows."
)]
pub struct Args {
    /// Only this pod, or the pods of this workload, with each kill and eviction in full. It may have been deleted since
    #[arg(value_name = "NAME")]
    name: Option<ObjectName>,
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

pub async fn run(args: Args) -> Result<()> {
    args.past.check(&args.pods)?;
    let choice = args
        .sources
        .choice()
        .with_past(&args.past, &args.pods.scope);
    let inputs = choice.open(Need::Figures).await?;
    let round = async |inputs: &Inputs<'_>| {
        let gathered = args.gather(inputs).await?;
        args.watch.clear(&args.output)?;
        Ok(args.show(&gathered, inputs.past())?)
    };
    inputs.repeat(&args.watch, round).await
}

impl Args {
    async fn gather<'a>(&'a self, inputs: &'a Inputs<'_>) -> Result<GatheredOoms<'a>> {
        let own_namespace = self.name.as_ref().and_then(ObjectName::namespace);
        let mut wanted = self.pods.wanted(inputs.api());
        wanted.namespace = own_namespace.or(wanted.namespace);
        let moment = inputs.past().map_or_else(Timestamp::now, Past::moment);
        let mut gathered = GatheredOoms::new(wanted, self.name.as_ref(), moment);
        let has_cgroups = self.sources.source.files.name_cgroups();
        match &inputs.kind {
            _ if self.sources.source.files.demo => gathered.add_demo()?,
            InputKind::Cluster(api) => {
                self.ask_cluster(inputs, api, &mut gathered).await?;
                gathered.add_limit_changes(api).await;
            }
            _ if inputs.asks_exporters() => {
                ask_exporters(inputs, None, &mut gathered).await?;
                if let (Some(first), 0) = (gathered.silent.first(), gathered.answered()) {
                    bail!("no exporter answered. {}: {}", first.node, first.error);
                }
            }
            InputKind::Files(documents) if !has_cgroups => {
                let pods: Vec<Pod> = documents.parse_all("Pod")?;
                gathered.add_saved_pods(&pods)?;
            }
            _ => {
                let on_report = |report| gathered.add_report(&report);
                inputs.each_report(None, on_report).await?;
            }
        }
        if let InputKind::Past { documents, api, .. } = &inputs.kind {
            if let Some(documents) = documents {
                heaps::add_from_files(&mut gathered.report, documents)?;
            } else if let Some(api) = api
                && let Err(error) = heaps::add_from_cluster(&mut gathered.report, api).await
            {
                complain("warning", &format!("heap settings are unknown: {error}"));
            }
        }
        gathered.finish()?;
        Ok(gathered)
    }

    /// The pods' status stands in for each node whose exporter doesn't answer.
    async fn ask_cluster(
        &self,
        inputs: &Inputs<'_>,
        api: &Api,
        gathered: &mut GatheredOoms<'_>,
    ) -> Result<()> {
        let asked = ask_exporters(inputs, self.pods.nodes(Some(api)).await, gathered).await;
        if asked.is_ok() && gathered.silent.is_empty() && self.name.is_none() {
            return Ok(());
        }
        match (gathered.add_pods_from(api).await, asked) {
            (Ok(()), Err(error)) => complain("warning", &causes(&error)),
            (Err(error), _) if gathered.answered() == 0 => return Err(error.into()),
            (Err(error), _) => complain("warning", &error.to_string()),
            (Ok(()), Ok(())) => {}
        }
        Ok(())
    }

    fn show(&self, gathered: &GatheredOoms<'_>, past: Option<&Past>) -> io::Result<()> {
        let layout = Layout {
            now: gathered.time,
            is_wide: self.output.is_wide(),
            is_named: self.name.is_some(),
            is_name_unconfirmed: gathered.unconfirmed_name().is_some(),
            kills_lack: past.and_then(Past::kills_lack),
        };
        let data = || Ooms::new(&gathered.report, &gathered.silent);
        self.output.print(data, |screen| {
            terminal::draw(screen, &gathered.report, layout)
        })?;
        for note in notes::notes(gathered) {
            complain("note", &note);
        }
        left_out(&gathered.silent);
        Ok(())
    }
}

async fn ask_exporters(
    inputs: &Inputs<'_>,
    nodes: Option<BTreeSet<String>>,
    gathered: &mut GatheredOoms<'_>,
) -> Result<()> {
    let on_reply = |reply: NodeOoms| gathered.add(reply);
    gathered.silent = inputs.ask(OOMS_ROUTE, nodes, on_reply).await?;
    Ok(())
}
