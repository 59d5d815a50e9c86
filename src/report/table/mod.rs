//! A table, drawn once for the terminal and once for HTML.

pub mod columns;
pub mod html;
mod terminal;

use anstyle::Style;
use textwrap::core::display_width;

use super::screen::plain;

/// Ends each cell of a stored row. It is a control character, so no cell holds one.
const CELL_END: char = '\t';

pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Row>,
}

struct Column {
    title: String,
    width: usize,
    is_figure: bool,
}

/// Its cells are one string, since a cluster can have 150,000 rows.
struct Row {
    style: Style,
    cells: Box<str>,
    /// The number of the page's section that tells more.
    section: Option<u32>,
}

impl Table {
    /// A title that starts with `>` heads a column of figures, which is set flush right.
    pub fn new(titles: &[&str]) -> Self {
        let column = |marked: &&str| {
            let title = plain(marked.trim_start_matches('>'));
            Column {
                width: display_width(&title),
                is_figure: marked.starts_with('>'),
                title,
            }
        };
        Self {
            columns: titles.iter().map(column).collect(),
            rows: Vec::new(),
        }
    }

    pub fn row(&mut self, style: Style, cells: impl IntoIterator<Item = String>) {
        self.push(style, cells, None);
    }

    /// On a page it links to the element with the id `section-N`. The rows of one section are sorted together.
    pub fn row_of_section(
        &mut self,
        section: usize,
        style: Style,
        cells: impl IntoIterator<Item = String>,
    ) {
        self.push(style, cells, u32::try_from(section).ok());
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn push(
        &mut self,
        style: Style,
        cells: impl IntoIterator<Item = String>,
        section: Option<u32>,
    ) {
        let mut joined = String::new();
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            let cell = plain(&cell);
            column.width = column.width.max(display_width(&cell));
            joined.push_str(&cell);
            joined.push(CELL_END);
        }
        self.rows.push(Row {
            style,
            cells: joined.as_str().into(),
            section,
        });
    }
}

impl Row {
    fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.split_terminator(CELL_END)
    }
}
