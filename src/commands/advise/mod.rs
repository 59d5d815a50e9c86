//! `memgap advise`.

pub mod advised;
pub mod apply;
pub mod error;
pub mod manifest;
pub mod output;
pub mod read;
pub mod sizing;
pub mod words;
pub mod workload;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use askama::Template;
use clap::ValueEnum;

use crate::hpa::controller::flags::Version;
use crate::inputs::files;
use crate::inputs::flags::cluster::Cluster;
use crate::inputs::flags::controller::Controller;
use crate::inputs::flags::prometheus::PrometheusFlags;
use crate::inputs::flags::scope::Scope;
use crate::inputs::flags::window::WindowFlags;
use crate::model::object_name::ObjectName;
use crate::model::selector::Selector;
use crate::model::units::DAY;
use crate::past::demo::{self, Demo};
use crate::report::print::{self, complain};
use crate::report::screen::{Screen, plain};
use crate::sources::files::Documents;
use crate::sources::kubernetes::api::Api;
use crate::sources::prometheus::Store;
use crate::sources::repository::files::Repository;
use advised::Report;
use apply::{Written, diff, kubectl, patch};
use error::AdviseError;
use output::csv::{self as table};
use output::json::{self as json};
use output::page::{self as page};
use output::terminal::{self as terminal};
use read::live;
use read::namespace::Rules;
use read::objects::Objects;
use read::wanted::Wanted;
use sizing::spec::{Limits, Policy};
use words::reasons::unread_list;

const DEFAULT_WINDOW: Duration = DAY.saturating_mul(14);

#[derive(clap::Args)]
pub struct Args {
    /// The workload, as in web, sts/db or shop/web, or its HPA as in hpa/web. The default is every workload
    workload: Option<ObjectName>,
    #[command(flatten)]
    scope: Scope,
    /// Only workloads with these labels, as in kubectl
    #[arg(short = 'l', long)]
    selector: Option<Selector>,
    /// How to print the result. wide has the proof for every workload
    #[arg(short = 'o', long = "output", default_value = "table")]
    format: Format,
    /// For -o diff: the folder with the manifests, kustomizations or Helm values
    #[arg(long, value_name = "DIR", required_if_eq("format", "diff"), value_parser = folder)]
    repo: Option<PathBuf>,
    /// Leave out the titles of tables' columns
    #[arg(long)]
    no_headers: bool,
    /// What may happen to limits
    #[arg(long, value_name = "RULE", default_value = "raise")]
    limits: Limits,
    /// The least margin of a raised limit over the peak. A request's margin over the usual use is 0.3 times this
    #[arg(long, value_name = "PERCENT", default_value_t = Policy::DEFAULT_HEADROOM_PERCENT, value_parser = headroom)]
    headroom: u16,
    /// Let a Guaranteed pod's request fall below its limit, which makes it Burstable
    #[arg(long)]
    allow_burstable: bool,
    /// Read workloads, HPAs and the like from this file or folder, or - for standard input, in place of the API. Repeatable
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Use a recorded history that is built in
    #[arg(long, conflicts_with_all = ["prometheus", "since", "until"])]
    demo: bool,
    #[command(flatten)]
    prometheus: PrometheusFlags,
    #[command(flatten)]
    window: WindowFlags,
    #[command(flatten)]
    cluster: Cluster,
    #[command(flatten)]
    controller: Controller,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Wide,
    Json,
    Yaml,
    Csv,
    Html,
    Patch,
    Kubectl,
    Diff,
}

pub async fn run(mut args: Args) -> Result<ExitCode> {
    if args.repo.is_some() && args.format != Format::Diff {
        return Err(AdviseError::RepositoryWithoutDiff.into());
    }
    args.scope.follow(args.workload.as_ref());
    let mut warnings = Vec::new();
    let documents = files::read(&args.files, Objects::uses, &mut warnings)?;
    let report = if args.demo {
        args.of_demo(documents).await?
    } else {
        args.of_store(&documents, &mut warnings).await?
    };
    for warning in &warnings {
        complain("warning", warning);
    }
    args.print(&report, &warnings)?;
    if args.demo {
        complain("note", &format!("this is {}", report.origin));
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// Each recording has a window of its own, so they are advised on one after the other.
    async fn of_demo(&self, given: Documents) -> Result<Report> {
        let week = Demo::unpack(demo::WEEK, demo::ABOUT_BOTH)?;
        let minutes = Demo::unpack(demo::MINUTES, demo::ABOUT_BOTH)?;
        let documents = Documents::parse("demo", minutes.objects.as_bytes())?
            .and(Documents::parse("demo", week.objects.as_bytes())?)
            .and(given);
        let rules = Rules {
            objects: &Objects::from_documents(&documents)?,
            policy: self.policy(),
            flags: &self.controller.flags(None),
            has_charts: self.format == Format::Html,
        };
        let asked = self.wanted(None, rules.objects)?;
        let (mut advised, mut names) = (Vec::new(), Vec::new());
        for each in [&week, &minutes] {
            if asked.namespace.is_some_and(|name| name != each.namespace) {
                continue;
            }
            let wanted = Wanted {
                namespace: Some(&each.namespace),
                ..asked
            };
            match live::advise(&each.store, &wanted, each.window, rules).await {
                Err(AdviseError::NoSuchWorkload { known, .. }) => names.extend(known),
                report => advised.extend(report?.workloads),
            }
        }
        asked.require_found(&advised, names, week.window)?;
        let origin = week.store.origin().to_string();
        Ok(Report {
            manifests: rules.objects.manifests(),
            ..Report::new(origin, week.window, rules.policy, advised)
        })
    }

    async fn of_store(&self, documents: &Documents, warnings: &mut Vec<String>) -> Result<Report> {
        let window = self.window.window(DEFAULT_WINDOW)?;
        let has_files = !self.files.is_empty();
        let api = self
            .cluster
            .beside_store(&self.prometheus, has_files, warnings)
            .await?;
        let objects = match &api {
            Some(api) if !has_files => {
                Objects::from_api(api, self.scope.namespace(Some(api))).await?
            }
            _ => Objects::from_documents(documents)?,
        };
        warnings.extend(objects.unread.iter().map(unread_list));
        let store = self.prometheus.find(api.as_ref()).await?;
        let rules = Rules {
            objects: &objects,
            policy: self.policy(),
            flags: &self.controller.flags(version(api.as_ref()).await),
            has_charts: self.format == Format::Html,
        };
        let report = live::advise(
            &*store,
            &self.wanted(api.as_ref(), &objects)?,
            window,
            rules,
        )
        .await?;
        warnings.extend(store.notices().iter().map(ToString::to_string));
        Ok(report)
    }

    fn wanted<'a>(
        &'a self,
        api: Option<&'a Api>,
        objects: &'a Objects,
    ) -> Result<Wanted<'a>, AdviseError> {
        if self.selector.is_some() && !objects.knows_workloads() {
            return Err(AdviseError::NoLabels);
        }
        Ok(Wanted {
            namespace: self.scope.namespace(api),
            workload: self.workload.as_ref(),
            selector: self.selector.as_ref(),
            objects,
        })
    }

    fn policy(&self) -> Policy {
        Policy {
            headroom: f64::from(self.headroom) / 100.0,
            may_leave_guaranteed: self.allow_burstable,
            limits: self.limits,
        }
    }

    fn print(&self, report: &Report, warnings: &[String]) -> io::Result<()> {
        match self.format {
            Format::Table | Format::Wide => {
                let mut screen = Screen::new(self.no_headers);
                terminal::draw(&mut screen, report, self.format == Format::Wide);
                print::screen(&screen)
            }
            Format::Json => print::json(&json::document(report, warnings)),
            Format::Yaml => print::yaml(&json::document(report, warnings)),
            Format::Html => {
                let page = page::Page::new(report, warnings);
                page.write_into(&mut io::stdout().lock())
            }
            Format::Csv => print_csv(&table::rows(report)[usize::from(self.no_headers)..]),
            Format::Patch => print_written(&patch::patch(report).map_err(io::Error::other)?),
            Format::Diff => {
                let repository = Repository::read(self.repo.as_deref().unwrap_or(".".as_ref()));
                print_written(&diff::diff(report, &repository).map_err(io::Error::other)?)
            }
            Format::Kubectl => {
                print_written(&kubectl::script(report, &self.cluster.overrides.flags()))
            }
        }
    }
}

async fn version(api: Option<&Api>) -> Option<Version> {
    api?.server_version().await.ok()?.parse().ok()
}

fn print_csv(rows: &[Vec<String>]) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row)?;
    }
    writer.flush()?;
    io::stdout().write_all(writer.get_ref())
}

fn print_written(written: &Written) -> io::Result<()> {
    io::stdout().write_all(written.text.as_bytes())?;
    for warning in &written.warnings {
        complain("warning", &warning.sentence);
        for line in &warning.details {
            writeln!(io::stderr(), "  {}", plain(line))?;
        }
    }
    Ok(())
}

fn headroom(text: &str) -> Result<u16, &'static str> {
    match text.trim_end_matches('%').parse() {
        Ok(percent @ ..=200) => Ok(percent),
        _ => Err("write a whole percentage from 0 to 200, such as 25"),
    }
}

fn folder(text: &str) -> Result<PathBuf, String> {
    std::fs::read_dir(text)
        .map_err(|error| format!("it must be a folder that can be read: {error}"))?;
    Ok(text.into())
}
