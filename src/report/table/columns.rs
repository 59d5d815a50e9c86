//! A table with one row for each of some things, put together a column at a time.

use anstyle::Style;

use super::Table;
use crate::report::units::or_dash;

type Cell<'a, T> = Box<dyn Fn(&T) -> String + 'a>;

pub struct Columns<'a, T> {
    titles: Vec<&'a str>,
    cells: Vec<Cell<'a, T>>,
}

impl<'a, T> Columns<'a, T> {
    pub fn new() -> Self {
        Self {
            titles: Vec::new(),
            cells: Vec::new(),
        }
    }

    pub fn add<V: ToString>(&mut self, title: &'a str, value: impl Fn(&T) -> V + 'a) {
        self.titles.push(title);
        self.cells.push(Box::new(move |row| value(row).to_string()));
    }

    /// With a dash where there is no value.
    pub fn optional<V, S: ToString>(
        &mut self,
        title: &'a str,
        show: impl Fn(V) -> S + 'a,
        value: impl Fn(&T) -> Option<V> + 'a,
    ) {
        self.add(title, move |row| {
            or_dash(value(row), |it| show(it).to_string())
        });
    }

    pub fn table<'r>(
        &self,
        rows: impl IntoIterator<Item = &'r T>,
        style: impl Fn(&T) -> Style,
    ) -> Table
    where
        T: 'r,
    {
        let mut table = Table::new(&self.titles);
        for row in rows {
            table.row(style(row), self.cells.iter().map(|cell| cell(row)));
        }
        table
    }
}
