//! The flags of `memgap explain`.

use crate::inputs::choice::PastFlags;
use crate::inputs::flags::cluster::Cluster;
use crate::inputs::flags::controller::{Adapters, Controller};
use crate::inputs::flags::exporters::Exporters;
use crate::inputs::flags::output::Output;
use crate::inputs::flags::scope::Scope;
use crate::inputs::local_node::FileFlags;
use crate::inputs::what_if::WhatIfFlags;
use crate::model::object_name::ObjectName;
use crate::model::selector::Selector;

#[derive(clap::Args)]
#[command(
    after_help = "With no NAME and no file, --target and a usage need no cluster:\n  \
    memgap explain --target 200% --request 512Mi --usage 1148Mi,917Mi"
)]
pub struct Args {
    /// The HPA, or its target as in deploy/web. The default is each one in the namespace; with -A, one line for each,
    /// worst first
    pub name: Option<ObjectName>,
    /// Only HPAs with these labels, as in kubectl
    #[arg(short = 'l', long)]
    pub selector: Option<Selector>,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub what_if: WhatIfFlags,
    #[command(flatten)]
    pub controller: Controller,
    #[command(flatten)]
    pub files: FileFlags,
    #[command(flatten)]
    pub cluster: Cluster,
    #[command(flatten)]
    pub adapters: Adapters,
    #[command(flatten)]
    pub exporters: Exporters,
    #[command(flatten)]
    pub past: PastFlags,
}

impl Args {
    pub fn is_a_list(&self) -> bool {
        self.scope.all_namespaces && self.name.is_none()
    }
}
