//! A window's deaths as the flight recorder would have reported them.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{evictions, incidents, limits};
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
        let mut deaths = Self::listed(ends, &owners);
        incidents::add_samples(reader.store, ends, &mut deaths.kills).await?;
        limits::blame_kills(reader.store, &mut deaths.kills).await?;
        let Self {
            kills,
            evictions,
            mut exits,
        } = deaths;
        exits.retain(|exit| !evictions.iter().any(|each| each.has_caused(exit)));
        Ok(Self {
            kills,
            exits: limits::last_failures(reader.store, &exits).await?,
            evictions: evictions::for_memory(reader.store, evictions).await?,
        })
    }

    /// Enough to count them.
    pub fn kills_alone(ends: &Ends) -> Self {
        Self {
            kills: Self::listed(ends, &Owners::default()).kills,
            ..Self::default()
        }
    }

    fn listed(ends: &Ends, owners: &Owners) -> Self {
        let mut deaths = Self::default();
        for (subject, end) in newest_first(ends, owners) {
            let time = end.time();
            match &end.cause {
                &Cause::OomKill { scope, .. } => deaths.kills.push(Arc::new(Incident {
                    subject,
                    kill: Kill {
                        time,
                        scope,
                        limit_bytes: end.pods_limit.or(end.limit),
                        ..Kill::default()
                    },
                    request_bytes: end.request,
                    ..Incident::default()
                })),
                &Cause::Eviction { is_for_memory } => deaths.evictions.push(Eviction {
                    subject,
                    time: Some(time),
                    is_resource_unknown: !is_for_memory,
                    ..Eviction::default()
                }),
                Cause::Exit { reason, code } => {
                    deaths
                        .exits
                        .extend(OtherExit::in_store(subject, time, reason, *code, end.limit));
                }
            }
        }
        deaths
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
