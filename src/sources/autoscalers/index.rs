//! Finds objects by selector or by name without looking at each, because a namespace can have a thousand HPAs and ten
//! thousand pods.

use std::collections::HashMap;

use crate::model::hpa::Reference;
use crate::model::meta::Labels;
use crate::model::selector::Selector;

/// Gives positions in the list that it was made from, in order.
pub struct Index<'a> {
    labels: Vec<&'a Labels>,
    by_label: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// Sorted.
    names: Vec<(&'a str, usize)>,
}

impl<'a> Index<'a> {
    /// Takes each object's name and labels.
    pub fn new(objects: impl Iterator<Item = (&'a str, &'a Labels)>) -> Self {
        let mut index = Self {
            labels: Vec::new(),
            by_label: HashMap::new(),
            names: Vec::new(),
        };
        for (position, (name, labels)) in objects.enumerate() {
            index.labels.push(labels);
            index.names.push((name, position));
            for (key, value) in labels {
                index
                    .by_label
                    .entry((key, value))
                    .or_default()
                    .push(position);
            }
        }
        index.names.sort_unstable();
        index
    }

    pub fn selected_by(&self, selector: &Selector) -> Vec<usize> {
        let required: Vec<(String, String)> = selector.required_labels().collect();
        let by_label: &HashMap<(&str, &str), Vec<usize>> = &self.by_label;
        let with_each = required
            .iter()
            .map(|(key, value)| by_label.get(&(key, value)).map_or(&[][..], Vec::as_slice));
        let mut candidates = match with_each.min_by_key(|positions| positions.len()) {
            Some(fewest) => fewest.to_vec(),
            None => (0..self.labels.len()).collect(),
        };
        candidates.retain(|&position| selector.matches(self.labels[position]));
        candidates
    }

    /// Those that the target could have named.
    pub fn named_after(&self, target: &Reference) -> Vec<usize> {
        let prefix = format!("{}-", target.name);
        let first = self
            .names
            .partition_point(|&(name, _)| name < prefix.as_str());
        let with_prefix = self.names[first..]
            .iter()
            .take_while(|(name, _)| name.starts_with(&prefix));
        let named = with_prefix.filter(|(name, _)| target.could_have_named(name));
        let mut positions: Vec<usize> = named.map(|&(_, position)| position).collect();
        positions.sort_unstable();
        positions
    }

    /// By the selector where there are labels to match, and otherwise by name.
    pub fn belonging_to(&self, target: &Reference, selector: Option<&Selector>) -> Vec<usize> {
        let mut positions = self.named_after(target);
        if let Some(selector) = selector {
            positions.retain(|&position| self.labels[position].is_empty());
            let labelled = self.selected_by(selector).into_iter();
            positions.extend(labelled.filter(|&position| !self.labels[position].is_empty()));
            positions.sort_unstable();
        }
        positions
    }
}
