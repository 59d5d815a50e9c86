//! The checks of Prometheus: what each command can answer from it.

use std::fmt::Display;

use super::check::Check;
use crate::past::facts::OWN_WORKING_SET;
use crate::past::needs::{Command, Lacks};
use crate::sources::prometheus::Origin;

pub fn unusable(cause: impl Display, was_named: bool) -> Check {
    let fix = "`history` and `advise` need Prometheus. The other commands work without it.";
    if was_named {
        return Check::problem(cause, fix);
    }
    Check::note(cause, fix)
}

pub fn own_series(store: &Origin, is_there: bool) -> Check {
    if is_there {
        return Check::ok(format!("Prometheus at {store} has the series of memgap"));
    }
    Check::note(
        format!(
            "Prometheus at {store} has no {} from memgap",
            OWN_WORKING_SET.usual_metric()
        ),
        "The alerts and dashboards need it. Turn on the chart's monitors, or add the scrape job.",
    )
}

pub fn commands(lacks: &Lacks) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut fix = format!("{}, or scrape memgap's own exporters.", lacks.how_to_keep);
    for command in Command::ALL {
        let name = name(command);
        let Some(what) = lacks.described(command) else {
            checks.push(Check::ok(format!("`{name}` can answer in full")));
            continue;
        };
        let how = if lacks.rule_out(command) {
            "can't answer"
        } else {
            "can answer in part"
        };
        checks.push(Check::note(
            format!("`{name}` {how}: the store has {what}"),
            &fix,
        ));
        fix = "The same fix applies.".to_owned();
    }
    checks
}

fn name(command: Command) -> &'static str {
    match command {
        Command::Top => "top --prometheus",
        Command::Explain => "explain --prometheus",
        Command::Oom => "oom --prometheus",
        Command::History => "history",
        Command::Advise => "advise",
    }
}
