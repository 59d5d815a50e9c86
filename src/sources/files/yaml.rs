//! YAML as kubectl reads it.

use std::borrow::Cow;

use serde_saphyr::options::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::document::Flattened;
use super::error::{FileError, MAX_ALIAS_EXPANSION, MAX_YAML_DEPTH};

const NO_BREAK_SPACE: char = '\u{a0}';

pub fn parse(file: &str, text: &str) -> Result<Vec<Flattened>, FileError> {
    if let Some(line) = no_break_space_in_structure(text) {
        return Err(FileError::NoBreakSpace(file.to_owned(), line));
    }
    // What grows only with the file's size is bounded by that size.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_YAML_DEPTH,
            max_documents: usize::MAX,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: text.len().saturating_mul(2).saturating_add(64 << 20),
            max_aliases: MAX_ALIAS_EXPANSION,
            max_anchors: MAX_ALIAS_EXPANSION,
            max_recorded_anchor_events: MAX_ALIAS_EXPANSION,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIAS_EXPANSION },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        strict_booleans: true,
        with_snippet: false,
    };
    let text = separate_comments(text);
    serde_saphyr::from_multiple_with_options(&keep_hashes_as_text(&text), options)
        .map_err(|error| problem(file.to_owned(), error))
}

fn problem(file: String, error: serde_saphyr::Error) -> FileError {
    let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    // The parser has a dozen errors for these, and wraps some in others.
    if cause.contains("too large or too complex") || cause.contains("limit exceeded") {
        return FileError::TooComplex(file);
    }
    FileError::Syntax(file, cause)
}

/// To kubectl, a commit hash such as `41e9025` is text, because no float is that large, so it writes it unquoted.
/// Our parser would make infinity of it, and all such labels equal.
fn keep_hashes_as_text(text: &str) -> Cow<'_, str> {
    const SEPARATORS: [char; 8] = [' ', '\r', '\n', ',', '[', ']', '{', '}'];
    let mut tagged = String::new();
    let (mut copied, mut start) = (0, 0);
    for word in text.split(SEPARATORS) {
        if overflows_a_float(word) && starts_a_value(&text[..start]) {
            tagged.push_str(&text[copied..start]);
            tagged.push_str("!!str ");
            copied = start;
        }
        start += word.len() + 1;
    }
    if tagged.is_empty() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(tagged + &text[copied..])
}

fn overflows_a_float(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
        && word.parse().is_ok_and(f64::is_infinite)
}

fn starts_a_value(before: &str) -> bool {
    before.trim_end_matches(' ').ends_with([':', '-', '[', ','])
}

/// kubectl takes `"shop"# the owner` for a value and a comment. Our parser wants a space, and has no setting for it.
fn separate_comments(text: &str) -> Cow<'_, str> {
    if !["\"#", "'#", "]#", "}#"]
        .iter()
        .any(|sign| text.contains(sign))
    {
        return Cow::Borrowed(text);
    }
    let lines = text.split_inclusive('\n');
    lines
        .map(|line| match tight_comment(line) {
            Some(start) => format!("{} {}", &line[..start], &line[start..]),
            None => line.to_owned(),
        })
        .collect()
}

/// Where a `#` follows straight on the end of a value in quotes or brackets.
fn tight_comment(line: &str) -> Option<usize> {
    let (mut quote, mut is_in_brackets) = (None, false);
    let mut characters = line.char_indices().peekable();
    while let Some((index, character)) = characters.next() {
        let is_first = || {
            let before = line[..index].trim_end();
            before.is_empty() || starts_a_value(before)
        };
        let mut ends_a_value = false;
        match (quote, character) {
            (Some('"'), '\\') => drop(characters.next()),
            (Some('\''), '\'') if characters.next_if(|(_, next)| *next == '\'').is_some() => {}
            (Some(open), _) if open == character => (quote, ends_a_value) = (None, true),
            (None, '"' | '\'') if is_in_brackets || is_first() => quote = Some(character),
            (None, '[' | '{') => is_in_brackets = is_in_brackets || is_first(),
            (None, ']' | '}') => ends_a_value = is_in_brackets || is_first(),
            _ => {}
        }
        if ends_a_value && line[index + 1..].starts_with('#') {
            return Some(index + 1);
        }
    }
    None
}

/// YAML takes a no-break space for part of a key, and would read another object than the one that the eye sees.
/// Inside a value, such as a ConfigMap's text, it does no harm.
fn no_break_space_in_structure(text: &str) -> Option<usize> {
    // Lines that are indented past this column go on with a value.
    let mut value_column = usize::MAX;
    for (index, line) in text.lines().enumerate() {
        let unindented = line.trim_start_matches(' ');
        let indent = line.len() - unindented.len();
        if indent > value_column || line.trim().is_empty() || unindented.starts_with('#') {
            continue;
        }
        let entry = line.trim_start_matches([' ', '-']);
        let (value, column) = match entry.split_once(':') {
            Some((_, value)) if !entry.starts_with(['"', '\'']) => {
                (value, line.len() - entry.len())
            }
            _ => (entry, indent),
        };
        if entry.starts_with(NO_BREAK_SPACE) || value.starts_with(NO_BREAK_SPACE) {
            return Some(index + 1);
        }
        value_column = if is_scalar(value) { column } else { usize::MAX };
    }
    None
}

fn is_scalar(value: &str) -> bool {
    let value = value.trim();
    !value.is_empty() && !value.starts_with(['&', '#', '{', '[']) && !value.ends_with(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_is_set_apart() {
        for value in [r##""a\"#b""##, "'it''#s'", "[a, 'b']", r##"{a: "]#"}"##] {
            let line = format!("- key: {value}# note\n");
            assert_eq!(separate_comments(&line), format!("- key: {value} # note\n"));
        }
        for plain in [r##"color: "#fff""##, "url: a[0]#b", r##"run: echo "a"#b"##] {
            assert_eq!(separate_comments(plain), plain);
        }
    }
}
