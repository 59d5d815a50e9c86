//! One folder for each command, with its flags, logic, words and JSON.

mod advise;
mod doctor;
pub mod explain;
pub mod history;
#[cfg(test)]
mod manual;
pub mod node;
pub mod oom;
mod serve;
mod serve_hpa;
mod top;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::inputs::command_line;
use crate::inputs::flags::usage::WrongUsage;
use crate::inputs::logs::{LogFormat, start_logging};
use crate::report::print::{causes, complain};

/// The exit status that clap gives too.
const WRONG_USAGE: u8 = 2;

/// Both views of a Kubernetes container's memory: a console's (RSS / limit) and the autoscaler's (working set / request)
#[derive(Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "Try `memgap top --demo`, `memgap explain --demo` or `memgap serve --demo`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// error, warn, info, debug or trace
    #[arg(
        long = "log.level",
        value_name = "LEVEL",
        default_value = "info",
        global = true,
        help_heading = "Logs"
    )]
    log_level: LevelFilter,
    /// How to write log lines
    #[arg(
        long = "log.format",
        value_name = "FORMAT",
        default_value = "text",
        global = true,
        help_heading = "Logs"
    )]
    log_format: LogFormat,
}

#[derive(Subcommand)]
enum Command {
    /// Export one node's containers, pods and room to Prometheus, with a page for people
    Serve(serve::Args),
    /// Export what every autoscaler in the cluster sees and will do
    ServeHpa(serve_hpa::Args),
    /// Show both views and the main cause of the gap, for each container
    Top(top::Args),
    /// Say why an autoscaler shows what it shows, and what it will do
    Explain(Box<explain::Args>),
    /// Show what still fits on a node, and who is evicted first
    Node(node::Args),
    /// Say why containers were killed or evicted for memory, and which are next
    Oom(Box<oom::Args>),
    /// Say why an autoscaler scaled, and what other settings would have done
    History(Box<history::Args>),
    /// Advise requests, limits and HPA targets, proven on the past
    Advise(Box<advise::Args>),
    /// Check what memgap can and can't see, in the cluster or on this node
    Doctor(doctor::Args),
    /// Print a shell's completion script
    #[command(alias = "completions")]
    Completion {
        /// As in `source <(memgap completion bash)`
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let command = Cli::command().bin_name(program_name(&arguments));
    let matches = match command_line::parse(command, &arguments) {
        Ok(matches) => matches,
        Err(error) => return report(&error.into(), LogFormat::Text),
    };
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    start_logging(cli.log_level, cli.log_format);
    run(cli.command).unwrap_or_else(|error| report(&error, cli.log_format))
}

fn program_name(arguments: &[OsString]) -> &'static str {
    let program = arguments
        .first()
        .and_then(|path| Path::new(path).file_stem());
    if program.is_some_and(|name| name == "kubectl-memgap") {
        "kubectl memgap"
    } else {
        "memgap"
    }
}

fn report(error: &anyhow::Error, format: LogFormat) -> ExitCode {
    // As with `memgap top | head`.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    match format {
        LogFormat::Text => complain("error", &causes(error)),
        LogFormat::Json => tracing::error!("{}", causes(error)),
    }
    if error.is::<WrongUsage>() {
        ExitCode::from(WRONG_USAGE)
    } else {
        ExitCode::FAILURE
    }
}

fn run(command: Command) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let status = runtime.block_on(async {
        match command {
            Command::Serve(args) => serve::run(args).await?,
            Command::ServeHpa(args) => serve_hpa::run(args).await?,
            Command::Top(args) => top::run(args).await?,
            Command::Node(args) => node::run(args).await?,
            Command::Explain(args) => return explain::run(*args).await,
            Command::Oom(args) => oom::run(*args).await?,
            Command::History(args) => return history::run(*args).await,
            Command::Advise(args) => return advise::run(*args).await,
            Command::Doctor(args) => return doctor::run(args).await,
            Command::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "memgap", &mut script);
                io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    });
    // A name lookup or a reply that is still under way must not hold up the exit.
    runtime.shutdown_background();
    status
}

#[test]
fn the_manuals_tables_are_those_of_the_code() {
    manual::check_flags(&Cli::command());
    manual::check_metrics();
}
