//! Runs the built binary as users do. Tests that need Kubernetes, Prometheus or a browser are in `tests/cluster`.

#![expect(clippy::unwrap_used, reason = "helpers fail the test that calls them")]

mod bad_input;
mod cgroups;
mod commands;
mod docs;
mod explain_cases;
mod explain_input;
mod explain_partial;
mod explain_recorded;
mod hpa_case;
mod http;
mod recorded_nodes;
mod support;
