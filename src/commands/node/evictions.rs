//! The evictions that `memgap node` lists: those that have happened, and those that are coming.

use std::cmp::Reverse;

use crate::report::screen::{PLAIN, Screen, WARNING};
use crate::report::table::Table;
use crate::report::units::{bytes, or_dash, roughly};
use crate::sources::fleet::Fleet;

pub fn draw(screen: &mut Screen, fleet: &Fleet, most: usize) {
    draw_coming(screen, fleet, most);
    draw_past(screen, fleet, most);
}

fn draw_coming(screen: &mut Screen, fleet: &Fleet, most: usize) {
    let mut table = Table::new(&["NODE", "NAMESPACE", "POD", ">TIME LEFT"]);
    for node in &fleet.nodes {
        for pod in node.eviction_order() {
            if let Some(risk) = pod.risk.as_ref().filter(|_| table.len() < most) {
                let names = [&*node.name, &pod.namespace, &pod.pod].map(str::to_owned);
                let left = or_dash(risk.seconds, roughly);
                table.row(WARNING, names.into_iter().chain([left]));
            }
        }
    }
    if !table.is_empty() {
        screen.heading("At risk of eviction");
        table.draw(screen, "");
    }
}

fn draw_past(screen: &mut Screen, fleet: &Fleet, most: usize) {
    let mut all: Vec<_> = fleet.nodes.iter().flat_map(|it| &it.evictions).collect();
    if all.is_empty() {
        return;
    }
    all.sort_by_key(|eviction| Reverse(eviction.time));
    let mut table = Table::new(&["NODE", "NAMESPACE", "POD", "TIME", ">USED", ">REQUEST"]);
    for eviction in all.iter().take(most) {
        let of = &eviction.subject;
        let figures = [
            or_dash(eviction.time, |time| time.to_string()),
            or_dash(eviction.usage_bytes, bytes),
            or_dash(eviction.request_bytes, bytes),
        ];
        let names = [&of.node, &of.namespace, &of.pod].map(String::clone);
        table.row(PLAIN, names.into_iter().chain(figures));
    }
    screen.heading("Evictions for memory");
    table.draw(screen, "");
    let which = if all.len() > most {
        format!("all {}", all.len())
    } else {
        "each".to_owned()
    };
    screen.line(PLAIN, &format!("`memgap oom -A` explains {which}."));
}
