//! Makes the manual's tables of flags and metrics from the code. With MEMGAP_WRITE_DOCS=1 it saves them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::{Arg, Command, ValueEnum};

use crate::exporter::metrics::catalogue::{self, Entry};

const METRIC_PAGES: [&str; 2] = ["metrics.md", "hpa-metrics.md"];
const MARK: &str = "<!-- generated: ";

fn path(page: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(page)
}

fn read(page: &str) -> String {
    fs::read_to_string(path(page)).unwrap()
}

fn check(page: &str, wanted: &str) {
    if env::var_os("MEMGAP_WRITE_DOCS").is_some() {
        fs::write(path(page), wanted).unwrap();
    }
    assert!(
        read(page) == wanted,
        "docs/{page} is out of date: run `MEMGAP_WRITE_DOCS=1 cargo test manuals_tables`"
    );
}

/// A flag with the same entry in the help of each of these commands.
struct Flag {
    cells: String,
    commands: Vec<String>,
}

/// All of the page after its mark is generated: a table for each heading of the help.
pub fn check_flags(program: &Command) {
    let mut sections: Vec<(String, Vec<Flag>)> = Vec::new();
    for command in program.get_subcommands() {
        let arguments = command.get_arguments().chain(program.get_arguments());
        for argument in arguments.filter(|argument| argument.get_long().is_some()) {
            let heading = argument.get_help_heading().unwrap_or("Options");
            if !sections.iter().any(|(each, _)| each == heading) {
                sections.push((heading.to_owned(), Vec::new()));
            }
            let section = sections.iter_mut().find(|(each, _)| each == heading);
            add_flag(&mut section.unwrap().1, argument, command.get_name());
        }
    }
    sections.sort_by_key(|(heading, _)| heading != "Options");

    let page = read("flags.md");
    let (introduction, _) = page.split_once(MARK).unwrap();
    let mut wanted = format!("{introduction}{MARK}all below -->\n");
    for (heading, flags) in sections {
        wanted += &format!("\n## {heading}\n\n");
        wanted += "| Flag | Default | Meaning | Commands |\n|---|---|---|---|\n";
        for Flag { cells, commands } in flags {
            wanted += &format!("| {cells} | {} |\n", commands.join(", "));
        }
    }
    check("flags.md", &wanted);
}

fn add_flag(flags: &mut Vec<Flag>, argument: &Arg, command: &str) {
    let cells = [spelling(argument), default(argument), meaning(argument)].join(" | ");
    match flags.iter_mut().find(|flag| flag.cells == cells) {
        Some(flag) => flag.commands.push(command.to_owned()),
        None => flags.push(Flag {
            cells,
            commands: vec![command.to_owned()],
        }),
    }
}

fn spelling(argument: &Arg) -> String {
    let short = argument.get_short().map(|letter| format!("`-{letter}`, "));
    let value = match argument.get_value_names() {
        Some([name, ..]) if argument.get_action().takes_values() => format!(" {name}"),
        _ => String::new(),
    };
    let long = argument.get_long().unwrap();
    format!("{}`--{long}{value}`", short.unwrap_or_default())
}

fn default(argument: &Arg) -> String {
    let variable = argument
        .get_env()
        .map(|name| format!("`${}`", name.display()));
    let values = argument.get_default_values().iter();
    let values = values.map(|value| format!("`{}`", value.display()));
    let defaults: Vec<String> = variable.into_iter().chain(values).collect();
    defaults.join(", or else ")
}

fn meaning(argument: &Arg) -> String {
    let help = argument.get_help().unwrap().to_string();
    let choices = argument.get_possible_values();
    if choices.is_empty() || !argument.get_action().takes_values() {
        return help;
    }
    let names: Vec<String> = choices
        .iter()
        .map(|choice| format!("`{}`", choice.get_name()))
        .collect();
    format!("{help}. One of {}", names.join(", "))
}

/// A mark names the prefixes of the table below it, and a metric goes with its longest prefix.
/// The labels after a name and the last column are written by hand, and are kept.
pub fn check_metrics() {
    let pages = METRIC_PAGES.map(read).concat();
    let prefixes: Vec<&str> = pages.lines().flat_map(marked_prefixes).collect();
    let mut tables: BTreeMap<&str, Vec<Entry>> = BTreeMap::new();
    for entry in catalogue::all() {
        let fitting = prefixes.iter().filter(|each| entry.name.starts_with(*each));
        let longest = fitting.max_by_key(|prefix| prefix.len()).unwrap();
        tables.entry(longest).or_default().push(entry);
    }
    for page in METRIC_PAGES {
        let text = read(page);
        let paragraphs: Vec<String> = text
            .trim_end()
            .split("\n\n")
            .map(|paragraph| regenerate(paragraph, &tables))
            .collect();
        check(page, &(paragraphs.join("\n\n") + "\n"));
    }
}

fn marked_prefixes(line: &str) -> Vec<&str> {
    let inside = line
        .strip_prefix(MARK)
        .and_then(|rest| rest.strip_suffix(" -->"));
    inside.unwrap_or_default().split_whitespace().collect()
}

fn regenerate(paragraph: &str, tables: &BTreeMap<&str, Vec<Entry>>) -> String {
    let mark = paragraph.lines().next().unwrap_or_default();
    let entries: Vec<&Entry> = marked_prefixes(mark)
        .into_iter()
        .flat_map(|prefix| &tables[prefix])
        .collect();
    if entries.is_empty() {
        return paragraph.to_owned();
    }
    let has_groups = entries.iter().any(|entry| entry.group.is_some());
    let heading = if has_groups {
        "| Metric | Group | Meaning | Notes |\n|---|---|---|---|"
    } else {
        "| Metric | Meaning | Notes |\n|---|---|---|"
    };
    let mut table = format!("{mark}\n{heading}");
    for entry in entries {
        let (name, notes) = written_by_hand(paragraph, &entry.name);
        let group = has_groups.then(|| group_name(entry));
        let cells = [
            Some(format!("`{name}`")),
            group,
            Some(entry.help.trim_end_matches('.').to_owned()),
            Some(notes.to_owned()),
        ];
        let cells: Vec<String> = cells.into_iter().flatten().collect();
        table += &format!("\n| {} |", cells.join(" | "));
    }
    table
}

fn group_name(entry: &Entry) -> String {
    let value = entry.group.and_then(|group| group.to_possible_value());
    value.map_or_else(String::new, |value| format!("`{}`", value.get_name()))
}

/// The name with its own labels, and the notes.
fn written_by_hand<'a>(table: &'a str, name: &'a str) -> (&'a str, &'a str) {
    for row in table.lines() {
        let cells: Vec<&str> = row.trim_matches('|').split('|').map(str::trim).collect();
        let labelled = cells[0].trim_matches('`');
        if labelled.split('{').next() == Some(name) {
            return (labelled, cells[cells.len() - 1]);
        }
    }
    (name, "")
}
