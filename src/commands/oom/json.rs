//! `memgap oom -o json`.

use serde::Serialize;

use crate::memory::oom::eviction::Eviction;
use crate::memory::oom::exit::OtherExit;
use crate::memory::oom::incident::Incident;
use crate::memory::oom::report::{DownContainer, HeapFinding, OomReport, Survived};
use crate::memory::oom::risk::Risk;
use crate::report::oom::{self as words};
use crate::report::{eviction, exit, risk};
use crate::sources::exporters::error::Silent;

/// The keys of `/api/v1/ooms`, with the sentences added.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ooms<'a> {
    ooms: Vec<Explained<'a, Incident>>,
    evictions: Vec<Explained<'a, Eviction>>,
    other_exits: Vec<Explained<'a, OtherExit>>,
    at_risk: Vec<Explained<'a, Risk>>,
    heap_findings: Vec<Explained<'a, HeapFinding>>,
    down: &'a [DownContainer],
    survived: &'a [Survived],
    silent_nodes: &'a [Silent],
}

#[derive(Serialize)]
struct Explained<'a, T> {
    #[serde(flatten)]
    facts: &'a T,
    cause: String,
    remedy: String,
}

impl<'a> Ooms<'a> {
    pub fn new(report: &'a OomReport, silent_nodes: &'a [Silent]) -> Self {
        let ooms = report.ooms.iter().map(|incident| &**incident);
        let evictions = report.evictions.iter().map(|eviction| &**eviction);
        Self {
            ooms: explained(ooms, words::cause, |it| words::remedy(report, it)),
            evictions: explained(evictions, eviction::cause, eviction::remedy),
            other_exits: explained(report.suspect_exits(), exit::cause, exit::remedy),
            at_risk: explained(&report.at_risk, risk::cause, |it| risk::remedy(report, it)),
            heap_findings: explained(&report.heap_findings, words::heap, words::heap_remedy),
            down: &report.down,
            survived: &report.survived,
            silent_nodes,
        }
    }
}

fn explained<'a, T>(
    all: impl IntoIterator<Item = &'a T>,
    cause: fn(&T) -> String,
    remedy: impl Fn(&T) -> String,
) -> Vec<Explained<'a, T>> {
    let explained = all.into_iter().map(|facts| Explained {
        facts,
        cause: cause(facts),
        remedy: remedy(facts),
    });
    explained.collect()
}
