//! The checks of one machine: what a survey shows of memgap's own sight there.

use std::collections::BTreeSet;
use std::path::Path;

use super::check::Check;
use crate::exporter::node::local::{NodeReader, Survey};
use crate::memory::eviction::ThresholdSource;
use crate::memory::figures::Figures;
use crate::memory::node::{MACHINE_SIGNAL, NodeReport, PODS_SIGNAL, RECORDING};
use crate::report::gap;
use crate::report::units::{bytes, count};

const MISMATCHED: &str = "mismatched";

/// A figure that some kernels lack.
struct Feature {
    name: &'static str,
    is_in: fn(&Figures) -> bool,
    fix: &'static str,
}

const FEATURES: [Feature; 7] = [
    Feature {
        name: "inactive file pages",
        is_in: |figures| figures.inactive_file_bytes.is_some(),
        fix: "Like the kubelet, memgap then takes all usage for the working set.",
    },
    Feature {
        name: "memory pressure",
        is_in: |figures| figures.pressure_waiting_seconds.is_some(),
        fix: "It needs cgroup v2, and a kernel that is booted with psi=1.",
    },
    Feature {
        name: "peak usage",
        is_in: |figures| figures.peak_bytes.is_some(),
        fix: "On cgroup v2 it needs Linux 5.19.",
    },
    Feature {
        name: "swap",
        is_in: |figures| figures.swap_bytes.is_some(),
        fix: "It needs swap accounting (swapaccount=1).",
    },
    Feature {
        name: "OOM kills",
        is_in: |figures| figures.oom_kills.is_some(),
        fix: "It needs Linux 4.13.",
    },
    Feature {
        name: "shared memory",
        is_in: |figures| figures.non_rss_bytes.shmem.is_some(),
        fix: "It needs a newer kernel. Until then it is in \"other\".",
    },
    Feature {
        name: "kernel memory",
        is_in: |figures| figures.non_rss_bytes.kernel.is_some(),
        fix: "Boot without cgroup.memory=nokmem.",
    },
];

pub fn no_node_named() -> Check {
    Check::note(
        "no node is named, so cgroups are shown by their paths and the API is not checked",
        "On a Kubernetes node, give --node-name.",
    )
}

pub fn examine(node_reader: &NodeReader, survey: &Survey) -> Vec<Check> {
    let report = &survey.report;
    let mut checks = vec![cgroup_version(node_reader, report)];
    checks.extend(layout(node_reader));
    checks.extend(matching(report));
    let fix = "The files should be the kernel's own and readable by all. Look for an SELinux or AppArmor denial.";
    checks.extend(survey.errors.iter().map(|error| Check::problem(error, fix)));
    checks.extend(eviction(report));
    checks.extend(kernel_features(report));
    checks.extend(swap(report));
    checks
}

/// None for a kernel that was built without it.
pub fn mglru(is_enabled: Option<bool>) -> Check {
    match is_enabled {
        Some(true) => Check::note(
            "MGLRU is on",
            "The kernel then calls less of the page cache active, and the working set can step with no change in \
             usage. The same pod can show a far lower HPA view here than on a node without it.",
        ),
        Some(false) => Check::ok("MGLRU is off"),
        None => Check::ok("MGLRU is off: this kernel doesn't have it"),
    }
}

fn cgroup_version(node_reader: &NodeReader, report: &NodeReport) -> Check {
    let tree = &node_reader.tree;
    let place = if report.source == RECORDING {
        "the recording".into()
    } else {
        tree.root.to_string_lossy()
    };
    let hybrid = if tree.is_hybrid() { " (hybrid)" } else { "" };
    Check::ok(format!(
        "cgroup {}{hybrid} in {place}",
        report.cgroup_version
    ))
}

/// The driver and the runtimes, as the names of the cgroups that were found show them.
fn layout(node_reader: &NodeReader) -> Vec<Check> {
    let pods = node_reader.objects.current().unwrap_or_default().pods;
    let running = pods.iter().flat_map(|pod| pod.running_containers());
    let found = running.filter_map(|(_, id)| Some((id, node_reader.location(id)?)));
    let found: Vec<(&str, &Path)> = found.collect();
    let Some((id, example)) = found.first() else {
        return Vec::new();
    };
    let drivers: BTreeSet<&str> = found.iter().map(|(_, path)| driver(path)).collect();
    let names = Vec::from_iter(drivers.iter().copied()).join(" and ");
    let example = example.to_string_lossy().replace(id, "<id>");
    let mut checks = vec![Check::ok(format!(
        "{names} driver, with containers such as {example}"
    ))];
    if drivers.contains(MISMATCHED) {
        checks.push(Check::problem(
            "containers lie outside their pods' cgroups, so pod figures and eviction miss their memory",
            "Give the kubelet and the runtime the same cgroup driver.",
        ));
    }
    checks
}

fn driver(container: &Path) -> &'static str {
    let path = container.to_string_lossy();
    if path.contains(".slice:") {
        MISMATCHED
    } else if path.contains("kubepods.slice") {
        "systemd"
    } else {
        "cgroupfs"
    }
}

fn matching(report: &NodeReport) -> Vec<Check> {
    let running = report
        .containers()
        .filter(|(_, each)| each.is_running())
        .count();
    let found = running - report.unmatched().count();
    let all = count(running as u64, "running container");
    let matched = format!("{found} of {all} matched with a cgroup");
    if found == 0 && running > 0 {
        let fix = "Point --path.cgroup at the host's /sys/fs/cgroup, mounted with a hostPath, and check that --node-name \
                   is this node. A container's own /sys/fs/cgroup shows only itself.";
        return vec![Check::problem(matched, fix)];
    }
    let fix = "If it has just started or stopped, run this again. Under a sandboxed runtime the host can't see its \
               memory: use the kubelet's figures for it.";
    let mut checks = vec![Check::ok(matched)];
    for (pod, container) in report.unmatched() {
        let name = format!("{}/{}/{}", pod.namespace, pod.pod, container.container);
        let reason = container.absence.map_or("", gap::absence);
        checks.push(Check::problem(format!("{name}: {reason}"), fix));
    }
    checks
}

fn eviction(report: &NodeReport) -> Vec<Check> {
    let has_figures = report.containers().any(|(_, each)| each.memory.is_some());
    if !has_figures || report.room.capacity_bytes.is_none() {
        return Vec::new();
    }
    let mut checks = Vec::from_iter(threshold(report));
    for name in [MACHINE_SIGNAL, PODS_SIGNAL] {
        if report.signals.iter().all(|each| each.signal != name) {
            checks.push(Check::note(
                format!("there is no figure for the eviction signal {name}"),
                "It needs memory.stat in the root cgroup, and the limit of the cgroup kubepods.",
            ));
        }
    }
    checks
}

fn threshold(report: &NodeReport) -> Option<Check> {
    let size = bytes(report.signals.first()?.threshold_bytes);
    let finding = format!("the hard eviction threshold is {size}");
    Some(match report.threshold_source? {
        ThresholdSource::Flag => Check::ok(format!("{finding}, by --eviction-threshold")),
        ThresholdSource::Derived => {
            Check::ok(format!("{finding}, by the limit of the pods' cgroup"))
        }
        ThresholdSource::Assumed => Check::note(
            format!(
                "this node's cgroups don't tell its hard eviction threshold, so it is taken to be {size}"
            ),
            "If the kubelet's evictionHard has another, give it as --eviction-threshold.",
        ),
    })
}

fn kernel_features(report: &NodeReport) -> Vec<Check> {
    let figures: Vec<Figures> = report
        .containers()
        .filter_map(|(_, each)| each.memory)
        .collect();
    let mut checks = Vec::new();
    for Feature { name, is_in, fix } in FEATURES {
        if !figures.iter().all(is_in) {
            let finding =
                format!("this kernel gives no figure for {name}, so its series are absent");
            checks.push(Check::note(finding, fix));
        }
    }
    checks
}

fn swap(report: &NodeReport) -> Option<Check> {
    let swapping = report
        .containers()
        .filter(|(_, each)| each.lifetime.may_swap);
    let swapping = swapping.count() as u64;
    if swapping == 0 {
        return None;
    }
    Some(Check::note(
        format!("swap is on for {}", count(swapping, "container")),
        "At its limit such a container swaps and slows down. It is killed only when its swap is full too.",
    ))
}
