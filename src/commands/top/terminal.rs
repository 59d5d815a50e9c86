//! `memgap top` as a table.

use jiff::Timestamp;

use super::summary::rows::{Level, Row, SortKey};
use super::words;
use crate::memory::figures::Part;
use crate::report::gap;
use crate::report::screen::{PLAIN, PROBLEM, Screen, WARNING};
use crate::report::table::Table;
use crate::report::units::{bytes, or_dash, percent, signed_bytes};

pub struct Layout {
    pub level: Level,
    pub sort_key: SortKey,
    pub is_wide: bool,
    /// None for a recording.
    pub now: Option<Timestamp>,
}

#[derive(Clone, Copy)]
enum Column {
    Namespace,
    Workload,
    Pod,
    Container,
    Rss,
    Wss,
    KubeletWss,
    Request,
    Limit,
    Console,
    Hpa,
    Gap,
    Part(&'static str, Part),
    Unreclaimable,
    OfLimit,
    PodWss,
    Peak,
    Swap,
    Kills,
    Restarts,
    Node,
    Cause,
    Notes,
}

const USUAL_PARTS: [Column; 4] = [
    Column::Part(">ACTIVE-CACHE", Part::ActiveCache),
    Column::Part(">SHMEM", Part::Shmem),
    Column::Part(">KERNEL", Part::Kernel),
    Column::Part(">LAZY-FREE", Part::LazyFree),
];
/// Shown only if a row has some.
const RARE_PARTS: [(&str, Part); 3] = [
    (">HUGE-PAGES", Part::HugePages),
    (">LOCKED", Part::Locked),
    (">ZSWAP", Part::Zswap),
];

pub fn draw(screen: &mut Screen, rows: &[Row], layout: &Layout) {
    if rows.is_empty() {
        return;
    }
    let columns = columns(rows, layout);
    let titles: Vec<&str> = columns.iter().map(|column| column.title()).collect();
    let mut table = Table::new(&titles);
    for row in rows {
        let style = if row.health.down_containers > 0 || row.health.at_risk.is_some() {
            PROBLEM
        } else if row.health.was_killed() || row.views().kubelet_wss_request_ratio > Some(1.0) {
            WARNING
        } else {
            PLAIN
        };
        table.row(style, columns.iter().map(|column| column.cell(row, layout)));
    }
    table.draw(screen, "");
}

fn columns(rows: &[Row], layout: &Layout) -> Vec<Column> {
    use Column::*;

    let has_pods = rows.iter().any(|row| !row.owner.workload.is_empty());
    let mut columns = match layout.level {
        _ if !has_pods => vec![Container],
        Level::Container => vec![Namespace, Pod, Container],
        Level::Pod => vec![Namespace, Pod],
        Level::Workload => vec![Namespace, Workload],
    };
    columns.extend([Rss, Wss, KubeletWss]);
    if layout.is_wide {
        columns.extend([Request, Limit]);
    }
    columns.extend([Console, Hpa, Gap]);
    if layout.is_wide {
        columns.extend(USUAL_PARTS);
        for (title, part) in RARE_PARTS {
            if rows.iter().any(|row| row.totals.parts.get(part).is_some()) {
                columns.push(Part(title, part));
            }
        }
        columns.push(Unreclaimable);
    }
    if layout.is_wide || layout.sort_key == SortKey::Risk {
        columns.extend([OfLimit, Peak, Swap, Kills, Restarts]);
    }
    if layout.is_wide && has_pods {
        if layout.level != Level::Container {
            columns.push(PodWss);
        }
        columns.push(Node);
    }
    columns.push(Cause);
    if rows.iter().any(|row| !words::notes(row, None).is_empty()) {
        columns.push(Notes);
    }
    columns
}

impl Column {
    fn title(self) -> &'static str {
        match self {
            Self::Namespace => "NAMESPACE",
            Self::Workload => "WORKLOAD",
            Self::Pod => "POD",
            Self::Container => "CONTAINER",
            Self::Rss => ">RSS",
            Self::Wss => ">WSS",
            Self::KubeletWss => ">KUBELET-WSS",
            Self::Request => ">REQUEST",
            Self::Limit => ">LIMIT",
            Self::Console => ">CONSOLE",
            Self::Hpa => ">HPA",
            Self::Gap => ">GAP",
            Self::Part(title, _) => title,
            Self::Unreclaimable => ">UNRECLAIMABLE",
            Self::OfLimit => ">OF-LIMIT",
            Self::PodWss => ">POD-WSS",
            Self::Peak => ">PEAK",
            Self::Swap => ">SWAP",
            Self::Kills => ">KILLS",
            Self::Restarts => ">RESTARTS",
            Self::Node => "NODE",
            Self::Cause => "MAIN CAUSE",
            Self::Notes => "NOTES",
        }
    }

    fn cell(self, row: &Row, layout: &Layout) -> String {
        let (owner, used, health) = (&row.owner, row.totals.used, &row.health);
        match self {
            Self::Namespace => owner.namespace.clone(),
            Self::Workload => format!("{}/{}", owner.workload_kind, owner.workload),
            Self::Pod => row.pod.as_deref().unwrap_or_default().to_owned(),
            Self::Container => row.container.as_deref().unwrap_or_default().to_owned(),
            Self::Rss => or_dash(used.and_then(|used| used.rss), bytes),
            Self::Wss => or_dash(used.and_then(|used| used.wss), bytes),
            Self::KubeletWss => or_dash(used.map(|used| used.kubelet_wss), bytes),
            Self::Request => or_dash(row.totals.request.bytes, bytes),
            Self::Limit => or_dash(row.totals.limit.bytes, bytes),
            Self::Console => or_dash(row.views().rss_limit_ratio, percent),
            Self::Hpa => or_dash(row.views().kubelet_wss_request_ratio, percent),
            Self::Gap => or_dash(gap::points(&row.views()), |points| format!("{points:+}")),
            Self::Part(_, part) => or_dash(row.totals.parts.get(part), signed_bytes),
            Self::Unreclaimable => or_dash(row.unreclaimable, bytes),
            Self::OfLimit => or_dash(health.unreclaimable_limit_ratio, percent),
            Self::PodWss => or_dash(row.pod_wss, bytes),
            Self::Peak => or_dash(health.peak, bytes),
            Self::Swap => or_dash(health.swap, bytes),
            Self::Kills => or_dash(health.kills(), |kills| kills.to_string()),
            Self::Restarts => or_dash(health.restarts, |restarts| restarts.to_string()),
            Self::Node => match &row.nodes[..] {
                [node] => node.to_string(),
                nodes => format!("{} nodes", nodes.len()),
            },
            Self::Cause => or_dash(words::cause(row), |cause| cause),
            Self::Notes => words::notes(row, layout.now).join(", "),
        }
    }
}
