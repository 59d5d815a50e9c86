//! `memgap top` as a table.

use std::convert::identity;

use anstyle::Style;
use jiff::Timestamp;

use super::summary::rows::{Level, Row, SortKey};
use super::words;
use crate::memory::figures::Part;
use crate::report::gap;
use crate::report::screen::{PROBLEM, Screen, warning_if};
use crate::report::table::columns::Columns;
use crate::report::units::{bytes, percent, signed_bytes};

pub struct Layout {
    pub level: Level,
    pub sort_key: SortKey,
    pub is_wide: bool,
    /// None for a recording.
    pub now: Option<Timestamp>,
}

const USUAL_PARTS: [(&str, Part); 4] = [
    (">ACTIVE-CACHE", Part::ActiveCache),
    (">SHMEM", Part::Shmem),
    (">KERNEL", Part::Kernel),
    (">LAZY-FREE", Part::LazyFree),
];
/// Shown only if a row has some.
const RARE_PARTS: [(&str, Part); 3] = [
    (">HUGE-PAGES", Part::HugePages),
    (">LOCKED", Part::Locked),
    (">ZSWAP", Part::Zswap),
];

pub fn draw(screen: &mut Screen, rows: &[Row], layout: &Layout) {
    if !rows.is_empty() {
        columns(rows, layout).table(rows, style).draw(screen, "");
    }
}

fn style(row: &Row) -> Style {
    if row.health.down_containers > 0 || row.health.at_risk.is_some() {
        return PROBLEM;
    }
    warning_if(row.health.was_killed() || row.views().kubelet_wss_request_ratio > Some(1.0))
}

fn columns<'a>(rows: &[Row], layout: &'a Layout) -> Columns<'a, Row> {
    let has_pods = rows.iter().any(|row| !row.owner.workload.is_empty());
    let mut all = names(layout.level, has_pods);
    all.optional(">RSS", bytes, |row| row.totals.used?.rss);
    all.optional(">WSS", bytes, |row| row.totals.used?.wss);
    all.optional(">KUBELET-WSS", bytes, |row| {
        Some(row.totals.used?.kubelet_wss)
    });
    if layout.is_wide {
        all.optional(">REQUEST", bytes, |row| row.totals.request.bytes);
        all.optional(">LIMIT", bytes, |row| row.totals.limit.bytes);
    }
    all.optional(">CONSOLE", percent, |row| row.views().rss_limit_ratio);
    all.optional(">HPA", percent, |row| row.views().kubelet_wss_request_ratio);
    let signed = |points| format!("{points:+}");
    all.optional(">GAP", signed, |row| gap::points(&row.views()));
    if layout.is_wide {
        let is_in_a_row = |part| rows.iter().any(|row| row.totals.parts.get(part).is_some());
        let rare = RARE_PARTS.into_iter().filter(|it| is_in_a_row(it.1));
        for (title, part) in USUAL_PARTS.into_iter().chain(rare) {
            all.optional(title, signed_bytes, move |row| row.totals.parts.get(part));
        }
        all.optional(">UNRECLAIMABLE", bytes, |row| row.unreclaimable);
    }
    if layout.is_wide || layout.sort_key == SortKey::Risk {
        all.optional(">OF-LIMIT", percent, |row| {
            row.health.unreclaimable_limit_ratio
        });
        all.optional(">PEAK", bytes, |row| row.health.peak_bytes);
        all.optional(">SWAP", bytes, |row| row.health.swap_bytes);
        all.optional(">KILLS", identity, |row| row.health.kills());
        all.optional(">RESTARTS", identity, |row| row.health.restarts);
    }
    if layout.is_wide && has_pods {
        if layout.level != Level::Container {
            all.optional(">POD-WSS", bytes, |row| row.pod_wss);
        }
        all.add("NODE", |row| match &row.nodes[..] {
            [node] => node.to_string(),
            nodes => format!("{} nodes", nodes.len()),
        });
    }
    all.optional("MAIN CAUSE", identity, words::cause);
    if rows.iter().any(|row| !words::notes(row, None).is_empty()) {
        all.add("NOTES", |row| words::notes(row, layout.now).join(", "));
    }
    all
}

fn names<'a>(level: Level, has_pods: bool) -> Columns<'a, Row> {
    let mut all = Columns::<Row>::new();
    if has_pods {
        all.add("NAMESPACE", |row| row.owner.namespace.clone());
        if level == Level::Workload {
            all.add("WORKLOAD", |Row { owner, .. }| {
                format!("{}/{}", owner.workload_kind, owner.workload)
            });
        } else {
            all.add("POD", |row| row.pod.clone().unwrap_or_default());
        }
    }
    if level == Level::Container || !has_pods {
        all.add("CONTAINER", |row| row.container.clone().unwrap_or_default());
    }
    all
}
