//! `top`, `explain` and `oom` for a past moment, from a real Prometheus.

mod deaths;
mod made_up;
mod recorded;
