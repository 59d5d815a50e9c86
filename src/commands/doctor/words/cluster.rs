//! The checks of a cluster: the API, RBAC and the exporters.

use super::check::Check;
use crate::commands::doctor::checkup::{ExporterAccess, ExporterRoll, Listed, Reach};
use crate::exporter::node::error::ObjectsError;
use crate::report::units::{count, names};
use crate::sources::exporters::error::{SearchError, Silence};
use crate::sources::kubernetes::api::{ApiError, Cause};

const WITHOUT_EXPORTERS: &str =
    "Until then, `top` takes what it can from the kubelets or the metrics API.";

pub fn server(version: &str) -> Check {
    Check::ok(format!("the API server answers, with Kubernetes {version}"))
}

pub fn rbac(listed: Listed, outcome: &Result<Reach, ApiError>) -> Check {
    let resource = listed.resource();
    let error = match outcome {
        Ok(Reach::Cluster) => return Check::ok(format!("may list {resource}")),
        Ok(Reach::Namespace(namespace)) => {
            let finding = format!("may list {resource} in namespace {namespace}, but not in all");
            return Check::note(finding, "The commands work there. -A needs a ClusterRole.");
        }
        Err(error) => error,
    };
    match (listed, error.cause) {
        (Listed::Pods, _) => {
            Check::problem(error, "Every command that reads the cluster needs this.")
        }
        (Listed::Nodes, Cause::Forbidden) => Check::note(error, "Only `node` needs this."),
        (Listed::Hpas, Cause::Forbidden) => Check::note(error, "`explain` needs this."),
        (Listed::PodMetrics, Cause::Forbidden) => Check::note(
            error,
            "Without it, `explain` goes by the HPA's status alone.",
        ),
        (Listed::PodMetrics, Cause::NotFound) => Check::note(
            "the cluster has no metrics API",
            "An HPA on CPU or memory needs it. Install metrics-server.",
        ),
        (Listed::PodMetrics, _) => Check::problem(
            error,
            "HPAs on CPU or memory can't scale meanwhile. Look at metrics-server's pods.",
        ),
        (Listed::Nodes | Listed::Hpas, _) => {
            Check::problem(error, "Look at the API server's health.")
        }
    }
}

pub fn exporter_access(access: &ExporterAccess, node: &str) -> Vec<Check> {
    let fix = "The manifests' ClusterRole has all that the exporter needs: list and watch on pods and nodes.";
    let mut checks = Vec::new();
    for attempt in &access.attempts {
        checks.push(match &attempt.outcome {
            Ok(()) => Check::ok(format!("may {} {}", attempt.verb, attempt.resource)),
            Err(error) => Check::problem(error, fix),
        });
    }
    if access.node_is_unknown {
        let fix = "The manifests set it from the field spec.nodeName.";
        checks.push(Check::problem(
            ObjectsError::NoSuchNode(node.to_owned()),
            fix,
        ));
    }
    checks
}

pub fn no_exporters(error: &SearchError) -> Check {
    if error.leaves_only_kubernetes() {
        return Check::note(error, WITHOUT_EXPORTERS);
    }
    Check::problem(
        error,
        "The commands can't ask the exporters until this is mended.",
    )
}

pub fn exporters(roll: &ExporterRoll) -> Vec<Check> {
    let mut checks = Vec::new();
    if roll.answered > 0 {
        let all = count((roll.answered + roll.silent.len()) as u64, "node");
        checks.push(Check::ok(format!(
            "exporters answer for {} of {all}",
            roll.answered
        )));
    }
    // One line for each kind of silence, since a whole cluster can fail in the same way.
    let mut kinds: Vec<(&Silence, Vec<&str>)> = Vec::new();
    for silent in &roll.silent {
        match kinds
            .iter_mut()
            .find(|(kind, _)| kind.is_like(&silent.error))
        {
            Some((_, nodes)) => nodes.push(&silent.node),
            None => kinds.push((&silent.error, vec![&silent.node])),
        }
    }
    checks.extend(kinds.iter().map(|(silence, nodes)| silent(silence, nodes)));
    if !roll.with_unread_containers.is_empty() {
        let nodes = names(&roll.with_unread_containers);
        checks.push(Check::problem(
            format!("some running containers have no figures on {nodes}"),
            "Run `memgap doctor` in the exporter's pod there, with `kubectl exec`.",
        ));
    }
    checks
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
