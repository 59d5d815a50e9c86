//! `memgap node`: what fits, what fills a node, and who is evicted first.

use std::convert::identity;

use anstyle::Style;

use super::evictions;
use crate::memory::node::{NodeReport, Outlook};
use crate::memory::placement::Placement;
use crate::memory::provider::Provider;
use crate::memory::room::Room;
use crate::memory::working_set::{Filler, Split};
use crate::model::units::Bytes;
use crate::report::node::{self as words};
use crate::report::screen::{PLAIN, Screen, WARNING, warning_if};
use crate::report::table::Table;
use crate::report::table::columns::Columns;
use crate::report::units::{bytes, bytes_at_least, names, or_dash};
use crate::sources::fleet::{Fleet, NodeView};

/// How many lines a list of pods or workloads has without `-o wide`.
const SHORT_LIST: usize = 10;

pub fn draw(screen: &mut Screen, fleet: &Fleet, request: Option<Bytes>, is_wide: bool) {
    if let Some(request) = request {
        draw_verdict(screen, &Placement::of(request, &fleet.candidates()));
        screen.gap();
    }
    match &fleet.nodes[..] {
        [node] => draw_sum(screen, node),
        nodes => draw_list(screen, nodes, request),
    }
    let most = if is_wide { usize::MAX } else { SHORT_LIST };
    evictions::draw(screen, fleet, most);
    draw_resizes(screen, fleet, most);
    draw_pending(screen, fleet, most);
    draw_autoscaled(screen, fleet, most);
    if is_wide || fleet.nodes.len() == 1 {
        for node in &fleet.nodes {
            draw_working_set(screen, node);
            draw_order(screen, node);
        }
    }
}

pub fn draw_estimate(
    screen: &mut Screen,
    node: &NodeView,
    request: Option<Bytes>,
    provider: Provider,
) {
    if let Some(fit) = request.and_then(|request| node.room.fit(request)) {
        let (size, name) = (bytes(fit.request_bytes), &node.name);
        screen.heading(&match fit.short_by_bytes {
            Bytes::ZERO => format!("{size} may fit on {name}, if its DaemonSet pods leave room."),
            short_by => format!(
                "{size} does not fit on {name}: it misses by at least {}.",
                bytes_at_least(short_by)
            ),
        });
        screen.gap();
    }
    draw_sum(screen, node);
    screen.gap();
    let caveat = "That is at best. A machine has less memory than its nominal size, and DaemonSet pods request some of \
                  the rest. Once a node exists, `memgap node` has the real figures.";
    screen.paragraph("", caveat);
    if let Provider::Eks { .. } = provider {
        let remark = "EKS reserves by the instance type's own limit of pods, which its network interfaces set. Give \
                      that as --max-pods, even if you have overridden maxPods.";
        screen.paragraph("", remark);
    }
}

fn draw_verdict(screen: &mut Screen, placement: &Placement<'_>) {
    let size = bytes(placement.request);
    screen.heading(&format!("{size} {}.", words::verdict(placement)));
    for sentence in words::closed_nodes(placement) {
        screen.paragraph("", &sentence);
    }
    if let Some(sentence) = words::new_node(placement) {
        screen.paragraph("", &sentence);
    }
    let caveat =
        "This goes by memory alone. CPU, taints and affinity can also keep a pod off a node.";
    screen.paragraph("", caveat);
}

fn draw_sum(screen: &mut Screen, NodeView { name, room, .. }: &NodeView) {
    let mut table = Table::new(&[name, ">MEMORY", ""]);
    let mut line = |label: &str, size: Option<Bytes>, note: &str| {
        table.row(
            PLAIN,
            [label.to_owned(), or_dash(size, bytes), note.to_owned()],
        );
    };
    line("capacity", room.capacity_bytes, "");
    if room.huge_pages_bytes.is_some() {
        let note = "set aside, and no use for a memory request";
        line("- huge pages", room.huge_pages_bytes, note);
    }
    let note = "for the system, the kubelet and the eviction threshold";
    line("- reserved", room.reserved_bytes(), note);
    line("= allocatable", room.allocatable_bytes, "");
    line(
        "- requested",
        room.requested_bytes,
        "by its pods, whatever they use",
    );
    let note = match words::closed_because(room) {
        Some(reason) => format!("but the node is {reason}"),
        None if room.requested_bytes.is_none() => "at most".to_owned(),
        None => "that still fits".to_owned(),
    };
    line("= largest request", room.largest_request_bytes(), &note);
    table.draw(screen, "");
}

fn draw_list(screen: &mut Screen, nodes: &[NodeView], request: Option<Bytes>) {
    let mut all = Columns::<NodeView>::new();
    all.add("NODE", name_with_state);
    all.optional(">CAPACITY", bytes, |it| it.room.capacity_bytes);
    if nodes.iter().any(|it| it.room.huge_pages_bytes.is_some()) {
        all.optional(">HUGE-PAGES", bytes, |it| it.room.huge_pages_bytes);
    }
    all.optional(">RESERVED", bytes, |it| it.room.reserved_bytes());
    all.optional(">ALLOCATABLE", bytes, |it| it.room.allocatable_bytes);
    all.optional(">REQUESTED", bytes, |it| it.room.requested_bytes);
    all.optional(">LARGEST-REQUEST", bytes, |it| {
        it.room.largest_request_bytes()
    });
    if let Some(request) = request {
        all.optional("FITS", identity, move |it| match it.room.fit(request)? {
            fit if fit.fits && !fit.is_schedulable => Some("takes no pods".to_owned()),
            fit => Some(fits(&it.room, fit.short_by_bytes)),
        });
        all.optional("FITS-NEW-NODE", identity, move |it| {
            Some(fits(
                &it.room,
                it.room.fit(request)?.new_node_short_by_bytes,
            ))
        });
    }
    all.optional(">BEFORE-EVICTION", room_left, |it| it.report()?.outlook());
    all.optional("EVICTED-FIRST", identity, |it| {
        let first = it.eviction_order().first()?;
        Some(format!("{}/{}", first.namespace, first.pod))
    });
    all.table(nodes, style).draw(screen, "");
    draw_order_faults(screen, nodes);
}

fn name_with_state(node: &NodeView) -> String {
    match words::closed_because(&node.room) {
        Some(reason) => format!("{} ({reason})", node.name),
        None => node.name.clone(),
    }
}

fn fits(room: &Room, short_by: Bytes) -> String {
    match short_by {
        Bytes::ZERO if room.requested_bytes.is_none() => "maybe".to_owned(),
        Bytes::ZERO => "yes".to_owned(),
        short_by => format!("no, by {}", bytes_at_least(short_by)),
    }
}

fn room_left(outlook: Outlook) -> String {
    match outlook {
        Outlook::Evicting => "0".to_owned(),
        Outlook::EvictionAfter(left) => bytes(left),
        Outlook::OomKillAfter(left) => format!("OOM after {}", bytes(left)),
    }
}

fn style(node: &NodeView) -> Style {
    let outlook = node.report().and_then(NodeReport::outlook);
    let is_dire = matches!(outlook, Some(Outlook::Evicting | Outlook::OomKillAfter(_)));
    warning_if(is_dire || !node.room.conditions.is_empty())
}

fn draw_order_faults(screen: &mut Screen, nodes: &[NodeView]) {
    let faults = nodes
        .iter()
        .filter_map(|node| Some((&node.name, words::order_fault(node)?)));
    let (faulty, faults): (Vec<&String>, Vec<String>) = faults.unzip();
    if let (Some(first), Some(fault)) = (faulty.first(), faults.first()) {
        let all = names(&faulty);
        screen.gap();
        let text =
            format!("The eviction order is unknown or incomplete for {all}. On {first}, {fault}.");
        screen.paragraph("", &text);
    }
}

fn draw_resizes(screen: &mut Screen, fleet: &Fleet, most: usize) {
    let resizes: Vec<_> = fleet
        .nodes
        .iter()
        .flat_map(|node| &node.room.resizes)
        .collect();
    if resizes.is_empty() {
        return;
    }
    screen.heading("Resizes");
    for resizing in resizes.iter().take(most) {
        screen.paragraph("", &words::resize(resizing));
    }
    draw_rest(screen, resizes.len(), most);
}

fn draw_pending(screen: &mut Screen, fleet: &Fleet, most: usize) {
    if fleet.pending.is_empty() {
        return;
    }
    let nodes = fleet.candidates();
    let mut pods: Vec<_> = fleet.pending.iter().collect();
    pods.sort_by_key(|pod| std::cmp::Reverse(pod.request_bytes));
    let mut table = Table::new(&["NAMESPACE", "POD", ">REQUEST", "VERDICT"]);
    for pod in pods.iter().take(most) {
        let placement = Placement::of(pod.request_bytes, &nodes);
        let style = warning_if(placement.fits() == Some(false));
        let (size, verdict) = (bytes(pod.request_bytes), words::pending_verdict(&placement));
        table.row(
            style,
            [pod.namespace.clone(), pod.pod.clone(), size, verdict],
        );
    }
    screen.heading("Pending pods, each taken alone");
    table.draw(screen, "");
    draw_rest(screen, pods.len(), most);
}

fn draw_autoscaled(screen: &mut Screen, fleet: &Fleet, most: usize) {
    if fleet.autoscaled.is_empty() {
        return;
    }
    let nodes = fleet.candidates();
    let workloads = fleet.autoscaled.iter();
    let mut workloads: Vec<_> = workloads
        .map(|each| (each, each.at_maximum(&nodes)))
        .collect();
    workloads.sort_by_key(|(_, maximum)| maximum.fits != Some(false));
    let mut table = Table::new(&["NAMESPACE", "WORKLOAD", ">MAXIMUM", ">REQUEST", "VERDICT"]);
    for (workload, maximum) in workloads.iter().take(most) {
        let cells = [
            workload.namespace.clone(),
            format!("{}/{}", workload.workload_kind, workload.workload),
            workload.max_replicas.to_string(),
            or_dash(workload.request_bytes, bytes),
            words::maximum_verdict(maximum),
        ];
        table.row(warning_if(maximum.fits == Some(false)), cells);
    }
    screen.heading("Workloads at their HPA's maximum, each taken alone");
    table.draw(screen, "");
    draw_rest(screen, workloads.len(), most);
}

fn draw_rest(screen: &mut Screen, all: usize, shown: usize) {
    if all > shown {
        screen.line(PLAIN, &format!("-o wide shows {} more.", all - shown));
    }
}

fn draw_working_set(screen: &mut Screen, node: &NodeView) {
    let Some(working_set) = node.report().and_then(|report| report.working_set) else {
        return;
    };
    let splits = [
        Some(working_set.node),
        working_set.in_pods,
        working_set.outside_pods,
    ];
    let mut table = Table::new(&["PART", ">NODE", ">IN-PODS", ">OUTSIDE-PODS"]);
    let mut line = |label: &str, size: &dyn Fn(Split) -> Bytes| {
        let sizes = splits.map(|split| or_dash(split.map(size), bytes));
        table.row(PLAIN, [label.to_owned()].into_iter().chain(sizes));
    };
    for filler in Filler::ALL {
        line(words::filler_name(filler), &|split| split.get(filler));
    }
    line("= working set", &|split| split.total_bytes);

    screen.heading(&format!("What fills {}", node.name));
    screen.paragraph("", &words::largest_filler(&working_set));
    table.draw(screen, "");
}

fn draw_order(screen: &mut Screen, node: &NodeView) {
    screen.heading(&format!("Eviction order on {}", node.name));
    if let Err(reason) = &node.measured {
        return screen.paragraph("", &format!("Unknown: {reason}."));
    }
    if let Some(headroom) = node.report().and_then(words::headroom) {
        screen.styled_paragraph(style(node), "", &headroom);
    }
    if let Some(fault) = words::order_fault(node) {
        screen.styled_paragraph(WARNING, "", &format!("Incomplete: {fault}."));
    }
    let mut table = Table::new(&[">#", "NAMESPACE", "POD", ">WORKING-SET", "REASON"]);
    for (pod, rank) in node.eviction_order().iter().zip(1..) {
        let cells = [
            format!("{rank}"),
            pod.namespace.to_string(),
            pod.pod.to_string(),
            or_dash(pod.kubelet_wss_bytes, bytes),
            words::reason_for_rank(pod),
        ];
        table.row(warning_if(pod.above_request_bytes > Some(0)), cells);
    }
    table.draw(screen, "");
    let rule = "Pods above their request go first, then those of lower priority. Static and critical pods never go.";
    screen.paragraph("", rule);
}
