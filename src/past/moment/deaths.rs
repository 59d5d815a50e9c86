//! A window's deaths as the flight recorder would have reported them.

use std::cmp::Reverse;
use std::sync::Arc;

use super::limits::Limits;
use super::{evictions, incidents};
use crate::memory::oom::eviction::Eviction;
use crate::memory::oom::exit::OtherExit;
use crate::memory::oom::incident::{Incident, Kill};
use crate::memory::oom::subject::Subject;
use crate::model::series::Window;
use crate::past::ends::{Cause, End, Ends};
use crate::past::owners::Owners;
use crate::past::reader::Reader;
use crate::sources::prometheus::PrometheusError;

/// Each list has the newest first.
#[derive(Default)]
pub struct Deaths {
    pub kills: Vec<Arc<Incident>>,
    pub evictions: Vec<Eviction>,
    pub exits: Vec<OtherExit>,
}

impl Deaths {
    pub async fn of(
        reader: Reader<'_>,
        ends: &Ends,
        window: Window,
    ) -> Result<Self, PrometheusError> {
        if ends.is_empty() {
            return Ok(Self::default());
        }
        let owners = Owners::load(reader, window).await?;
        let (mut kills, mut evicted, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        for (subject, end) in newest_first(ends, &owners) {
            let time = end.time();
            match &end.cause {
                &Cause::OomKill { scope, .. } => kills.push(Incident {
                    subject,
                    kill: Kill {
                        time,
                        scope,
                        limit_bytes: end.limit,
                        ..Kill::default()
                    },
                    request_bytes: end.request,
                    ..Incident::default()
                }),
                &Cause::Eviction { is_for_memory } => evicted.push(Eviction {
                    subject,
                    time: Some(time),
                    is_resource_unknown: !is_for_memory,
                    ..Eviction::default()
                }),
                Cause::Exit { reason, code } => {
                    failed.extend(OtherExit::in_store(subject, time, reason, *code, end.limit));
                }
            }
        }
        incidents::add_samples(reader.store, ends, &mut kills).await?;
        let mut kills = Vec::from_iter(kills.into_iter().map(Arc::new));
        failed.retain(|exit| !evicted.iter().any(|each| each.has_caused(exit)));
        let limits = Limits {
            store: reader.store,
            owners: &owners,
            moment: window.end,
        };
        limits.explain_kills(&mut kills).await?;
        Ok(Self {
            kills,
            exits: limits.last_failures(&failed).await?,
            evictions: evictions::for_memory(reader.store, evicted).await?,
        })
    }
}

fn newest_first<'a>(ends: &'a Ends, owners: &Owners) -> Vec<(Subject, &'a End)> {
    let workloads = owners.by_pod();
    let mut all = Vec::new();
    for (key, ends) in ends {
        let workload = workloads.get(key).cloned().unwrap_or_default();
        all.extend(ends.iter().map(|end| {
            let subject = Subject {
                node: end.node.clone(),
                namespace: key.0.clone(),
                pod: key.1.clone(),
                workload_kind: workload.kind.clone(),
                workload: workload.name.clone(),
                container: end.container.clone(),
                ..Subject::default()
            };
            (subject, end)
        }));
    }
    all.sort_by_key(|(_, end)| Reverse(end.millis));
    all
}
