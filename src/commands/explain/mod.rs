//! `memgap explain`.

mod args;
pub mod files;
pub mod json;
mod read;
pub mod terminal;
pub mod words;

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;

use crate::hpa::controller::flags::Flags;
use crate::hpa::explain::console;
use crate::hpa::explain::explanation::Explanation;
use crate::hpa::explain::situation::{Assumption, Situation};
use crate::memory::pod::PodReport;
use crate::report::gap;
use crate::report::print::complain;
use crate::sources::autoscalers::gathered::Broken;
pub use args::Args;
use read::Input;
use terminal::{list, report};

/// By namespace and name.
type PodReports<'a> = HashMap<(&'a str, &'a str), &'a PodReport>;

pub async fn run(mut args: Args) -> Result<ExitCode> {
    args.scope.follow(args.name.as_ref());
    let Input {
        hpas,
        flags,
        cgroups,
    } = args.read().await?;
    let pods = cgroups.nodes.iter().flat_map(|node| &node.pods);
    let measured: PodReports<'_> = pods
        .map(|pod| ((pod.namespace.as_str(), pod.pod.as_str()), pod))
        .collect();
    let mut entries = Vec::with_capacity(hpas.len());
    for gathered in hpas {
        entries.push(
            gathered.and_then(|situation| {
                args.explain(situation, flags, &measured, &cgroups.if_missing)
            }),
        );
    }
    if args.is_a_list() {
        entries.sort_by_cached_key(|entry| entry.as_ref().ok().map(Explanation::urgency));
    }

    args.output.print(
        || json::of(&entries),
        |screen| match entries[..] {
            // Its error is all that there is to say.
            [Err(_)] => {}
            _ if args.is_a_list() => list::draw(screen, &entries),
            _ => report::draw(screen, &entries, args.output.is_wide()),
        },
    )?;
    if args.files.demo {
        complain(
            "note",
            &format!("{} The HPA is an example.", gap::RECORDING_NOTE),
        );
    }
    let mut status = ExitCode::SUCCESS;
    for broken in entries.iter().filter_map(|entry| entry.as_ref().err()) {
        let subject = match broken.namespace.as_str() {
            "" => String::new(),
            namespace => format!("HPA {namespace}/{}: ", broken.name),
        };
        complain("error", &format!("{subject}{}", broken.error));
        status = ExitCode::FAILURE;
    }
    Ok(status)
}

impl Args {
    fn explain(
        &self,
        mut situation: Situation,
        flags: Flags,
        measured: &PodReports<'_>,
        if_missing: &str,
    ) -> Result<Explanation, Broken> {
        let hpa = Arc::clone(&situation.hpa);
        let report_of = |pod: &str| measured.get(&(hpa.namespace.as_str(), pod)).copied();
        // The cgroups show the pods as they are, so they are set against the HPA as it is.
        let containers = console::containers_of(&situation, report_of);
        let mut comparison = console::compare_with_cgroups(&situation, &flags, report_of);
        let memory = self.what_if.memory();
        if let Some(what_if) = self.what_if.what_if(situation.memory_per_pod().is_some()) {
            situation = what_if
                .apply(situation, flags.version)
                .map_err(|error| Broken::of(&hpa, Arc::new(error)))?;
            if !hpa.namespace.is_empty() {
                situation.assumptions.push(match (&comparison, memory) {
                    (Some(_), None) => Assumption::WhatIfBesideConsole,
                    _ => Assumption::WhatIf,
                });
            }
        }
        if let Some(memory) = memory {
            comparison = console::compare_with_what_if(&situation, &flags, memory);
        }
        let if_missing = if situation.memory_per_pod().is_some() {
            if_missing
        } else {
            "it needs each pod's usage or request"
        };
        let console = hpa
            .memory_metric()
            .map(|_| comparison.ok_or_else(|| if_missing.to_owned()));
        Ok(Explanation::new(situation, flags, console, containers))
    }
}
