//! A container's words and variables, with the references among them filled in.

use std::collections::BTreeMap;

/// Stands for the value of `limits.memory`, so that a size which is made of it can be told from a fixed one.
pub const LIMIT: &str = "<limit>";
/// Variables that double each other would otherwise grow without bound.
const MOST_BYTES_ADDED: usize = 4096;

/// Where a variable's value comes from.
pub enum VariableSource {
    Text(String),
    MemoryLimit,
    MemoryRequest(String),
    /// A ConfigMap, a Secret or another field.
    Outside,
}

#[derive(Default)]
pub struct Invocation<'a> {
    image: &'a str,
    /// The command and then the args, as one line.
    pub line: String,
    /// None where the value is unknown.
    variables: BTreeMap<&'a str, Option<String>>,
    pub may_take_options_from_outside: bool,
    pub takes_limit: bool,
    pub takes_request: bool,
}

impl<'a> Invocation<'a> {
    pub fn new(
        image: &'a str,
        words: impl Iterator<Item = String>,
        env: impl Iterator<Item = (&'a str, VariableSource)>,
        has_env_from: bool,
    ) -> Self {
        let mut invocation = Self {
            image,
            may_take_options_from_outside: has_env_from,
            ..Self::default()
        };
        for (name, source) in env {
            invocation.set(name, source);
        }
        let words: Vec<String> = words.collect();
        invocation.line = invocation.expand(&words.join(" "));
        invocation
    }

    /// A variable sees only those before it, and replaces an earlier one of its name.
    fn set(&mut self, name: &'a str, source: VariableSource) {
        let value = match source {
            VariableSource::Text(text) => Some(self.expand(&text)),
            VariableSource::MemoryLimit => {
                self.takes_limit = true;
                Some(LIMIT.to_owned())
            }
            VariableSource::MemoryRequest(amount) => {
                self.takes_request = true;
                Some(amount)
            }
            VariableSource::Outside => {
                self.may_take_options_from_outside |= may_hold_options(name);
                None
            }
        };
        self.variables.insert(name, value);
    }

    fn expand(&self, text: &str) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let room = (text.len() + MOST_BYTES_ADDED).saturating_sub(expanded.len());
            let (value, after) = self
                .reference(after)
                .filter(|(value, _)| value.len() <= room)
                .unwrap_or(("$", after));
            expanded.push_str(value);
            rest = after;
        }
        expanded + rest
    }

    /// What follows a `$`, as a value and the rest: the kubelet's `(NAME)` and `$`, or a shell's `NAME` and `{NAME}`.
    fn reference<'t>(&self, text: &'t str) -> Option<(&str, &'t str)> {
        if let Some(rest) = text.strip_prefix('$') {
            return Some(("$", rest));
        }
        let inside = text.strip_prefix(['(', '{']);
        let from_name = inside.unwrap_or(text);
        let rest = from_name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let value = self.variable(from_name.strip_suffix(rest)?)?;
        match inside {
            Some(_) => Some((value, rest.strip_prefix([')', '}'])?)),
            None => Some((value, rest)),
        }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.as_deref()
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().copied()
    }

    /// Whether the command names this program, with or without a folder.
    pub fn names_program(&self, program: &str) -> bool {
        let mut words = self.line.split([' ', '\t', '\n', '"', '\'', ';']);
        words.any(|word| !word.starts_with('-') && word.rsplit('/').next() == Some(program))
    }

    /// `kafka`, of `registry:5000/bitnami/kafka:3.7`.
    pub fn image_name(&self) -> &str {
        let last = self.image.rsplit('/').next().unwrap_or_default();
        last.split([':', '@']).next().unwrap_or_default()
    }

    /// Whether the image's path or tag has one of these words, as `eclipse-temurin:21-jre` and `java17` do.
    pub fn image_mentions(&self, wanted: &[&str]) -> bool {
        let mut words = self.image.split(|c: char| !c.is_ascii_alphabetic());
        words.any(|word| wanted.contains(&word))
    }
}

/// `JAVA_OPTS`, `KAFKA_HEAP_OPTS`, `JVM_ARGS`, `NODE_OPTIONS` and their like.
pub fn may_hold_options(name: &str) -> bool {
    let signs = ["OPT", "ARGS", "FLAGS", "JAVA", "JVM", "HEAP", "MEM", "XMX"];
    let name = name.to_ascii_uppercase();
    signs.iter().any(|sign| name.contains(sign))
}

/// Each word with the one after it, which is its value if it takes one.
///
/// The text may be a whole shell script, as in `sh -c "JAVA_OPTS='-Xmx1g' exec start"`.
pub fn options(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let words = text
        .split(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | ';' | '=' | ','))
        .filter(|word| !word.is_empty());
    words.clone().zip(words.skip(1).chain([""]))
}
