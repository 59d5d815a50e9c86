//! A question to a store, as data. Prometheus gets it as PromQL, and a recording works it out.

use std::fmt;
use std::time::Duration;

use super::matcher::{Matcher, range};

#[derive(Clone, Debug)]
pub struct Query {
    /// Where two of them have the same labels at a step, the first counts.
    pub selectors: Vec<Matcher>,
    pub sampling: Sampling,
    /// Leaves out the values up to this one. Not for raw samples.
    pub above: Option<f64>,
    /// Makes one series of those that agree in these labels, and drops the other labels. Not for raw samples.
    pub grouping: Option<(Aggregate, Vec<&'static str>)>,
    /// Few series are expected, if any, so weeks can be asked for at once.
    pub is_sparse: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    /// The samples as they were scraped, with their own times.
    Raw,
    /// The newest sample at the window's end, unless its series has ended.
    Newest,
    /// A value at the window's start and at every `step` after it, from the samples of the `range` before.
    Steps {
        function: Function,
        step: Duration,
        range: Duration,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Last,
    Max,
    Count,
    /// How fast a counter rose over the whole range.
    Rate,
    /// The same between its last two samples.
    LastRate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Max,
    Count,
}

impl Query {
    pub fn new(selectors: impl IntoIterator<Item = Matcher>, sampling: Sampling) -> Self {
        Self {
            selectors: selectors.into_iter().collect(),
            sampling,
            above: None,
            grouping: None,
            is_sparse: false,
        }
    }

    pub fn by(mut self, aggregate: Aggregate, labels: &[&'static str]) -> Self {
        self.grouping = Some((aggregate, labels.to_vec()));
        self
    }

    fn term(&self, selector: &Matcher) -> String {
        let term = match self.sampling {
            Sampling::Raw | Sampling::Newest => selector.to_string(),
            Sampling::Steps {
                function,
                range: length,
                ..
            } => format!("{}({selector}{})", function.name(), range(length)),
        };
        match self.above {
            Some(least) => format!("{term} > {least}"),
            None => term,
        }
    }
}

impl Sampling {
    /// Each sample is in one step.
    pub fn each(step: Duration, function: Function) -> Self {
        Self::Steps {
            function,
            step,
            range: step,
        }
    }
}

impl Function {
    fn name(self) -> &'static str {
        match self {
            Self::Last => "last_over_time",
            Self::Max => "max_over_time",
            Self::Count => "count_over_time",
            Self::Rate => "rate",
            Self::LastRate => "irate",
        }
    }
}

/// In PromQL.
impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms: Vec<String> = self.selectors.iter().map(|each| self.term(each)).collect();
        let union = terms.join(" or ");
        let Some((aggregate, labels)) = &self.grouping else {
            return f.write_str(&union);
        };
        let aggregate = match aggregate {
            Aggregate::Max => "max",
            Aggregate::Count => "count",
        };
        write!(f, "{aggregate} by ({}) ({union})", labels.join(","))
    }
}
