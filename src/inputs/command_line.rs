//! Parses the arguments, and catches what the shell has done to them.

use std::ffi::OsString;
use std::path::Path;

use clap::{ArgMatches, Command};

use super::flags::usage::WrongUsage;
use crate::model::secrets::without_password;
use crate::sources::files::refuse_as_name;

/// Exits for `--help`, and for the mistakes that clap finds.
pub fn parse(mut command: Command, arguments: &[OsString]) -> Result<ArgMatches, WrongUsage> {
    for [flag, _, next] in arguments.array_windows() {
        // `-f *.yaml` is one -f and several files, of which the second would be taken for a NAME.
        if flag == "-f" || flag == "--filename" || flag == "--with" {
            refuse_as_name(Path::new(next)).map_err(|error| WrongUsage(error.to_string()))?;
        }
        let is_clock_time = next
            .to_str()
            .is_some_and(|text| text.starts_with(char::is_numeric) && text.contains(':'));
        if (flag == "--since" || flag == "--until") && is_clock_time {
            let text = "put a date with a time in quotes, as in '2026-01-31 03:00'";
            return Err(WrongUsage(text.to_owned()));
        }
    }
    refuse_unquoted_headers(arguments)?;
    let error = match command.try_get_matches_from_mut(arguments) {
        Ok(matches) => return Ok(matches),
        Err(error) => error,
    };
    // clap quotes the argument that it can't use, so it gets to complain only of one with no secret.
    let harmless = arguments.iter().map(without_secret);
    match command.try_get_matches_from(harmless) {
        Err(error) => error.exit(),
        Ok(_) => Err(WrongUsage(error.kind().to_string())),
    }
}

/// With no quotes, the token of `Authorization: Bearer TOKEN` would be taken for a NAME, and printed.
fn refuse_unquoted_headers(arguments: &[OsString]) -> Result<(), WrongUsage> {
    for [flag, next] in arguments.array_windows() {
        let header = match flag.to_string_lossy().strip_prefix("--prometheus-header") {
            Some("") => next.to_string_lossy().to_lowercase(),
            Some(attached) if attached.starts_with('=') => attached.to_lowercase(),
            _ => continue,
        };
        let lacks_its_value = [":", ":bearer", "=bearer", ":basic", "=basic"];
        if lacks_its_value.iter().any(|end| header.ends_with(end)) {
            let text = "write --prometheus-header as 'Name: value', in quotes";
            return Err(WrongUsage(text.to_owned()));
        }
    }
    Ok(())
}

fn without_secret(argument: &OsString) -> OsString {
    let Some(text) = argument.to_str() else {
        return argument.clone();
    };
    let start = match text.find('=') {
        Some(sign) if text.starts_with("--") && !text.starts_with("---") => sign + 1,
        _ => 0,
    };
    let (flag, value) = text.split_at(start);
    // A header, or a file's contents.
    if value.contains('\n') || value.contains(": ") {
        return format!("{flag}***").into();
    }
    format!("{flag}{}", without_password(value)).into()
}
