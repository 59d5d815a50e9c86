//! `memgap history`.

pub mod error;
pub mod json;
pub mod page;
pub mod terminal;
pub mod words;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use askama::Template;
use clap::ValueEnum;

use crate::hpa::controller::flags::{Flags, Version};
use crate::hpa::replay::report::Report;
use crate::hpa::replay::settings::Alternative;
use crate::inputs::files;
use crate::inputs::flags::cluster::Cluster;
use crate::inputs::flags::controller::Controller;
use crate::inputs::flags::prometheus::PrometheusFlags;
use crate::inputs::flags::scope::Scope;
use crate::inputs::flags::window::WindowFlags;
use crate::inputs::what_if::OtherSettings;
use crate::model::hpa::Hpa;
use crate::model::object_name::{HPA, ObjectName, SCALED_OBJECT};
use crate::model::quantity::Quantity;
use crate::model::series::Window;
use crate::model::units::DAY;
use crate::past::coverage;
use crate::past::demo::{self, Demo};
use crate::past::facts;
use crate::past::history;
use crate::past::history::listing::{self, Listed};
use crate::past::history::objects;
use crate::past::history::resolution::Resolution;
use crate::past::needs::{Command, Lacks};
use crate::past::owners::Owners;
use crate::past::reader::Reader;
use crate::past::survey::Survey;
use crate::report::print::{self, causes, complain};
use crate::report::screen::Screen;
use crate::sources::files::Documents;
use crate::sources::kubernetes::api::{Api, Query, Resource};
use crate::sources::prometheus::Store;
use error::HistoryError;
use json::{Document, Entry};
use page::Page;
use terminal::draw_story;
use words::ranking::{self, Row};
use words::{Narrative, notes};

const DEFAULT_WINDOW: Duration = DAY;
/// The series of so many HPAs are in memory at a time.
const HPAS_AT_ONCE: usize = 12;

#[derive(clap::Args)]
#[command(
    after_help = "It looks at the last day unless --since says otherwise. Try:\n  \
    memgap history --demo\n  memgap history sessions --demo --target 90%"
)]
pub struct Args {
    /// The HPA, or its target as in deploy/web. The default ranks those of the namespace and tells the story of the first; -A only ranks
    name: Option<ObjectName>,
    #[command(flatten)]
    scope: Scope,
    /// How to print the result. wide adds every event and every HPA's story
    #[arg(short = 'o', long = "output", default_value = "table")]
    format: Format,
    /// Leave out the titles of tables
    #[arg(long)]
    no_headers: bool,
    /// Read the HPAs from this file, or - for standard input, in place of the API. JSON or YAML; repeatable
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Use a recording that is built in
    #[arg(long, conflicts_with_all = ["files", "prometheus", "since", "until"])]
    demo: bool,
    #[command(flatten)]
    other_settings: OtherSettings,
    /// Each pod's memory limit, all containers together
    #[arg(long, value_name = "QUANTITY", value_parser = Quantity::parse_memory, help_heading = "What if")]
    limit: Option<Quantity>,
    /// A manifest whose HPAs and workloads replace those of the same name. Repeatable
    #[arg(long, value_name = "FILE", help_heading = "What if")]
    with: Vec<PathBuf>,
    #[command(flatten)]
    window: WindowFlags,
    #[command(flatten)]
    prometheus: PrometheusFlags,
    #[command(flatten)]
    controller: Controller,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Wide,
    Json,
    Yaml,
    Html,
}

/// All that is known before the series are read.
struct Input {
    store: Box<dyn Store>,
    window: Window,
    survey: Survey,
    hpas: Vec<Listed>,
    /// One for each of `hpas`.
    alternatives: Vec<Alternative>,
    flags: Flags,
    warnings: Vec<String>,
}

pub async fn run(mut args: Args) -> Result<ExitCode> {
    args.scope.follow(args.name.as_ref());
    let mut input = args.input().await?;
    match args.format {
        Format::Json | Format::Yaml => {
            let hpas = input.rank(true, Entry::of).await?;
            let warnings = &input.warnings;
            match args.format {
                Format::Yaml => print::yaml(&Document { hpas, warnings })?,
                _ => print::json(&Document { hpas, warnings })?,
            }
        }
        Format::Html => {
            let told = input
                .rank(true, |report| (Row::of(report), Narrative::of(report)))
                .await?;
            let page = Page {
                stories: told.iter().map(|(_, narrative)| narrative).collect(),
                ranking: ranking::table(told.iter().map(|(row, _)| row)),
                warnings: &input.warnings,
                origin: &input.store.origin().to_string(),
            };
            writeln!(io::stdout().lock(), "{}", page.render()?)?;
        }
        Format::Table | Format::Wide => print::screen(&args.draw(&mut input).await?)?,
    }
    for warning in &input.warnings {
        complain("warning", warning);
    }
    if args.demo {
        complain("note", &format!("this is {}", input.store.origin()));
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    async fn draw(&self, input: &mut Input) -> Result<Screen> {
        let is_wide = self.format == Format::Wide;
        let is_a_list = self.name.is_none() && self.scope.all_namespaces;
        let stories = match (is_wide || self.name.is_some(), is_a_list) {
            (true, _) => usize::MAX,
            (false, true) => 0,
            (false, false) => 1,
        };
        let tell = |report: &Report| {
            (
                Row::of(report),
                (stories > 0).then(|| Narrative::of(report)),
            )
        };
        let told = input.rank(stories > 0, tell).await?;

        let mut screen = Screen::new(self.no_headers);
        if is_a_list || told.len() > 1 {
            ranking::table(told.iter().map(|(row, _)| row)).draw(&mut screen, "");
        }
        for narrative in told
            .iter()
            .filter_map(|(_, narrative)| narrative.as_ref())
            .take(stories)
        {
            draw_story(&mut screen, narrative, is_wide);
        }
        if stories == 1 && told.len() > 1 {
            screen.gap();
            screen.paragraph("", ranking::OTHERS);
        }
        Ok(screen)
    }

    async fn input(&self) -> Result<Input> {
        let mut warnings = Vec::new();
        let is_an_hpa = |kind: &str| kind == HPA || kind == SCALED_OBJECT;
        let given = files::read(&self.files, is_an_hpa, &mut warnings)?;
        let with = files::read(&self.with, |_| true, &mut warnings)?;
        let mut api = None;
        if !self.demo {
            let has_files = !self.files.is_empty();
            api = self
                .cluster
                .beside_store(&self.prometheus, has_files, &mut warnings)
                .await?;
        }
        let namespace = self.scope.namespace(api.as_ref());

        let (store, window, mut objects) = if self.demo {
            let demo = Demo::unpack(demo::MINUTES, demo::ABOUT_MINUTES)?;
            let objects =
                objects::hpas_in_files(&Documents::parse("the demo", demo.objects.as_bytes())?)?;
            (Box::new(demo.store) as Box<dyn Store>, demo.window, objects)
        } else {
            let asked = self.window.window(DEFAULT_WINDOW)?;
            let objects = objects::hpas_in_files(&given)?;
            let store = self.prometheus.find(api.as_ref()).await?;
            let hpas = [facts::HPA_MAX, facts::OWN_HPA_MAX];
            let (_, window) = coverage::require(Reader::new(&*store, None), hpas, asked).await?;
            (store, window, objects)
        };
        let survey = Survey::new(namespace, window);
        let reader = Reader::new(&*store, namespace).knowing(&survey);
        if !self.demo {
            Lacks::noted(reader, window, Command::History).await?;
        }
        let mut hpas = listing::list(reader, window).await?;
        self.choose(&mut hpas, namespace)?;

        let mut version = None;
        if let (Some(api), true) = (&api, self.files.is_empty()) {
            match read_cluster(api, namespace).await {
                Ok(found) => (objects, version) = found,
                Err(error) => warnings.push(notes::no_objects(&causes(&error))),
            }
        }
        for hpa in &mut hpas {
            if let Some(object) = objects::find(&objects, &hpa.namespace, &hpa.name) {
                hpa.set_object(object.clone());
            }
        }
        Ok(Input {
            alternatives: self.alternatives(&with, &hpas, &mut warnings)?,
            flags: self.controller.flags(version),
            store,
            window,
            survey,
            hpas,
            warnings,
        })
    }

    fn choose(&self, hpas: &mut Vec<Listed>, namespace: Option<&str>) -> Result<(), HistoryError> {
        hpas.retain(|hpa| namespace.is_none_or(|namespace| namespace == hpa.namespace));
        let known = hpas.iter().map(|hpa| hpa.name.clone()).collect();
        if let Some(name) = &self.name {
            hpas.retain(|hpa| name.is_hpa(&hpa.identity()));
        }
        if hpas.is_empty() {
            return Err(HistoryError::NoSuchHpa {
                name: self.name.as_ref().map(ToString::to_string),
                namespace: namespace.map(str::to_owned),
                known,
            });
        }
        Ok(())
    }

    fn alternatives(
        &self,
        with: &Documents,
        hpas: &[Listed],
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Alternative>> {
        let replacements = objects::hpas_in_files(with)?;
        let mut alternatives = Vec::new();
        for hpa in hpas {
            let alternative = objects::alternative(with, &replacements, hpa)?;
            warnings.extend(alternative.hpa.as_ref().and_then(notes::unknown_fields));
            alternatives.push(alternative);
        }
        if !self.with.is_empty() && alternatives.iter().all(Alternative::is_empty) {
            let wanted = hpas
                .iter()
                .map(|hpa| format!("{}/{}", hpa.namespace, hpa.name));
            bail!(HistoryError::NothingReplaced {
                wanted: wanted.collect()
            });
        }
        for alternative in &mut alternatives {
            alternative.changes = self.other_settings.changes();
            alternative.pod_limit = self.limit.map(Quantity::bytes);
        }
        Ok(alternatives)
    }
}

async fn read_cluster(api: &Api, namespace: Option<&str>) -> Result<(Vec<Hpa>, Option<Version>)> {
    let hpas = api
        .list(&Query::all(Resource::hpas()).within(namespace))
        .await?;
    let version = api.server_version().await.ok();
    Ok((hpas, version.and_then(|text| text.parse().ok())))
}

impl Input {
    /// Keeps only what `keep` takes of each report, with the HPA that was in the most trouble first.
    async fn rank<T>(
        &mut self,
        with_remedies: bool,
        keep: impl Fn(&Report) -> T,
    ) -> Result<Vec<T>> {
        let resolution = Resolution::for_window(self.window, self.hpas.len());
        let mut ranked = Vec::new();
        let mut alternatives = self.alternatives.iter();
        for namespace in self.hpas.chunk_by(|a, b| a.namespace == b.namespace) {
            let reader =
                Reader::new(&*self.store, Some(&namespace[0].namespace)).knowing(&self.survey);
            let owners = Owners::load(reader, self.window).await?;
            for batch in namespace.chunks(HPAS_AT_ONCE) {
                let histories =
                    history::load(reader, &owners, batch, self.window, resolution).await?;
                for (history, alternative) in histories.zip(alternatives.by_ref()) {
                    let report = Report::new(history, alternative, with_remedies, &self.flags);
                    match &report.what_if {
                        Some(Err(error)) if self.hpas.len() == 1 => bail!("{error}"),
                        Some(Err(error)) => self
                            .warnings
                            .push(notes::no_what_if(&report.history, error)),
                        _ => {}
                    }
                    ranked.push((report.scaling.rank(), keep(&report)));
                }
            }
        }
        self.warnings
            .extend(self.store.notices().iter().map(ToString::to_string));
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, kept)| kept).collect())
    }
}
