//! One metric's sum, pod by pod, and the arithmetic that follows from it.

use anstyle::Style;

use crate::commands::explain::words::amounts::{MetricFormat, pod_name};
use crate::commands::explain::words::arithmetic;
use crate::hpa::controller::observation::{Group, MetricValues, PodValue};
use crate::hpa::explain::line::MetricLine;
use crate::model::hpa::Target;
use crate::model::units::Milli;
use crate::report::screen::{BOLD, Screen, warning_if};
use crate::report::table::columns::Columns;
use crate::report::units::count;

/// Without `-o wide`.
const MAX_PODS_SHOWN: usize = 20;

pub fn draw(screen: &mut Screen, line: MetricLine<'_>, has_remedy: bool, wide: bool) {
    let amounts = MetricFormat(line.metric);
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
        let most = if wide { usize::MAX } else { MAX_PODS_SHOWN };
        draw_pods(screen, line, pods, most);
    }
    for text in arithmetic::paragraphs(line, has_remedy) {
        screen.paragraph("  ", &text);
    }
}

/// A pod, one of its containers, or a sum.
#[derive(Clone, Default)]
struct Row<'a> {
    style: Style,
    pod: String,
    container: &'a str,
    usage: Option<Milli>,
    request: Option<Milli>,
    note: &'static str,
}

fn draw_pods(screen: &mut Screen, line: MetricLine<'_>, pods: &[PodValue], most: usize) {
    let has_requests = line.metric.is_by_request();
    let mut ordered: Vec<(usize, &PodValue)> = pods.iter().enumerate().collect();
    if pods.len() > most {
        // The pods that are out of the ordinary must be among those shown.
        ordered.sort_by_key(|(_, pod)| {
            pod.group == Group::Ready && (pod.request.is_ok() || !has_requests)
        });
    }
    let mut rows = Vec::new();
    for (index, pod) in ordered.into_iter().take(most) {
        rows.extend(rows_of(pod, pod_name(pods, index), has_requests));
    }
    if pods.len() > most {
        rows.push(Row {
            pod: format!("{} more", pods.len() - most),
            note: "-o wide shows them",
            ..Row::default()
        });
    }
    if let Ok(proposal) = line.proposal {
        let sums = proposal.calculator.measured;
        rows.push(Row {
            style: BOLD,
            pod: format!("sum of {}", count(sums.pods, "pod")),
            usage: Some(sums.usage),
            request: Some(sums.request),
            ..Row::default()
        });
    }

    let show = |amount| MetricFormat(line.metric).show(amount);
    let mut all = Columns::<Row<'_>>::new();
    all.add("POD", |row| row.pod.clone());
    if pods.iter().any(|pod| !pod.containers.is_empty()) {
        all.add("CONTAINER", |row| row.container);
    }
    all.optional(">USAGE", show, |row| row.usage);
    if has_requests {
        let percent = |percent| format!("{percent}%");
        all.optional(">REQUEST", show, |row| row.request);
        all.optional(">RATIO", percent, |row| row.usage?.percent_of(row.request?));
    }
    all.add("", |row| row.note);
    all.table(&rows, |row| row.style).draw(screen, "  ");
}

fn rows_of(pod: &PodValue, name: String, has_requests: bool) -> Vec<Row<'_>> {
    let note = match pod.group {
        Group::Ready => "",
        Group::Missing => "no metrics: counts as idle to scale out, and as full to scale in",
        Group::Unready => "pending or starting: counts as idle to scale out, else left out",
        Group::Ignored => "terminating or failed: left out",
        Group::Unknown => "it has metrics, but there is no such pod",
    };
    let mut whole = Row {
        style: warning_if(pod.group != Group::Ready),
        pod: name,
        container: "",
        usage: pod.usage,
        request: pod.request.as_ref().ok().copied(),
        note,
    };
    if pod.containers.is_empty() {
        return vec![whole];
    }
    let of_containers = pod.containers.iter().map(|container| Row {
        container: &container.name,
        usage: container.usage,
        request: container.request,
        ..whole.clone()
    });
    let mut rows: Vec<Row<'_>> = of_containers.collect();
    let summed: Milli = rows.iter().filter_map(|row| row.request).sum();
    if has_requests && whole.request.is_some_and(|request| request != summed) {
        whole.container = "(whole pod)";
        rows.push(whole);
    }
    rows
}
