//! What each command needs of a store, and what follows where the store lacks it.

use futures_util::future::try_join_all;

use super::coverage::{can_show_kills, has_unlisted_container};
use super::facts::{self, Fact};
use super::install::how_to_keep_series;
use super::reader::Reader;
use crate::model::series::Window;
use crate::sources::prometheus::{Notice, PrometheusError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Top,
    Explain,
    Oom,
    History,
    Advise,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Need {
    /// Any one of them will do. The first is named.
    facts: &'static [Fact],
    /// It is needed only where the store has this.
    given: Option<Fact>,
    commands: &'static [Command],
    /// Follows "so". Empty where the commands can't answer at all.
    effect: &'static str,
}

/// The needs that a store doesn't meet.
#[derive(Default)]
pub struct Lacks {
    needs: Vec<&'static Need>,
    pub how_to_keep: &'static str,
}

use Command::{Advise, Explain, History, Oom, Top};

impl Command {
    pub const ALL: [Self; 5] = [Top, Explain, Oom, History, Advise];
}

const fn need(
    commands: &'static [Command],
    facts: &'static [Fact],
    given: Option<Fact>,
    effect: &'static str,
) -> Need {
    Need {
        facts,
        given,
        commands,
        effect,
    }
}

const ALL: &[Command] = &Command::ALL;
const OF_HPAS: &[Command] = &[Explain, History, Advise];
const REPLAYING: &[Command] = &[History, Advise];
const OF_KILLS: &[Command] = &[Oom, Advise];
const HPAS: Option<Fact> = Some(facts::ANY_HPA);
const JOBS: Option<Fact> = Some(facts::POD_OWNER.only(&[("owner_kind", &["Job"])]));
const REPLICA_SETS: Option<Fact> = Some(facts::POD_OWNER.only(&[("owner_kind", &["ReplicaSet"])]));
const CONTROLLERS: Option<Fact> =
    Some(facts::POD_OWNER.only(&[("owner_kind", &["ReplicationController"])]));
const ON_CPU: Option<Fact> = Some(facts::HPA_TARGET.only(&[("metric_name", &["cpu"])]));
const SETTINGS_OF_TODAY: &str = "an HPA's settings are known only from its object, as it is now";
const CACHE_UNKNOWN: &str = "what is cache is only estimated";
const SIDECARS_UNKNOWN: &str = "native sidecars and their sizes are known only from the objects";
const CPU_UNKNOWN: &str = "a metric of CPU can't be worked out";
const SCALERS_UNKNOWN: &str = "an HPA's steps can't be told from those made by hand";

static KILLS: Need = need(
    OF_KILLS,
    &[facts::LAST_END_REASON],
    None,
    "OOM kills can't be seen",
);
/// With none of their series, only cAdvisor shows that there are any.
static INIT_CONTAINERS: Need = need(
    ALL,
    &[facts::INIT_INFO, facts::OWN_START],
    None,
    SIDECARS_UNKNOWN,
);
#[rustfmt::skip]
static NEEDS: &[Need] = &[
    need(ALL, &[facts::WORKING_SET, facts::OWN_WORKING_SET], None, ""),
    need(ALL, &[facts::POD_OWNER, facts::OWN_WORKING_SET], None, ""),
    need(&[Explain, History], &[facts::HPA_MAX, facts::OWN_HPA_MAX], None, ""),
    need(ALL, &[facts::REPLICASET_OWNER, facts::OWN_WORKING_SET], REPLICA_SETS, "a ReplicaSet's owner is guessed from its name"),
    need(ALL, &[facts::JOB_OWNER, facts::OWN_WORKING_SET], JOBS, "a Job's CronJob is guessed from its name"),
    need(ALL, &[facts::CONTROLLER_OWNER, facts::OWN_WORKING_SET], CONTROLLERS, "a DeploymentConfig's pods are not found"),
    need(ALL, &[facts::ANY_REQUEST, facts::OWN_WORKING_SET], None, "requests are known only from the objects"),
    need(ALL, &[facts::ANY_LIMIT, facts::OWN_WORKING_SET], None, "limits are known only from the objects"),
    need(ALL, &[facts::INIT_INFO, facts::OWN_START], Some(facts::INIT_REQUEST), SIDECARS_UNKNOWN),
    need(ALL, &[facts::INIT_REQUEST, facts::OWN_WORKING_SET], Some(facts::SIDECAR), SIDECARS_UNKNOWN),
    need(ALL, &[facts::INIT_LIMIT, facts::OWN_WORKING_SET], Some(facts::SIDECAR), SIDECARS_UNKNOWN),
    need(ALL, &[facts::RSS, facts::OWN_RSS], None, CACHE_UNKNOWN),
    need(ALL, &[facts::CACHE, facts::OWN_UNRECLAIMABLE], None, CACHE_UNKNOWN),
    need(OF_KILLS, &[facts::RESTARTS, facts::OWN_OOMS], Some(facts::LAST_END_REASON), "repeated kills count as one"),
    need(OF_KILLS, &[facts::TERMINATED, facts::OWN_OOMS], JOBS, "the OOM kill of a Job's pod can't be seen"),
    need(OF_HPAS, &[facts::HPA_INFO, facts::OWN_HPA_MAX], HPAS, SETTINGS_OF_TODAY),
    need(OF_HPAS, &[facts::HPA_TARGET, facts::OWN_HPA_MAX], HPAS, SETTINGS_OF_TODAY),
    need(OF_HPAS, &[facts::HPA_MIN, facts::OWN_HPA_MAX], HPAS, SETTINGS_OF_TODAY),
    need(&[Advise], &[facts::HPA_MAX, facts::OWN_HPA_MAX], HPAS, SETTINGS_OF_TODAY),
    need(OF_HPAS, &[facts::HPA_VALUE, facts::OWN_HPA_MAX], HPAS, "an HPA's values are known only for CPU and memory, from the pods' usage"),
    need(REPLAYING, &[facts::HPA_CURRENT, facts::OWN_HPA_FOUND], HPAS, SCALERS_UNKNOWN),
    need(REPLAYING, &[facts::HPA_DESIRED, facts::OWN_HPA_DESIRED], HPAS, SCALERS_UNKNOWN),
    need(&[Explain, History], &[facts::HPA_CONDITION, facts::OWN_HPA_MAX], HPAS, "the times when an HPA had no metrics can't be seen"),
    need(OF_HPAS, &[facts::READINESS, facts::CONTAINER_READY, facts::OWN_START], HPAS, "a running pod is taken as ready"),
    need(OF_HPAS, &[facts::CPU, facts::OWN_HPA_CPU_REQUEST], ON_CPU, CPU_UNKNOWN),
];

impl Lacks {
    pub async fn read(
        reader: Reader<'_>,
        window: Window,
        commands: &[Command],
    ) -> Result<Self, PrometheusError> {
        let is_asked_for = |need: &&Need| {
            commands
                .iter()
                .any(|command| need.commands.contains(command))
        };
        let unmet = NEEDS
            .iter()
            .filter(is_asked_for)
            .map(|need| need.if_unmet(reader, window));
        let mut needs = Vec::from_iter(try_join_all(unmet).await?.into_iter().flatten());
        if needs.iter().all(|need| need.effect != SIDECARS_UNKNOWN)
            && INIT_CONTAINERS.if_unmet(reader, window).await?.is_some()
            && has_unlisted_container(reader, window).await?
        {
            needs.push(&INIT_CONTAINERS);
        }
        if is_asked_for(&&KILLS) && !can_show_kills(reader, window).await? {
            needs.push(&KILLS);
        }
        if needs.is_empty() {
            return Ok(Self::default());
        }
        let how_to_keep = how_to_keep_series(reader, window).await?;
        Ok(Self { needs, how_to_keep })
    }

    /// Leaves a notice with the store, which the command shows.
    pub async fn noted(
        reader: Reader<'_>,
        window: Window,
        command: Command,
    ) -> Result<Self, PrometheusError> {
        let lacks = Self::read(reader, window, &[command]).await?;
        if let Some(what) = lacks.described(command) {
            let how_to_keep = lacks.how_to_keep;
            reader.store.note(Notice::Lacks { what, how_to_keep });
        }
        Ok(lacks)
    }

    /// The name of the first of these that the store lacks.
    pub fn first_of(&self, facts: &[Fact]) -> Option<&'static str> {
        let mut metrics = facts.iter().map(|fact| fact.usual_metric());
        metrics.find(|&metric| self.needs.iter().any(|need| need.metric() == metric))
    }

    pub fn rule_out(&self, command: Command) -> bool {
        self.of(command).any(|need| need.effect.is_empty())
    }

    /// As in "no a or b, so this; no c, so that". None if the command lacks nothing.
    pub fn described(&self, command: Command) -> Option<String> {
        let mut needs = Vec::from_iter(self.of(command));
        if self.rule_out(command) {
            needs.retain(|need| need.effect.is_empty());
        }
        let clauses = needs.chunk_by(|a, b| a.effect == b.effect).map(|alike| {
            let metrics = Vec::from_iter(alike.iter().map(|need| need.metric())).join(" or ");
            match alike[0].effect {
                "" => format!("no {metrics}"),
                effect => format!("no {metrics}, so {effect}"),
            }
        });
        (!needs.is_empty()).then(|| Vec::from_iter(clauses).join("; "))
    }

    fn of(&self, command: Command) -> impl Iterator<Item = &Need> {
        let needs = self.needs.iter().copied();
        needs.filter(move |need| need.commands.contains(&command))
    }
}

impl Need {
    fn metric(&self) -> &'static str {
        self.facts.first().map_or("", |fact| fact.usual_metric())
    }

    async fn if_unmet(
        &self,
        reader: Reader<'_>,
        window: Window,
    ) -> Result<Option<&Self>, PrometheusError> {
        let has_any = async |reader: Reader<'_>, facts: &[Fact]| {
            for &fact in facts {
                if reader.highest(fact, window).await?.is_some() {
                    return Ok(true);
                }
            }
            Ok::<_, PrometheusError>(false)
        };
        // One namespace may have no use for a series that the store keeps.
        let everywhere = Reader::new(reader.store, None);
        // What it keeps of init containers doesn't make up for the others.
        let usual = |&fact: &Fact| Fact {
            metrics: &fact.metrics[..1],
            ..fact
        };
        let facts = Vec::from_iter(self.facts.iter().map(usual));
        let is_unmet = !has_any(reader, &facts).await?
            && (self.given.is_none() || has_any(reader, self.given.as_slice()).await?)
            && (reader.namespace.is_none() || !has_any(everywhere, &facts).await?);
        Ok(is_unmet.then_some(self))
    }
}
