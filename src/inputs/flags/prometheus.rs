//! Which store of history, and which part of the past.

use std::path::PathBuf;

use anyhow::Result;
use axum::http::{HeaderName, HeaderValue};
use clap::Args;

use super::usage::WrongUsage;
use crate::report::print::complain;
use crate::sources::kubernetes::api::Api;
use crate::sources::prometheus::{
    Access, Endpoint, Header, LabelFilter, Prometheus, PrometheusError, Recording, Relabelled,
    Store, discover,
};

const URL_VARIABLE: &str = "MEMGAP_PROMETHEUS";

#[derive(Args)]
#[command(next_help_heading = "Prometheus")]
pub struct PrometheusFlags {
    /// Any store with Prometheus's query API. Without it, history and advise take $MEMGAP_PROMETHEUS or look in the cluster
    #[arg(id = "prometheus", long = "prometheus", value_name = "URL")]
    url: Option<String>,
    /// A header for every query, as in 'X-Scope-OrgID: team-a'. Repeatable
    #[arg(long, value_name = "NAME: VALUE")]
    prometheus_header: Vec<String>,
    /// A file that holds a bearer token
    #[arg(long, value_name = "FILE")]
    prometheus_token_file: Option<PathBuf>,
    /// Sign each query for Amazon's managed Prometheus, with the credentials of the AWS command line
    #[arg(long)]
    prometheus_sigv4: bool,
    /// The certificates to trust for an https URL, in PEM format
    #[arg(long, value_name = "FILE")]
    prometheus_ca_file: Option<PathBuf>,
    /// One cluster in a shared store, as in 'cluster="a"'
    #[arg(long, value_name = "LABELS", value_parser = parse_selector)]
    prometheus_selector: Vec<Filters>,
}

#[derive(Clone)]
struct Filters(Vec<LabelFilter>);

impl PrometheusFlags {
    pub fn is_named(&self) -> bool {
        self.url.is_some()
    }

    /// Whether there is a store to ask without looking in a cluster.
    pub fn has_url(&self) -> bool {
        self.is_named() || url_from_environment().is_some()
    }

    /// For the commands that read Prometheus only when told to.
    pub fn named(&self) -> Result<Option<Box<dyn Store>>> {
        self.url.as_deref().map(|url| self.open(url)).transpose()
    }

    /// The one that is named, or in the environment, or in the cluster. Says which it took.
    pub async fn find(&self, api: Option<&Api>) -> Result<Box<dyn Store>> {
        if let Some(store) = self.named()? {
            return Ok(store);
        }
        let (store, how) = match url_from_environment() {
            Some(url) => (self.open(&url)?, "from MEMGAP_PROMETHEUS"),
            None => {
                let api = api.ok_or(PrometheusError::NoCluster)?;
                let store = discover(api, &self.access()?, &self.filters()).await?;
                (
                    Box::new(Relabelled::new(store)) as Box<dyn Store>,
                    "through the API server",
                )
            }
        };
        let origin = store.origin();
        complain("note", &format!("using Prometheus at {origin}, {how}"));
        Ok(store)
    }

    fn open(&self, url: &str) -> Result<Box<dyn Store>> {
        if let Some(path) = url.strip_prefix("file:") {
            return Ok(Box::new(Recording::open(path.as_ref(), &self.filters())?));
        }
        let endpoint = Endpoint::at_url(url, &self.access()?)?;
        Ok(Box::new(Relabelled::new(Prometheus::new(
            endpoint,
            &self.filters(),
        ))))
    }

    fn access(&self) -> Result<Access, WrongUsage> {
        // Not parsed by clap, whose message would repeat a secret.
        let headers = self.prometheus_header.iter().map(|text| parse_header(text));
        let headers = headers.collect::<Option<_>>().ok_or_else(|| {
            WrongUsage("write --prometheus-header as 'Name: value', on one line".to_owned())
        })?;
        Ok(Access {
            headers,
            token_file: self.prometheus_token_file.clone(),
            ca_file: self.prometheus_ca_file.clone(),
            signs_for_aws: self.prometheus_sigv4,
        })
    }

    fn filters(&self) -> Vec<LabelFilter> {
        let lists = self.prometheus_selector.iter();
        lists.flat_map(|list| list.0.clone()).collect()
    }
}

fn url_from_environment() -> Option<String> {
    let url = std::env::var(URL_VARIABLE).ok()?;
    (!url.is_empty()).then_some(url)
}

fn parse_header(text: &str) -> Option<Header> {
    let (name, value) = text.split_once([':', '='])?;
    let name = HeaderName::try_from(name.trim()).ok()?;
    let mut value = HeaderValue::try_from(value.trim()).ok()?;
    value.set_sensitive(true);
    Some((name, value))
}

fn parse_selector(text: &str) -> Result<Filters, &'static str> {
    let filters = LabelFilter::parse_list(text).map(Filters);
    filters.ok_or(r#"write label matchers, as in 'cluster="a"' or 'cluster="a",env=~"prod.*"'"#)
}
