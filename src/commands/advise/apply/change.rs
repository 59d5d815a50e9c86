//! One figure of an object, and its change.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::quantity::Quantity;

#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    pub what: What,
    pub path: Vec<Step>,
    /// None if it isn't written.
    pub today: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    /// Both with the container's name.
    Request(String),
    Limit(String),
    Target(Measure),
    /// A whole metric or trigger, which is added, replaced or taken out.
    Metric(Measure),
    MinReplicas,
}

/// What a metric on CPU or memory measures.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    pub resource: String,
    pub container: Option<String>,
    pub is_percentage: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(&'static str),
    /// An entry of a list. `marks` are the keys and values by which it is known, wherever it stands.
    Item {
        index: usize,
        marks: Vec<(Vec<&'static str>, String)>,
    },
}

#[derive(Clone, Debug)]
pub struct Change {
    pub figure: Figure,
    /// None to take it out.
    pub advised: Option<Value>,
}

impl Figure {
    pub fn new(what: What, path: Vec<Step>, tree: &Value) -> Self {
        let today = tree.pointer(&pointer(&path)).cloned();
        Self { what, path, today }
    }

    /// As a number, however it is written.
    pub fn amount(&self) -> Option<Quantity> {
        Quantity::deserialize(self.today.as_ref()?).ok()
    }

    pub fn to(self, advised: Value) -> Change {
        Change {
            figure: self,
            advised: Some(advised),
        }
    }
}

pub fn keys(keys: &[&'static str]) -> Vec<Step> {
    keys.iter().copied().map(Step::Key).collect()
}

/// As in `/spec/metrics/0`.
pub fn pointer(path: &[Step]) -> String {
    let steps = path.iter().map(|step| match step {
        Step::Key(key) => format!("/{key}"),
        Step::Item { index, .. } => format!("/{index}"),
    });
    steps.collect()
}

/// The object after the changes.
pub fn changed(mut tree: Value, changes: &[Change]) -> Value {
    for change in changes {
        let place = change.figure.path.iter().fold(&mut tree, child);
        *place = change.advised.clone().unwrap_or_default();
    }
    // Only now, so that no index moves.
    for change in changes.iter().filter(|change| change.advised.is_none()) {
        let path = &change.figure.path;
        if let Some(Value::Array(list)) = tree.pointer_mut(&pointer(&path[..path.len() - 1])) {
            list.retain(|entry| !entry.is_null());
        }
    }
    tree
}

/// Makes it if it is missing. Indexing a value of another type would panic, and a manifest can hold anything.
fn child<'a>(value: &'a mut Value, step: &Step) -> &'a mut Value {
    match *step {
        Step::Key(key) => {
            if !value.is_object() {
                *value = json!({});
            }
            &mut value[key]
        }
        Step::Item { index, .. } => {
            let mut list = value.as_array_mut().map(std::mem::take).unwrap_or_default();
            list.resize(list.len().max(index + 1), Value::Null);
            *value = list.into();
            &mut value[index]
        }
    }
}
