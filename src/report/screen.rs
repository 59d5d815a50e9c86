//! Text for a terminal. Everything passes through here, so no name can carry a control sequence to it.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;

const WIDTH: usize = 110;

pub const BOLD: Style = Style::new().bold();
pub const PLAIN: Style = Style::new();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const PROBLEM: Style = AnsiColor::Red.on_default();

pub fn warning_if(is_notable: bool) -> Style {
    if is_notable { WARNING } else { PLAIN }
}

#[derive(Default)]
pub struct Screen {
    text: String,
    hides_titles: bool,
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
        self.indented_line("", style, &plain(text));
    }

    /// Of tables.
    pub fn hides_titles(&self) -> bool {
        self.hides_titles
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
            self.indented_line("", style, &line);
        }
    }

    /// `text` must be plain already.
    pub(super) fn indented_line(&mut self, indent: &str, style: Style, text: &str) {
        // Writing to a string can't fail.
        let _ = writeln!(self.text, "{indent}{style}{text}{style:#}");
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
