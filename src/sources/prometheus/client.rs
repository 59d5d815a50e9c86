//! Queries: split where they are long, retried where that can help, and a few at a time.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use tokio::sync::{OnceCell, Semaphore};

use super::dialect::{Dialect, EXTRA_PARAMETERS, looking_ahead};
use super::endpoint::Endpoint;
use super::error::{Failure, Notice, Origin, PrometheusError};
use super::matcher::{LabelFilter, Matcher, range};
use super::progress::Progress;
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
    has_answered: AtomicBool,
    notices: Mutex<Vec<Notice>>,
}

/// A query that can be asked for any part of a window.
#[derive(Clone, Copy)]
enum RangeQuery<'a> {
    Raw(&'a Matcher),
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
            has_answered: AtomicBool::new(false),
            notices: Mutex::default(),
        }
    }

    pub fn origin(&self) -> &Origin {
        &self.endpoint.origin
    }

    /// All that made the answers so far less than whole. A command must show them.
    pub fn notices(&self) -> Vec<Notice> {
        self.lock_notices().clone()
    }

    pub fn matcher(&self, metric: &str) -> Matcher {
        Matcher::new(metric, &self.filters)
    }

    pub async fn instant(
        &self,
        expression: &str,
        at: Timestamp,
    ) -> Result<Vec<Series>, PrometheusError> {
        let answer = self.ask_at(expression, at.as_millisecond()).await;
        answer.map_err(|failure| self.error(failure))
    }

    /// The samples as they were scraped, with their own times.
    pub async fn raw(
        &self,
        matcher: &Matcher,
        window: Window,
    ) -> Result<Vec<Series>, PrometheusError> {
        self.over(RangeQuery::Raw(matcher), window).await
    }

    /// The expression's value at the window's start, and every `step` after it. Its selectors have braces and no offset.
    pub async fn stepped(
        &self,
        expression: &str,
        window: Window,
        step: Duration,
    ) -> Result<Vec<Series>, PrometheusError> {
        self.over(RangeQuery::Stepped(expression, step), window)
            .await
    }

    pub(super) fn note(&self, notice: Notice) {
        let mut notices = self.lock_notices();
        let is_one_too_many = matches!(notice, Notice::Warning(_)) && notices.len() >= MAX_NOTICES;
        if !is_one_too_many && !notices.contains(&notice) {
            notices.push(notice);
        }
    }

    async fn over(
        &self,
        query: RangeQuery<'_>,
        window: Window,
    ) -> Result<Vec<Series>, PrometheusError> {
        let parts = window.split(query.step(), query.steps_in_a_part());
        let answers = parts.into_iter().map(|part| self.in_halves(query, part));
        let answers = try_join_all(answers).await;
        answers.map(merge).map_err(|failure| self.error(failure))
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
        self.has_answered.store(true, Ordering::Relaxed);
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
            Failure::Unreachable(_) if self.has_answered.load(Ordering::Relaxed) => Some(usual),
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

    fn lock_notices(&self) -> MutexGuard<'_, Vec<Notice>> {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl RangeQuery<'_> {
    fn step(self) -> Duration {
        match self {
            Self::Raw(_) => Duration::from_millis(1),
            Self::Stepped(_, step) => step,
        }
    }

    /// A day's worth, with the step that ends it.
    fn steps_in_a_part(self) -> i64 {
        match self {
            Self::Raw(_) => DAY_MILLIS + 1,
            Self::Stepped(_, step) => (DAY_MILLIS / millis(step).max(1) + 1).min(MAX_STEPS),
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
