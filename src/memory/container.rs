//! One container: its sizes from the API, and its figures from its cgroup.

use serde::{Deserialize, Serialize};

use super::figures::Figures;
use super::oom::ContainerLifetime;
use super::start::Start;
use super::totals::Totals;
use super::views::Views;
use crate::model::units::Bytes;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ContainerReport {
    pub container: String,
    pub request_bytes: Option<Bytes>,
    pub limit_bytes: Option<Bytes>,
    pub last_oom_timestamp_seconds: Option<i64>,
    pub memory: Option<Figures>,
    /// Why there is no `memory`.
    pub absence: Option<Absence>,
    #[serde(flatten)]
    pub lifetime: ContainerLifetime,
    #[serde(skip)]
    pub start: Option<Start>,
    #[serde(skip_deserializing)]
    pub views: Views,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Absence {
    NotRunning,
    NoCgroup,
    EmptyCgroup,
    /// Without an exporter: Kubernetes has not measured it.
    NoSample,
    /// Also stands for a reason that a later exporter may add.
    #[serde(other)]
    Unreadable,
}

impl ContainerReport {
    pub fn new(
        name: &str,
        request: Option<Bytes>,
        limit: Option<Bytes>,
        memory: Result<Figures, Absence>,
    ) -> Self {
        let mut report = Self {
            container: name.to_owned(),
            // Nothing can be divided by 0, and to the kubelet it is the same as none.
            request_bytes: request.filter(|&bytes| bytes > Bytes::ZERO),
            limit_bytes: limit,
            memory: memory.ok(),
            absence: memory.err(),
            ..Self::default()
        };
        report.views = Views::from(&report.totals());
        report
    }

    pub fn totals(&self) -> Totals {
        Totals::of(self.memory.as_ref(), self.request_bytes, self.limit_bytes)
    }

    pub fn is_running(&self) -> bool {
        self.absence != Some(Absence::NotRunning)
    }

    pub fn is_unmatched(&self) -> bool {
        matches!(self.absence, Some(Absence::NoCgroup | Absence::EmptyCgroup))
    }
}

/// Of those that were measured. For the HPA view of them all, go on with `with_request`.
pub fn totals<'a>(containers: impl IntoIterator<Item = &'a ContainerReport>) -> Totals {
    let measured = containers.into_iter().filter(|each| each.memory.is_some());
    measured.map(ContainerReport::totals).sum()
}
