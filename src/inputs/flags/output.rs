//! How to print.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::durations::interval;
use crate::report::print;
use crate::report::screen::Screen;

const CLEAR_SCREEN: &[u8] = b"\x1b[H\x1b[2J";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Wide,
    Json,
    Yaml,
}

#[derive(Args)]
pub struct Output {
    /// How to print the result
    #[arg(short = 'o', long = "output", default_value = "table")]
    pub format: Format,
    /// Leave out the titles of tables' columns
    #[arg(long)]
    no_headers: bool,
}

#[derive(Args)]
pub struct Watch {
    /// Print again after each interval, until interrupted
    #[arg(id = "watch", short = 'w', long = "watch")]
    pub is_on: bool,
    /// How long --watch waits before it prints again
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = interval)]
    pub interval: Duration,
}

impl Watch {
    /// Just before printing, so that the last result stays in view while the next is read.
    pub fn clear(&self, output: &Output) -> io::Result<()> {
        let mut out = io::stdout();
        if !self.is_on || output.is_data() || !out.is_terminal() {
            return Ok(());
        }
        out.write_all(CLEAR_SCREEN)?;
        out.flush()
    }
}

impl Output {
    pub fn is_wide(&self) -> bool {
        self.format == Format::Wide
    }

    /// Whether a program will read it.
    pub fn is_data(&self) -> bool {
        matches!(self.format, Format::Json | Format::Yaml)
    }

    /// Prints `data` as JSON or YAML, or else what `draw` puts on a screen.
    pub fn print<T: Serialize>(
        &self,
        data: impl FnOnce() -> T,
        draw: impl FnOnce(&mut Screen),
    ) -> io::Result<()> {
        match self.format {
            Format::Json => print::json(&data()),
            Format::Yaml => print::yaml(&data()),
            Format::Table | Format::Wide => {
                let mut screen = Screen::new(self.no_headers);
                draw(&mut screen);
                print::screen(&screen)
            }
        }
    }
}
