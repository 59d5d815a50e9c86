//! Advice as a unified diff against the files in which its figures are written.

mod locate;
mod manifests;
mod names;
mod place;
mod release;
mod sharing;
mod slots;
mod splice;
mod values;
mod words;

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use self::locate::Locator;
use self::manifests::Manifests;
use self::place::{Deployed, Object};
use self::sharing::{Claim, Root};
use self::values::Releases;
use super::Written;
use super::plan::{Plan, plans};
use crate::commands::advise::advised::Report;
use crate::commands::advise::error::AdviseError;
use crate::commands::advise::manifest::{Kind, Tool};
use crate::sources::repository::files::Repository;
use crate::sources::repository::helm::{self, Values, ValuesSource};
use crate::sources::repository::kustomize::{self, Built};

pub fn diff(report: &Report, repository: &Repository) -> Result<Written, AdviseError> {
    let plans: Vec<Plan<'_>> = plans(report).collect();
    let built = kustomize::build(repository).ok_or(AdviseError::TangledRepository)?;
    let mut values = helm::values(repository, &built);
    values.extend(operators_resources(&plans, &built));
    let objects = known_objects(report);
    let locator = Locator {
        repository,
        manifests: Manifests::new(repository, &built),
        releases: Releases::new(repository, &values, &objects),
    };
    let claims = claims(&objects, &plans, &locator);
    let obstacles = sharing::obstacles(&claims, &roots(&built, &values));

    let is_free = |claim: &&Claim| {
        claim
            .plan()
            .is_some_and(|plan| !obstacles.contains_key(&plan))
    };
    let splices: BTreeSet<_> = claims
        .iter()
        .filter(is_free)
        .filter_map(|claim| claim.splice.clone())
        .collect();
    let mut written = Written {
        text: splice::unified_diff(repository, &splices),
        warnings: Vec::new(),
    };
    if let Some(sentence) = words::unread(repository) {
        written.warn(sentence);
    }
    for (index, plan) in plans.iter().enumerate() {
        written.warnings.extend(
            obstacles
                .get(&index)
                .map(|claim| words::left_out(repository, plan, claim)),
        );
    }
    if plans.is_empty() {
        written.warn("no change is advised, so the diff is empty".to_owned());
    }
    Ok(written)
}

/// One with no advice may share a figure with one that has.
fn known_objects(report: &Report) -> Vec<Object<'_>> {
    let advised = report.workloads.iter().flat_map(|each| {
        let manifests = each
            .origins
            .autoscaler
            .iter()
            .chain([&each.origins.template]);
        manifests.map(|manifest| Object {
            namespace: &each.namespace,
            manifest,
        })
    });
    // One that a file leaves in no namespace is taken to be in each that is advised.
    let namespaces: BTreeSet<&str> = report
        .workloads
        .iter()
        .map(|each| each.namespace.as_str())
        .collect();
    let read = report.manifests.iter().flat_map(|manifest| {
        let own = Some(manifest.namespace.as_str()).filter(|own| !own.is_empty());
        let assumed = namespaces.iter().copied().filter(move |_| own.is_none());
        own.into_iter().chain(assumed).map(move |namespace| Object {
            namespace,
            manifest,
        })
    });
    advised.chain(read).collect()
}

fn claims(objects: &[Object<'_>], plans: &[Plan<'_>], locator: &Locator<'_>) -> Vec<Claim> {
    let mut claims = Vec::new();
    let mut seen = HashSet::new();
    for (index, plan) in plans.iter().enumerate() {
        for edit in &plan.edits {
            let object = Object::of(plan, edit);
            seen.insert(object.key());
            claims.extend(locator.claims(object, index, &edit.changes));
        }
    }
    for &object in objects {
        if seen.insert(object.key()) {
            claims.extend(locator.claims(object, 0, &[]));
        }
    }
    claims
}

/// The resource that an operator makes a workload of holds its figures much as values do.
fn operators_resources(plans: &[Plan<'_>], built: &[Built]) -> Vec<Values> {
    let managers = plans
        .iter()
        .filter_map(|plan| plan.advised.origins.managed_by.as_ref());
    let operators = managers.filter(|manager| manager.tool == Tool::Operator);
    let kinds: HashSet<&str> = operators
        .filter_map(|manager| manager.kind.as_deref())
        .collect();
    let resources = built
        .iter()
        .filter(|object| kinds.contains(object.kind.as_str()));
    let values = resources.filter_map(|object| {
        let source = helm::declared(object, None, object.namespace.as_deref());
        Some(Values {
            node: Rc::clone(object.node.get(&["spec"])?),
            chart: None,
            source,
        })
    });
    values.collect()
}

fn roots<'a>(built: &'a [Built], values: &'a [Values]) -> Vec<Root<'a>> {
    let objects = built
        .iter()
        .enumerate()
        .filter(|(_, object)| Kind::named(&object.kind).is_some());
    let objects = objects.map(|(index, object)| Root {
        tree: Deployed::Built(index),
        node: &object.node,
        may_be_unused: false,
    });
    let releases = values.iter().enumerate().map(|(index, values)| Root {
        tree: Deployed::Values(index),
        node: &values.node,
        may_be_unused: matches!(values.source, ValuesSource::Defaults(_)),
    });
    objects.chain(releases).collect()
}
