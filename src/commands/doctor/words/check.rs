//! One line of `memgap doctor`.

use std::fmt::Display;

use serde::Serialize;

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
