//! Runs the built binary as users do. Tests that need Kubernetes, Prometheus or a browser are in `tests/cluster`.

#![expect(clippy::unwrap_used, reason = "helpers fail the test that calls them")]

mod advise;
mod api_server;
mod bad_input;
mod cgroups;
mod commands;
mod controller_versions;
mod deaths;
mod docs;
mod explain_cases;
mod explain_input;
mod explain_live;
mod explain_neighbours;
mod explain_partial;
mod explain_recorded;
mod explain_verdicts;
mod files;
mod history;
mod hpa_case;
mod hpa_cluster;
mod http;
mod installs;
mod kube;
mod layers;
mod leaks;
mod made_up_past;
mod node_cases;
mod oom;
mod oom_command;
mod past;
mod prometheus;
mod recorded_nodes;
mod released;
mod secrets;
mod serve_hpa;
mod shared_flags;
mod support;
mod web_config;
