//! Commands that apply the advice. Each is a JSON patch that tests today's figures first, and its undo is the same
//! patch the other way round.

use serde_json::{Value, json};

use super::change::{Change, Step, What, pointer};
use super::plan::{Edit, Plan, plans};
use super::{Written, words};
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::manifest::Kind;
use crate::commands::advise::words::figures::title;
use crate::commands::advise::words::manager::managed_at_source;
use crate::report::screen::plain;

const HEADER: &str = "\
# Run this with sh. A patch first tests today's figures, and changes nothing if they differ.
# A new request or limit replaces the workload's pods.
failed=
";
const FOOTER: &str = r#"
[ -z "$failed" ] || { echo "Not patched:$failed. Unless kubectl names another cause, the patch was already applied or a figure has changed since. Run memgap advise again." >&2; false; }
"#;
const NO_CHANGE: &str = "# There is nothing to patch.\n";

#[derive(Clone, Copy)]
enum Direction {
    Apply,
    Undo,
}

/// `cluster_flags` send the commands to the cluster that was read.
pub fn script(report: &Report, cluster_flags: &[String]) -> Written {
    let mut written = Written::default();
    let mut has_commands = false;
    for plan in plans(report) {
        let name = format!(" {}/{}", plan.advised.namespace, plan.advised.workload.name);
        let on_failure = format!(" ||\n  failed=\"$failed\"{}", quoted(&plain(&name)));
        written.text += &format!("\n{}", section(&plan, cluster_flags, &on_failure));
        match obstacle(&plan) {
            Some(why) => written.warn(format!("{} is left alone. {why}.", title(plan.advised))),
            None => has_commands = true,
        }
    }
    written.text = if has_commands {
        format!("{HEADER}{}{FOOTER}", written.text)
    } else {
        format!("{NO_CHANGE}{}", written.text)
    };
    written
}

/// One workload's commands, or the figures to change at its source. None if nothing changes.
pub fn exact_change(advised: &Advised) -> Option<String> {
    Some(section(&Plan::of(advised)?, &[], ""))
}

fn section(plan: &Plan<'_>, cluster_flags: &[String], on_failure: &str) -> String {
    let mut text = comment(&title(plan.advised));
    let obstacle = obstacle(plan);
    text.extend(obstacle.iter().map(|why| comment(&format!("{why}:"))));
    text.extend(
        words::changes(plan)
            .iter()
            .map(|line| comment(&format!("  {line}"))),
    );
    if obstacle.is_none() {
        let apply = commands(plan, Direction::Apply, cluster_flags).join(" &&\n  ");
        let undo = commands(plan, Direction::Undo, cluster_flags).join(" && ");
        text += &format!("{apply}{on_failure}\n# To undo it:\n{}", comment(&undo));
    }
    text
}

fn obstacle(plan: &Plan<'_>) -> Option<String> {
    let objects = || plan.edits.iter().map(|edit| edit.object);
    let own_manager = plan.advised.origins.managed_by.as_ref();
    if let Some(manager) =
        own_manager.or_else(|| objects().find_map(|object| object.manager.as_ref()))
    {
        return Some(managed_at_source(manager));
    }
    let unknown = objects().find(|object| Kind::named(&object.kind).is_none());
    let unread = objects().find(|object| !object.was_read);
    unknown
        .map(words::unknown_kind)
        .or(unread.map(words::unread))
}

/// The autoscaler's patch is tried out first, so that the workload isn't patched without it.
fn commands(plan: &Plan<'_>, direction: Direction, cluster_flags: &[String]) -> Vec<String> {
    let command = |edit: &Edit<'_>| {
        let kind = Kind::named(&edit.object.kind)?;
        let mut words = vec![
            format!(
                "{}.{}.{}/{}",
                kind.plural, kind.version, kind.group, edit.object.name
            ),
            format!("--namespace={}", plan.advised.namespace),
        ];
        words.extend_from_slice(cluster_flags);
        words.extend([
            "--type=json".to_owned(),
            "-p".to_owned(),
            operations(edit, direction).to_string(),
        ]);
        let words: Vec<String> = words.iter().map(|word| quoted(&plain(word))).collect();
        Some(format!("kubectl patch {}", words.join(" ")))
    };
    let patches: Vec<String> = plan.edits.iter().filter_map(command).collect();
    let trials = patches
        .iter()
        .skip(1)
        .map(|patch| format!("{patch} --dry-run=server >/dev/null"));
    trials.chain(patches.iter().cloned()).collect()
}

fn operations(edit: &Edit<'_>, direction: Direction) -> Value {
    let (today, advised) = (edit.object.tree(), edit.after());
    let mut scopes: Vec<&[Step]> = edit
        .changes
        .iter()
        .map(|change| scope(change, &today))
        .collect();
    let all = scopes.clone();
    scopes.retain(|inner| {
        !all.iter()
            .any(|outer| outer.len() < inner.len() && inner.starts_with(outer))
    });
    scopes.dedup();
    let (from, to) = match direction {
        Direction::Apply => (&today, &advised),
        Direction::Undo => (&advised, &today),
    };
    let mut operations = Vec::new();
    for scope in scopes {
        let path = pointer(scope);
        // Testing for null tests that it is missing.
        let own_test = json!({"op": "test", "path": path, "value": from.pointer(&path)});
        let write = match to.pointer(&path) {
            Some(value) => json!({"op": "add", "path": path, "value": value}),
            None => json!({"op": "remove", "path": path}),
        };
        for operation in tests_of_entries(scope).into_iter().chain([own_test, write]) {
            if !operations.contains(&operation) {
                operations.push(operation);
            }
        }
    }
    operations.into()
}

/// What a change tests and writes: its figure, the first missing object above that, or the list that it reshapes.
fn scope<'a>(change: &'a Change, today: &Value) -> &'a [Step] {
    let path = &change.figure.path;
    if matches!(change.figure.what, What::Metric(_)) {
        return &path[..path.len() - 1];
    }
    let mut prefixes = (1..path.len()).map(|length| &path[..length]);
    prefixes
        .find(|prefix| today.pointer(&pointer(prefix)).is_none())
        .unwrap_or(path)
}

/// A path has an entry's index, so these test that it is still the same container or metric.
fn tests_of_entries(path: &[Step]) -> Vec<Value> {
    let mut tests = Vec::new();
    for (position, step) in path.iter().enumerate() {
        if let Step::Item { marks, .. } = step {
            tests.extend(marks.iter().map(|(keys, value)| {
                let path = format!("{}/{}", pointer(&path[..=position]), keys.join("/"));
                json!({"op": "test", "path": path, "value": value})
            }));
        }
    }
    tests
}

fn comment(text: &str) -> String {
    format!("# {}\n", plain(text))
}

fn quoted(word: &str) -> String {
    if word
        .chars()
        .all(|each| each.is_ascii_alphanumeric() || "-_./=:@".contains(each))
    {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
