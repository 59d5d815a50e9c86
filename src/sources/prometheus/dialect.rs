//! How a store departs from Prometheus's query API, and how to ask it all the same.

use std::time::Duration;

use crate::model::series::millis;

/// Each store ignores those of the others, except for Google's, which refuses them.
pub const EXTRA_PARAMETERS: [(&str, &str); 4] = [
    // Thanos: fail rather than leave out a store that is down, and don't downsample.
    ("partial_response", "false"),
    ("max_source_resolution", "0s"),
    // VictoriaMetrics: the same, and don't move the steps to suit its cache.
    ("deny_partial_response", "1"),
    ("nocache", "1"),
];

#[derive(Clone, Copy)]
pub struct Dialect {
    pub takes_extra_parameters: bool,
    /// Down to a multiple of the step, as the query frontends of Thanos and Mimir do.
    pub rounds_ranges: bool,
}

impl Dialect {
    /// By how much the store would move steps that begin at `start_millis`.
    pub fn rounding_millis(self, start_millis: i64, step: Duration) -> i64 {
        match self.rounds_ranges {
            true => start_millis.rem_euclid(millis(step).max(1)),
            false => 0,
        }
    }
}

/// The expression that has, at each time, the value that this one has `ahead_millis` later.
pub fn looking_ahead(expression: &str, ahead_millis: i64) -> String {
    if ahead_millis == 0 {
        return expression.to_owned();
    }
    let mut moved = String::new();
    let (mut is_quoted, mut is_escaped) = (false, false);
    let mut characters = expression.chars().peekable();
    while let Some(character) = characters.next() {
        moved.push(character);
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        if character == '}' && !is_quoted {
            if characters.peek() == Some(&'[') {
                moved.extend(characters.by_ref().take_while(|&next| next != ']'));
                moved.push(']');
            }
            moved += &format!(" offset -{ahead_millis}ms");
        }
    }
    moved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_selector_looks_ahead_and_names_stay_text() {
        assert_eq!(
            looking_ahead(r#"max_over_time(a{b="}\"}\\"}[60s]) or c{}"#, 7),
            r#"max_over_time(a{b="}\"}\\"}[60s] offset -7ms) or c{} offset -7ms"#
        );
    }
}
