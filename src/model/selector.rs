//! Label selectors, from the text that `kubectl -l` takes or from a manifest's `matchLabels` and `matchExpressions`.

use std::fmt;
use std::str::FromStr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Expression, SelectorExt};
use serde::{Deserialize, Serialize};

use crate::model::meta::Labels;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(try_from = "LabelSelector", into = "LabelSelector")]
pub struct Selector(kube::core::Selector);

/// The first term that is none of a selector's forms.
#[derive(Debug, thiserror::Error)]
#[error("{term:?} is not a label selector: write key=value, key!=value, key in (a,b), key or !key")]
pub struct SelectorError {
    pub term: String,
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.matches(labels)
    }

    /// The labels that every match has.
    pub fn required_labels(&self) -> impl Iterator<Item = (String, String)> {
        self.0.clone().into_iter().filter_map(|term| match term {
            Expression::Equal(key, value) => Some((key, value)),
            _ => None,
        })
    }

    pub fn selects_all(&self) -> bool {
        self.0.selects_all()
    }
}

impl TryFrom<LabelSelector> for Selector {
    type Error = kube::core::ParseExpressionError;

    fn try_from(selector: LabelSelector) -> Result<Self, Self::Error> {
        selector.try_into().map(Self)
    }
}

impl From<Selector> for LabelSelector {
    fn from(selector: Selector) -> Self {
        selector.0.into()
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut expressions = Vec::new();
        for term in terms(text) {
            let Some(expression) = expression(term) else {
                let term = term.to_owned();
                return Err(SelectorError { term });
            };
            expressions.push(expression);
        }
        Ok(Self(expressions.into_iter().collect()))
    }
}

/// Splits at each comma that isn't inside a set such as `(a,b)`.
fn terms(text: &str) -> impl Iterator<Item = &str> {
    let mut in_set = false;
    let terms = text.split(move |character| {
        in_set = character == '(' || (in_set && character != ')');
        character == ',' && !in_set
    });
    terms.map(str::trim)
}

fn expression(term: &str) -> Option<Expression> {
    if let Some((head, set)) = term.strip_suffix(')').and_then(|term| term.split_once('(')) {
        let values = set.split(',').map(word).collect::<Option<_>>()?;
        return match head.trim_end().rsplit_once(' ')? {
            (name, "in") => Some(Expression::In(key(name)?, values)),
            (name, "notin") => Some(Expression::NotIn(key(name)?, values)),
            _ => None,
        };
    }
    if let Some((name, value)) = term.split_once("!=") {
        return Some(Expression::NotEqual(key(name)?, word(value)?));
    }
    if let Some((name, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        return Some(Expression::Equal(key(name)?, word(value)?));
    }
    match term.strip_prefix('!') {
        Some(name) => key(name).map(Expression::DoesNotExist),
        None => key(term).map(Expression::Exists),
    }
}

fn key(text: &str) -> Option<String> {
    word(text).filter(|key| !key.is_empty())
}

fn word(text: &str) -> Option<String> {
    let text = text.trim();
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        .then(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_matches_as_in_kubectl() {
        let labels = Labels::from([
            ("app".into(), "web".into()),
            ("example.org/tier".into(), "front".into()),
        ]);
        for (text, expected) in [
            ("", true),
            ("app=web", true),
            ("app == web, example.org/tier", true),
            ("app in (db, web),!canary", true),
            ("track notin (a,b),track!=c", true),
            ("app=web,canary", false),
            ("app!=web", false),
            ("app notin (web)", false),
        ] {
            assert_eq!(
                text.parse::<Selector>().unwrap().matches(&labels),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in [
            "=web",
            "app web",
            "app in (a",
            "app=a,",
            "app: web",
            "app within (a)",
        ] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
