//! Where log lines go, and which.

use std::io::{self, IsTerminal, Write};

use clap::ValueEnum;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::model::secrets::without_passwords;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub fn start_logging(level: LevelFilter, format: LogFormat) {
    // The libraries log the same failures again, without the fix.
    let others = if level >= LevelFilter::DEBUG {
        level
    } else {
        LevelFilter::OFF
    };
    let subscriber = tracing_subscriber::registry().with(
        Targets::new()
            .with_default(others)
            // It logs addresses with their passwords, and with no scheme to tell them by.
            .with_target("hyper_util", LevelFilter::OFF)
            .with_target("memgap", level),
    );
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| WithoutPasswords)
        .with_target(false)
        .log_internal_errors(false);
    match format {
        LogFormat::Text => subscriber
            .with(lines.with_ansi(io::stderr().is_terminal()))
            .init(),
        LogFormat::Json => subscriber.with(lines.json().flatten_event(true)).init(),
    }
}

/// Standard error. Each write is one whole line.
struct WithoutPasswords;

impl Write for WithoutPasswords {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let shown = without_passwords(&String::from_utf8_lossy(line));
        io::stderr().write_all(shown.as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
