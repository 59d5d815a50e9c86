//! Which namespaces, and which pods.

use std::collections::BTreeSet;

use clap::Args;

use crate::model::meta::Labels;
use crate::model::object_name::ObjectName;
use crate::model::selector::Selector;
use crate::sources::kubernetes::api::Api;
use crate::sources::node_requests;

#[derive(Args)]
pub struct Scope {
    /// Only this namespace. In a cluster, the default is the context's
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// From NAMESPACE/NAME. It takes the place of the context's.
    #[arg(skip)]
    of_name: Option<String>,
}

#[derive(Args)]
pub struct PodFilter {
    /// Only pods with these labels, as in kubectl
    #[arg(short = 'l', long)]
    pub selector: Option<Selector>,
    /// Only this node of the cluster
    #[arg(long, value_name = "NAME")]
    pub node: Option<String>,
    #[command(flatten)]
    pub scope: Scope,
}

impl Scope {
    pub fn follow(&mut self, name: Option<&ObjectName>) {
        self.of_name = name.and_then(ObjectName::namespace).map(str::to_owned);
    }

    /// None for all.
    pub fn namespace<'a>(&'a self, api: Option<&'a Api>) -> Option<&'a str> {
        if self.all_namespaces {
            return None;
        }
        let of_context = api.map(|api| {
            self.of_name
                .as_deref()
                .unwrap_or(api.client.default_namespace())
        });
        self.namespace.as_deref().or(of_context)
    }
}

/// The pods that the flags ask for. A part that is None narrows nothing.
#[derive(Clone, Copy, Default)]
pub struct WantedPods<'a> {
    pub namespace: Option<&'a str>,
    pub node: Option<&'a str>,
    pub selector: Option<&'a Selector>,
}

impl WantedPods<'_> {
    pub fn has_node(&self, node: &str) -> bool {
        self.node.is_none_or(|wanted| wanted == node)
    }

    pub fn has_pod(&self, namespace: &str, labels: &Labels) -> bool {
        self.namespace.is_none_or(|wanted| wanted == namespace)
            && self.selector.is_none_or(|wanted| wanted.matches(labels))
    }
}

impl PodFilter {
    pub fn wanted<'a>(&'a self, api: Option<&'a Api>) -> WantedPods<'a> {
        WantedPods {
            namespace: self.scope.namespace(api),
            node: self.node.as_deref(),
            selector: self.selector.as_ref(),
        }
    }

    /// The nodes to ask, so that one with no exporter is named too. None for whichever have one.
    pub async fn nodes(&self, api: Option<&Api>) -> Option<BTreeSet<String>> {
        match &self.node {
            Some(node) => Some([node.clone()].into()),
            None => node_requests::node_names(api?).await,
        }
    }
}
