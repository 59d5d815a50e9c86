//! Accepts connections until a signal, and bounds what any client can make the exporter hold.

mod exchange;
pub mod progress;
pub mod traffic;

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::{JoinSet, yield_now};
use tokio::time::{sleep, timeout};

use super::reply::Slots;
use super::security::Gate;
use crate::sources::web_config::config::WebConfig;
use crate::sources::web_config::followed::FollowedConfig;
use exchange::Exchange;
use progress::{Progress, Socket};
use traffic::Traffic;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// The bound addresses, with the rules for those who connect to them.
pub struct Listeners {
    sockets: Vec<TcpListener>,
    config: Option<FollowedConfig>,
    traffic: Traffic,
    slots: Slots,
}

impl Listeners {
    pub fn new(
        sockets: Vec<TcpListener>,
        config: Option<FollowedConfig>,
        max_requests: u16,
    ) -> Self {
        let traffic = Traffic::default();
        if config.is_some() {
            traffic.set_config_valid(true);
        }
        let slots = Slots::new(traffic.clone(), max_requests);
        Self {
            sockets,
            config,
            traffic,
            slots,
        }
    }

    /// For the routes with large replies.
    pub fn slots(&self) -> Slots {
        self.slots.clone()
    }

    async fn accept(&self) -> (TcpStream, SocketAddr) {
        loop {
            match self.try_accept().await {
                Ok(accepted) => return accepted,
                Err(error) => tracing::warn!(%error, "cannot accept a connection"),
            }
            sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
        }
    }

    async fn try_accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        poll_fn(|context| {
            // From a random one, so that a flood on one address can't starve another.
            let (before, after) = self
                .sockets
                .split_at(fastrand::usize(..=self.sockets.len()));
            for socket in after.iter().chain(before) {
                if let Poll::Ready(accepted) = socket.poll_accept(context) {
                    return Poll::Ready(accepted);
                }
            }
            Poll::Pending
        })
        .await
    }

    /// The files are read again for each connection, so a change applies to the very next one.
    fn current_config(&mut self) -> Arc<WebConfig> {
        let Some(config) = &mut self.config else {
            return Arc::default();
        };
        if config.needs_reload() {
            let reloaded = config.reload();
            self.traffic.set_config_valid(reloaded.is_ok());
            match reloaded {
                Ok(()) => log_config(&config.in_force()),
                Err(error) => {
                    tracing::error!("{error}. The last valid configuration stays in force")
                }
            }
        }
        config.in_force()
    }
}

/// Adds `/healthz` to `routes`. It says only that the process answers: a restart mends no outage elsewhere.
pub async fn serve(mut listeners: Listeners, routes: Router) -> anyhow::Result<()> {
    let routes = routes.route("/healthz", get(async || "ok\n"));
    let mut stop = StopSignals::new()?;
    if let Some(config) = &listeners.config {
        log_config(&config.in_force());
    }
    for socket in &listeners.sockets {
        tracing::info!(address = %socket.local_addr()?, "listening");
    }

    let gate = Arc::new(Gate::default());
    let traffic = listeners.traffic.clone();
    let mut tasks = JoinSet::new();
    loop {
        let (stream, client) = tokio::select! {
            accepted = listeners.accept() => accepted,
            Some(_finished) = tasks.join_next() => continue,
            () = stop.next() => break,
        };
        let exchange = Exchange {
            client: client.ip(),
            routes: routes.clone(),
            config: listeners.current_config(),
            gate: Arc::clone(&gate),
            traffic: traffic.clone(),
        };
        let progress = Progress::default();
        let socket = Socket {
            stream,
            progress: progress.clone(),
        };
        traffic.add(tasks.spawn(exchange.run(socket)), client.ip(), progress);
        // So that a flood of connections can't push one out before it has been read from.
        yield_now().await;
    }

    tracing::info!("stopping");
    drop(listeners);
    traffic.close_idle();
    tokio::select! {
        _ = timeout(DRAIN_TIMEOUT, drain(&mut tasks)) => {}
        () = stop.next() => {}
    }
    Ok(())
}

async fn drain(tasks: &mut JoinSet<()>) {
    while tasks.join_next().await.is_some() {}
}

fn log_config(config: &WebConfig) {
    let tls = config.tls.as_ref();
    tracing::info!(
        tls = tls.is_some(),
        requires_client_certificate = tls.is_some_and(|tls| tls.requires_certificate),
        users = config.users.len(),
        "loaded the web configuration"
    );
}

struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    fn new() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}
