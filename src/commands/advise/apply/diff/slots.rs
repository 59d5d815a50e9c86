//! The figures in a release's values, each known by the keys around it.

use std::rc::Rc;

use super::names::{Words, has_any, telling_in_keys, words};
use super::place::amount;
use crate::commands::advise::apply::change::What;
use crate::model::units::Milli;
use crate::sources::repository::node::Node;

/// Keys whose value says what the map around them is about.
const NAMING_KEYS: [&str; 4] = ["name", "type", "container", "containerName"];
const ABOUT_SCALING: &str = "autoscaler autoscaling hpa keda scaled scaling triggers utilization";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Meaning {
    Request,
    Limit,
    MemoryTarget,
    CpuTarget,
    MinReplicas,
}

pub struct Slot {
    pub meaning: Meaning,
    pub amount: Milli,
    pub route: Vec<String>,
    /// From the root down to the figure: one more than `route` has.
    pub nodes: Vec<Rc<Node>>,
    /// Those that may tell whose figure it is.
    pub words: Words,
}

impl Meaning {
    pub fn of(what: &What) -> Self {
        match what {
            What::Request(_) => Self::Request,
            What::Limit(_) => Self::Limit,
            What::Target(measure) | What::Metric(measure) if measure.resource == "cpu" => {
                Self::CpuTarget
            }
            What::Target(_) | What::Metric(_) => Self::MemoryTarget,
            What::MinReplicas => Self::MinReplicas,
        }
    }
}

pub fn slots(values: &Rc<Node>) -> Vec<Slot> {
    let mut slots = Vec::new();
    collect(&mut Vec::new(), &mut vec![Rc::clone(values)], &mut slots);
    slots
}

fn collect(route: &mut Vec<String>, nodes: &mut Vec<Rc<Node>>, slots: &mut Vec<Slot>) {
    let Some(node) = nodes.last().cloned() else {
        return;
    };
    slots.extend(slot(route, nodes));
    let items = node
        .items()
        .iter()
        .enumerate()
        .map(|(index, item)| (index.to_string(), item));
    for (key, child) in node
        .entries()
        .map(|(key, child)| (key.clone(), child))
        .chain(items)
    {
        route.push(key);
        nodes.push(Rc::clone(child));
        collect(route, nodes, slots);
        route.pop();
        nodes.pop();
    }
}

fn slot(route: &[String], nodes: &[Rc<Node>]) -> Option<Slot> {
    let amount = amount(nodes.last()?)?.milli_value();
    let own = words(route.last()?);
    let near = words(&route[route.len().saturating_sub(2)..].join(" "));
    let names = nodes
        .iter()
        .skip(1)
        .flat_map(|node| NAMING_KEYS.map(|key| node.text_at(&[key])))
        .flatten();
    let keys = route
        .iter()
        .map(String::as_str)
        .filter(|key| key.parse::<usize>().is_err());
    let all = words(&keys.chain(names).collect::<Vec<_>>().join(" "));

    let is_of_resources = has_any(&all, "resources") || own == words("memory");
    let is_amount = is_of_resources && has_any(&near, "memory");
    let is_target =
        has_any(&all, ABOUT_SCALING) && has_any(&own, "cpu memory target utilization value");
    let meaning = if is_amount && has_any(&near, "request requests") {
        Meaning::Request
    } else if is_amount && has_any(&near, "limit limits") {
        Meaning::Limit
    } else if is_target && has_any(&all, "cpu") {
        Meaning::CpuTarget
    } else if is_target && has_any(&all, "memory") {
        Meaning::MemoryTarget
    } else if has_any(&own, "min") && has_any(&own, "replica replicas") {
        Meaning::MinReplicas
    } else {
        return None;
    };
    Some(Slot {
        meaning,
        amount,
        route: route.to_vec(),
        nodes: nodes.to_vec(),
        words: telling_in_keys(all),
    })
}
