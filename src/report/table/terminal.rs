//! A table in aligned columns.

use std::iter::repeat_n;

use textwrap::core::display_width;

use super::Table;
use crate::report::screen::{BOLD, Screen};

const COLUMN_GAP: usize = 2;

impl Table {
    pub fn draw(&self, screen: &mut Screen, indent: &str) {
        if !screen.hides_titles() {
            let titles = self.columns.iter().map(|column| column.title.as_str());
            screen.indented_line(indent, BOLD, self.aligned(titles).trim_end());
        }
        for row in &self.rows {
            screen.indented_line(indent, row.style, self.aligned(row.cells()).trim_end());
        }
    }

    /// From the row `first` on, with no titles, and with the last column wrapped as a paragraph.
    pub fn draw_as_list(&self, screen: &mut Screen, indent: &str, first: usize) {
        for row in self.rows.iter().skip(first) {
            let mut cells: Vec<&str> = row.cells().collect();
            let text = cells.pop().unwrap_or_default();
            let prefix = indent.to_owned() + &self.aligned(cells.into_iter());
            screen.styled_paragraph(row.style, &prefix, text);
        }
    }

    fn aligned<'a>(&self, cells: impl Iterator<Item = &'a str>) -> String {
        let mut line = String::new();
        for (column, cell) in self.columns.iter().zip(cells) {
            let padding = column.width.saturating_sub(display_width(cell));
            let before = if column.is_figure { padding } else { 0 };
            line.extend(repeat_n(' ', before));
            line.push_str(cell);
            line.extend(repeat_n(' ', padding - before + COLUMN_GAP));
        }
        line
    }
}
