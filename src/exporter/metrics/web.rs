//! What both exporters say of their own HTTP server.

use std::fmt;
use std::iter::once;

use prometheus_client::encoding::DescriptorEncoder;

use super::family::{Family, Sink, counter, encode, gauge};

/// Why a client got no answer, or only part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No slot came free for its reply.
    Busy,
    /// It had stopped reading, and another request needed its slot.
    Stalled,
    /// Too many connections were open.
    Connections,
    /// It lacked a password or a client certificate.
    Unauthorized,
    /// Its handshake failed, or it spoke plain HTTP where TLS is on.
    Tls,
}

impl Refusal {
    const ALL: [Self; 5] = [
        Self::Busy,
        Self::Stalled,
        Self::Connections,
        Self::Unauthorized,
        Self::Tls,
    ];

    fn label(self) -> &'static str {
        match self {
            Self::Busy => "busy",
            Self::Stalled => "stalled",
            Self::Connections => "connections",
            Self::Unauthorized => "unauthorized",
            Self::Tls => "tls",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct WebHealth {
    refusals: [u64; Refusal::ALL.len()],
    /// None where there is no web configuration file.
    pub is_config_valid: Option<bool>,
}

impl WebHealth {
    pub fn count(&mut self, refusal: Refusal) {
        self.refusals[refusal as usize] += 1;
    }
}

pub const FAMILIES: &[Family<WebHealth>] = &[
    counter(
        "memgap_http_refusals",
        "Requests and connections that were refused or cut off.",
        refusals,
    ),
    gauge(
        "memgap_web_config_valid",
        "Whether the web configuration file is valid. If not, the last valid one is in force.",
        |health, out| out.put(health.is_config_valid),
    ),
];

fn refusals(health: &WebHealth, out: &mut Sink<'_>) -> fmt::Result {
    for refusal in Refusal::ALL {
        let count = health.refusals[refusal as usize];
        out.put_with(&[("reason", refusal.label())], Some(count))?;
    }
    Ok(())
}

pub fn write(encoder: &mut DescriptorEncoder<'_>, health: &WebHealth) -> fmt::Result {
    encode(encoder, FAMILIES, once(([], health)))
}
