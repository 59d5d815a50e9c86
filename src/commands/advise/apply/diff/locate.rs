//! Looks for an object's figures among manifests and values, in the order that its manager calls for.

use super::manifests::Manifests;
use super::place::{Found, Object};
use super::release::NamedObject;
use super::sharing::Claim;
use super::splice::splice;
use super::values::Releases;
use crate::commands::advise::apply::change::{Change, Figure};
use crate::commands::advise::apply::words::what;
use crate::commands::advise::manifest::Tool;
use crate::sources::repository::files::Repository;

pub struct Locator<'a> {
    pub repository: &'a Repository,
    pub manifests: Manifests<'a>,
    pub releases: Releases<'a>,
}

impl Locator<'_> {
    /// One for each change, and one for each figure that stays.
    pub fn claims(&self, object: Object<'_>, plan: usize, changes: &[Change]) -> Vec<Claim> {
        let (namesakes, owner) = (self.manifests.namesakes(object), NamedObject::new(object));
        let find = |figure: &Figure| {
            let in_manifests = || self.manifests.find(object, &namesakes, figure);
            let in_values = || self.releases.find(&owner, figure);
            if namesakes.is_empty() || object.is_managed_by(Tool::Operator) {
                in_values()
            } else if object.is_from_a_chart() {
                in_values().or_else(in_manifests)
            } else {
                in_manifests()
            }
        };
        let mut claims = Vec::new();
        for change in changes {
            let found = match find(&change.figure) {
                Found::None(near) if near.is_empty() => Found::None(self.releases.files_of(&owner)),
                found => found,
            };
            let splice = match &found {
                Found::One(place) => splice(self.repository, place, change),
                _ => None,
            };
            claims.push(Claim {
                found,
                splice,
                change: Some((plan, what(&change.figure.what))),
            });
        }
        for figure in object.figures() {
            if !changes
                .iter()
                .any(|change| figure.path.starts_with(&change.figure.path))
            {
                claims.push(Claim {
                    found: find(&figure),
                    splice: None,
                    change: None,
                });
            }
        }
        claims
    }
}
