//! The pod metrics of one namespace, so that one request serves all of its HPAs.

use std::collections::HashMap;
use std::sync::Arc;

use super::index::Index;
use crate::hpa::explain::situation::Situation;
use crate::model::hpa::Reference;
use crate::model::pod::Pod;
use crate::model::selector::Selector;
use crate::model::usage::PodMetrics;

pub struct NamespaceUsage<'a> {
    by_pod: HashMap<&'a str, &'a PodMetrics>,
    /// Of pods that the namespace doesn't have, or no longer has. By name.
    of_unknown_pods: Vec<&'a PodMetrics>,
    index: Index<'a>,
}

impl<'a> NamespaceUsage<'a> {
    pub fn new(metrics: &'a [PodMetrics], pods: &[Arc<Pod>]) -> Self {
        let mut unclaimed: HashMap<&str, &PodMetrics> = metrics
            .iter()
            .map(|each| (each.metadata.name.as_str(), each))
            .collect();
        let by_pod = pods
            .iter()
            .filter_map(|pod| unclaimed.remove_entry(pod.name.as_str()))
            .collect();
        let mut of_unknown_pods: Vec<&PodMetrics> = unclaimed.into_values().collect();
        of_unknown_pods.sort_by_key(|each| &each.metadata.name);
        let index = Index::new(
            of_unknown_pods
                .iter()
                .map(|each| (each.metadata.name.as_str(), &each.metadata.labels)),
        );
        Self {
            by_pod,
            of_unknown_pods,
            index,
        }
    }

    /// What the metrics API returns for the target's selector.
    pub fn of(&self, situation: &Situation) -> Vec<&'a PodMetrics> {
        let known = situation
            .pods
            .iter()
            .filter_map(|pod| self.by_pod.get(pod.name.as_str()));
        let mut metrics: Vec<&PodMetrics> = known.copied().collect();
        if let Some(selector) = situation.selector() {
            let unknown = self.index.selected_by(selector);
            metrics.extend(
                unknown
                    .into_iter()
                    .map(|position| self.of_unknown_pods[position]),
            );
        }
        metrics
    }

    /// For input that has the metrics and not the pods.
    pub fn without_pods(
        &self,
        target: &Reference,
        selector: Option<&Selector>,
    ) -> Vec<&'a PodMetrics> {
        let positions = self.index.belonging_to(target, selector);
        positions
            .into_iter()
            .map(|position| self.of_unknown_pods[position])
            .collect()
    }
}
