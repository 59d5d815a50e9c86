//! Reads one node's cgroups here, with its pods from files or from the API.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;

use super::files;
use super::flags::cluster::Cluster;
use crate::exporter::node::local::NodeReader;
use crate::exporter::node::objects::Objects;
use crate::memory::eviction::Threshold;
use crate::memory::node::{NodeReport, RECORDING};
use crate::model::quantity::Quantity;
use crate::report::print::complain;
use crate::sources::cgroup::tree::Tree;
use crate::sources::demo;
use crate::sources::files::Documents;
use crate::sources::kubernetes::api::runs_in_a_pod;

#[derive(Args)]
#[command(next_help_heading = "Source")]
pub struct FileFlags {
    /// Read objects from this file, or - for standard input, in place of the API. JSON or YAML; repeatable
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Use a recorded node that is built in
    #[arg(long, conflicts_with = "files")]
    pub demo: bool,
    /// The host's /sys/fs/cgroup, or a copy
    #[arg(long = "path.cgroup", env = "MEMGAP_PATH_CGROUP", value_name = "DIR")]
    cgroup_path: Option<PathBuf>,
}

#[derive(Args)]
pub struct NodeFlags {
    #[command(flatten)]
    pub files: FileFlags,
    /// This node's name: its pods come from the Kubernetes API. With files, the node to take from them
    #[arg(long, env = "NODE_NAME", value_name = "NAME", help_heading = "Source")]
    node_name: Option<String>,
    /// The kubelet's hard eviction threshold for memory.available: a quantity or a percentage. The default
    /// is derived from each node's cgroups, and is 100Mi where it can't be
    #[arg(
        long,
        env = "MEMGAP_EVICTION_THRESHOLD",
        value_name = "AMOUNT",
        value_parser = threshold,
        help_heading = "Source"
    )]
    pub eviction_threshold: Option<Threshold>,
    #[command(flatten)]
    pub cluster: Cluster,
}

#[derive(Clone, Copy)]
pub enum Follow {
    Watch,
    Once,
}

/// One node whose cgroups are read here.
pub struct Machine<'a> {
    pub files: &'a FileFlags,
    pub cluster: &'a Cluster,
    pub node_name: Option<&'a str>,
    pub threshold: Option<Threshold>,
}

impl FileFlags {
    /// None if neither files nor the demo were asked for.
    pub fn documents(&self) -> Result<Option<Documents>> {
        if self.demo {
            return Ok(Some(demo::documents()?));
        }
        if self.files.is_empty() {
            return Ok(None);
        }
        let mut warnings = Vec::new();
        let documents = files::read(&self.files, |_| true, &mut warnings)?;
        if warnings.len() == self.files.len() {
            bail!(warnings.swap_remove(0));
        }
        warnings
            .iter()
            .for_each(|warning| complain("warning", warning));
        Ok(Some(documents))
    }

    pub fn are_given(&self) -> bool {
        self.demo || !self.files.is_empty()
    }

    pub fn name_cgroups(&self) -> bool {
        self.demo || self.cgroup_path.is_some()
    }

    fn names(&self) -> String {
        let names: Vec<_> = self
            .files
            .iter()
            .map(|file| file.to_string_lossy())
            .collect();
        names.join(", ")
    }

    fn tree(&self) -> Result<Tree> {
        if self.demo {
            return Ok(demo::tree());
        }
        let path = self.cgroup_path.as_deref();
        Ok(Tree::on_disk(path.unwrap_or(Path::new("/sys/fs/cgroup")))?)
    }
}

impl NodeFlags {
    pub fn node_name(&self) -> Option<&str> {
        self.node_name.as_deref().filter(|name| !name.is_empty())
    }

    /// For `serve`, which has only files or this machine to choose from.
    pub async fn node_reader(&self, follow: Follow) -> Result<NodeReader> {
        let machine = Machine {
            files: &self.files,
            cluster: &self.cluster,
            node_name: self.node_name(),
            threshold: self.eviction_threshold,
        };
        match self.files.documents()? {
            Some(documents) => machine.node_reader_of(&documents),
            None => machine.node_reader(follow).await,
        }
    }
}

impl Machine<'_> {
    pub fn node_reader_of(&self, documents: &Documents) -> Result<NodeReader> {
        let (source, node) = if self.files.demo {
            (RECORDING, None)
        } else {
            ("files", self.node_name)
        };
        let found = Objects::from_documents(documents, node);
        let (node, objects) = found.with_context(|| self.files.names())?;
        Ok(NodeReader::new(
            node,
            source,
            objects,
            self.files.tree()?,
            self.threshold,
        ))
    }

    pub async fn node_reader(&self, follow: Follow) -> Result<NodeReader> {
        let tree = self.files.tree()?;
        let (source, objects) = match self.node_name {
            Some(node) => ("kubernetes", self.objects_on(node, follow).await?),
            None => {
                self.refuse_a_cluster_without_a_node().await?;
                ("host", Objects::None)
            }
        };
        let node = self.node_name.unwrap_or_default().to_owned();
        Ok(NodeReader::new(node, source, objects, tree, self.threshold))
    }

    async fn objects_on(&self, node: &str, follow: Follow) -> Result<Objects> {
        let api = self.cluster.connect().await?;
        if let Follow::Watch = follow {
            return Ok(Objects::watch(&api, node));
        }
        let (objects, failure) = Objects::list(&api, node).await?;
        if let Some(error) = failure {
            complain("warning", &error.to_string());
        }
        Ok(objects)
    }

    async fn refuse_a_cluster_without_a_node(&self) -> Result<()> {
        if runs_in_a_pod() {
            bail!(
                "this is a pod, but the node's name is missing: set NODE_NAME from the field spec.nodeName, or give --node-name"
            );
        }
        if self.cluster.is_named() {
            // A kubeconfig that doesn't work is the first thing to mend.
            self.cluster.connect().await?;
            bail!(
                "a cluster is named but no node: give --node-name, so that its pods can be matched with these cgroups"
            );
        }
        Ok(())
    }
}

fn threshold(text: &str) -> Result<Threshold, String> {
    let Some(number) = text.strip_suffix('%') else {
        let quantity = Quantity::parse_memory(text).map_err(|error| error.to_string())?;
        return Ok(Threshold::Bytes(quantity.bytes()));
    };
    match number.parse() {
        Ok(percent) if (0.0..=100.0).contains(&percent) => Ok(Threshold::Percent(percent)),
        _ => Err(format!("{text:?} is not a percentage from 0% to 100%")),
    }
}

/// For a command, which has no metric to count errors in.
pub fn survey_aloud(node_reader: &mut NodeReader) -> NodeReport {
    let survey = node_reader.survey();
    for error in &survey.errors {
        complain("warning", &error.to_string());
    }
    survey.report
}
