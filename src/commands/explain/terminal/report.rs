//! All about each HPA, section by section.

use std::convert::identity;

use super::{console, metric};
use crate::commands::explain::words::{assumptions, findings, holds, outlook, remedy, verdict};
use crate::hpa::explain::explanation::Explanation;
use crate::hpa::explain::remedy::Remedy;
use crate::hpa::explain::situation::Assumption;
use crate::memory::container::ContainerReport;
use crate::report::oom;
use crate::report::screen::{BOLD, PLAIN, PROBLEM, Screen, warning_if};
use crate::report::table::columns::Columns;
use crate::report::units::bytes;
use crate::sources::autoscalers::gathered::Broken;

pub fn draw(screen: &mut Screen, entries: &[Result<Explanation, Broken>], wide: bool) {
    for entry in entries {
        screen.gap();
        match entry {
            Ok(explanation) => draw_one(screen, explanation, wide),
            Err(broken) => {
                let (namespace, name) = (&broken.namespace, &broken.name);
                let text = format!("{namespace}/{name} can't be explained: {}", broken.error);
                screen.styled_paragraph(PROBLEM, "", &text);
            }
        }
    }
}

fn draw_one(screen: &mut Screen, explanation: &Explanation, wide: bool) {
    screen.styled_paragraph(BOLD, "", &verdict::sentence(explanation));
    if explanation.decision.replicas.is_some() {
        for line in explanation.lines() {
            metric::draw(screen, line, explanation.remedy.is_some(), wide);
        }
    }
    section(screen, "What limits it", holds::paragraphs(explanation));
    if let Some(remedy) = &explanation.remedy {
        draw_remedy(screen, explanation, remedy);
    }
    let found = explanation.findings.iter().map(findings::message);
    section(screen, "What to look at", found);
    match &explanation.console {
        Some(Ok(comparison)) => {
            let mut assumptions = explanation.situation.assumptions.iter();
            let ignores_what_if =
                assumptions.any(|each| matches!(each, Assumption::WhatIfBesideConsole));
            console::draw(screen, comparison, ignores_what_if);
        }
        Some(Err(cause)) => section(screen, console::TITLE, [format!("Not shown: {cause}.")]),
        None => {}
    }
    draw_containers(screen, explanation, wide);
    section(screen, "Lately", outlook::lately(explanation));
    let projection = outlook::projection(explanation);
    section(screen, "If usage stays as it is", projection);
    let mut assumed = assumptions::about_the_input(explanation);
    assumed.extend(assumptions::about_the_controller(explanation));
    section(screen, "Assumed", assumed);
}

fn section(screen: &mut Screen, title: &str, paragraphs: impl IntoIterator<Item = String>) {
    let paragraphs = Vec::from_iter(paragraphs);
    if !paragraphs.is_empty() {
        screen.heading(title);
    }
    let prefix = if paragraphs.len() > 1 { "  - " } else { "  " };
    for text in paragraphs {
        screen.paragraph(prefix, &text);
    }
}

fn draw_remedy(screen: &mut Screen, explanation: &Explanation, remedy: &Remedy) {
    section(
        screen,
        "What to change",
        remedy::paragraphs(explanation, remedy),
    );
    if let Some(command) = remedy
        .resize
        .as_ref()
        .and_then(|resize| remedy::command(&explanation.situation.hpa, resize))
    {
        screen.paragraph("  - ", "This sets the request, and starts a rollout. If Helm, Argo CD, Flux or an operator manages the \
             workload, it would undo that, so change the figures at their source instead.");
        screen.line(PLAIN, &format!("      {command}"));
    }
}

fn draw_containers(screen: &mut Screen, explanation: &Explanation, wide: bool) {
    const TITLE: &str = "Kills, restarts and swap";
    let all = explanation.containers.iter();
    let shown: Vec<_> = all
        .filter(|(_, container)| wide || outlook::is_troubled(container))
        .collect();
    if shown.is_empty() {
        return section(screen, TITLE, outlook::highest_peak(explanation));
    }
    screen.heading(TITLE);
    let mut all = Columns::<(String, ContainerReport)>::new();
    all.add("POD", |(pod, _)| pod.clone());
    all.add("CONTAINER", |(_, it)| it.container.clone());
    all.add(">OOM-KILLS", |(_, it)| it.lifetime.known_ooms());
    all.optional(">RESTARTS", identity, |(_, it)| it.lifetime.restarts);
    all.optional(">PEAK", bytes, |(_, it)| it.memory?.peak_bytes);
    all.optional(">SWAP", bytes, |(_, it)| it.memory?.swap_bytes);
    all.add("", |(_, it)| {
        it.lifetime
            .down
            .as_deref()
            .map_or_else(String::new, oom::down)
    });
    let style = |(_, it): &_| warning_if(outlook::is_troubled(it));
    all.table(shown.clone(), style).draw(screen, "  ");
    if shown
        .iter()
        .any(|(_, container)| container.lifetime.known_ooms() > 0)
    {
        screen.paragraph("  ", "`memgap oom` says why they were killed.");
    }
}
