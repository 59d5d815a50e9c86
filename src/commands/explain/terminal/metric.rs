//! One metric's sum, pod by pod, and the arithmetic that follows from it.

use anstyle::Style;

use crate::commands::explain::words::amounts::{Amounts, pod_name};
use crate::commands::explain::words::arithmetic;
use crate::hpa::controller::observation::{Group, MetricValues, PodValue};
use crate::hpa::explain::line::Line;
use crate::model::hpa::Target;
use crate::model::units::Milli;
use crate::report::screen::{BOLD, PLAIN, Screen, WARNING};
use crate::report::table::Table;
use crate::report::units::{count, or_dash};

/// Without `-o wide`.
const MAX_PODS_SHOWN: usize = 20;

pub fn draw(screen: &mut Screen, line: Line<'_>, has_remedy: bool, wide: bool) {
    let amounts = Amounts(line.metric);
    let target = match line.metric.target {
        Some(target @ Target::Utilization(_)) => {
            format!("{} of the request", amounts.target(target))
        }
        Some(target @ Target::AverageValue(_)) => format!("{} per pod", amounts.target(target)),
        Some(target @ Target::Value(_)) => format!("{} in all", amounts.target(target)),
        None => "unknown".to_owned(),
    };
    screen.heading(&format!(
        "{} ({}), target {target}",
        amounts.name(),
        line.metric.source.type_name()
    ));
    if let Some(MetricValues::Pods(pods)) = line.values {
        draw_pods(
            screen,
            line,
            pods,
            if wide { usize::MAX } else { MAX_PODS_SHOWN },
        );
    }
    for text in arithmetic::paragraphs(line, has_remedy) {
        screen.paragraph("  ", &text);
    }
}

fn draw_pods(screen: &mut Screen, line: Line<'_>, pods: &[PodValue], most: usize) {
    let mut table = PodTable::new(line, pods);
    let mut ordered: Vec<(usize, &PodValue)> = pods.iter().enumerate().collect();
    if pods.len() > most {
        // The pods that are out of the ordinary must be among those shown.
        ordered.sort_by_key(|(_, pod)| {
            pod.group == Group::Ready && (pod.request.is_ok() || !table.has_requests)
        });
    }
    for (index, pod) in ordered.into_iter().take(most) {
        table.add_pod(&pod_name(pods, index), pod);
    }
    if pods.len() > most {
        table.add(
            PLAIN,
            [
                &format!("{} more", pods.len() - most),
                "",
                "-o wide shows them",
            ],
            None,
            None,
        );
    }
    if let Ok(proposal) = line.proposal {
        let sums = proposal.calculator.measured;
        let label = format!("sum of {}", count(sums.pods, "pod"));
        table.add(BOLD, [&label, "", ""], Some(sums.usage), Some(sums.request));
    }
    table.rows.draw(screen, "  ");
}

struct PodTable<'a> {
    rows: Table,
    amounts: Amounts<'a>,
    has_containers: bool,
    has_requests: bool,
}

impl<'a> PodTable<'a> {
    fn new(line: Line<'a>, pods: &[PodValue]) -> Self {
        let has_containers = pods.iter().any(|pod| !pod.containers.is_empty());
        let has_requests = line.metric.is_by_request();
        let mut titles = vec!["POD"];
        if has_containers {
            titles.push("CONTAINER");
        }
        titles.push(">USAGE");
        if has_requests {
            titles.extend([">REQUEST", ">RATIO"]);
        }
        titles.push("");
        Self {
            rows: Table::new(&titles),
            amounts: Amounts(line.metric),
            has_containers,
            has_requests,
        }
    }

    fn add_pod(&mut self, name: &str, pod: &PodValue) {
        let (style, note) = match pod.group {
            Group::Ready => (PLAIN, ""),
            Group::Missing => (
                WARNING,
                "no metrics: counts as idle to scale out, and as full to scale in",
            ),
            Group::Unready => (
                WARNING,
                "pending or starting: counts as idle to scale out, else left out",
            ),
            Group::Ignored => (WARNING, "terminating or failed: left out"),
            Group::Unknown => (WARNING, "it has metrics, but there is no such pod"),
        };
        for container in &pod.containers {
            self.add(
                style,
                [name, &container.name, note],
                container.usage,
                container.request,
            );
        }
        let request = pod.request.as_ref().ok().copied();
        let summed: Milli = pod
            .containers
            .iter()
            .filter_map(|container| container.request)
            .sum();
        if pod.containers.is_empty() {
            self.add(style, [name, "", note], pod.usage, request);
        } else if self.has_requests && request.is_some_and(|request| request != summed) {
            self.add(style, [name, "(whole pod)", note], pod.usage, request);
        }
    }

    fn add(
        &mut self,
        style: Style,
        [pod, container, note]: [&str; 3],
        usage: Option<Milli>,
        request: Option<Milli>,
    ) {
        let mut cells = vec![pod.to_owned()];
        if self.has_containers {
            cells.push(container.to_owned());
        }
        cells.push(or_dash(usage, |usage| self.amounts.show(usage)));
        if self.has_requests {
            let ratio = usage
                .zip(request)
                .and_then(|(usage, request)| usage.percent_of(request));
            cells.push(or_dash(request, |request| self.amounts.show(request)));
            cells.push(or_dash(ratio, |percent| format!("{percent}%")));
        }
        cells.push(note.to_owned());
        self.rows.row(style, cells);
    }
}
