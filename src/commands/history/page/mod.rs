//! `memgap history -o html`: one page that needs no other file, and runs no script.

use askama::Template;

use super::words::Narrative;
use super::words::ranking::ORDER;
use crate::report::prose::prose;
use crate::report::table::Table;

#[derive(Template)]
#[template(path = "commands/history/page/page.html")]
pub struct Page<'a> {
    pub stories: Vec<&'a Narrative>,
    /// In the order of `stories`.
    pub ranking: Table,
    /// What makes the whole page less than complete.
    pub warnings: &'a [String],
    /// Where the series came from.
    pub origin: &'a str,
}
