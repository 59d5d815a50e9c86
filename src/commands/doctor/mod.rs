//! `memgap doctor`.

mod check;
mod cluster;
mod machine;
mod store;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use jiff::Timestamp;

use crate::inputs::choice::{Chosen, Need, SourceFlags};
use crate::inputs::flags::output::Output;
use crate::inputs::flags::prometheus::PrometheusFlags;
use crate::inputs::opened::Inputs;
use crate::model::series::Window;
use crate::model::units::DAY;
use crate::past::facts::OWN_WORKING_SET;
use crate::past::needs::{Command, Lacks};
use crate::past::reader::Reader;
use crate::report::print::causes;
use crate::sources::cgroup::kernel::mglru_enabled;
use crate::sources::kubernetes::api::Api;
use check::{Check, Status, draw};

#[derive(clap::Args)]
#[command(
    after_help = "With a kubeconfig it checks the cluster, the exporters, RBAC and Prometheus. In the exporter's pod, \
    or with the flags of `serve`, it checks that node. It exits with 1 if there is a problem."
)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    /// Where the node's /sys is, to tell whether MGLRU is on. With files, it isn't read unless it is given
    #[arg(long = "path.sysfs", value_name = "DIR")]
    sysfs: Option<PathBuf>,
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    prometheus: PrometheusFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut checks = Vec::new();
    if let Err(error) = args.check(&mut checks).await {
        checks.push(Check::dead_end(causes(&error)));
    }
    // One fault, such as an unreachable server, can fail several checks.
    let mut findings = HashSet::new();
    checks.retain(|check| findings.insert(check.finding.clone()));

    let data = || BTreeMap::from([("checks", &checks)]);
    args.output.print(data, |screen| draw(screen, &checks))?;
    let has_problem = checks.iter().any(|check| check.status == Status::Problem);
    Ok(ExitCode::from(u8::from(has_problem)))
}

impl Args {
    async fn check(&self, checks: &mut Vec<Check>) -> Result<()> {
        let choice = self.sources.choice();
        let chosen = choice.decide(Need::Figures);
        if chosen == Chosen::Machine {
            checks.extend(self.exporter_access().await?);
        }
        let inputs = choice.open(Need::Figures).await?;
        if let Some(api) = inputs.api() {
            checks.extend(cluster::api(api).await?);
        }
        if inputs.asks_exporters() {
            checks.extend(cluster::exporters(&inputs).await?);
        } else {
            checks.extend(self.machine(&inputs, chosen)?);
        }
        if inputs.api().is_some() || self.prometheus.is_named() {
            match self.series(inputs.api()).await {
                Ok(series) => checks.extend(series),
                Err(error) => {
                    let was_named = self.prometheus.has_url();
                    checks.push(store::unusable(causes(&error), was_named));
                }
            }
        }
        Ok(())
    }

    async fn exporter_access(&self) -> Result<Vec<Check>> {
        let source = &self.sources.source;
        let Some(node) = source.node_name() else {
            return Ok(vec![machine::no_node_named()]);
        };
        Ok(cluster::exporter_access(&source.cluster.connect().await?, node).await)
    }

    fn machine(&self, inputs: &Inputs<'_>, chosen: Chosen) -> Result<Vec<Check>> {
        let checks = inputs.with_node_reader(|node_reader| {
            let survey = node_reader.survey();
            machine::examine(node_reader, &survey)
        });
        let mut checks = checks?.unwrap_or_default();
        // Files come from another kernel than this one.
        let own_sysfs = (chosen == Chosen::Machine).then_some(Path::new("/sys"));
        if let Some(sysfs) = self.sysfs.as_deref().or(own_sysfs) {
            checks.push(machine::mglru(mglru_enabled(sysfs)));
        }
        Ok(checks)
    }

    async fn series(&self, api: Option<&Api>) -> Result<Vec<Check>> {
        let store = self.prometheus.find(api).await?;
        let reader = Reader::new(&*store, None);
        // Long enough for a daily Job to have run.
        let window = Window::instant(Timestamp::now()).reaching_back(DAY);
        let has_own_series = reader.highest(OWN_WORKING_SET, window).await?.is_some();
        let lacks = Lacks::read(reader, window, &Command::ALL).await?;
        let mut checks = vec![store::own_series(store.origin(), has_own_series)];
        checks.extend(store::commands(&lacks));
        Ok(checks)
    }
}
