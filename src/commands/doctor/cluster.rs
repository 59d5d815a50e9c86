//! The checks of a cluster: the API, RBAC and the exporters. They make the commands' own requests.

use serde::de::IgnoredAny;

use super::check::Check;
use crate::exporter::node::error::ObjectsError;
use crate::inputs::opened::Inputs;
use crate::memory::container::ContainerReport;
use crate::memory::node::NodeReport;
use crate::model::node::Node;
use crate::report::units::{count, names};
use crate::sources::exporters::error::{SearchError, Silence};
use crate::sources::kubernetes::api::{Api, ApiError, Cause, Query, Resource};
use crate::sources::kubernetes::watch;
use crate::sources::node_requests;

const WITHOUT_EXPORTERS: &str =
    "Until then, `top` takes what it can from the kubelets or the metrics API.";

pub async fn api(api: &Api) -> Result<Vec<Check>, ApiError> {
    let version = api.server_version().await?;
    let mut checks = vec![Check::ok(format!(
        "the API server answers, with Kubernetes {version}"
    ))];
    let unless_forbidden = |error: ApiError, use_of_it| match error.cause {
        Cause::Forbidden => Check::note(error, use_of_it),
        _ => Check::problem(error, "Look at the API server's health."),
    };
    let pods = |error| Check::problem(error, "Every command that reads the cluster needs this.");
    let nodes = |error| unless_forbidden(error, "Only `node` needs this.");
    let hpas = |error| unless_forbidden(error, "`explain` needs this.");
    checks.extend([
        may_list(api, Resource::pods()).await.unwrap_or_else(pods),
        may_list(api, Resource::nodes()).await.unwrap_or_else(nodes),
        may_list(api, Resource::hpas()).await.unwrap_or_else(hpas),
    ]);
    let metrics = may_list(api, Resource::pod_metrics()).await;
    checks.push(metrics.unwrap_or_else(no_metrics));
    Ok(checks)
}

/// In the whole cluster, or else in the context's namespace.
async fn may_list(api: &Api, resource: Resource) -> Result<Check, ApiError> {
    let list_one = async |namespace| {
        let path = format!("{}?limit=1", resource.path(namespace));
        api.get::<IgnoredAny>(&path, "list", &resource).await
    };
    match list_one(None).await {
        Ok(_) => Ok(Check::ok(format!("may list {resource}"))),
        Err(error) if error.cause == Cause::Forbidden && resource.plural != "nodes" => {
            let namespace = api.client.default_namespace();
            list_one(Some(namespace)).await?;
            let finding = format!("may list {resource} in namespace {namespace}, but not in all");
            let fix = "The commands work there. -A needs a ClusterRole.";
            Ok(Check::note(finding, fix))
        }
        Err(error) => Err(error),
    }
}

fn no_metrics(error: ApiError) -> Check {
    match error.cause {
        Cause::Forbidden => Check::note(
            error,
            "Without it, `explain` goes by the HPA's status alone.",
        ),
        Cause::NotFound => Check::note(
            "the cluster has no metrics API",
            "An HPA on CPU or memory needs it. Install metrics-server.",
        ),
        _ => Check::problem(
            error,
            "HPAs on CPU or memory can't scale meanwhile. Look at metrics-server's pods.",
        ),
    }
}

/// The requests that `serve` makes.
pub async fn exporter_access(api: &Api, node: &str) -> Vec<Check> {
    let fix = "The manifests' ClusterRole has all that the exporter needs: list and watch on pods and nodes.";
    let pods = Query::pods_on(node);
    let nodes = Query::named(Resource::nodes(), Some(node));
    let listed_pods = api.list::<IgnoredAny>(&pods).await;
    let listed_nodes = api.list::<Node>(&nodes).await;
    let is_unknown = listed_nodes.as_ref().is_ok_and(Vec::is_empty);
    let mut checks = Vec::new();
    for (verb, query, outcome) in [
        ("list", &pods, listed_pods.map(drop)),
        ("watch", &pods, watch::try_once(api, &pods).await),
        ("list", &nodes, listed_nodes.map(drop)),
        ("watch", &nodes, watch::try_once(api, &nodes).await),
    ] {
        checks.push(match outcome {
            Ok(()) => Check::ok(format!("may {verb} {}", query.resource)),
            Err(error) => Check::problem(error, fix),
        });
    }
    if is_unknown {
        let error = ObjectsError::NoSuchNode(node.to_owned());
        let fix = "The manifests set it from the field spec.nodeName.";
        checks.push(Check::problem(error, fix));
    }
    checks
}

fn no_exporters(error: &SearchError) -> Check {
    if error.leaves_only_kubernetes() {
        return Check::note(error, WITHOUT_EXPORTERS);
    }
    Check::problem(
        error,
        "The commands can't ask the exporters until this is mended.",
    )
}

pub async fn exporters(inputs: &Inputs<'_>) -> anyhow::Result<Vec<Check>> {
    let nodes = match inputs.api() {
        Some(api) => node_requests::node_names(api).await,
        None => None,
    };
    let (mut answered, mut with_unread_containers) = (0, Vec::new());
    let on_report = |report: NodeReport| {
        answered += 1;
        let is_unread = |each: &ContainerReport| each.is_running() && each.memory.is_none();
        if report.containers().any(|(_, each)| is_unread(each)) {
            with_unread_containers.push(report.node);
        }
    };
    let silent_nodes = match inputs.each_report(nodes, on_report).await {
        Ok(silent) => silent,
        Err(error) => return Ok(vec![no_exporters(&error.downcast()?)]),
    };
    let mut checks = Vec::new();
    if answered > 0 {
        let all = count(answered + silent_nodes.len() as u64, "node");
        checks.push(Check::ok(format!(
            "exporters answer for {answered} of {all}"
        )));
    }
    // One line for each kind of silence, since a whole cluster can fail in the same way.
    let mut kinds: Vec<(&Silence, Vec<&str>)> = Vec::new();
    for silent in &silent_nodes {
        match kinds
            .iter_mut()
            .find(|(kind, _)| kind.is_like(&silent.error))
        {
            Some((_, nodes)) => nodes.push(&silent.node),
            None => kinds.push((&silent.error, vec![&silent.node])),
        }
    }
    checks.extend(kinds.iter().map(|(silence, nodes)| silent(silence, nodes)));
    if !with_unread_containers.is_empty() {
        let nodes = names(&with_unread_containers);
        checks.push(Check::problem(
            format!("some running containers have no figures on {nodes}"),
            "Run `memgap doctor` in the exporter's pod there, with `kubectl exec`.",
        ));
    }
    Ok(checks)
}

fn silent(silence: &Silence, nodes: &[&str]) -> Check {
    let finding = format!("{}: {silence}", names(nodes));
    match silence {
        Silence::ProxyForbidden { .. } | Silence::NeedsCredentials { .. } => {
            Check::note(finding, WITHOUT_EXPORTERS)
        }
        Silence::NotRunning => Check::problem(
            finding,
            "Look at the DaemonSet's pods, and at its tolerations and node selector.",
        ),
        _ => Check::problem(
            finding,
            "Look at the exporter's log, and for a NetworkPolicy or firewall on the way to its port.",
        ),
    }
}
