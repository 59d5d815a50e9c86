//! What the past is read from: Prometheus, or a recording.

use futures_util::future::{LocalBoxFuture, try_join_all};

use super::client::Prometheus;
use super::error::{Notice, Origin, PrometheusError};
use super::matcher::Matcher;
use super::query::{Query, Sampling};
use crate::model::series::{Series, Window};

pub type Answer = Result<Vec<Series>, PrometheusError>;

pub trait Store {
    fn origin(&self) -> &Origin;

    /// With the filters that the user gave for every query.
    fn matcher(&self, metric: &str) -> Matcher;

    /// No series in the answer is empty, and each one's samples are in order, with no time twice.
    fn read<'a>(&'a self, query: &'a Query, window: Window) -> LocalBoxFuture<'a, Answer>;

    fn note(&self, notice: Notice);

    /// All that made the answers so far less than whole. A command must show them.
    fn notices(&self) -> Vec<Notice>;
}

impl Store for Prometheus {
    fn origin(&self) -> &Origin {
        self.origin()
    }

    fn matcher(&self, metric: &str) -> Matcher {
        self.matcher(metric)
    }

    fn read<'a>(&'a self, query: &'a Query, window: Window) -> LocalBoxFuture<'a, Answer> {
        Box::pin(async move {
            let mut answer = match query.sampling {
                Sampling::Raw => {
                    let each = query.selectors.iter().map(|each| self.raw(each, window));
                    try_join_all(each).await?.into_iter().flatten().collect()
                }
                Sampling::Steps { step, .. } if window.start < window.end => {
                    self.stepped(&query.to_string(), window, step).await?
                }
                Sampling::Steps { .. } | Sampling::Newest => {
                    self.instant(&query.to_string(), window.end).await?
                }
            };
            answer.iter_mut().for_each(Series::put_in_order);
            Ok(answer)
        })
    }

    fn note(&self, notice: Notice) {
        self.note(notice);
    }

    fn notices(&self) -> Vec<Notice> {
        self.notices()
    }
}
