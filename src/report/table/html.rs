//! A table inside a page. On a phone, each row of a wide one becomes a card.

use askama::Template;

use super::{Row, Table};
use crate::report::screen::{BOLD, PROBLEM, WARNING};

/// With more columns, a row doesn't fit a phone.
const MOST_NARROW_COLUMNS: usize = 5;
/// A word that is longer, as only a name is, may be broken anywhere. A figure never is.
const LONGEST_UNBROKEN_WORD: usize = 16;

/// Write it with `{{ table.html("class")|safe }}`. It escapes all of its own text.
#[derive(Template)]
#[template(path = "report/table/table.html")]
pub struct Html<'a> {
    table: &'a Table,
    class: &'a str,
}

impl Table {
    /// The page's style knows the classes `sortable` and `numbered`.
    pub fn html<'a>(&'a self, class: &'a str) -> Html<'a> {
        Html { table: self, class }
    }

    fn is_wide(&self) -> bool {
        self.columns.len() > MOST_NARROW_COLUMNS
    }

    fn sections(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.section == b.section)
    }

    /// The column that holds a row's link.
    fn name_column(&self) -> usize {
        let mut columns = self.columns.iter();
        columns.position(|each| each.title == "NAME").unwrap_or(0)
    }
}

impl Row {
    fn class(&self) -> &'static str {
        let classes = [(BOLD, "total"), (WARNING, "warning"), (PROBLEM, "problem")];
        let found = classes.into_iter().find(|(style, _)| *style == self.style);
        found.map_or("", |(_, class)| class)
    }
}

fn has_long_word(cell: &str) -> bool {
    cell.split(' ')
        .any(|word| word.len() > LONGEST_UNBROKEN_WORD)
}
