//! The tables of `memgap oom`.

use std::convert::identity;
use std::sync::Arc;

use jiff::Timestamp;

use crate::memory::oom::eviction::Eviction;
use crate::memory::oom::exit::OtherExit;
use crate::memory::oom::incident::Incident;
use crate::memory::oom::report::OomReport;
use crate::memory::oom::risk::Risk;
use crate::memory::oom::subject::Subject;
use crate::model::words::key;
use crate::report::oom::{ago, rate};
use crate::report::screen::{PLAIN, WARNING};
use crate::report::table::Table;
use crate::report::table::columns::Columns;
use crate::report::units::{bytes, percent, roughly};

#[derive(Clone, Copy)]
pub struct Tables<'a> {
    pub report: &'a OomReport,
    pub now: Timestamp,
    pub is_wide: bool,
}

impl Tables<'_> {
    pub fn kills(self) -> Table {
        let mut all = names(|it: &Incident| &it.subject);
        all.add("WHEN", |it| ago(it.kill.time, self.now));
        all.add("SCOPE", |it| key(it.kill.scope));
        all.add("SHAPE", |it| key(it.kill.shape));
        all.optional(">LIMIT", bytes, |it| it.kill.limit_bytes);
        if self.is_wide {
            all.optional("PART", key, |it| it.kill.part);
            all.optional(">RAN FOR", roughly, |it| it.kill.age_seconds.map(u64::from));
            all.add("TIME", |it| it.kill.time);
            all.add("NODE", |it| dash_if_empty(&it.subject.node));
        }
        all.table(self.report.ooms.iter().map(Arc::as_ref), |_| PLAIN)
    }

    pub fn evictions(self) -> Table {
        let mut all = names(|it: &Eviction| &it.subject);
        all.optional("WHEN", |time| ago(time, self.now), |it| it.time);
        all.optional(">USED", bytes, |it| it.usage_bytes);
        all.optional(">REQUEST", bytes, |it| it.request_bytes);
        if self.is_wide {
            all.optional("TIME", identity, |it| it.time);
            all.add("NODE", |it| dash_if_empty(&it.subject.node));
        }
        all.table(self.report.evictions.iter().map(Arc::as_ref), |_| PLAIN)
    }

    pub fn other_exits(self) -> Table {
        let mut all = names(|it: &OtherExit| &it.subject);
        all.optional("WHEN", |time| ago(time, self.now), |it| it.time);
        all.optional(">EXIT CODE", identity, |it| it.exit_code);
        all.optional(">RESTARTS", identity, |it| it.restarts);
        all.optional("SUSPECT", key, |it| it.suspect);
        if self.is_wide {
            all.optional("TIME", identity, |it| it.time);
            all.add("NODE", |it| dash_if_empty(&it.subject.node));
        }
        all.table(self.report.suspect_exits(), |_| PLAIN)
    }

    pub fn risks(self) -> Table {
        let mut all = names(|it: &Risk| &it.subject);
        all.add(">UNRECLAIMABLE", |it| bytes(it.unreclaimable_bytes));
        all.optional(">LIMIT", bytes, |it| it.limit_bytes);
        all.optional(">USED", percent, |it| it.unreclaimable_limit_ratio);
        all.optional(">TIME LEFT", roughly, Risk::seconds_left);
        all.add("RISK", |it| match it.is_of_eviction() {
            true => "eviction",
            false => "OOM kill",
        });
        if self.is_wide {
            all.optional(">GROWTH", rate, |it| it.bytes_per_second);
            all.add("NODE", |it| dash_if_empty(&it.subject.node));
        }
        all.table(&self.report.at_risk, |_| WARNING)
    }
}

fn names<'a, T: 'a>(subject: fn(&T) -> &Subject) -> Columns<'a, T> {
    let mut all = Columns::new();
    for (index, title) in ["NAMESPACE", "POD", "CONTAINER"].into_iter().enumerate() {
        all.add(title, move |it| dash_if_empty(subject(it).key()[index]));
    }
    all
}

fn dash_if_empty(text: &str) -> String {
    if text.is_empty() { "-" } else { text }.to_owned()
}
