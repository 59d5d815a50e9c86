//! Collects HPAs from the API once, for `explain`. The number of requests doesn't grow with the HPAs beside them.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::gathered::{Broken, Gathered, WantedHpas};
use super::readings::{AT_ONCE, MetricsReader, TargetScale};
use super::selection::Pods;
use super::surroundings::Surroundings;
use crate::hpa::controller::observation::Unobserved;
use crate::hpa::explain::situation::NoTarget;
use crate::model::hpa::{Hpa, Reference};
use crate::model::neighbours::WorkloadManifest;
use crate::model::pod::Pod;
use crate::sources::kubernetes::api::{Api, ApiError, Query, Resource};

/// Beyond this many, a rival on a kind that can't be listed shows only in the wanted HPA's status.
const MOST_RIVALS_ASKED_ABOUT: usize = 8;

pub struct Live<'a> {
    pub api: &'a Api,
    pub reader: MetricsReader<'a>,
    pub wanted: &'a WantedHpas,
    /// Whether to fetch each HPA's recent events.
    pub with_events: bool,
}

/// What could be listed of a namespace's workloads.
#[derive(Default)]
struct Workloads {
    surroundings: Surroundings,
    /// The kinds in the group `apps` whose lists are whole, so that a target that is not in them doesn't exist.
    whole_kinds: BTreeSet<String>,
}

impl Live<'_> {
    /// The wanted HPAs of `namespace`, or of all. The others still count as rivals.
    pub async fn gather(&self, namespace: Option<&str>) -> Result<Vec<Gathered>, ApiError> {
        let (mut hpas, mut broken) = (Vec::new(), Vec::new());
        let query = Query::all(Resource::hpas()).within(namespace);
        let sort_out = |decoded: Result<Arc<Hpa>, _>| match decoded {
            Ok(hpa) => hpas.push(hpa),
            Err(undecodable) => broken.push(undecodable),
        };
        self.api.list_decoded(&query, sort_out).await?;
        hpas.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));

        let namespaces = hpas.chunk_by(|a, b| a.namespace == b.namespace);
        let namespaces = namespaces.filter(|hpas| hpas.iter().any(|hpa| self.wanted.accepts(hpa)));
        let each = stream::iter(namespaces).map(|hpas| self.gather_namespace(hpas));
        let mut gathered = each.buffered(AT_ONCE).concat().await;
        for undecodable in broken {
            gathered.push(Err(Broken {
                namespace: undecodable.namespace.clone(),
                name: undecodable.name.clone(),
                labels: undecodable.labels.clone(),
                error: Arc::new(undecodable),
            }));
        }
        gathered.retain(|each| self.wanted.accepts_gathered(each));
        Ok(gathered)
    }

    async fn gather_namespace(&self, hpas: &[Arc<Hpa>]) -> Vec<Gathered> {
        let Some(namespace) = hpas.first().map(|hpa| hpa.namespace.as_str()) else {
            return Vec::new();
        };
        let wanted: Vec<&Arc<Hpa>> = hpas.iter().filter(|hpa| self.wanted.accepts(hpa)).collect();
        let mut workloads = self.workloads(namespace, hpas).await;
        self.add_neighbours(&mut workloads.surroundings, namespace, &wanted)
            .await;
        let targets = self.targets(hpas, &workloads).await;

        let mut query = Query::all(Resource::pods()).within(Some(namespace));
        if let [only] = wanted[..]
            && let Some((_, target)) = targets.iter().find(|(hpa, _)| hpa.name == only.name)
            && let Ok(scale) = &target.scale
        {
            query.labels = scale.selector.as_ref().map(ToString::to_string);
        }
        let listed = self.api.list::<Arc<Pod>>(&query).await;
        let pods = match &listed {
            Ok(pods) => Ok(&pods[..]),
            Err(error) => Err(Unobserved::Unreadable(Arc::new(error.clone()))),
        };

        let scaled = targets
            .iter()
            .map(|(hpa, target)| (Arc::clone(hpa), target.scale.clone()))
            .collect();
        let mut situations =
            Pods::new(pods.clone().unwrap_or_default()).select(scaled, Some(Timestamp::now()));
        for (situation, (_, target)) in situations.iter_mut().zip(targets) {
            situation.assumptions.extend(target.assumption);
        }
        situations.retain(|situation| self.wanted.accepts(&situation.hpa));
        workloads.surroundings.attach_to(&mut situations);
        let situations = self.reader.read(situations, pods).await;
        let gathered = situations
            .into_iter()
            .map(|situation| match &situation.scale {
                Err(NoTarget::Unreadable(error)) => {
                    Err(Broken::of(&situation.hpa, Arc::clone(error)))
                }
                _ => Ok(situation),
            });
        gathered.collect()
    }

    /// One list for each kind of target. A Rollout may take its template from a Deployment.
    async fn workloads(&self, namespace: &str, hpas: &[Arc<Hpa>]) -> Workloads {
        let mut kinds: BTreeSet<(&str, &str)> = hpas
            .iter()
            .map(|hpa| (hpa.target.group(), hpa.target.kind.as_str()))
            .collect();
        if kinds.iter().any(|&(_, kind)| kind == "Rollout") {
            kinds.insert(("apps", "Deployment"));
        }
        let mut workloads = Workloads::default();
        for (group, kind) in kinds {
            let Some(query) = self.query(group, kind, namespace).await else {
                continue;
            };
            let mut is_whole = true;
            let keep = |decoded: Result<WorkloadManifest, _>| match decoded {
                Ok(manifest) => workloads.surroundings.add_workload(kind, manifest),
                Err(_) => is_whole = false,
            };
            let listed = self.api.list_decoded(&query, keep).await;
            if listed.is_ok() && is_whole && group == "apps" {
                workloads.whole_kinds.insert(kind.to_owned());
            }
        }
        workloads
    }

    async fn targets(
        &self,
        hpas: &[Arc<Hpa>],
        workloads: &Workloads,
    ) -> Vec<(Arc<Hpa>, TargetScale)> {
        let unlisted_rivals = hpas
            .iter()
            .filter(|hpa| !self.wanted.accepts(hpa) && !workloads.has_all_like(&hpa.target));
        let asks_about_rivals = unlisted_rivals.count() <= MOST_RIVALS_ASKED_ABOUT;
        let each = stream::iter(hpas).map(async |hpa| {
            let listed = workloads
                .surroundings
                .workload(&hpa.target)
                .map(|manifest| manifest.scalable.live_scale());
            let target = if workloads.has_all_like(&hpa.target) {
                TargetScale::known(listed.ok_or(NoTarget::NotFound))
            } else if asks_about_rivals || self.wanted.accepts(hpa) {
                // Only its scale says where a custom kind keeps its replicas and its selector.
                self.reader.target(hpa).await
            } else {
                TargetScale::known(listed.ok_or(NoTarget::NotInInput))
            };
            (Arc::clone(hpa), target)
        });
        each.buffered(AT_ONCE).collect().await
    }

    async fn add_neighbours(
        &self,
        surroundings: &mut Surroundings,
        namespace: &str,
        wanted: &[&Arc<Hpa>],
    ) {
        let vpas = self.query("autoscaling.k8s.io", "VerticalPodAutoscaler", namespace);
        for vpa in self.list_if_possible(vpas.await).await {
            surroundings.add_vpa(vpa);
        }
        let scaled_objects = self.query("keda.sh", "ScaledObject", namespace).await;
        for object in self.list_if_possible(scaled_objects).await {
            surroundings.add_scaled_object(object);
        }
        let limit_ranges = self.query("", "LimitRange", namespace).await;
        surroundings.limit_ranges = self.list_if_possible(limit_ranges).await.into();
        if self.with_events {
            let mut fields = "involvedObject.kind=HorizontalPodAutoscaler".to_owned();
            if let [only] = wanted {
                fields += &format!(",involvedObject.name={}", only.name);
            }
            let events = self.query("", "Event", namespace).await;
            let events = events.map(|all| all.with_fields(fields));
            for event in self.list_if_possible(events).await {
                surroundings.add_event(event);
            }
        }
    }

    /// None if the cluster lacks the kind.
    async fn query(&self, group: &str, kind: &str, namespace: &str) -> Option<Query> {
        let resource = self.reader.apis.discovery.resource_of(group, kind).await;
        Some(Query::all(resource.ok()?).within(Some(namespace)))
    }

    /// Empty if the cluster lacks the kind, or the user the right: no verdict rests on these.
    async fn list_if_possible<T: DeserializeOwned>(&self, query: Option<Query>) -> Vec<T> {
        let Some(query) = query else {
            return Vec::new();
        };
        self.api.list(&query).await.unwrap_or_else(|error| {
            tracing::debug!(%error, "going on without them");
            Vec::new()
        })
    }
}

impl Workloads {
    fn has_all_like(&self, target: &Reference) -> bool {
        target.group() == "apps" && self.whole_kinds.contains(&target.kind)
    }
}
