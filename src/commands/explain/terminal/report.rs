//! All about each HPA, section by section.

use super::{console, metric};
use crate::commands::explain::words::{assumptions, findings, holds, outlook, remedy, verdict};
use crate::hpa::explain::explanation::Explanation;
use crate::hpa::explain::remedy::Remedy;
use crate::hpa::explain::situation::Assumption;
use crate::report::oom;
use crate::report::screen::{BOLD, PLAIN, PROBLEM, Screen, warning_if};
use crate::report::table::Table;
use crate::report::units::{bytes, or_dash};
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
    section(
        screen,
        "What to look at",
        explanation.findings.iter().map(findings::message).collect(),
    );
    match &explanation.console {
        Some(Ok(comparison)) => {
            let mut assumptions = explanation.situation.assumptions.iter();
            let ignores_what_if =
                assumptions.any(|each| matches!(each, Assumption::WhatIfBesideConsole));
            console::draw(screen, comparison, ignores_what_if);
        }
        Some(Err(cause)) => section(screen, console::TITLE, vec![format!("Not shown: {cause}.")]),
        None => {}
    }
    draw_containers(screen, explanation, wide);
    section(screen, "Lately", outlook::lately(explanation));
    section(
        screen,
        "If usage stays as it is",
        Vec::from_iter(outlook::projection(explanation)),
    );
    let mut assumed = assumptions::about_the_input(explanation);
    assumed.extend(assumptions::about_the_controller(explanation));
    section(screen, "Assumed", assumed);
}

fn section(screen: &mut Screen, title: &str, paragraphs: Vec<String>) {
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
        screen.paragraph("  - ", "This sets the request, and starts a rollout:");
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
        return section(
            screen,
            TITLE,
            Vec::from_iter(outlook::highest_peak(explanation)),
        );
    }
    screen.heading(TITLE);
    let mut table = Table::new(&[
        "POD",
        "CONTAINER",
        ">OOM-KILLS",
        ">RESTARTS",
        ">PEAK",
        ">SWAP",
        "",
    ]);
    for (pod, container) in &shown {
        let (lifetime, memory) = (&container.lifetime, container.memory);
        let cells = [
            pod.clone(),
            container.container.clone(),
            lifetime.known_ooms().to_string(),
            or_dash(lifetime.restarts, |restarts| restarts.to_string()),
            or_dash(memory.and_then(|memory| memory.peak_bytes), bytes),
            or_dash(memory.and_then(|memory| memory.swap_bytes), bytes),
            lifetime.down.as_deref().map(oom::down).unwrap_or_default(),
        ];
        table.row(warning_if(outlook::is_troubled(container)), cells);
    }
    table.draw(screen, "  ");
    if shown
        .iter()
        .any(|(_, container)| container.lifetime.known_ooms() > 0)
    {
        screen.paragraph("  ", "`memgap oom` says why they were killed.");
    }
}
