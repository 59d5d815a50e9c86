//! Who may read the routes.

mod passwords;
mod turns;

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::tls::{ClientCertificate, Transport};
use crate::exporter::metrics::web::Refusal;
use crate::sources::web_config::config::{Tls, WebConfig};
use passwords::{Credentials, Passwords};

/// Open to all, because the kubelet has no credentials. They say nothing of the cluster.
const PROBES: [&str; 2] = ["/healthz", "/readyz"];

const CHALLENGE: (HeaderName, &str) = (
    header::WWW_AUTHENTICATE,
    r#"Basic realm="memgap", charset="UTF-8""#,
);

#[derive(Default)]
pub struct Gate {
    passwords: Passwords,
}

#[derive(Clone, Copy)]
pub enum Denial {
    PlainHttp,
    NoCertificate,
    CertificateNotAllowed,
    NoPassword,
}

impl Gate {
    pub async fn admit(
        &self,
        config: &WebConfig,
        client: IpAddr,
        transport: Transport,
        request: &Parts,
    ) -> Result<(), Denial> {
        if PROBES.contains(&request.uri.path()) {
            return Ok(());
        }
        if let Some(tls) = &config.tls {
            check_transport(tls, transport)?;
        }
        if config.users.is_empty() {
            return Ok(());
        }
        let credentials = Credentials::of(&request.headers).ok_or(Denial::NoPassword)?;
        if !self
            .passwords
            .check(&config.users, client, credentials)
            .await
        {
            return Err(Denial::NoPassword);
        }
        Ok(())
    }
}

fn check_transport(tls: &Tls, transport: Transport) -> Result<(), Denial> {
    match transport {
        Transport::Plain => Err(Denial::PlainHttp),
        Transport::Tls(ClientCertificate::Absent) if tls.requires_certificate => {
            Err(Denial::NoCertificate)
        }
        Transport::Tls(ClientCertificate::NotAllowed) => Err(Denial::CertificateNotAllowed),
        Transport::Tls(_) => Ok(()),
    }
}

impl Denial {
    pub fn refusal(self) -> Refusal {
        match self {
            Self::PlainHttp => Refusal::Tls,
            _ => Refusal::Unauthorized,
        }
    }
}

/// Never a 403, which through the API server's pod proxy would read as a missing RBAC rule.
impl IntoResponse for Denial {
    fn into_response(self) -> Response {
        let text = match self {
            // In the words of Go's server, which people search for and the commands look for.
            Self::PlainHttp => "Client sent an HTTP request to an HTTPS server.\n",
            Self::NoCertificate => "this exporter needs a client certificate\n",
            Self::CertificateNotAllowed => {
                "this exporter needs a client certificate with one of its client_allowed_sans\n"
            }
            Self::NoPassword => "this exporter needs a user name and password\n",
        };
        match self {
            Self::PlainHttp => (StatusCode::BAD_REQUEST, text).into_response(),
            Self::NoPassword => (StatusCode::UNAUTHORIZED, [CHALLENGE], text).into_response(),
            _ => (StatusCode::UNAUTHORIZED, text).into_response(),
        }
    }
}
