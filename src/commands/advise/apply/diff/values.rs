//! Finds a figure in Helm's values, which name no workload: by today's figures, by the release, and by the keys.

use std::collections::HashMap;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;

use super::names::{Words, prefer, words};
use super::place::{Deployed, Found, Object, Place, amount};
use super::release::{NamedObject, Release, Tie};
use super::slots::{Meaning, Slot, slots};
use crate::commands::advise::apply::change::{Figure, What, pointer};
use crate::commands::advise::apply::containers::containers;
use crate::model::quantity::Quantity;
use crate::model::units::Milli;
use crate::sources::repository::files::Repository;
use crate::sources::repository::helm::{Values, ValuesSource};
use crate::sources::repository::node::Position;

const NAMING_LABELS: [&str; 4] = [
    "app.kubernetes.io/component",
    "app.kubernetes.io/name",
    "component",
    "app",
];
/// A chart often gives all its main containers one name, so that says less than the workload's own.
const MAIN_CONTAINER_WEIGHT: usize = 1;
const WORKLOAD_WEIGHT: usize = 2;
const SIDECAR_WEIGHT: usize = 4;

pub struct Releases<'a> {
    repository: &'a Repository,
    releases: Vec<Release<'a>>,
    /// Each with the index of its release.
    slots: HashMap<(Meaning, Milli), Vec<(usize, Slot)>>,
    /// The words in the names of each release's objects, by its namespace and name.
    members: HashMap<(&'a str, Option<&'a str>), Words>,
}

/// The words that may stand for a container, each with its weight.
struct Clues(Vec<(Words, usize)>);

struct Candidate<'a> {
    release: usize,
    slot: &'a Slot,
    tie: Tie,
    /// The weight of the words in its keys that are the workload's, and the number of the others.
    ours: usize,
    foreign: usize,
}

impl<'a> Releases<'a> {
    pub fn new(repository: &'a Repository, all: &'a [Values], objects: &[Object<'a>]) -> Self {
        let mut members: HashMap<_, Words> = HashMap::new();
        for object in objects {
            members
                .entry(object.release())
                .or_default()
                .extend(words(&object.manifest.name));
        }
        let mut by_amount: HashMap<_, Vec<_>> = HashMap::new();
        for (index, values) in all.iter().enumerate() {
            for slot in slots(&values.node) {
                by_amount
                    .entry((slot.meaning, slot.amount))
                    .or_default()
                    .push((index, slot));
            }
        }
        let releases = all
            .iter()
            .map(|values| Release::new(repository, values))
            .collect();
        Self {
            repository,
            releases,
            slots: by_amount,
            members,
        }
    }

    pub fn find(&self, owner: &NamedObject<'_>, figure: &Figure) -> Found {
        let is_whole_metric = matches!(figure.what, What::Metric(_));
        let target = if is_whole_metric {
            owner.object.target_in(figure)
        } else {
            Some(figure.clone())
        };
        let best = target
            .map(|target| self.best(owner, &target))
            .unwrap_or_default();
        let places = best.iter().map(|each| {
            if is_whole_metric {
                self.metric(each)
            } else {
                Some(each.place())
            }
        });
        match places.collect() {
            Some(places) => Found::of(places, Vec::new()),
            None => Found::None(best.iter().map(|each| each.place().node.at).collect()),
        }
    }

    /// The files that are likeliest to hold its values.
    pub fn files_of(&self, owner: &NamedObject<'_>) -> Vec<Position> {
        let ties = self
            .releases
            .iter()
            .filter_map(|each| Some((each.tie(self.repository, owner)?, each.start)));
        let ties: Vec<_> = ties.filter(|&(tie, _)| tie != Tie::ByKeyAlone).collect();
        let closest = ties.iter().map(|&(tie, _)| tie).max();
        ties.into_iter()
            .filter(|&(tie, _)| Some(tie) == closest)
            .map(|(_, start)| start)
            .collect()
    }

    fn best(&self, owner: &NamedObject<'_>, figure: &Figure) -> Vec<Candidate<'_>> {
        let key = figure
            .amount()
            .map(|amount| (Meaning::of(&figure.what), amount.milli_value()));
        let Some(slots) = key.and_then(|key| self.slots.get(&key)) else {
            return Vec::new();
        };
        let (clues, tree) = (
            Clues::of(owner.object, figure),
            owner.object.manifest.tree(),
        );
        let resources = tree.pointer(&pointer(&figure.path[..figure.path.len() - 2]));
        let members = self.members.get(&owner.object.release());
        let mut all = Vec::new();
        for (release, slot) in slots {
            let Some(tie) = self.releases[*release].tie(self.repository, owner) else {
                continue;
            };
            let weights = slot.words.iter().map(|word| clues.weight(word));
            let (ours, foreign) = (
                weights.clone().sum(),
                weights.filter(|&weight| weight == 0).count(),
            );
            let names_another = members.is_some_and(|all| {
                slot.words
                    .iter()
                    .any(|word| all.contains(word) && clues.weight(word) == 0)
            });
            let is_tied =
                clues.names_workload(&slot.words) || (tie != Tie::ByKeyAlone && !names_another);
            if is_tied && resources.is_none_or(|resources| has_the_same_others(slot, resources)) {
                all.push(Candidate {
                    release: *release,
                    slot,
                    tie,
                    ours,
                    foreign,
                });
            }
        }
        let closest = all.iter().map(|each| each.tie).max();
        all.retain(|each| Some(each.tie) == closest);
        let scores: Vec<(usize, usize)> =
            all.iter().map(|each| (each.ours, each.foreign)).collect();
        all.retain(|each| !scores.iter().any(|&other| each.is_worse_than(other)));
        // A default that the other files leave alone is found through each of them.
        all.sort_by_key(|each| {
            (
                each.place().node.at,
                each.slot.route.clone(),
                self.is_defaults(each.release),
            )
        });
        all.dedup_by_key(|each| (each.place().node.at, each.slot.route.clone()));
        prefer(&mut all, |each| each.ours > 0);
        all
    }

    fn is_defaults(&self, release: usize) -> bool {
        matches!(
            self.releases[release].values.source,
            ValuesSource::Defaults(_)
        )
    }

    /// The entry of a list that a target is in. Or else its own key, if the chart has no metric without that.
    fn metric(&self, candidate: &Candidate<'_>) -> Option<Place> {
        let Slot { nodes, route, .. } = candidate.slot;
        let is_metrics = |depth: usize| {
            depth > 0
                && ["metrics", "triggers"]
                    .iter()
                    .any(|key| words(&route[depth - 1]).contains(*key))
        };
        if let Some(depth) = nodes
            .iter()
            .rposition(|node| !node.items().is_empty())
            .filter(|&depth| is_metrics(depth))
        {
            let (node, list) = (Rc::clone(&nodes[depth + 1]), Some(Rc::clone(&nodes[depth])));
            return Some(Place {
                node,
                list,
                ..candidate.place()
            });
        }
        let place = candidate.place();
        let chart = self.releases[candidate.release].values.chart.as_ref()?;
        let keys: Vec<&str> = route.iter().map(String::as_str).collect();
        let default = chart
            .defaults
            .as_ref()
            .and_then(|defaults| defaults.get(&keys));
        let condition = format!("if .Values.{} ", route.join("."));
        let mut templates = chart.template_texts(self.repository);
        let is_optional = templates.any(|text| text.contains(&condition));
        (is_optional && default.is_none_or(|default| default.at == place.node.at)).then_some(place)
    }
}

/// Whether the CPU and the memory beside a figure are the container's too.
fn has_the_same_others(slot: &Slot, resources: &Value) -> bool {
    let Some(block) = slot
        .nodes
        .iter()
        .rev()
        .nth(2)
        .filter(|_| matches!(slot.meaning, Meaning::Request | Meaning::Limit))
    else {
        return true;
    };
    let mut keys = ["requests", "limits"]
        .into_iter()
        .flat_map(|key| [[key, "memory"], [key, "cpu"]]);
    keys.all(|[key, resource]| {
        let written = block.get(&[key, resource]).and_then(|node| amount(node));
        let today = Quantity::deserialize(&resources[key][resource]).ok();
        written
            .zip(today)
            .is_none_or(|(written, today)| written == today)
    })
}

impl Candidate<'_> {
    fn place(&self) -> Place {
        let node = Rc::clone(&self.slot.nodes[self.slot.route.len()]);
        Place {
            tree: Deployed::Values(self.release),
            route: self.slot.route.clone(),
            node,
            list: None,
        }
    }

    fn is_worse_than(&self, (ours, foreign): (usize, usize)) -> bool {
        self.ours <= ours && self.foreign >= foreign && (self.ours, self.foreign) != (ours, foreign)
    }
}

impl Clues {
    fn of(object: Object<'_>, figure: &Figure) -> Self {
        let manifest = object.manifest;
        let labels = NAMING_LABELS
            .iter()
            .filter_map(|key| manifest.labels.get(*key))
            .map(String::as_str);
        let names: Vec<&str> = labels
            .chain([manifest.name.as_str()])
            .chain(object.chart())
            .collect();
        let mut clues = vec![(words(&names.join(" ")), WORKLOAD_WEIGHT)];
        if let What::Request(container) | What::Limit(container) = &figure.what {
            let all = containers(manifest);
            let main = all.iter().find(|each| !each.is_init);
            clues.push(match all.iter().find(|each| each.name == *container) {
                Some(own) if own.is_init => (
                    words(&format!("{container} init sidecar sidecars")),
                    SIDECAR_WEIGHT,
                ),
                _ if main.is_some_and(|main| main.name == *container) => {
                    (words(container), MAIN_CONTAINER_WEIGHT)
                }
                _ => (
                    words(&format!("{container} sidecar sidecars")),
                    SIDECAR_WEIGHT,
                ),
            });
        }
        Self(clues)
    }

    fn weight(&self, word: &str) -> usize {
        let fitting = self.0.iter().filter(|(words, _)| words.contains(word));
        fitting.map(|&(_, weight)| weight).next().unwrap_or(0)
    }

    fn names_workload(&self, keys: &Words) -> bool {
        keys.iter().any(|word| self.weight(word) == WORKLOAD_WEIGHT)
    }
}
