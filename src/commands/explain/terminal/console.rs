//! The console's view beside the HPA's, and the causes of the gap.

use crate::hpa::explain::console::Console;
use crate::model::units::Bytes;
use crate::report::gap;
use crate::report::screen::{PLAIN, Screen};
use crate::report::table::Table;
use crate::report::units::{bytes, count, decimal, names, or_dash, percent, signed_points};

pub const TITLE: &str = "The console's view";
/// Half a percentage point.
const NOTABLE_RATIO: f64 = 0.005;

/// `ignores_what_if` where the rest of the explanation is of other settings than the running pods have.
pub fn draw(screen: &mut Screen, console: &Console, ignores_what_if: bool) {
    if ignores_what_if {
        screen.heading(&format!("{TITLE} today, without the what-if"));
    } else {
        screen.heading(TITLE);
    }
    let views = console.views;
    let (console_view, hpa_view) = gap::both_views(&views);
    let by_request = or_dash(views.rss_request_ratio, percent);
    let mut table = Table::new(&["VIEW", ">VALUE", ""]);
    let mut row = |view: &str, value, remark| table.row(PLAIN, [view.to_owned(), value, remark]);
    let by_console_view = would_want(console.replicas_by_console_view);
    row("console: RSS / limit", console_view, by_console_view);
    let by_rss = would_want(console.replicas_by_rss);
    row("RSS / request", by_request, by_rss);
    let acted_on = "Kubernetes acts on this".to_owned();
    row("HPA: working set / request", hpa_view, acted_on);
    table.draw(screen, "  ");

    let mut cause = |ratio: Option<f64>, because: String| {
        if let Some(ratio) = ratio.filter(|ratio| ratio.abs() >= NOTABLE_RATIO) {
            let points = signed_points((ratio * 100.0).round() as i64);
            screen.paragraph("  ", &format!("{points} because {because}."));
        }
    };
    let times = or_dash(views.limit_request_ratio, |ratio| decimal(ratio, 2));
    let skew = format!("the limit is {times}x the request");
    cause(views.request_limit_skew_ratio, skew);
    let non_rss = format!("the working set is not just RSS{}", parts(console));
    cause(views.non_rss_memory_ratio, non_rss);
    if !console.unseen.is_empty() {
        let pods = names(&console.unseen);
        screen.paragraph(
            "  ",
            &format!("No exporter has figures for {pods}, so this leaves them out."),
        );
    }
}

fn would_want(replicas: Option<i32>) -> String {
    replicas
        .map(|replicas| format!("the HPA would want {}", count(replicas, "replica")))
        .unwrap_or_default()
}

fn parts(console: &Console) -> String {
    let mut texts = Vec::new();
    for (part, size) in console.per_pod.parts.iter() {
        let ratio = console.per_pod.request.ratio(size as f64);
        if ratio.is_some_and(|ratio| ratio.abs() > NOTABLE_RATIO) {
            let sign = if size < 0 { "less " } else { "" };
            texts.push(format!(
                "{sign}{} of {}",
                bytes(Bytes::of_difference(size)),
                gap::part_name(part)
            ));
        }
    }
    if texts.is_empty() {
        String::new()
    } else {
        format!(": in each pod, {}", texts.join(", "))
    }
}
