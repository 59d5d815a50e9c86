//! A scripted Kubernetes API server, so that the live code is tested without root.
//!
//! It stores what it is given and runs no controller. Its replies have the shapes that real servers send.
//!
//! ```ignore
//! let api = ApiServer::start();
//! api.apply_file("docs/examples/two-pods.yaml");
//! api.fail("/apis/metrics.k8s.io", Fault::Unavailable);
//! api.run("explain -A").says("metrics-server");
//! ```

mod discovery;
mod fault;
pub mod http;
mod kinds;
mod metrics;
mod objects;
mod routes;
mod selectors;
mod state;
mod status;

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::fault::Fault;
use self::fault::Rule;
pub use self::http::Request;
use self::kinds::Kind;
use self::state::Shared;
use crate::support::{self, Run, Server, repo};

pub struct ApiServer {
    /// As in `127.0.0.1:41234`.
    pub address: String,
    shared: Arc<Shared>,
    folder: TempDir,
}

/// Starting it, and running memgap against it.
impl ApiServer {
    /// An empty cluster of Kubernetes 1.34, with metrics-server and adapters for custom and external metrics.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap().to_string(),
            shared: Arc::default(),
            folder: TempDir::new().unwrap(),
        };
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": server.url()}}],
            "users": [{"name": "test", "user": {"token": "test-token"}}],
        });
        fs::write(server.kubeconfig(), kubeconfig.to_string()).unwrap();
        let shared = Arc::clone(&server.shared);
        thread::spawn(move || routes::accept(&listener, &shared));
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    pub fn flag(&self) -> String {
        format!("--kubeconfig {}", self.kubeconfig().display())
    }

    /// Runs a command, as in `api.run("explain -n shop")`.
    pub fn run(&self, line: &str) -> Run {
        support::run(&format!("{line} {}", self.flag()))
    }

    /// Starts an exporter on a free port, as in `api.serve("serve-hpa --interval 1s")`.
    pub fn serve(&self, line: &str) -> Server {
        let line = format!("{line} {} --web.listen-address 127.0.0.1:0", self.flag());
        Server::of(&mut support::command(&line))
    }

    /// Every request so far, in order.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.lock().requests.clone()
    }

    /// The requests whose path and query contain `text`.
    pub fn requests_for(&self, text: &str) -> Vec<Request> {
        let mut requests = self.requests();
        requests.retain(|request| request.target.contains(text));
        requests
    }
}

/// What the cluster holds.
impl ApiServer {
    /// As in `v1.29.4-eks-036c24b`.
    pub fn set_version(&self, git_version: &str) {
        self.shared.lock().git_version = git_version.to_owned();
    }

    /// Creates or replaces an object, status and all, or each item of a list. Watches see the change.
    /// An unknown kind becomes a custom resource. PodMetrics and metric value lists go to the metrics APIs.
    pub fn apply(&self, object: Value) {
        let kind = object["kind"].as_str().unwrap_or_default();
        if metrics::is_value_list(kind) {
            let items = object["items"].as_array().unwrap().iter().cloned();
            self.shared.lock().metric_values.extend(items);
        } else if let Some(items) = object["items"].as_array() {
            items.iter().for_each(|item| self.apply(item.clone()));
        } else {
            self.shared.change(|state| state.apply(object));
        }
    }

    pub fn apply_yaml(&self, text: &str) {
        let documents: Vec<Value> = serde_saphyr::from_multiple(text).unwrap();
        documents.into_iter().for_each(|object| self.apply(object));
    }

    /// `path` is relative to the repository.
    pub fn apply_file(&self, path: &str) {
        self.apply_yaml(&fs::read_to_string(repo(path)).unwrap());
    }

    /// `namespace` is empty for a Node.
    pub fn delete(&self, kind: &str, namespace: &str, name: &str) {
        self.shared
            .change(|state| state.delete(kind, namespace, name));
    }

    /// Declares a custom resource that has no objects yet, or whose plural isn't its kind with an "s".
    pub fn add_kind(&self, api_version: &str, kind: &str, plural: &str) {
        let kind = Kind::custom(api_version, kind, plural);
        self.shared.lock().kinds.push(kind);
    }

    /// As when a CRD or an APIService is deleted: its paths give 404.
    pub fn remove_group(&self, group: &str) {
        self.shared.lock().kinds.retain(|kind| kind.group != group);
    }

    /// Gives a pod its usage. Each container is its name, its CPU and its memory, as in `("app", "10m", "64Mi")`.
    pub fn pod_usage(&self, namespace: &str, pod: &str, containers: &[(&str, &str, &str)]) {
        self.apply(metrics::pod_metrics(namespace, pod, containers));
    }

    /// Sets a custom metric of one object, which is written as in `Pod/web-0`.
    pub fn custom_metric(&self, namespace: &str, object: &str, metric: &str, value: &str) {
        let item = metrics::custom_value(namespace, object, metric, value);
        metrics::set_value(&mut self.shared.lock(), item);
    }

    /// Sets one series of an external metric. `labels` is an object, or null as KEDA sends it.
    pub fn external_metric(&self, metric: &str, labels: Value, value: &str) {
        let item = metrics::external_value(metric, labels, value);
        metrics::set_value(&mut self.shared.lock(), item);
    }

    /// Sends what arrives under `prefix` to a local server. The prefix is as in
    /// `/api/v1/namespaces/memgap/pods/memgap-x7:10078/proxy` or `/api/v1/namespaces/monitoring/services/prometheus:9090/proxy`.
    pub fn proxy(&self, prefix: &str, address: &str) {
        let route = (prefix.to_owned(), address.to_owned());
        self.shared.lock().proxies.push(route);
    }
}

/// What goes wrong.
impl ApiServer {
    /// Until `heal`, for each request whose path and query contain `text`. The latest rule that matches wins.
    pub fn fail(&self, text: &str, fault: Fault) {
        self.fail_times(text, usize::MAX, fault);
    }

    pub fn fail_times(&self, text: &str, times: usize, fault: Fault) {
        let text = text.to_owned();
        self.shared.lock().rules.push(Rule { text, times, fault });
    }

    /// Answers those requests with exactly this JSON.
    pub fn reply(&self, text: &str, body: &str) {
        self.fail(text, Fault::Reply(200, body.to_owned()));
    }

    /// Cuts every connection, and from now on closes each new one without a word.
    pub fn die(&self) {
        self.shared.change(|state| state.is_dead = true);
    }

    /// Ends all faults, and brings a dead server back.
    pub fn heal(&self) {
        self.shared.change(|state| {
            state.rules.clear();
            state.is_dead = false;
        });
    }

    /// Moves the resource version on, and tells the open watches with a bookmark. Returns that version.
    pub fn bookmark(&self) -> String {
        self.shared.change(|state| state.bookmark()).to_string()
    }

    /// Ends the open watches cleanly, as their `timeoutSeconds` does.
    pub fn close_watches(&self) {
        self.shared.change(|state| state.watch_generation += 1);
    }

    /// Forgets all history, so that each watch gets a 410 when it resumes. `unseen` is applied meanwhile.
    pub fn expire_watches(&self, unseen: &[Value]) {
        self.shared.change(|state| {
            state.watch_generation += 1;
            unseen.iter().for_each(|object| state.apply(object.clone()));
            state.compact();
        });
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        self.shared.change(|state| {
            state.is_dead = true;
            state.is_stopped = true;
        });
        // Wakes the thread that waits for connections.
        let _ = TcpStream::connect(&self.address);
    }
}
