//! Series selectors in PromQL. A name is always quoted, so it can never become part of the query.

use std::fmt::{self, Write};
use std::time::Duration;

use regex::Regex;

use crate::model::series::Series;

/// One condition on a label, such as `cluster="a"`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelFilter {
    label: String,
    operator: &'static str,
    value: String,
}

#[derive(Clone, Debug)]
pub struct Matcher {
    metric: String,
    filters: Vec<LabelFilter>,
}

impl LabelFilter {
    /// Reads `a="x", b=~"y.*"`, with or without braces. Quotes may be missing, since a shell removes them.
    pub fn parse_list(text: &str) -> Option<Vec<Self>> {
        let text = text.trim();
        let mut rest = match text.strip_prefix('{') {
            Some(inner) => inner.strip_suffix('}')?.trim(),
            None => text,
        };
        let mut filters = Vec::new();
        while !rest.is_empty() {
            let (filter, after) = Self::parse_first(rest)?;
            filters.push(filter);
            rest = after.trim_start();
            if !rest.is_empty() {
                rest = rest.strip_prefix(',')?.trim_start();
            }
        }
        Some(filters)
    }

    fn parse_first(text: &str) -> Option<(Self, &str)> {
        let name_length = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
        let (label, rest) = text.split_at(name_length);
        if label.is_empty() || label.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let rest = rest.trim_start();
        let operator = ["=~", "!~", "!=", "="]
            .into_iter()
            .find(|operator| rest.starts_with(operator))?;
        let (value, rest) = parse_value(rest[operator.len()..].trim_start())?;
        let label = label.to_owned();
        let filter = Self {
            label,
            operator,
            value,
        };
        Some((filter, rest))
    }
}

fn parse_value(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next()?;
    if !matches!(quote, '"' | '\'') {
        let (value, rest) = text.split_at(text.find([',', ' ']).unwrap_or(text.len()));
        if value.is_empty() || value.contains(['"', '\'', '=', '{', '}']) {
            return None;
        }
        return Some((value.to_owned(), rest));
    }
    let mut value = String::new();
    let mut characters = text[1..].chars();
    loop {
        match characters.next()? {
            end if end == quote => return Some((value, characters.as_str())),
            '\\' => match characters.next()? {
                escaped @ ('\\' | '"' | '\'') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            character => value.push(character),
        }
    }
}

impl Matcher {
    pub(super) fn new(metric: &str, filters: &[LabelFilter]) -> Self {
        Self {
            metric: metric.to_owned(),
            filters: filters.to_vec(),
        }
    }

    pub fn metric(&self) -> &str {
        &self.metric
    }

    pub fn equal(self, label: &str, value: &str) -> Self {
        self.with(label, "=", value.to_owned())
    }

    pub fn not_equal(self, label: &str, value: &str) -> Self {
        self.with(label, "!=", value.to_owned())
    }

    pub fn one_of(self, label: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let patterns: Vec<String> = values
            .into_iter()
            .map(|value| literal_pattern(value.as_ref()))
            .collect();
        self.with(label, "=~", patterns.join("|"))
    }

    pub fn starts_with_any(
        self,
        label: &str,
        prefixes: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let patterns: Vec<String> = prefixes
            .into_iter()
            .map(|prefix| literal_pattern(prefix.as_ref()) + ".*")
            .collect();
        self.with(label, "=~", patterns.join("|"))
    }

    /// None is every namespace.
    pub fn in_namespace(self, namespace: Option<&str>) -> Self {
        match namespace {
            Some(namespace) => self.equal("namespace", namespace),
            None => self,
        }
    }

    pub(super) fn renamed(mut self, label: &str, new_name: &str) -> Self {
        for filter in self
            .filters
            .iter_mut()
            .filter(|filter| filter.label == label)
        {
            new_name.clone_into(&mut filter.label);
        }
        self
    }

    /// Whether a series has the labels. A pattern that can't be read matches none.
    pub(super) fn predicate(&self) -> impl Fn(&Series) -> bool {
        let pattern = |filter: &LabelFilter| {
            let is_pattern = filter.operator.ends_with('~');
            is_pattern.then(|| Regex::new(&format!("^(?s:{})$", filter.value)))
        };
        let patterns: Vec<_> = self.filters.iter().map(pattern).collect();
        move |series| {
            self.filters.iter().zip(&patterns).all(|(filter, pattern)| {
                let text = series.label(&filter.label);
                let is_wanted = filter.operator.starts_with('=');
                match pattern {
                    Some(Ok(pattern)) => pattern.is_match(text) == is_wanted,
                    Some(Err(_)) => false,
                    None => (text == filter.value) == is_wanted,
                }
            })
        }
    }

    fn with(mut self, label: &str, operator: &'static str, value: String) -> Self {
        self.filters.push(LabelFilter {
            label: label.to_owned(),
            operator,
            value,
        });
        self
    }
}

/// As in `[300s]`, rounded up.
pub fn range(length: Duration) -> String {
    format!("[{}s]", length.as_millis().div_ceil(1000).max(1))
}

fn literal_pattern(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for character in text.chars() {
        if r"\.+*?()|[]{}^$".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

impl fmt::Display for LabelFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}\"", self.label, self.operator)?;
        for character in self.value.chars() {
            match character {
                '"' | '\\' => write!(f, "\\{character}")?,
                _ if character.is_control() => write!(f, "\\u{:04x}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('"')
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let filters: Vec<String> = self.filters.iter().map(ToString::to_string).collect();
        write!(f, "{}{{{}}}", self.metric, filters.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let matcher = Matcher::new("up", &[])
            .equal("pod", "a\"} or b{\n")
            .one_of("name", ["web.1", "a|b"]);
        assert_eq!(
            matcher.to_string(),
            r#"up{pod="a\"} or b{\u000a",name=~"web\\.1|a\\|b"}"#
        );
    }

    #[test]
    fn a_selector_is_read_as_people_type_it() {
        for text in [
            r#"cluster="a",env=~"p.*""#,
            r#" { cluster = 'a', env =~ "p.*", } "#,
            "cluster=a,env=~p.*",
        ] {
            let matcher = Matcher::new("up", &LabelFilter::parse_list(text).unwrap());
            assert_eq!(matcher.to_string(), r#"up{cluster="a",env=~"p.*"}"#);
        }
    }

    #[test]
    fn anything_else_is_no_selector() {
        for text in ["a", "a=", "a==b", "a=\"b", "a=\"b\"} or up{", "1=b", "{a=b"] {
            assert_eq!(LabelFilter::parse_list(text), None, "{text}");
        }
    }
}
