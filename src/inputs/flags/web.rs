//! How an exporter listens.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, value_parser};

use crate::exporter::server::connections::Listeners;
use crate::exporter::server::listen::Address;
use crate::sources::web_config::followed::FollowedConfig;

#[derive(Args)]
#[command(next_help_heading = "Web")]
pub struct Web {
    /// Where to listen. Repeatable
    #[arg(
        long = "web.listen-address",
        value_name = "ADDRESS",
        default_value = ":10078"
    )]
    addresses: Vec<Address>,
    /// A file that turns on TLS, client certificates or passwords, as for other Prometheus exporters
    #[arg(long = "web.config.file", value_name = "FILE")]
    config_file: Option<PathBuf>,
    /// How many scrapes and pages to serve at once. More wait for 2 s, and then get a 503
    #[arg(long = "web.max-requests", value_name = "COUNT", default_value_t = 8, value_parser = value_parser!(u16).range(1..=256))]
    max_requests: u16,
}

impl Web {
    pub fn bind(&self) -> Result<Listeners> {
        let config = self
            .config_file
            .as_deref()
            .map(FollowedConfig::load)
            .transpose()?;
        let sockets = self
            .addresses
            .iter()
            .map(Address::bind)
            .collect::<Result<_>>()?;
        Ok(Listeners::new(sockets, config, self.max_requests))
    }
}
