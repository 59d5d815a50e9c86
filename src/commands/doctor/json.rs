//! `memgap doctor -o json`.

use serde::Serialize;

use super::words::check::Check;

#[derive(Serialize)]
pub struct Checks<'a> {
    pub checks: &'a [Check],
}
