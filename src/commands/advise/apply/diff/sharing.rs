//! Decides which workloads' changes can be made. A place changes only if all that use it want the same, and a
//! workload's places change together or not at all.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::place::{Deployed, Found, Place};
use super::splice::{Splice, overlap};
use crate::sources::repository::node::{Node, Position};

/// What one figure of the cluster asks of the repository.
pub struct Claim {
    pub found: Found,
    /// None if it is to stay, or can't be changed.
    pub splice: Option<Splice>,
    /// The index of the plan that changes it, and what it is in words.
    pub change: Option<(usize, String)>,
}

pub struct Root<'a> {
    pub tree: Deployed,
    pub node: &'a Rc<Node>,
    /// A chart's defaults are deployed as they are only if some workload is found in them.
    pub may_be_unused: bool,
}

/// The claim that holds each plan back, by the plan's index.
pub fn obstacles<'a>(claims: &'a [Claim], roots: &[Root<'_>]) -> HashMap<usize, &'a Claim> {
    let mut by_position: HashMap<Position, Vec<(&Claim, &Place)>> = HashMap::new();
    let mut by_plan: HashMap<usize, Vec<&Claim>> = HashMap::new();
    for claim in claims {
        for place in claim.places() {
            by_position
                .entry(place.node.at)
                .or_default()
                .push((claim, place));
        }
        if let Some(plan) = claim.plan() {
            by_plan.entry(plan).or_default().push(claim);
        }
    }
    let with_other_uses = with_other_uses(&by_position, roots);
    let is_agreed = |claim: &Claim, at: Position| {
        !with_other_uses.contains(&at)
            && by_position[&at]
                .iter()
                .all(|(other, _)| other.splice == claim.splice)
    };

    let mut obstacles = HashMap::new();
    for (&plan, claims) in &by_plan {
        let splices: BTreeSet<Splice> = claims
            .iter()
            .filter_map(|claim| claim.splice.clone())
            .collect();
        let mut stuck = claims.iter().filter(|claim| {
            claim.splice.is_none()
                || overlap(&splices)
                || !claim
                    .places()
                    .iter()
                    .all(|place| is_agreed(claim, place.node.at))
        });
        obstacles.extend(stuck.next().map(|&claim| (plan, claim)));
    }
    // What stays for one workload stays for all that share it.
    let mut waiting: Vec<usize> = obstacles.keys().copied().collect();
    waiting.sort_unstable();
    while let Some(plan) = waiting.pop() {
        let places = by_plan[&plan].iter().flat_map(|claim| claim.places());
        for &(other, _) in places.flat_map(|place| &by_position[&place.node.at]) {
            if let Some(plan) = other.plan().filter(|plan| !obstacles.contains_key(plan)) {
                obstacles.insert(plan, other);
                waiting.push(plan);
            }
        }
    }
    obstacles
}

/// The places that an alias or another overlay leads to as well, with no workload that is known to be there.
fn with_other_uses(
    claimed: &HashMap<Position, Vec<(&Claim, &Place)>>,
    roots: &[Root<'_>],
) -> HashSet<Position> {
    let mut shared = HashSet::new();
    for root in roots {
        let mut uses: HashMap<Position, usize> = HashMap::new();
        root.node.visit(&mut |node| {
            if claimed.contains_key(&node.at) {
                *uses.entry(node.at).or_default() += 1;
            }
        });
        for (at, uses) in uses {
            let places = claimed[&at]
                .iter()
                .filter(|(_, place)| place.tree == root.tree);
            let routes: HashSet<&[String]> = places.map(|(_, place)| &place.route[..]).collect();
            if routes.len() < uses && !(root.may_be_unused && routes.is_empty()) {
                shared.insert(at);
            }
        }
    }
    shared
}

impl Claim {
    pub fn plan(&self) -> Option<usize> {
        self.change.as_ref().map(|&(plan, _)| plan)
    }

    /// All that it may be written in.
    fn places(&self) -> &[Place] {
        match &self.found {
            Found::One(place) => std::slice::from_ref(place),
            Found::Several(places) => places,
            Found::None(_) => &[],
        }
    }
}
