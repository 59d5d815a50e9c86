//! What the past is read from: Prometheus, or a recording.

use futures_util::future::LocalBoxFuture;

use super::error::{Notice, Origin, PrometheusError};
use super::matcher::Matcher;
use super::query::Query;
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
