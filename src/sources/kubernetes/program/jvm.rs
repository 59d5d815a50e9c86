//! A JVM's heap.

use super::invocation::{Invocation, LIMIT, may_hold_options, options};
use super::sizes;
use crate::model::heap::Heap;
use crate::model::units::Bytes;

/// What the JVM reads itself, before its command line. The later wins.
const READ_FIRST: [&str; 2] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"];
/// The one variable that overrides the command line.
const READ_LAST: &str = "_JAVA_OPTIONS";
const IMAGE_WORDS: [&str; 8] = [
    "java",
    "jdk",
    "jre",
    "jvm",
    "openjdk",
    "temurin",
    "amazoncorretto",
    "tomcat",
];
/// By their whole name, since `kafka-exporter` is no JVM.
const IMAGES: [&str; 10] = [
    "cassandra",
    "cp-kafka",
    "elasticsearch",
    "jenkins",
    "kafka",
    "keycloak",
    "logstash",
    "opensearch",
    "solr",
    "zookeeper",
];

pub fn is_run_by(invocation: &Invocation<'_>) -> bool {
    let is_javas = |name: &str| {
        name.split('_')
            .any(|word| matches!(word, "JAVA" | "JVM" | "CATALINA" | "SPRING"))
    };
    invocation.names_program("java")
        || invocation.image_mentions(&IMAGE_WORDS)
        || IMAGES.contains(&invocation.image_name())
        || invocation.variable_names().any(is_javas)
}

/// The last of each option wins, and a size wins over a percentage.
pub fn heap(invocation: &Invocation<'_>, limit: Option<Bytes>) -> Option<Heap> {
    let (mut maximum, mut initial, mut share) = (None, None, None);
    for (word, value) in texts_in_order(invocation).into_iter().flat_map(options) {
        match (word, word.split_at_checked("-Xmx".len())) {
            ("-XX:MaxHeapSize", _) => maximum = maximum_of(value),
            (_, Some(("-Xmx", amount))) => maximum = maximum_of(amount),
            ("-XX:InitialHeapSize", _) => initial = size(value),
            (_, Some(("-Xms", amount))) => initial = size(amount),
            ("-XX:MaxRAMPercentage", _) => share = value.parse().ok(),
            ("-XX:MaxRAMFraction", _) => share = value.parse().ok().map(|n: f64| 100.0 / n),
            _ => {}
        }
    }
    let share = share
        .and_then(sizes::percentage)
        .map(Heap::MaxRamPercentage);
    let by_share = share.unwrap_or(Heap::JvmDefault).max_bytes(limit);
    let initial = initial.filter(|initial| Some(*initial) > by_share);
    maximum.or(initial.map(Heap::Xms)).or(share)
}

fn texts_in_order<'a>(invocation: &'a Invocation<'_>) -> Vec<&'a str> {
    let mut names = READ_FIRST.to_vec();
    // Other variables count only if a start script passes them on. Scripts put the general one first.
    if !invocation.names_program("java") {
        let is_for_a_script = |name: &&str| {
            may_hold_options(name) && !READ_FIRST.contains(name) && *name != "JAVA_OPTS"
        };
        names.push("JAVA_OPTS");
        names.extend(invocation.variable_names().filter(is_for_a_script));
    }
    let values = names.iter().filter_map(|name| invocation.variable(name));
    values
        .chain([invocation.line.as_str()])
        .chain(invocation.variable(READ_LAST))
        .collect()
}

fn maximum_of(text: &str) -> Option<Heap> {
    if text.starts_with(LIMIT) {
        return Some(Heap::WholeLimit);
    }
    size(text).map(Heap::Xmx)
}

fn size(text: &str) -> Option<Bytes> {
    let units = [("k", 10), ("m", 20), ("g", 30), ("t", 40)];
    sizes::with_unit(&text.to_ascii_lowercase(), &units)
}
