//! All changes that one workload's advice comes to. A request and a target are one decision, so they are made
//! together or not at all.

use serde_json::Value;

use super::change::{Change, changed};
use super::{autoscaler, containers};
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::manifest::Manifest;

pub struct Plan<'a> {
    pub advised: &'a Advised,
    /// The workload comes before its autoscaler.
    pub edits: Vec<Edit<'a>>,
}

pub struct Edit<'a> {
    pub object: &'a Manifest,
    pub changes: Vec<Change>,
}

pub fn plans(report: &Report) -> impl Iterator<Item = Plan<'_>> {
    report.workloads.iter().filter_map(Plan::of)
}

impl<'a> Plan<'a> {
    /// None if nothing changes.
    pub fn of(advised: &'a Advised) -> Option<Self> {
        let (advice, origins) = (&advised.advice, &advised.origins);
        let mut edits = vec![Edit {
            object: &origins.template,
            changes: containers::changes(&origins.template, &advice.containers),
        }];
        if let (Some(object), Some(hpa)) = (&origins.autoscaler, &advice.hpa) {
            edits.push(Edit {
                object,
                changes: autoscaler::changes(object, hpa),
            });
        }
        edits.retain(|edit| !edit.changes.is_empty());
        (!edits.is_empty()).then_some(Self { advised, edits })
    }
}

impl Edit<'_> {
    pub fn after(&self) -> Value {
        changed(self.object.tree(), &self.changes)
    }
}
