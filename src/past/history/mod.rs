//! An HPA's past on a grid, from the series of cAdvisor and kube-state-metrics, and from memgap's where a store has them.

mod counts;
mod cpu;
mod join;
pub mod listing;
pub mod objects;
mod pods;
mod resample;
pub mod resolution;
mod rollouts;
mod specs;

use std::collections::BTreeSet;
use std::rc::Rc;

use super::facts::{self, Fact};
use super::owners::{OwnedPod, Owners};
use super::reader::{Names, Reader};
use super::table::Table;
use crate::model::history::History;
use crate::model::series::Window;
use crate::sources::prometheus::PrometheusError;
use listing::Listed;
use resolution::Resolution;

const OF_HPAS: [Fact; 13] = [
    facts::HPA_CURRENT,
    facts::HPA_DESIRED,
    facts::HPA_MIN,
    facts::HPA_MAX,
    facts::HPA_TARGET,
    facts::HPA_VALUE,
    facts::HPA_INACTIVE,
    facts::OWN_HPA_CURRENT,
    facts::OWN_HPA_CPU_REQUEST,
    facts::OWN_BEHAVIOR_SET,
    facts::OWN_BEHAVIOR_WINDOW,
    facts::OWN_BEHAVIOR_POLICY,
    facts::OWN_BEHAVIOR_TOLERANCE,
];
const OF_PODS: [Fact; 15] = [
    facts::READY,
    facts::NOT_RUNNING,
    facts::POD_DELETED,
    facts::POD_CREATED,
    facts::POD_OR_RUN_STARTED,
    facts::INIT_INFO,
    facts::REQUEST,
    facts::CPU_REQUEST,
    facts::LIMIT,
    facts::WORKING_SET,
    facts::RSS,
    facts::CACHE,
    facts::CPU,
    facts::OWN_PARTS,
    facts::PEAK_UNRECLAIMABLE,
];

/// `hpas` are all in the reader's namespace. The number of queries doesn't depend on how many they are.
pub async fn load<'a>(
    reader: Reader<'_>,
    owners: &'a Owners,
    hpas: &'a [Listed],
    window: Window,
    resolution: Resolution,
) -> Result<impl Iterator<Item = History> + use<'a>, PrometheusError> {
    let mut table = Table::default();
    let mut read = async |names: Names<'_>, facts: &[Fact]| {
        let reader = reader.only(names);
        let plan = |fact| resolution.plan(fact, window);
        reader.add_to(&mut table, facts, plan).await
    };

    let names: Vec<&str> = hpas.iter().map(|hpa| hpa.name.as_str()).collect();
    read(Names::OneOf(&names), &OF_HPAS).await?;
    for (kind, replicas) in facts::SPEC_REPLICAS {
        let targets = hpas.iter().filter(|hpa| hpa.target.kind == kind);
        let names: Vec<&str> = targets.map(|hpa| hpa.target.name.as_str()).collect();
        let mut of_kind = vec![replicas, facts::STATEFULSET_REVISION];
        of_kind.retain(|fact| fact.subject == replicas.subject && !names.is_empty());
        read(Names::OneOf(&names), &of_kind).await?;
    }
    let pods = |hpa: &Listed| owners.pods_of(&hpa.namespace, &hpa.target.kind, &hpa.target.name);
    let prefixes: BTreeSet<&str> = hpas.iter().map(pods).filter_map(common_prefix).collect();
    if !prefixes.is_empty() {
        let peaks = match resolution {
            Resolution::Raw => facts::OWN_WORKING_SET_SPIKE,
            Resolution::StepWithEvents(_) | Resolution::Step(_) => facts::PEAK_WORKING_SET,
        };
        let of_pods = [&OF_PODS[..], &[peaks]].concat();
        read(Names::StartingWith(&Vec::from_iter(prefixes)), &of_pods).await?;
    }

    table.drop_stray_containers();
    // Each history is made when it is wanted, and the series are freed with the last.
    let tables = std::iter::repeat_n(Rc::new(table), hpas.len());
    let history =
        move |(hpa, table): (_, Rc<Table>)| join::join(hpa, pods(hpa), &table, window, resolution);
    Ok(hpas.iter().zip(tables).map(history))
}

fn common_prefix(sorted: &[OwnedPod]) -> Option<&str> {
    let (first, last) = (&sorted.first()?.name, &sorted.last()?.name);
    let mut pairs = first.char_indices().zip(last.chars());
    let difference = pairs.find(|((_, one), other)| one != other);
    Some(difference.map_or(first, |((index, _), _)| &first[..index]))
}
