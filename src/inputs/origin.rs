//! Where a command's data comes from. Every command that reads nodes decides it here.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::io;

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use serde::de::DeserializeOwned;

use super::flags::cluster::Cluster;
use super::flags::exporters::Exporters;
use super::flags::output::Watch;
use super::flags::prometheus::PrometheusFlags;
use super::flags::scope::{PodFilter, Scope};
use super::flags::usage::WrongUsage;
use super::flags::window::WindowFlags;
use super::local_node::{Files, Follow, Machine, Source, survey_aloud};
use crate::exporter::node::local::Surveyor;
use crate::memory::eviction::Threshold;
use crate::memory::node::NodeReport;
use crate::past::moment::{self, Past};
use crate::report::print::{causes, complain};
use crate::sources::exporters::client::{self, NODE_ROUTE};
use crate::sources::exporters::error::Silent;
use crate::sources::files::Documents;
use crate::sources::kubernetes::api::Api;

/// The flags that choose an origin.
#[derive(Args)]
#[command(group = ArgGroup::new("origin").args(["urls", "files"]))]
pub struct Sources {
    /// Read this machine, even though there is a kubeconfig
    #[arg(long, conflicts_with = "urls", help_heading = "Source")]
    local: bool,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub exporters: Exporters,
}

/// For the commands that can show a past moment.
#[derive(Args)]
pub struct PastFlags {
    #[command(flatten)]
    prometheus: PrometheusFlags,
    #[command(flatten)]
    window: WindowFlags,
}

/// What the flags say, for commands that have all of `Sources` and for those that have only some.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub files: &'a Files,
    pub cluster: &'a Cluster,
    pub exporters: &'a Exporters,
    pub node_name: Option<&'a str>,
    pub threshold: Option<Threshold>,
    pub local: bool,
    pub past: Option<(&'a PastFlags, &'a Scope)>,
}

/// What a command can't do without.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Containers' figures, which any machine has.
    Figures,
    /// Nodes and their pods, which an exporter or a named node has too.
    Nodes,
    /// Other objects, which only files and the API have.
    Objects,
}

/// An origin before it is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chosen {
    Past,
    Files,
    Exporters,
    Machine,
    Cluster,
}

pub struct Origin<'a> {
    choice: Choice<'a>,
    pub kind: Kind,
}

pub enum Kind {
    /// A moment in Prometheus. The files, or else the cluster, tell what its series don't.
    Past {
        past: Box<Past>,
        documents: Option<Documents>,
        api: Option<Api>,
    },
    Demo(Documents),
    Files(Documents),
    Machine(Box<RefCell<Surveyor>>),
    /// Those named with `--exporter`, and no cluster.
    Exporters,
    Cluster(Api),
}

/// Every node's report at once, in order of name.
#[derive(Default)]
pub struct Replies {
    pub reports: Vec<NodeReport>,
    pub silent: Vec<Silent>,
}

impl Sources {
    pub fn choice(&self) -> Choice<'_> {
        Choice {
            node_name: self.source.node_name(),
            threshold: self.source.eviction_threshold,
            local: self.local,
            ..Choice::new(&self.source.files, &self.source.cluster, &self.exporters)
        }
    }
}

impl PastFlags {
    fn is_asked_for(&self) -> bool {
        self.prometheus.is_named() || self.window.is_given()
    }

    pub fn check(&self, pods: &PodFilter) -> Result<(), WrongUsage> {
        if self.prometheus.is_named() && pods.selector.is_some() {
            let text = "Prometheus doesn't have the pods' labels: leave out -l, and narrow it down with -n or --node";
            return Err(WrongUsage(text.to_owned()));
        }
        Ok(())
    }
}

impl<'a> Choice<'a> {
    pub fn new(files: &'a Files, cluster: &'a Cluster, exporters: &'a Exporters) -> Self {
        Self {
            files,
            cluster,
            exporters,
            node_name: None,
            threshold: None,
            local: false,
            past: None,
        }
    }

    pub fn with_past(self, flags: &'a PastFlags, scope: &'a Scope) -> Self {
        Self {
            past: Some((flags, scope)),
            ..self
        }
    }

    /// The first that applies.
    pub fn decide(&self, need: Need) -> Chosen {
        if self.past.is_some_and(|(flags, _)| flags.is_asked_for()) {
            Chosen::Past
        } else if self.files.are_given() {
            Chosen::Files
        } else if self.exporters_suffice(need) {
            Chosen::Exporters
        } else if self.means_this_machine(need) {
            Chosen::Machine
        } else {
            Chosen::Cluster
        }
    }

    pub async fn open(self, need: Need) -> Result<Origin<'a>> {
        let kind = match self.decide(need) {
            Chosen::Past => self.open_past().await?,
            Chosen::Files => {
                let documents = self.files.documents()?.unwrap_or_default();
                if self.files.demo {
                    Kind::Demo(documents)
                } else {
                    Kind::Files(documents)
                }
            }
            Chosen::Exporters => Kind::Exporters,
            Chosen::Machine => {
                let surveyor = self.machine().surveyor(Follow::Once).await?;
                Kind::Machine(Box::new(RefCell::new(surveyor)))
            }
            Chosen::Cluster => Kind::Cluster(self.cluster.connect().await?),
        };
        Ok(Origin { choice: self, kind })
    }

    async fn open_past(&self) -> Result<Kind> {
        if self.files.name_cgroups() || self.local || self.exporters.are_named() {
            bail!(WrongUsage(
                "Prometheus takes the place of --demo, --local, --exporter and --path.cgroup: give only one".to_owned()
            ));
        }
        let (flags, past) = self.moment_in_prometheus()?;
        let documents = self.files.documents()?;
        let mut warnings = Vec::new();
        let cluster =
            self.cluster
                .beside_store(&flags.prometheus, documents.is_some(), &mut warnings);
        let api = cluster.await?;
        warnings
            .iter()
            .for_each(|warning| complain("warning", warning));
        Ok(Kind::Past {
            past,
            documents,
            api,
        })
    }

    fn moment_in_prometheus(&self) -> Result<(&'a PastFlags, Box<Past>)> {
        if let Some((flags, _)) = self.past
            && let Some(store) = flags.prometheus.named()?
        {
            let window = flags.window.window(moment::DEFAULT_WINDOW)?;
            return Ok((flags, Box::new(Past::new(store, window))));
        }
        bail!(WrongUsage(
            "only Prometheus knows the past: with --since or --until, give --prometheus URL"
                .to_owned()
        ))
    }

    fn exporters_suffice(&self, need: Need) -> bool {
        match need {
            Need::Figures => self.exporters.are_named(),
            // With a cluster named too, nodes that have no exporter are wanted as well.
            Need::Nodes => self.exporters.are_named() && !self.cluster.is_named(),
            Need::Objects => false,
        }
    }

    fn means_this_machine(&self, need: Need) -> bool {
        let is_asked_for = self.local || self.node_name.is_some();
        match need {
            Need::Figures => {
                is_asked_for || self.files.name_cgroups() || !self.cluster.is_configured()
            }
            Need::Nodes => is_asked_for,
            Need::Objects => false,
        }
    }

    fn machine(&self) -> Machine<'a> {
        Machine {
            files: self.files,
            cluster: self.cluster,
            node_name: self.node_name,
            threshold: self.threshold,
        }
    }
}

impl Origin<'_> {
    pub fn documents(&self) -> Option<&Documents> {
        match &self.kind {
            Kind::Demo(documents) | Kind::Files(documents) => Some(documents),
            Kind::Past { documents, .. } => documents.as_ref(),
            Kind::Machine(_) | Kind::Exporters | Kind::Cluster(_) => None,
        }
    }

    pub fn api(&self) -> Option<&Api> {
        match &self.kind {
            Kind::Cluster(api) => Some(api),
            Kind::Past { api, .. } => api.as_ref(),
            Kind::Demo(_) | Kind::Files(_) | Kind::Machine(_) | Kind::Exporters => None,
        }
    }

    pub fn past(&self) -> Option<&Past> {
        match &self.kind {
            Kind::Past { past, .. } => Some(past),
            _ => None,
        }
    }

    /// Whether the figures come from exporters, and not from cgroups that are read here.
    pub fn asks_exporters(&self) -> bool {
        match self.kind {
            Kind::Exporters | Kind::Cluster(_) => true,
            Kind::Files(_) => {
                self.choice.exporters.are_named() && !self.choice.files.name_cgroups()
            }
            Kind::Past { .. } | Kind::Demo(_) | Kind::Machine(_) => false,
        }
    }

    /// Calls `use_it` with the reader of this machine's cgroups, or of the copy that goes with the files.
    pub fn with_surveyor<T>(&self, use_it: impl FnOnce(&mut Surveyor) -> T) -> Result<Option<T>> {
        match &self.kind {
            Kind::Demo(documents) | Kind::Files(documents) if !self.asks_exporters() => {
                let mut surveyor = self.choice.machine().surveyor_of(documents)?;
                Ok(Some(use_it(&mut surveyor)))
            }
            Kind::Machine(surveyor) => Ok(Some(use_it(&mut surveyor.borrow_mut()))),
            _ => Ok(None),
        }
    }

    /// Fetches `route` from the exporters of `nodes`, or from all. `on_reply` gets the node or the address.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        route: &'static str,
        nodes: Option<BTreeSet<String>>,
        on_reply: impl FnMut(&str, T),
    ) -> Result<Vec<Silent>> {
        let flags = self.choice.exporters;
        let exporters = flags.find(self.api(), nodes).await?;
        Ok(client::ask_each(&exporters, route, flags.timeout, on_reply).await)
    }

    /// Hands over each node's report as it arrives. `nodes` narrows only a search of the cluster.
    pub async fn each_report(
        &self,
        nodes: Option<BTreeSet<String>>,
        mut on_report: impl FnMut(NodeReport),
    ) -> Result<Vec<Silent>> {
        if let (Some(past), Some((_, scope))) = (self.past(), self.choice.past) {
            let reports = past.reports(scope.namespace(self.api())).await?;
            reports.into_iter().for_each(on_report);
            remark_on(past);
            return Ok(Vec::new());
        }
        if let Some(report) = self.with_surveyor(survey_aloud)? {
            on_report(report);
            return Ok(Vec::new());
        }
        let mut seen = HashSet::new();
        let on_reply = |_: &str, mut report: NodeReport| {
            // Two addresses can lead to one node. Machines with no cluster have no name, and all count.
            if !report.node.is_empty() && !seen.insert(report.node.clone()) {
                return;
            }
            if let Some(threshold) = self.choice.threshold {
                report.override_threshold(threshold);
            }
            on_report(report);
        };
        self.ask(NODE_ROUTE, nodes, on_reply).await
    }

    pub async fn reports(&self, nodes: Option<BTreeSet<String>>) -> Result<Replies> {
        let mut reports = Vec::new();
        let silent = self
            .each_report(nodes, |report| reports.push(report))
            .await?;
        reports.sort_by(|a, b| a.node.cmp(&b.node));
        Ok(Replies { reports, silent })
    }

    /// Runs `round` once, or with `--watch` until nobody reads its output. Then other errors cost only their round.
    pub async fn repeat(
        mut self,
        watch: &Watch,
        round: impl AsyncFn(&Self) -> Result<()>,
    ) -> Result<()> {
        if !watch.is_on {
            return round(&self).await;
        }
        loop {
            match round(&self).await {
                Ok(()) => {}
                Err(error) if error.is::<io::Error>() => return Err(error),
                Err(error) => complain("error", &causes(&error)),
            }
            tokio::time::sleep(watch.interval).await;
            self.refresh().await;
        }
    }

    /// Before another reading: Prometheus's "now" moves on, and a named node's pods are listed again.
    async fn refresh(&mut self) {
        let choice = self.choice;
        let outcome = match &mut self.kind {
            Kind::Past { past, .. } => choice.moment_in_prometheus().map(|(_, now)| *past = now),
            Kind::Machine(known) if choice.node_name.is_some() => {
                let surveyor = choice.machine().surveyor(Follow::Once).await;
                surveyor.map(|surveyor| *known.get_mut() = surveyor)
            }
            _ => Ok(()),
        };
        if let Err(error) = outcome {
            complain(
                "warning",
                &format!("showing the last known pods: {}", causes(&error)),
            );
        }
    }
}

/// Says what made the answers from Prometheus less than whole.
pub fn remark_on(past: &Past) {
    for notice in past.notices() {
        complain("warning", &notice.to_string());
    }
    for caveat in past.caveats() {
        complain("note", &caveat.to_string());
    }
}
