//! `memgap doctor` as lines.

use super::words::check::{Check, Status};
use crate::report::screen::{PLAIN, PROBLEM, Screen, WARNING};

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
