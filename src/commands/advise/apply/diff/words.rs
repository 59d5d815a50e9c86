//! Why a workload isn't in the diff, and the lines to write by hand.

use std::collections::BTreeMap;

use serde_json::Value;

use super::place::{Found, Object};
use super::sharing::Claim;
use crate::commands::advise::apply::change::{Change, What, changed};
use crate::commands::advise::apply::plan::{Edit, Plan};
use crate::commands::advise::apply::{Warning, patch, words};
use crate::commands::advise::words::figures::title;
use crate::model::words::{count, names};
use crate::sources::repository::files::Repository;
use crate::sources::repository::node::Position;

/// `resources`, `requests` and `memory`.
const STEPS_IN_CONTAINER: usize = 3;

pub fn left_out(repository: &Repository, plan: &Plan<'_>, obstacle: &Claim) -> Warning {
    let why = why(repository, obstacle);
    let sentence = format!(
        "{} is not in the diff. {why} Make these changes together:",
        title(plan.advised)
    );
    let mut details = words::changes(plan);
    for edit in &plan.edits {
        for (place, value) in lines_to_add(plan, edit) {
            details.push(format!("The lines for {place}:"));
            let yaml = serde_saphyr::to_string(&value).unwrap_or_default();
            details.extend(yaml.lines().map(|line| format!("  {line}")));
        }
    }
    Warning { sentence, details }
}

pub fn unread(repository: &Repository) -> Option<String> {
    let files = &repository.unread;
    let number = count(files.len() as u64, "file");
    (!files.is_empty()).then(|| {
        format!(
            "the diff leaves out {number} that can't be read: {}",
            names(files)
        )
    })
}

fn why(repository: &Repository, claim: &Claim) -> String {
    let figure = claim.change.as_ref().map_or("figure", |(_, figure)| figure);
    let named = |positions: &[Position]| {
        let mut all: Vec<String> = positions.iter().map(|&at| repository.name_of(at)).collect();
        all.dedup();
        all.join(", ")
    };
    match &claim.found {
        Found::None(near) if near.is_empty() => format!("No file has today's {figure}."),
        Found::None(near) => format!(
            "No file has today's {figure} to change. The likeliest place: {}.",
            named(near)
        ),
        Found::Several(places) => {
            let positions: Vec<Position> = places.iter().map(|place| place.node.at).collect();
            format!(
                "Several places or overlays fit its {figure}: {}.",
                named(&positions)
            )
        }
        Found::One(place) if claim.splice.is_none() => {
            format!(
                "Its {figure} can't be changed as it is written in {}.",
                repository.name_of(place.node.at)
            )
        }
        Found::One(place) => format!(
            "Its {figure} in {} is shared, through an anchor, a base or a key, with something that isn't to change \
             in the same way.",
            repository.name_of(place.node.at)
        ),
    }
}

/// Each with where it goes.
fn lines_to_add(plan: &Plan<'_>, edit: &Edit<'_>) -> Vec<(String, Value)> {
    if !Object::of(plan, edit).is_from_a_chart()
        && let Ok(partial) = patch::object(plan, edit)
    {
        return vec![(
            "its manifest, or a patch in its overlay".to_owned(),
            partial,
        )];
    }
    let mut by_container: BTreeMap<&str, Vec<Change>> = BTreeMap::new();
    for change in &edit.changes {
        if let What::Request(container) | What::Limit(container) = &change.figure.what {
            let mut inside = change.clone();
            inside
                .figure
                .path
                .drain(..change.figure.path.len() - STEPS_IN_CONTAINER);
            by_container.entry(container).or_default().push(inside);
        }
    }
    let lines = by_container.into_iter();
    lines
        .map(|(name, changes)| {
            (
                format!("the container {name}"),
                changed(Value::Null, &changes),
            )
        })
        .collect()
}
