//! Reads the HPAs and their pods' cgroups: from files, from a past moment or from a cluster.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::args::Args;
use super::files::gather::gather;
use crate::hpa::controller::flags::Flags;
use crate::inputs::choice::{Choice, Chosen, Need};
use crate::inputs::flags::usage::WrongUsage;
use crate::inputs::opened::{Inputs, remark_on};
use crate::memory::node::NodeReport;
use crate::model::object_name::{HPA, SCALED_OBJECT};
use crate::model::words::in_namespace;
use crate::past::moment::Past;
use crate::report::print::{causes, complain};
use crate::sources::autoscalers::gathered::{Gathered, WantedHpas};
use crate::sources::autoscalers::live::Live;
use crate::sources::autoscalers::readings::MetricsReader;
use crate::sources::exporters::error::Silent;
use crate::sources::files::Documents;
use crate::sources::kubernetes::api::{Api, Query, Resource};
use crate::sources::kubernetes::metrics::MetricsApis;

pub struct Input {
    pub hpas: Vec<Gathered>,
    pub flags: Flags,
    pub cgroups: Cgroups,
}

/// The cgroups' figures, and why an HPA's pods may not be among them.
pub struct Cgroups {
    pub nodes: Vec<NodeReport>,
    pub if_missing: String,
}

impl Args {
    fn wanted(&self) -> WantedHpas {
        WantedHpas {
            name: self.name.clone(),
            selector: self.selector.clone(),
        }
    }

    pub async fn read(&self) -> Result<Input> {
        let choice = Choice::new(&self.files, &self.cluster, &self.exporters)
            .with_past(&self.past, &self.scope);
        if choice.decide(Need::Objects) == Chosen::Cluster {
            if let Some(situation) = self.what_if.whole_hpa()
                && self.name.is_none()
            {
                return Ok(Input {
                    hpas: vec![Ok(situation)],
                    flags: self.controller.flags(None),
                    cgroups: Cgroups::none("give --rss and --limit"),
                });
            }
            if self.what_if.gives_a_load() && !self.cluster.is_configured() {
                bail!(WrongUsage(
                    "with no cluster and no file, give --target too, as in --target 70%".to_owned()
                ));
            }
        }
        let inputs = choice.open(Need::Objects).await?;
        if let Some(past) = inputs.past() {
            return self.read_past(past, &inputs).await;
        }
        match (inputs.documents(), inputs.api()) {
            (Some(documents), _) => self.read_files(documents, &inputs).await,
            (None, Some(api)) => self.read_cluster(api, &inputs).await,
            (None, None) => bail!("only a cluster and files have HPAs: give --kubeconfig or -f"),
        }
    }

    async fn read_files(&self, documents: &Documents, inputs: &Inputs<'_>) -> Result<Input> {
        let cgroups = if inputs.asks_exporters() {
            Cgroups::of_exporters(inputs, None).await
        } else if self.files.name_cgroups() {
            Cgroups::of(reports(inputs, None).await?.0)
        } else {
            Cgroups::none("give --rss and --limit, or --exporter URL")
        };
        self.among(documents, self.scope.namespace(None), cgroups, "the input")
    }

    /// Today's HPAs, where there are any, give only what the series lack.
    async fn read_past(&self, past: &Past, inputs: &Inputs<'_>) -> Result<Input> {
        if self.selector.is_some() {
            bail!(WrongUsage(
                "the series in Prometheus have no labels of objects: leave out -l".to_owned()
            ));
        }
        let namespace = self.scope.namespace(inputs.api());
        let today = match (inputs.documents(), inputs.api()) {
            (Some(documents), _) => documents.parse_all(HPA)?,
            (None, Some(api)) => match api
                .list(&Query::all(Resource::hpas()).within(namespace))
                .await
            {
                Ok(hpas) => hpas,
                Err(error) => {
                    complain("warning", &error.to_string());
                    Vec::new()
                }
            },
            (None, None) => Vec::new(),
        };
        let (documents, nodes) = past.autoscalers(namespace, &today).await?;
        remark_on(past);
        let place = format!("Prometheus at {}", past.moment());
        let has_hpas = documents.of_kind(HPA).next().is_some();
        ensure!(has_hpas, "{} in {place}", self.none_found(namespace));
        self.among(&documents, namespace, Cgroups::of(nodes), &place)
    }

    /// `place` says where the documents are from.
    fn among(
        &self,
        documents: &Documents,
        namespace: Option<&str>,
        cgroups: Cgroups,
        place: &str,
    ) -> Result<Input> {
        let flags = self.controller.flags(None);
        let wanted = self.wanted();
        let mut hpas = gather(documents, namespace, &cgroups.nodes, &flags)?;
        hpas.retain(|gathered| wanted.accepts_gathered(gathered));
        ensure!(
            !hpas.is_empty(),
            "{} in {place}",
            self.none_found(namespace)
        );
        Ok(Input {
            hpas,
            flags,
            cgroups,
        })
    }

    async fn read_cluster(&self, api: &Api, inputs: &Inputs<'_>) -> Result<Input> {
        let apis = MetricsApis::new(api);
        let version = apis.server_version().await;
        let flags = self.controller.flags(
            version
                .as_ref()
                .ok()
                .and_then(|version| version.parse().ok()),
        );
        let namespace = self.scope.namespace(Some(api));
        let shows_details = !self.is_a_list() || self.output.is_data();
        let live = Live {
            api,
            reader: MetricsReader {
                apis: &apis,
                flags: &flags,
                from_status: self.adapters.adapter_values_from_status,
            },
            wanted: &self.wanted(),
            with_events: shows_details,
        };
        let hpas = live.gather(namespace).await?;
        if let Err(error) = version {
            complain(
                "warning",
                &format!(
                    "going by the rules of Kubernetes {}: {error}",
                    flags.version
                ),
            );
        }
        if hpas.is_empty() && self.name.is_some() {
            bail!(
                "{}: `memgap explain -A` lists all",
                self.none_found(namespace)
            );
        }
        if hpas.is_empty() {
            complain("note", &self.none_found(namespace));
        }
        let on_memory = hpas
            .iter()
            .flatten()
            .filter(|situation| situation.hpa.memory_metric().is_some());
        let nodes: BTreeSet<String> = on_memory
            .flat_map(|situation| &situation.pods)
            .map(|pod| pod.node.clone())
            .collect();
        let cgroups = if shows_details && !nodes.is_empty() {
            Cgroups::of_exporters(inputs, Some(nodes)).await
        } else {
            Cgroups::none("it has no pods")
        };
        Ok(Input {
            hpas,
            flags,
            cgroups,
        })
    }

    fn none_found(&self, namespace: Option<&str>) -> String {
        let subject = match &self.name {
            Some(name) if name.may_be(HPA) => format!(" named {name}"),
            Some(name) if name.has_kind(SCALED_OBJECT) => format!(" of ScaledObject {}", name.name),
            Some(name) => format!(" whose target is {name}"),
            None => String::new(),
        };
        format!("there is no HPA{subject}{}", in_namespace(&namespace))
    }
}

impl Cgroups {
    fn of(nodes: Vec<NodeReport>) -> Self {
        let if_missing = "none of its pods has a cgroup there".to_owned();
        Self { nodes, if_missing }
    }

    fn none(because: &str) -> Self {
        Self {
            nodes: Vec::new(),
            if_missing: because.to_owned(),
        }
    }

    /// The verdict needs no exporter, so one that can't be asked costs only the console's view.
    async fn of_exporters(inputs: &Inputs<'_>, nodes: Option<BTreeSet<String>>) -> Self {
        let (nodes, silent) = match reports(inputs, nodes).await {
            Ok(replies) => replies,
            Err(error) => return Self::none(&causes(&error)),
        };
        let if_missing = match silent.first() {
            Some(silent) => format!("{}: {}", silent.node, silent.error),
            None => "no exporter has figures for its pods".to_owned(),
        };
        Self { nodes, if_missing }
    }
}

/// In order of name.
async fn reports(
    inputs: &Inputs<'_>,
    nodes: Option<BTreeSet<String>>,
) -> Result<(Vec<NodeReport>, Vec<Silent>)> {
    let mut reports = Vec::new();
    let silent = inputs.each_report(nodes, |it| reports.push(it)).await?;
    reports.sort_by(|a, b| a.node.cmp(&b.node));
    Ok((reports, silent))
}
