//! What a command reads, once it has been opened.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::io;

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;

use super::choice::{Choice, Chosen, Need, PastFlags};
use super::flags::output::Watch;
use super::flags::usage::WrongUsage;
use super::local_node::{Follow, Machine, survey_aloud};
use crate::exporter::node::local::NodeReader;
use crate::memory::node::NodeReport;
use crate::past::moment::{self, Past};
use crate::report::print::{causes, complain};
use crate::sources::exporters::client::{self, NODE_ROUTE};
use crate::sources::exporters::error::Silent;
use crate::sources::files::Documents;
use crate::sources::kubernetes::api::Api;

pub struct Inputs<'a> {
    choice: Choice<'a>,
    pub kind: InputKind,
}

pub enum InputKind {
    /// A moment in Prometheus. The files, or else the cluster, tell what its series don't.
    Past {
        past: Box<Past>,
        documents: Option<Documents>,
        api: Option<Api>,
    },
    /// Or the demo's.
    Files(Documents),
    Machine(Box<RefCell<NodeReader>>),
    /// Those named with `--exporter`, and no cluster.
    Exporters,
    Cluster(Api),
}

impl<'a> Choice<'a> {
    pub async fn open(self, need: Need) -> Result<Inputs<'a>> {
        let kind = match self.decide(need) {
            Chosen::Past => self.open_past().await?,
            Chosen::Files => InputKind::Files(self.files.documents()?.unwrap_or_default()),
            Chosen::Exporters => InputKind::Exporters,
            Chosen::Machine => {
                let node_reader = self.machine().node_reader(Follow::Once).await?;
                InputKind::Machine(Box::new(RefCell::new(node_reader)))
            }
            Chosen::Cluster => InputKind::Cluster(self.cluster.connect().await?),
        };
        Ok(Inputs { choice: self, kind })
    }

    async fn open_past(&self) -> Result<InputKind> {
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
        Ok(InputKind::Past {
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

    fn machine(&self) -> Machine<'a> {
        Machine {
            files: self.files,
            cluster: self.cluster,
            node_name: self.node_name,
            threshold: self.threshold,
        }
    }
}

impl Inputs<'_> {
    pub fn documents(&self) -> Option<&Documents> {
        match &self.kind {
            InputKind::Files(documents) => Some(documents),
            InputKind::Past { documents, .. } => documents.as_ref(),
            InputKind::Machine(_) | InputKind::Exporters | InputKind::Cluster(_) => None,
        }
    }

    pub fn api(&self) -> Option<&Api> {
        match &self.kind {
            InputKind::Cluster(api) => Some(api),
            InputKind::Past { api, .. } => api.as_ref(),
            InputKind::Files(_) | InputKind::Machine(_) | InputKind::Exporters => None,
        }
    }

    pub fn past(&self) -> Option<&Past> {
        match &self.kind {
            InputKind::Past { past, .. } => Some(past),
            _ => None,
        }
    }

    /// Whether the figures come from exporters, and not from cgroups that are read here.
    pub fn asks_exporters(&self) -> bool {
        match self.kind {
            InputKind::Exporters | InputKind::Cluster(_) => true,
            InputKind::Files(_) => {
                self.choice.exporters.are_named() && !self.choice.files.name_cgroups()
            }
            InputKind::Past { .. } | InputKind::Machine(_) => false,
        }
    }

    /// Calls `use_it` with the reader of this machine's cgroups, or of the copy that goes with the files.
    pub fn with_node_reader<T>(
        &self,
        use_it: impl FnOnce(&mut NodeReader) -> T,
    ) -> Result<Option<T>> {
        match &self.kind {
            InputKind::Files(documents) if !self.asks_exporters() => {
                let mut node_reader = self.choice.machine().node_reader_of(documents)?;
                Ok(Some(use_it(&mut node_reader)))
            }
            InputKind::Machine(node_reader) => Ok(Some(use_it(&mut node_reader.borrow_mut()))),
            _ => Ok(None),
        }
    }

    /// Fetches `route` from the exporters of `nodes`, or from all.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        route: &'static str,
        nodes: Option<BTreeSet<String>>,
        on_reply: impl FnMut(T),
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
        if let Some(report) = self.with_node_reader(survey_aloud)? {
            on_report(report);
            return Ok(Vec::new());
        }
        let mut seen = HashSet::new();
        let on_reply = |mut report: NodeReport| {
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
            InputKind::Past { past, .. } => {
                choice.moment_in_prometheus().map(|(_, now)| *past = now)
            }
            InputKind::Machine(known) if choice.node_name.is_some() => {
                let node_reader = choice.machine().node_reader(Follow::Once).await;
                node_reader.map(|node_reader| *known.get_mut() = node_reader)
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
