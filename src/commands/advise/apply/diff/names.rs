//! The words in names, keys and paths, which are all that ties a values file to a workload.

use std::collections::BTreeSet;
use std::path::Path;

pub type Words = BTreeSet<String>;

/// These say what a figure is, and nothing of whose it is.
const COMMON_IN_KEYS: &str = "autoscaler autoscaling average config container containers cpu deployment extra \
    horizontal hpa keda limit limits memory metadata metrics min object percentage pod replica replicas request \
    requests resource resources scaled scaling spec target template triggers utilization value values";
const COMMON_IN_PATHS: &str = "chart charts config deploy env environments envs helm json k8s kubernetes my \
    override overrides values yaml yml";
/// The names of each stage.
const STAGES: [&str; 4] = [
    "prod production prd",
    "staging stage stg",
    "dev development",
    "test testing qa",
];

/// `targetCPUValue` and `target-cpu-value` give the same.
pub fn words(text: &str) -> Words {
    let letters: Vec<char> = text.chars().collect();
    let mut spaced = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let is_lower = |index: usize| {
            letters
                .get(index)
                .is_some_and(|letter| letter.is_lowercase())
        };
        if letter.is_uppercase() && (is_lower(index.wrapping_sub(1)) || is_lower(index + 1)) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    let parts = spaced.split(|letter: char| !letter.is_alphanumeric());
    parts
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

pub fn telling_in_keys(mut words: Words) -> Words {
    words.retain(|word| !is_among(word, COMMON_IN_KEYS));
    words
}

pub fn telling_in_path(path: &Path) -> Words {
    let mut words = words(&path.to_string_lossy());
    words.retain(|word| !is_among(word, COMMON_IN_PATHS));
    words
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|each| each == word)
}

pub fn has_any(words: &Words, list: &str) -> bool {
    words.iter().any(|word| is_among(word, list))
}

pub fn stage(words: &Words) -> Option<usize> {
    STAGES.iter().position(|names| has_any(words, names))
}

pub fn is_stage(word: &str) -> bool {
    STAGES.iter().any(|names| is_among(word, names))
}

pub fn mentions(all: &Words, name: &Words) -> bool {
    !name.is_empty() && name.is_subset(all)
}

/// Whether a path is named for this namespace, or for its stage.
pub fn is_named_for(path: &Words, namespace: &Words) -> bool {
    mentions(path, namespace) || stage(namespace).is_some_and(|own| stage(path) == Some(own))
}

pub fn is_for_another_stage(path: &Words, namespace: &Words) -> bool {
    stage(path)
        .zip(stage(namespace))
        .is_some_and(|(its, own)| its != own)
}

/// Keeps those that are preferred, if any is.
pub fn prefer<T>(all: &mut Vec<T>, is_preferred: impl Fn(&T) -> bool) {
    if all.iter().any(&is_preferred) {
        all.retain(is_preferred);
    }
}
