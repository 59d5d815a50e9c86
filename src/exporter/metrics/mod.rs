//! Prometheus metrics. Each scrape builds its samples afresh, so nothing outlives its container.

#[cfg(test)]
pub mod catalogue;
pub mod family;
pub mod health;
pub mod web;

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, prometheus_text, text};
use prometheus_client::registry::Registry;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    OpenMetrics,
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Text => prometheus_text::CONTENT_TYPE,
            Self::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
        }
    }

    pub fn encode(self, out: &mut impl fmt::Write, families: impl Families) -> fmt::Result {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(Scrape(families)));
        match self {
            Self::Text => prometheus_text::encode(out, &registry),
            Self::OpenMetrics => text::encode(out, &registry),
        }
    }
}

/// Writes the families of one scrape.
pub trait Families: Fn(&mut DescriptorEncoder<'_>) -> fmt::Result + Send + Sync + 'static {}
impl<F: Fn(&mut DescriptorEncoder<'_>) -> fmt::Result + Send + Sync + 'static> Families for F {}

struct Scrape<F>(F);

impl<F: Families> Collector for Scrape<F> {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        self.0(&mut encoder)
    }
}

impl<F> fmt::Debug for Scrape<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scrape")
    }
}
