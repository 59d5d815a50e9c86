//! Queries: split where they are long, retried where that can help, and a few at a time.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::{LocalBoxFuture, try_join_all};
use jiff::Timestamp;
use tokio::sync::{OnceCell, Semaphore};

use super::dialect::{Dialect, EXTRA_PARAMETERS, looking_ahead};
use super::endpoint::Endpoint;
use super::error::{Failure, Notice, Origin, PrometheusError};
use super::matcher::{LabelFilter, Matcher, range};
use super::progress::Progress;
use super::query::{Query, Sampling};
use super::store::{Answer, Store};
use crate::model::series::{Series, Window, millis};
use crate::model::units::DAY_SECONDS;
use crate::sources::http::excerpt;

const AT_ONCE: usize = 4;
const RETRY_DELAYS: [Duration; 3] = [
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(3),
];
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);
const DAY_MILLIS: i64 = 1000 * DAY_SECONDS;
/// Azure refuses more than 32.
const SPARSE_DAYS: i64 = 30;
/// Prometheus refuses more than 11,000.
const MAX_STEPS: i64 = 10_000;
/// A day in 64 parts. What is still too large then has too many series, not too much time.
const MAX_HALVINGS: u32 = 6;
const MAX_NOTICES: usize = 10;

pub struct Prometheus {
    endpoint: Endpoint,
    /// Added to every matcher.
    filters: Vec<LabelFilter>,
    dialect: OnceCell<Result<Dialect, Failure>>,
    slots: Semaphore,
    progress: Progress,
    has_answered: Cell<bool>,
    notices: RefCell<Vec<Notice>>,
}

/// A query that can be asked for any part of a window.
#[derive(Clone, Copy)]
enum RangeQuery<'a> {
    Raw(&'a Matcher),
    /// Its selectors have braces and no offset.
    Stepped(&'a str, Duration),
}

impl Prometheus {
    pub fn new(endpoint: Endpoint, filters: &[LabelFilter]) -> Self {
        Self {
            endpoint,
            filters: filters.to_vec(),
            dialect: OnceCell::new(),
            slots: Semaphore::new(AT_ONCE),
            progress: Progress::new(),
            has_answered: Cell::new(false),
            notices: RefCell::default(),
        }
    }

    async fn answer(&self, query: &Query, window: Window) -> Result<Vec<Series>, Failure> {
        match query.sampling {
            _ if query.selectors.is_empty() => Ok(Vec::new()),
            Sampling::Raw => {
                let raw = |each| self.over(RangeQuery::Raw(each), window, 1);
                let answers = try_join_all(query.selectors.iter().map(raw)).await?;
                Ok(answers.into_iter().flatten().collect())
            }
            Sampling::Steps { step, .. } if window.start < window.end => {
                let days = if query.is_sparse { SPARSE_DAYS } else { 1 };
                self.over(RangeQuery::Stepped(&query.to_string(), step), window, days)
                    .await
            }
            Sampling::Steps { .. } | Sampling::Newest => {
                self.ask_at(&query.to_string(), window.end_millis()).await
            }
        }
    }

    /// In parts of so many days.
    async fn over(
        &self,
        query: RangeQuery<'_>,
        window: Window,
        days: i64,
    ) -> Result<Vec<Series>, Failure> {
        let parts = window.split(query.step(), query.steps_in(days));
        let answers = parts.into_iter().map(|part| self.in_halves(query, part));
        Ok(merge(try_join_all(answers).await?))
    }

    /// Asks for the whole part, and for halves of whatever the store finds too large.
    async fn in_halves(&self, query: RangeQuery<'_>, part: Window) -> Result<Vec<Series>, Failure> {
        let mut answers = Vec::new();
        let mut stack = vec![(part, 0)];
        while let Some((part, halvings)) = stack.pop() {
            let steps = millis(part.length()) / millis(query.step()).max(1) + 1;
            match self.ask_part(query, part).await {
                Ok(series) => answers.push(series),
                Err(Failure::TooLarge(_)) if halvings < MAX_HALVINGS && steps > 1 => {
                    let halves = part.split(query.step(), (steps + 1) / 2);
                    stack.extend(halves.into_iter().rev().map(|half| (half, halvings + 1)));
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(merge(answers))
    }

    async fn ask_part(&self, query: RangeQuery<'_>, part: Window) -> Result<Vec<Series>, Failure> {
        let (start, end) = (part.start_millis(), part.end_millis());
        match query {
            RangeQuery::Stepped(expression, step) => {
                // Where the store would round the steps down, ask for those, and look ahead by as much.
                let dialect = self.dialect().await?;
                let early = dialect.rounding_millis(start, step);
                let parameters = range_parameters(start - early, end - early, step);
                let expression = looking_ahead(expression, early);
                let extra = dialect.takes_extra_parameters;
                let mut all = self
                    .ask("query_range", &expression, &parameters, extra)
                    .await?;
                for sample in all.iter_mut().flat_map(|series| &mut series.samples) {
                    sample.millis += early;
                }
                Ok(all)
            }
            RangeQuery::Raw(matcher) => {
                // Prometheus 3 leaves out a range's left edge and 2 doesn't: ask for more, and trim.
                let expression = format!("{matcher}{}", range(part.length() + query.step()));
                let mut all = self.ask_at(&expression, end).await?;
                for series in &mut all {
                    series
                        .samples
                        .retain(|sample| (start..=end).contains(&sample.millis));
                }
                all.retain(|series| !series.samples.is_empty());
                Ok(all)
            }
        }
    }

    async fn ask_at(&self, expression: &str, millis: i64) -> Result<Vec<Series>, Failure> {
        let extra = self.dialect().await?.takes_extra_parameters;
        let parameters = [("time", seconds(millis))];
        self.ask("query", expression, &parameters, extra).await
    }

    /// Learnt from one query, for a constant at a time that is no multiple of its step.
    async fn dialect(&self) -> Result<Dialect, Failure> {
        const STEP: Duration = Duration::from_secs(60);

        let learn = async || {
            let start = (Timestamp::now().as_second() / 60 - 10) * 60_000 + 7000;
            let parameters = range_parameters(start, start + millis(STEP), STEP);
            let ask = |extra| self.ask("query_range", "vector(1)", &parameters, extra);
            let (series, takes_extra_parameters) = match ask(true).await {
                Err(Failure::Refused { status, .. }) if status == StatusCode::BAD_REQUEST => {
                    (ask(false).await?, false)
                }
                answer => (answer?, true),
            };
            let mut samples = series.iter().flat_map(|series| &series.samples);
            Ok(Dialect {
                takes_extra_parameters,
                rounds_ranges: samples.any(|sample| sample.millis % millis(STEP) == 0),
            })
        };
        self.dialect.get_or_init(learn).await.clone()
    }

    async fn ask(
        &self,
        route: &str,
        expression: &str,
        parameters: &[(&str, String)],
        with_extra_parameters: bool,
    ) -> Result<Vec<Series>, Failure> {
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("query", expression)
            .extend_pairs(parameters)
            .extend_pairs(EXTRA_PARAMETERS.iter().filter(|_| with_extra_parameters))
            .finish();
        let _pending = self.progress.start();
        // Held while waiting to retry too, so that a busy store gets fewer queries.
        let _slot = self.slots.acquire().await;
        tracing::debug!(expression, ?parameters, "query");

        let mut delays = RETRY_DELAYS.into_iter();
        let answer = loop {
            match self.endpoint.ask(route, &form).await {
                Ok(answer) => break answer,
                Err(failure) => match self.retry_delay(&failure, delays.next()) {
                    Some(delay) => tokio::time::sleep(delay).await,
                    None => return Err(failure),
                },
            }
        };
        self.has_answered.set(true);
        for warning in &answer.warnings {
            self.note(Notice::Warning(excerpt(warning)));
        }
        if answer.is_partial {
            self.note(Notice::Partial);
        }
        Ok(answer.series)
    }

    fn retry_delay(&self, failure: &Failure, usual: Option<Duration>) -> Option<Duration> {
        let usual = usual?;
        match failure {
            Failure::Busy { retry_after, .. } => {
                Some(retry_after.unwrap_or(usual).min(MAX_RETRY_AFTER))
            }
            // A store that never answered is more likely a wrong address, which should fail quickly.
            Failure::Unreachable(_) if self.has_answered.get() => Some(usual),
            Failure::Unreachable(_) if usual == RETRY_DELAYS[0] => Some(usual),
            _ => None,
        }
    }

    fn error(&self, failure: Failure) -> PrometheusError {
        PrometheusError::Query {
            origin: self.origin().clone(),
            failure,
        }
    }
}

impl Store for Prometheus {
    fn origin(&self) -> &Origin {
        &self.endpoint.origin
    }

    fn matcher(&self, metric: &str) -> Matcher {
        Matcher::new(metric, &self.filters)
    }

    fn read<'a>(&'a self, query: &'a Query, window: Window) -> LocalBoxFuture<'a, Answer> {
        Box::pin(async move {
            let answer = self.answer(query, window).await;
            let mut answer = answer.map_err(|failure| self.error(failure))?;
            answer.iter_mut().for_each(Series::put_in_order);
            Ok(answer)
        })
    }

    fn note(&self, notice: Notice) {
        let mut notices = self.notices.borrow_mut();
        let is_one_too_many = matches!(notice, Notice::Warning(_)) && notices.len() >= MAX_NOTICES;
        if !is_one_too_many && !notices.contains(&notice) {
            notices.push(notice);
        }
    }

    fn notices(&self) -> Vec<Notice> {
        self.notices.borrow().clone()
    }
}

impl RangeQuery<'_> {
    fn step(self) -> Duration {
        match self {
            Self::Raw(_) => Duration::from_millis(1),
            Self::Stepped(_, step) => step,
        }
    }

    /// With the step that ends them.
    fn steps_in(self, days: i64) -> i64 {
        let steps = days * DAY_MILLIS / millis(self.step()).max(1) + 1;
        match self {
            Self::Raw(_) => steps,
            Self::Stepped(..) => steps.min(MAX_STEPS),
        }
    }
}

/// Joins the answers for consecutive parts of a window.
fn merge(mut answers: Vec<Vec<Series>>) -> Vec<Series> {
    if answers.len() == 1 {
        return answers.swap_remove(0);
    }
    let mut by_labels = BTreeMap::new();
    for mut series in answers.into_iter().flatten() {
        match by_labels.entry(series.labels) {
            Entry::Vacant(entry) => {
                entry.insert(series.samples);
            }
            Entry::Occupied(mut entry) => entry.get_mut().append(&mut series.samples),
        }
    }
    by_labels
        .into_iter()
        .map(|(labels, samples)| Series { labels, samples })
        .collect()
}

fn range_parameters(start: i64, end: i64, step: Duration) -> [(&'static str, String); 3] {
    [("start", start), ("end", end), ("step", millis(step))]
        .map(|(name, time)| (name, seconds(time)))
}

fn seconds(millis: i64) -> String {
    (millis as f64 / 1000.0).to_string()
}
