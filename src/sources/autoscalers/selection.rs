//! Gives each HPA of one namespace its pods and its rivals.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use super::index::Index;
use crate::hpa::explain::situation::{NoTarget, Rivals, Situation};
use crate::model::hpa::{Hpa, Reference};
use crate::model::pod::Pod;
use crate::model::scale::Scale;
use crate::model::selector::Selector;
use crate::model::workload::Workload;

/// An HPA with its target's scale.
pub type Scaled = (Arc<Hpa>, Result<Scale, NoTarget>);

pub struct Pods<'a> {
    all: &'a [Arc<Pod>],
    index: Index<'a>,
    by_owner: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Pods<'a> {
    pub fn new(all: &'a [Arc<Pod>]) -> Self {
        let mut by_owner: HashMap<&str, Vec<usize>> = HashMap::new();
        for (position, pod) in all.iter().enumerate() {
            by_owner
                .entry(&pod.workload.name)
                .or_default()
                .push(position);
        }
        let index = Index::new(all.iter().map(|pod| (pod.name.as_str(), &*pod.labels)));
        Self {
            all,
            index,
            by_owner,
        }
    }

    /// The positions of the target's pods. With no selector they are told by their owners or their names.
    pub fn of(&self, target: &Reference, selector: Option<&Selector>) -> Vec<usize> {
        match selector {
            Some(selector) if selector.selects_all() => Vec::new(),
            Some(selector) => self.index.selected_by(selector),
            None => {
                let mut candidates = BTreeSet::from_iter(self.index.named_after(target));
                candidates.extend(
                    self.by_owner
                        .get(target.name.as_str())
                        .into_iter()
                        .flatten(),
                );
                candidates
                    .into_iter()
                    .filter(|&position| self.all[position].seems_part_of(target))
                    .collect()
            }
        }
    }

    /// One situation for each HPA, with no readings yet.
    pub fn select(&self, hpas: Vec<Scaled>, now: Option<Timestamp>) -> Vec<Situation> {
        let mut selections = Vec::with_capacity(hpas.len());
        let mut claims_by_pod: Vec<Vec<usize>> = vec![Vec::new(); self.all.len()];
        let mut claims_by_target: HashMap<Workload, Vec<usize>> = HashMap::new();
        for (claimant, (hpa, scale)) in hpas.iter().enumerate() {
            let selection = match scale {
                Ok(scale) => self.of(&hpa.target, scale.selector.as_ref()),
                Err(_) => Vec::new(),
            };
            for &pod in &selection {
                claims_by_pod[pod].push(claimant);
            }
            let of_target = claims_by_target.entry(hpa.target.workload());
            of_target.or_default().push(claimant);
            selections.push(selection);
        }

        let mut situations = Vec::with_capacity(hpas.len());
        for (own, ((hpa, scale), selection)) in hpas.iter().zip(&selections).enumerate() {
            let mut claimants: BTreeSet<usize> = selection
                .iter()
                .flat_map(|&pod| &claims_by_pod[pod])
                .copied()
                .collect();
            claimants.extend(&claims_by_target[&hpa.target.workload()]);
            claimants.remove(&own);
            situations.push(Situation {
                pods: selection
                    .iter()
                    .map(|&pod| Arc::clone(&self.all[pod]))
                    .collect(),
                rivals: rivals(hpa, claimants.into_iter().map(|other| &hpas[other])),
                ..Situation::new(Arc::clone(hpa), scale.clone(), now)
            });
        }
        situations
    }
}

/// The controller notes an HPA's selector only when it gets as far as the metrics, and then keeps it. So one that is
/// off claims no pods unless it ran earlier, which shows in its rival's status.
fn rivals<'a>(hpa: &Hpa, others: impl Iterator<Item = &'a Scaled>) -> Rivals {
    let is_reported = hpa.trouble_of("AmbiguousSelector").is_some();
    let claiming = others.filter(|other| is_reported || !is_off(other));
    let mut names: Vec<String> = claiming.map(|(other, _)| other.name.clone()).collect();
    names.sort();
    Rivals { names, is_reported }
}

fn is_off((hpa, scale): &Scaled) -> bool {
    match scale {
        Ok(scale) => scale.replicas == 0 && hpa.min_replicas > 0,
        Err(no_target) => no_target.is_failure(),
    }
}
