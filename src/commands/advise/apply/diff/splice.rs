//! The bytes to replace for a change, and the unified diff of many.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;
use similar::TextDiff;

use super::place::{Deployed, Place};
use crate::commands::advise::apply::change::{Change, What};
use crate::commands::advise::apply::words::bare;
use crate::sources::repository::files::Repository;
use crate::sources::repository::node::{Node, Position, Style};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Splice {
    pub at: Position,
    text: String,
}

/// None where it is written in a way that can't be changed in place.
pub fn splice(repository: &Repository, place: &Place, change: &Change) -> Option<Splice> {
    let (node, new) = (&place.node, change.advised.as_ref());
    let source = &repository.files[node.at.file].text;
    let is_metric = matches!(change.figure.what, What::Metric(_));
    let (range, text) = match (&place.list, new) {
        (_, Some(new)) if !is_metric => figure(source, node, &bare(new))?,
        (Some(list), new) => entry(source, list, node, new)?,
        (None, Some(new)) if matches!(place.tree, Deployed::Built(_)) => {
            new_entry(source, node, new)?
        }
        (None, Some(_)) => return None,
        (None, None) => (
            line_of_key(source, node, place.route.last()?)?,
            String::new(),
        ),
    };
    Some(Splice {
        at: Position {
            start: range.start,
            end: range.end,
            ..node.at
        },
        text,
    })
}

fn figure(source: &str, node: &Node, new: &str) -> Option<(Range<usize>, String)> {
    let old = node.text()?;
    let start = node.at.start + source.get(node.at.range())?.find(old)?;
    let is_json = source
        .trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n'])
        .starts_with(['{', '[']);
    let was_a_number = node.style == Style::Plain && old.parse::<f64>().is_ok();
    let needs_quotes = is_json && was_a_number && new.parse::<f64>().is_err();
    Some((
        start..start + old.len(),
        if needs_quotes {
            format!("\"{new}\"")
        } else {
            new.to_owned()
        },
    ))
}

/// Replaces it, or takes it out.
fn entry(
    source: &str,
    list: &Node,
    entry: &Node,
    new: Option<&Value>,
) -> Option<(Range<usize>, String)> {
    let items = own_items(list)?;
    let index = items.iter().position(|at| *at == entry.at)?;
    if list.style == Style::Block {
        let (lines, indent) = lines_of_entry(source, entry.at)?;
        return Some((
            lines,
            new.map_or(Some(String::new()), |new| block_entry(source, indent, new))?,
        ));
    }
    Some(match (new, items.get(index + 1)) {
        (Some(new), _) => (entry.at.range(), new.to_string()),
        (None, Some(next)) => (entry.at.start..next.start, String::new()),
        (None, None) => (
            items.get(index.checked_sub(1)?)?.end..entry.at.end,
            String::new(),
        ),
    })
}

fn new_entry(source: &str, list: &Node, new: &Value) -> Option<(Range<usize>, String)> {
    let last = *own_items(list)?.last()?;
    if list.style == Style::Flow {
        return Some((last.end..last.end, format!(", {new}")));
    }
    let (lines, indent) = lines_of_entry(source, last)?;
    let line_break = if source[..lines.end].ends_with('\n') {
        ""
    } else {
        line_end(source)
    };
    Some((
        lines.end..lines.end,
        format!("{line_break}{}", block_entry(source, indent, new)?),
    ))
}

/// None if an entry is patched, has an anchor, or is an alias.
fn own_items(list: &Node) -> Option<Vec<Position>> {
    let is_inside = |at: Position| {
        at.file == list.at.file && list.at.start <= at.start && at.end <= list.at.end
    };
    let is_own =
        |item: &Node| is_inside(item.at) && !item.has_anchor && item.style != Style::Merged;
    let items = list
        .items()
        .iter()
        .map(|item| is_own(item).then_some(item.at));
    items
        .collect::<Option<_>>()
        .filter(|_| list.style != Style::Merged)
}

/// From its dash to the end of its last line, and what is before the dash.
fn lines_of_entry(source: &str, entry: Position) -> Option<(Range<usize>, &str)> {
    let before_dash = source[..entry.start].trim_end().strip_suffix('-')?;
    let start = before_dash.trim_end_matches(' ').len();
    source[..start]
        .ends_with('\n')
        .then(|| (start..end_of_line(source, entry.end), &before_dash[start..]))
}

fn block_entry(source: &str, indent: &str, entry: &Value) -> Option<String> {
    let yaml = serde_saphyr::to_string(entry).ok()?;
    let dashes = std::iter::once("- ").chain(std::iter::repeat("  "));
    Some(
        dashes
            .zip(yaml.lines())
            .map(|(dash, line)| [indent, dash, line, line_end(source)].concat())
            .collect(),
    )
}

/// None unless the line has only this key, and another key stands beside it so that no null is left.
fn line_of_key(source: &str, value: &Node, key: &str) -> Option<Range<usize>> {
    let start = source[..value.at.start].rfind('\n')? + 1;
    let end = end_of_line(source, value.at.end);
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let neighbours = [
        source[..start].lines().rfind(is_content),
        source[end..].lines().find(is_content),
    ];
    let has_sibling = neighbours
        .into_iter()
        .flatten()
        .any(|line| indent(line) >= indent(&source[start..end]));
    let is_alone = source[start..value.at.start]
        .trim()
        .trim_end_matches([':', ' '])
        .trim_matches(['"', '\''])
        == key;
    let rest = source[value.at.end..end].trim();
    (is_alone && has_sibling && (rest.is_empty() || rest.starts_with('#'))).then_some(start..end)
}

fn end_of_line(source: &str, from: usize) -> usize {
    source[from..]
        .find('\n')
        .map_or(source.len(), |length| from + length + 1)
}

fn line_end(source: &str) -> &'static str {
    if source.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    }
}

pub fn overlap(splices: &BTreeSet<Splice>) -> bool {
    let mut pairs = splices.iter().zip(splices.iter().skip(1));
    pairs.any(|(first, next)| first.at.file == next.at.file && first.at.end > next.at.start)
}

/// It has no `diff --git` lines, with which Git would take the paths from its own root and not from the folder.
pub fn unified_diff(repository: &Repository, splices: &BTreeSet<Splice>) -> String {
    let splices: Vec<&Splice> = splices.iter().collect();
    let mut diff = String::new();
    for of_file in splices.chunk_by(|first, next| first.at.file == next.at.file) {
        let file = &repository.files[of_file[0].at.file];
        let mut new = file.text.clone();
        for splice in of_file.iter().rev() {
            new.replace_range(splice.at.range(), &splice.text);
        }
        // To Git, only a line feed ends a line.
        let [old, new] =
            [&file.text, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let path = file.path.display().to_string();
        let end = if path.contains(' ') { "\t" } else { "" };
        diff += &format!("--- a/{path}{end}\n+++ b/{path}{end}\n");
        for hunk in TextDiff::from_slices(&old, &new)
            .unified_diff()
            .iter_hunks()
        {
            diff += &format!("{}\n", hunk.header());
            for change in hunk.iter_changes() {
                let line = change.value();
                let end = if line.ends_with('\n') {
                    ""
                } else {
                    "\n\\ No newline at end of file\n"
                };
                diff += &format!("{}{line}{end}", change.tag());
            }
        }
    }
    diff
}
