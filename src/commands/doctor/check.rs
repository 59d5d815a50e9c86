//! One line of `memgap doctor`.

use std::fmt::Display;

use serde::Serialize;

use crate::report::screen::{PLAIN, PROBLEM, Screen, WARNING};

#[derive(Serialize)]
pub struct Check {
    pub status: Status,
    pub finding: String,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Something is absent, and nothing is wrong.
    Note,
    Problem,
}

impl Check {
    pub fn ok(finding: impl Display) -> Self {
        Self {
            status: Status::Ok,
            finding: finding.to_string(),
            fix: None,
        }
    }

    pub fn note(finding: impl Display, fix: &str) -> Self {
        Self {
            status: Status::Note,
            finding: finding.to_string(),
            fix: Some(fix.to_owned()),
        }
    }

    pub fn problem(finding: impl Display, fix: &str) -> Self {
        Self {
            status: Status::Problem,
            ..Self::note(finding, fix)
        }
    }

    pub fn dead_end(finding: impl Display) -> Self {
        Self::problem(finding, "Nothing more can be checked until this is mended.")
    }
}

pub fn draw(screen: &mut Screen, checks: &[Check]) {
    for check in checks {
        let (style, label) = match check.status {
            Status::Ok => (PLAIN, "ok"),
            Status::Note => (WARNING, "note"),
            Status::Problem => (PROBLEM, "PROBLEM"),
        };
        screen.line(style, &format!("{label:8} {}", check.finding));
        if let Some(fix) = &check.fix {
            screen.paragraph("         ", fix);
        }
    }
}
