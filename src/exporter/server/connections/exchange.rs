//! One connection: the handshake, one request, and its reply.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::response::{IntoResponse, Response};
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::time::timeout;

use super::progress::Socket;
use super::traffic::Traffic;
use crate::exporter::metrics::web::Refusal;
use crate::exporter::server::security::Gate;
use crate::exporter::server::tls::{self, Transport};
use crate::sources::web_config::config::WebConfig;

/// For a request's line and headers, and for the part of a reply that waits to be sent.
const MAX_BUFFER_BYTES: usize = 16 << 10;
/// For the TLS handshake, and again for the request's headers.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection carries one request, so this bounds a slow reader too.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Exchange {
    pub client: IpAddr,
    pub routes: Router,
    /// As it was when the client connected.
    pub config: Arc<WebConfig>,
    pub gate: Arc<Gate>,
    pub traffic: Traffic,
}

impl Exchange {
    pub async fn run(self, socket: Socket) {
        let _ = timeout(CONNECTION_TIMEOUT, self.converse(socket)).await;
    }

    async fn converse(&self, socket: Socket) {
        let progress = socket.progress.clone();
        let handshake = tls::accept(socket, self.config.tls.as_ref());
        let (stream, transport) = match timeout(GREETING_TIMEOUT, handshake).await {
            Ok(Ok(accepted)) => accepted,
            Ok(Err(error)) => {
                tracing::debug!(%error, "a TLS handshake failed");
                return self.traffic.count(Refusal::Tls);
            }
            Err(_idle) => return,
        };
        let service = service_fn(|request| {
            progress.note_request();
            self.reply(request, transport)
        });
        // An error here means that the client has left or spoke no HTTP, and hyper has told it what it could.
        let _ = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(GREETING_TIMEOUT)
            .keep_alive(false)
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
            .await;
    }

    async fn reply(
        &self,
        request: Request<Incoming>,
        transport: Transport,
    ) -> Result<Response, Infallible> {
        let (head, body) = request.into_parts();
        let verdict = self.gate.admit(&self.config, self.client, transport, &head);
        let mut reply = match verdict.await {
            Ok(()) => {
                let routes = TowerToHyperService::new(self.routes.clone());
                routes.call(Request::from_parts(head, body)).await?
            }
            Err(denial) => {
                self.traffic.count(denial.refusal());
                denial.into_response()
            }
        };
        // Appended, so that the page keeps its own Content-Security-Policy. A browser enforces both.
        for (name, value) in &self.config.headers {
            reply.headers_mut().append(name, value.clone());
        }
        Ok(reply)
    }
}
