//! One line for each HPA.

use crate::commands::explain::words::amounts::MetricFormat;
use crate::commands::explain::words::verdict::verdict;
use crate::hpa::explain::explanation::{Explanation, Urgency};
use crate::report::screen::{PLAIN, PROBLEM, Screen, WARNING};
use crate::report::table::Table;
use crate::report::units::or_dash;
use crate::sources::autoscalers::gathered::Broken;

pub fn draw(screen: &mut Screen, entries: &[Result<Explanation, Broken>]) {
    let mut table = Table::new(&[
        "NAMESPACE",
        "NAME",
        "TARGETS",
        ">REPLICAS",
        ">NEXT",
        "VERDICT",
    ]);
    for entry in entries {
        match entry {
            Ok(explanation) => add_row(&mut table, explanation),
            Err(broken) => {
                let verdict = format!("can't be explained: {}", broken.error);
                let cells = [&broken.namespace, &broken.name, "-", "-", "-", &verdict];
                table.row(PROBLEM, cells.map(str::to_owned));
            }
        }
    }
    table.draw(screen, "");
}

fn add_row(table: &mut Table, explanation: &Explanation) {
    let (hpa, replicas) = (&explanation.situation.hpa, explanation.decision.replicas);
    let targets: Vec<String> = explanation
        .lines()
        .map(|line| MetricFormat(line.metric).as_kubectl(line.proposal.ok()))
        .collect();
    let style = match explanation.urgency() {
        Urgency::Stopped | Urgency::FailedMetric => PROBLEM,
        Urgency::Unobserved | Urgency::AtMaximum => WARNING,
        _ => PLAIN,
    };
    let cells = [
        hpa.namespace.clone(),
        hpa.name.clone(),
        targets.join(", "),
        or_dash(replicas, |replicas| replicas.current.to_string()),
        or_dash(replicas, |replicas| replicas.desired.to_string()),
        verdict(explanation),
    ];
    table.row(style, cells);
}
