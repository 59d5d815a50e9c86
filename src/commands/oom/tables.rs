//! The tables of `memgap oom`.

use anstyle::Style;
use jiff::Timestamp;

use crate::memory::oom::report::OomReport;
use crate::report::oom::{ago, rate};
use crate::report::screen::{PLAIN, WARNING};
use crate::report::table::Table;
use crate::report::units::{bytes, or_dash, percent, roughly};

#[derive(Clone, Copy)]
pub struct Tables<'a> {
    pub report: &'a OomReport,
    pub now: Timestamp,
    pub is_wide: bool,
}

impl Tables<'_> {
    pub fn kills(self) -> Table {
        let rows = self.report.ooms.iter().map(|incident| {
            let kill = &incident.kill;
            let cells = vec![
                ago(kill.time, self.now),
                kill.scope.label().to_owned(),
                kill.shape.label().to_owned(),
                or_dash(kill.limit_bytes, bytes),
                or_dash(kill.part, |part| part.label().to_owned()),
                or_dash(kill.age_seconds, |age| roughly(age.into())),
                kill.time.to_string(),
            ];
            (incident.subject.key(), cells, &*incident.subject.node)
        });
        let (usual, wide) = (
            ["WHEN", "SCOPE", "SHAPE", ">LIMIT"],
            ["PART", ">RAN FOR", "TIME"],
        );
        self.table(PLAIN, &usual, &wide, rows)
    }

    pub fn evictions(self) -> Table {
        let rows = self.report.evictions.iter().map(|eviction| {
            let cells = vec![
                or_dash(eviction.time, |time| ago(time, self.now)),
                or_dash(eviction.usage_bytes, bytes),
                or_dash(eviction.request_bytes, bytes),
                or_dash(eviction.time, |time| time.to_string()),
            ];
            (eviction.subject.key(), cells, &*eviction.subject.node)
        });
        self.table(PLAIN, &["WHEN", ">USED", ">REQUEST"], &["TIME"], rows)
    }

    pub fn other_exits(self) -> Table {
        let rows = self.report.suspect_exits().map(|exit| {
            let cells = vec![
                or_dash(exit.time, |time| ago(time, self.now)),
                or_dash(exit.exit_code, |code| code.to_string()),
                or_dash(exit.restarts, |restarts| restarts.to_string()),
                or_dash(exit.suspect, |suspect| suspect.label().to_owned()),
                or_dash(exit.time, |time| time.to_string()),
            ];
            (exit.subject.key(), cells, &*exit.subject.node)
        });
        let usual = ["WHEN", ">EXIT CODE", ">RESTARTS", "SUSPECT"];
        self.table(PLAIN, &usual, &["TIME"], rows)
    }

    pub fn risks(self) -> Table {
        let rows = self.report.at_risk.iter().map(|risk| {
            let danger = if risk.is_of_eviction() {
                "eviction"
            } else {
                "OOM kill"
            };
            let cells = vec![
                bytes(risk.unreclaimable_bytes),
                or_dash(risk.limit_bytes, bytes),
                or_dash(risk.unreclaimable_limit_ratio, percent),
                or_dash(risk.seconds_left(), roughly),
                danger.to_owned(),
                or_dash(risk.bytes_per_second, rate),
            ];
            (risk.subject.key(), cells, &*risk.subject.node)
        });
        let usual = [">UNRECLAIMABLE", ">LIMIT", ">USED", ">TIME LEFT", "RISK"];
        self.table(WARNING, &usual, &[">GROWTH"], rows)
    }

    /// Each row starts with the container's names, and in a wide table ends with its node.
    fn table<'a>(
        self,
        style: Style,
        usual: &[&str],
        wide: &[&str],
        rows: impl Iterator<Item = ([&'a str; 3], Vec<String>, &'a str)>,
    ) -> Table {
        let mut titles = [&["NAMESPACE", "POD", "CONTAINER"], usual].concat();
        if self.is_wide {
            titles.extend(wide.iter().chain(&["NODE"]));
        }
        let mut table = Table::new(&titles);
        for (names, cells, node) in rows {
            let cells = names.map(dash_if_empty).into_iter().chain(cells);
            table.row(style, cells.chain([dash_if_empty(node)]).take(titles.len()));
        }
        table
    }
}

fn dash_if_empty(text: &str) -> String {
    if text.is_empty() { "-" } else { text }.to_owned()
}
