//! Writes results to standard output, and remarks to standard error.

use std::io::{self, Write};

use serde::Serialize;

use super::screen::{Screen, plain};
use crate::model::secrets::without_passwords;
use crate::sources::exporters::error::Silent;

/// Styles reach only a terminal, and not one with NO_COLOR.
pub fn screen(screen: &Screen) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    out.write_all(screen.text().as_bytes())?;
    out.flush()
}

pub fn json(value: &impl Serialize) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// One document with its `---`, so that several in a row are valid too.
pub fn yaml(value: &impl Serialize) -> io::Result<()> {
    let text = serde_saphyr::to_string(value).map_err(io::Error::other)?;
    let mut out = io::stdout().lock();
    write!(out, "---\n{text}")?;
    out.flush()
}

/// `kind` is `note`, `warning` or `error`. Standard error has nobody to tell if it fails.
pub fn complain(kind: &str, text: &str) {
    let _ = writeln!(io::stderr(), "{kind}: {}", plain(&without_passwords(text)));
}

/// Names the first few nodes that gave no answer, each with its reason.
pub fn left_out(silent: &[Silent]) {
    const NAMED: usize = 20;
    for Silent { node, error } in silent.iter().take(NAMED) {
        complain("warning", &format!("{node} is left out: {error}"));
    }
    if silent.len() > NAMED {
        let more = silent.len() - NAMED;
        complain(
            "warning",
            &format!("so are {more} more, which -o json names"),
        );
    }
}

/// An error with its causes, on one line. Some libraries repeat a cause in their own text.
pub fn causes(error: &anyhow::Error) -> String {
    let mut line = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    line
}
