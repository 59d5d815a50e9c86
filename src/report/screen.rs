//! Text for a terminal. Everything passes through here, so no name can carry a control sequence to it.

use std::fmt::Write;
use std::iter::repeat_n;

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;

const WIDTH: usize = 110;
const COLUMN_GAP: usize = 2;
/// Ends each cell of a stored row. It is a control character, so no cell holds one.
const CELL_END: char = '\t';

pub const BOLD: Style = Style::new().bold();
pub const PLAIN: Style = Style::new();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const PROBLEM: Style = AnsiColor::Red.on_default();

#[derive(Default)]
pub struct Screen {
    text: String,
    hides_titles: bool,
}

/// A table. A row is stored as one string, since a cluster can have 150,000 of them.
pub struct Grid {
    columns: Vec<Column>,
    /// The first holds the titles.
    rows: Vec<(Style, Box<str>)>,
}

struct Column {
    width: usize,
    is_flush_right: bool,
}

impl Screen {
    pub fn new(hides_titles: bool) -> Self {
        Self {
            text: String::new(),
            hides_titles,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Never wrapped, so that it can be searched for.
    pub fn line(&mut self, style: Style, text: &str) {
        self.push_line("", style, &plain(text));
    }

    /// Wrapped, and after an empty line unless it is the first thing.
    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.styled_paragraph(BOLD, "", text);
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    /// Wrapped, with `prefix` before its first line and as many spaces before the others.
    pub fn paragraph(&mut self, prefix: &str, text: &str) {
        self.styled_paragraph(PLAIN, prefix, text);
    }

    pub fn styled_paragraph(&mut self, style: Style, prefix: &str, text: &str) {
        let prefix = plain(prefix);
        let hanging = " ".repeat(display_width(&prefix));
        let options = textwrap::Options::new(WIDTH)
            .initial_indent(&prefix)
            .subsequent_indent(&hanging)
            .break_words(false)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&plain(text), options) {
            self.push_line("", style, &line);
        }
    }

    pub fn grid(&mut self, indent: &str, grid: &Grid) {
        for (style, row) in grid.rows.iter().skip(usize::from(self.hides_titles)) {
            self.push_line(indent, *style, grid.aligned(row).trim_end());
        }
    }

    fn push_line(&mut self, indent: &str, style: Style, text: &str) {
        // Writing to a string can't fail.
        let _ = writeln!(self.text, "{indent}{style}{text}{style:#}");
    }
}

impl Grid {
    /// A title that starts with `>` heads a column that is set flush right.
    pub fn new(titles: &[&str]) -> Self {
        let columns = titles.iter().map(|title| Column {
            width: 0,
            is_flush_right: title.starts_with('>'),
        });
        let mut grid = Self {
            columns: columns.collect(),
            rows: Vec::new(),
        };
        let titles = titles.iter().map(|title| title.trim_start_matches('>'));
        grid.row(BOLD, titles.map(str::to_owned));
        grid
    }

    pub fn row(&mut self, style: Style, cells: impl IntoIterator<Item = String>) {
        let mut row = String::new();
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            let cell = plain(&cell);
            column.width = column.width.max(display_width(&cell));
            row.push_str(&cell);
            row.push(CELL_END);
        }
        self.rows.push((style, row.as_str().into()));
    }

    fn aligned(&self, row: &str) -> String {
        let mut line = String::new();
        for (column, cell) in self.columns.iter().zip(row.split(CELL_END)) {
            let padding = column.width.saturating_sub(display_width(cell));
            let before = if column.is_flush_right { padding } else { 0 };
            line.extend(repeat_n(' ', before));
            line.push_str(cell);
            line.extend(repeat_n(' ', padding - before + COLUMN_GAP));
        }
        line
    }
}

/// Control characters, and those that reorder a line, are shown as escapes.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            plain.extend(character.escape_default());
        } else {
            plain.push(character);
        }
    }
    plain
}
