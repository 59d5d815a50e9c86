//! The console's view beside the HPA's, and the causes of the gap.

use crate::hpa::explain::console::Console;
use crate::memory::figures::Part;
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
    table.row(
        PLAIN,
        [
            "console: RSS / limit".to_owned(),
            console_view,
            would_want(console.replicas_by_console_view),
        ],
    );
    table.row(
        PLAIN,
        [
            "RSS / request".to_owned(),
            by_request,
            would_want(console.replicas_by_rss),
        ],
    );
    table.row(
        PLAIN,
        [
            "HPA: working set / request".to_owned(),
            hpa_view,
            "Kubernetes acts on this".to_owned(),
        ],
    );
    table.draw(screen, "  ");

    if let Some(skew) = views
        .request_limit_skew_ratio
        .filter(|skew| skew.abs() >= NOTABLE_RATIO)
    {
        let times = or_dash(views.limit_request_ratio, |ratio| decimal(ratio, 2));
        screen.paragraph(
            "  ",
            &format!(
                "{} because the limit is {times}x the request.",
                points(skew)
            ),
        );
    }
    if let Some(non_rss) = views
        .non_rss_memory_ratio
        .filter(|ratio| ratio.abs() >= NOTABLE_RATIO)
    {
        screen.paragraph(
            "  ",
            &format!(
                "{} because the working set is not just RSS{}.",
                points(non_rss),
                parts(console)
            ),
        );
    }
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

fn points(ratio: f64) -> String {
    signed_points((ratio * 100.0).round() as i64)
}

fn parts(console: &Console) -> String {
    let mut texts = Vec::new();
    for part in Part::ALL {
        let size = console.per_pod.parts.get(part).unwrap_or(0);
        if console
            .per_pod
            .request
            .ratio(size as f64)
            .is_some_and(|ratio| ratio.abs() > NOTABLE_RATIO)
        {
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
