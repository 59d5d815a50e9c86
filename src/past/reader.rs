//! Asks a store for facts. Every query about the past is made here.

use futures_util::future::try_join_all;
use jiff::Timestamp;

use super::facts::{Fact, Nature};
use super::stand_in::Conversion;
use super::survey::Survey;
use super::table::Table;
use crate::model::series::Window;
use crate::sources::prometheus::{
    Aggregate, Answer, Function, Matcher, PrometheusError, Query, Sampling, Store,
};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub store: &'a dyn Store,
    /// None for all.
    pub namespace: Option<&'a str>,
    pub names: Names<'a>,
    survey: Option<&'a Survey>,
}

/// The objects that facts are read of.
#[derive(Clone, Copy)]
pub enum Names<'a> {
    All,
    OneOf(&'a [&'a str]),
    /// It only narrows the queries, since thousands of whole names don't fit in one. Owners decide which pods count.
    StartingWith(&'a [&'a str]),
}

/// How one fact is read.
#[derive(Clone, Copy)]
pub struct Plan {
    pub sampling: Sampling,
    pub window: Window,
    /// One series, with the highest values, for each object and each set of these labels. None keeps all apart.
    pub by: Option<&'static [&'static str]>,
    /// Leaves out the values up to this one.
    pub above: Option<f64>,
}

impl Plan {
    pub fn new(sampling: Sampling, window: Window) -> Self {
        Self {
            sampling,
            window,
            by: None,
            above: None,
        }
    }

    /// Which objects had a fact in a window, with these labels. The steps are equal, so that none reaches out of it.
    pub fn ever(labels: &'static [&'static str], window: Window) -> Self {
        let step = window.equal_step();
        Self {
            by: Some(labels),
            ..Self::new(Sampling::each(step, Function::Max), window.step_ends(step))
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a dyn Store, namespace: Option<&'a str>) -> Self {
        Self {
            store,
            namespace,
            names: Names::All,
            survey: None,
        }
    }

    /// It then asks for no metric that the survey misses, so it must keep to the survey's namespace and window.
    pub fn knowing(self, survey: &'a Survey) -> Self {
        let survey = Some(survey);
        Self { survey, ..self }
    }

    pub fn within(self, namespace: &'a str) -> Self {
        let namespace = Some(namespace);
        Self { namespace, ..self }
    }

    pub fn only(self, names: Names<'a>) -> Self {
        Self { names, ..self }
    }

    pub async fn at(self, facts: &[Fact], moment: Timestamp) -> Result<Table, PrometheusError> {
        let plan = Plan::new(Sampling::Newest, Window::instant(moment));
        self.table(facts, |_| plan).await
    }

    pub async fn raw(self, facts: &[Fact], window: Window) -> Result<Table, PrometheusError> {
        self.table(facts, |_| Plan::new(Sampling::Raw, window))
            .await
    }

    pub async fn table(
        self,
        facts: &[Fact],
        plan: impl Fn(Fact) -> Plan,
    ) -> Result<Table, PrometheusError> {
        let mut table = Table::default();
        self.add_to(&mut table, facts, plan).await?;
        Ok(table)
    }

    pub async fn add_to(
        self,
        table: &mut Table,
        facts: &[Fact],
        plan: impl Fn(Fact) -> Plan,
    ) -> Result<(), PrometheusError> {
        let answers = facts.iter().map(|&fact| self.read(fact, plan(fact)));
        for (&fact, answer) in facts.iter().zip(try_join_all(answers).await?) {
            table.add(fact, answer);
        }
        Ok(())
    }

    pub async fn read(self, mut fact: Fact, plan: Plan) -> Answer {
        loop {
            let query = query(self.selectors(&[fact]).await?, fact, plan);
            let mut answer = self.store.read(&query, plan.window).await?;
            if let Some(conversion) = fact.conversion {
                answer
                    .iter_mut()
                    .for_each(|series| conversion.apply(series));
            }
            match fact.otherwise {
                Some(other) if answer.is_empty() => fact = *other,
                _ => return Ok(answer),
            }
        }
    }

    /// None if the store doesn't have the fact in the window.
    pub async fn highest(self, fact: Fact, window: Window) -> Result<Option<f64>, PrometheusError> {
        self.store
            .highest(self.selectors(&[fact]).await?, window)
            .await
    }

    /// One for each of the facts' metrics that the store may have.
    pub async fn selectors(self, facts: &[Fact]) -> Result<Vec<Matcher>, PrometheusError> {
        let mut selectors = Vec::new();
        for &fact in facts {
            for metric in fact.metrics {
                match self.survey {
                    Some(survey) if !survey.has(self.store, metric).await? => {}
                    _ => selectors.push(self.selector(fact, metric)),
                }
            }
        }
        Ok(selectors)
    }

    /// For the fact's usual metric.
    pub fn usual(self, fact: Fact) -> Matcher {
        self.selector(fact, fact.usual_metric())
    }

    fn selector(self, fact: Fact, metric: &str) -> Matcher {
        let mut selector = self.store.matcher(metric);
        // cAdvisor has rows for whole pods and for pause containers too.
        if metric.starts_with("container_") {
            selector = selector
                .not_equal("container", "")
                .not_equal("container", "POD");
        }
        for (label, values) in fact.only {
            selector = selector.one_of(label, *values);
        }
        selector = selector.in_namespace(self.namespace);
        match self.names {
            Names::All => selector,
            Names::OneOf(names) => selector.one_of(fact.subject, names),
            Names::StartingWith(prefixes) => selector.starts_with_any(fact.subject, prefixes),
        }
    }
}

fn query(selectors: Vec<Matcher>, fact: Fact, plan: Plan) -> Query {
    let mut query = Query::new(selectors, plan.sampling);
    query.above = plan.above;
    if fact.nature == Nature::Flag && matches!(plan.sampling, Sampling::Steps { .. }) {
        query.above = Some(0.0);
    }
    let Some(labels) = plan.by else {
        return query;
    };
    let converted = fact
        .conversion
        .map(Conversion::labels_read)
        .unwrap_or_default();
    query.by(
        Aggregate::Max,
        &[&["namespace", fact.subject], labels, &converted].concat(),
    )
}
