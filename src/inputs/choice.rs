//! Where a command's data comes from. Every command that reads nodes decides it here.

use anyhow::Result;
use clap::{ArgGroup, Args};

use super::flags::cluster::Cluster;
use super::flags::exporters::Exporters;
use super::flags::prometheus::PrometheusFlags;
use super::flags::scope::{PodFilter, Scope};
use super::flags::usage::WrongUsage;
use super::flags::window::WindowFlags;
use super::local_node::{FileFlags, NodeFlags};
use crate::memory::eviction::Threshold;

/// The flags that choose a source.
#[derive(Args)]
#[command(group = ArgGroup::new("origin").args(["urls", "files"]))]
pub struct SourceFlags {
    /// Read this machine, even though there is a kubeconfig
    #[arg(long, conflicts_with = "urls", help_heading = "Source")]
    local: bool,
    #[command(flatten)]
    pub source: NodeFlags,
    #[command(flatten)]
    pub exporters: Exporters,
}

/// For the commands that can show a past moment.
#[derive(Args)]
pub struct PastFlags {
    #[command(flatten)]
    pub(super) prometheus: PrometheusFlags,
    #[command(flatten)]
    pub(super) window: WindowFlags,
}

/// What the flags say, for commands that have all of `SourceFlags` and for those that have only some.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub files: &'a FileFlags,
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

/// A source before it is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chosen {
    Past,
    Files,
    Exporters,
    Machine,
    Cluster,
}

impl SourceFlags {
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
    pub fn new(files: &'a FileFlags, cluster: &'a Cluster, exporters: &'a Exporters) -> Self {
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
}
