//! The direction of imports in `src/`, as `docs/development.md` gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::support::repo;

const LAYERS: [&str; 9] = [
    "model", "memory", "hpa", "sources", "past", "report", "exporter", "inputs", "commands",
];
/// The arithmetic, which knows nothing of where its figures come from.
const ARITHMETIC: [&str; 5] = [
    "model",
    "memory",
    "hpa",
    "commands::advise::sizing",
    "commands::advise::workload",
];
/// Signs of I/O or of a clock.
const EFFECTS: [&str; 10] = [
    "std::fs",
    "std::net",
    "std::env",
    "tokio::",
    "stdout(",
    "stderr(",
    "println!",
    "Timestamp::now",
    "Instant::now",
    "SystemTime::now",
];

type Module = Vec<String>;

/// The text of each file by its module, without comments and tests.
fn sources() -> BTreeMap<Module, String> {
    let mut files = BTreeMap::new();
    add_folder(&repo("src"), &[], &mut files);
    let test_only: Vec<Module> = files
        .iter()
        .flat_map(|(module, text)| test_modules(module, text))
        .collect();
    files.retain(|module, _| !test_only.iter().any(|test| module.starts_with(test)));
    assert!(files.len() > 100);
    files
        .into_iter()
        .map(|(module, text)| (module, without_tests_and_comments(&text)))
        .collect()
}

fn add_folder(folder: &Path, module: &[String], files: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own = if name == "mod" || name == "main" {
            module.to_vec()
        } else {
            [module, &[name]].concat()
        };
        if path.is_dir() {
            add_folder(&path, &own, files);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.insert(own, fs::read_to_string(path).unwrap());
        }
    }
}

/// Those declared as `#[cfg(test)] mod name;`.
fn test_modules(parent: &Module, text: &str) -> Vec<Module> {
    let declarations = text
        .split("#[cfg(test)]\n")
        .skip(1)
        .filter_map(|rest| rest.lines().next()?.strip_suffix(';'));
    let names = declarations.filter_map(|line| line.split_once("mod "));
    names
        .map(|(_, name)| [parent, &[name.to_owned()][..]].concat())
        .collect()
}

fn without_tests_and_comments(text: &str) -> String {
    let code = text
        .lines()
        .take_while(|line| !line.ends_with("mod tests {"));
    code.filter(|line| !line.trim_start().starts_with("//"))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Every path in the text, with the braces of a `use` multiplied out.
fn paths(text: &str) -> Vec<Vec<&str>> {
    let (mut found, mut prefixes, mut path) = (Vec::new(), Vec::<Vec<&str>>::new(), Vec::new());
    let mut rest = text;
    while let Some(start) = rest.find(|c: char| c.is_alphabetic() || c == '_') {
        for _ in rest[..start].matches('}') {
            prefixes.pop();
        }
        rest = &rest[start..];
        let (word, after) = rest.split_at(
            rest.find(|c: char| !c.is_alphanumeric() && c != '_')
                .unwrap_or(rest.len()),
        );
        if path.is_empty() {
            path = prefixes.last().cloned().unwrap_or_default();
        }
        path.push(word);
        if after.starts_with("::{") {
            prefixes.push(std::mem::take(&mut path));
        } else if !after.starts_with("::") || after.starts_with("::<") || after.starts_with("::*") {
            found.push(std::mem::take(&mut path));
        }
        rest = after;
    }
    found.retain(|path| path.len() > 1);
    found
}

/// The other files that a file names.
fn imports(module: &Module, text: &str, all: &BTreeMap<Module, String>) -> BTreeSet<Module> {
    let mut imported = BTreeSet::new();
    for path in paths(text) {
        let mut target = module.clone();
        for word in path {
            match word {
                "crate" => target.clear(),
                "super" => drop(target.pop()),
                "self" => {}
                name if all.contains_key(&[&target[..], &[name.to_owned()]].concat()) => {
                    target.push(name.to_owned())
                }
                _ => break,
            }
        }
        imported.insert(target);
    }
    imported.remove(module);
    imported
}

fn graph() -> BTreeMap<Module, BTreeSet<Module>> {
    let all = sources();
    all.iter()
        .map(|(module, text)| (module.clone(), imports(module, text, &all)))
        .collect()
}

fn layer(module: &Module) -> usize {
    let Some(folder) = module.first() else {
        return LAYERS.len();
    };
    LAYERS
        .iter()
        .position(|layer| layer == folder)
        .unwrap_or_else(|| unreachable!("{folder} is not a layer"))
}

#[test]
fn the_reader_of_imports_sees_every_form() {
    let all = sources();
    let module = vec!["model".to_owned(), "pod".to_owned()];
    let text = "use crate::{commands, hpa::{spread::Spread, timeline}}; use super::units::*; crate::report::screen::f();";
    let found: Vec<String> = imports(&module, text, &all)
        .iter()
        .map(|each| each.join("::"))
        .collect();
    assert_eq!(
        found,
        [
            "commands",
            "hpa::spread",
            "hpa::timeline",
            "model::units",
            "report::screen"
        ]
    );
}

fn is_in(module: &Module, folder: &str) -> bool {
    format!("{}::", module.join("::")).starts_with(&format!("{folder}::"))
}

fn is_arithmetic(module: &Module) -> bool {
    ARITHMETIC.iter().any(|folder| is_in(module, folder))
}

fn command(module: &Module) -> Option<&String> {
    module.get(1).filter(|_| is_in(module, "commands"))
}

fn assert_no_import(is_wrong: impl Fn(&Module, &Module) -> bool) {
    let mut wrong = Vec::new();
    for (module, imported) in graph() {
        for other in imported.iter().filter(|other| is_wrong(&module, other)) {
            wrong.push(format!(
                "{} imports {}",
                module.join("::"),
                other.join("::")
            ));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_folder_imports_only_from_those_before_it() {
    assert_no_import(|module, other| layer(other) > layer(module));
}

#[test]
fn the_arithmetic_imports_nothing_that_reads() {
    let readers = [
        "sources",
        "past",
        "exporter",
        "inputs",
        "commands::advise::read",
    ];
    assert_no_import(|module, other| {
        is_arithmetic(module) && readers.iter().any(|folder| is_in(other, folder))
    });
}

#[test]
fn no_command_imports_from_another() {
    assert_no_import(|module, other| match (command(module), command(other)) {
        (Some(own), Some(other)) => own != other,
        _ => false,
    });
}

#[test]
fn no_files_import_each_other() {
    let mut graph = graph();
    // A file that imports none of those left, or that none of them imports, is in no cycle.
    loop {
        let imported: BTreeSet<Module> = graph.values().flatten().cloned().collect();
        let left: BTreeSet<Module> = graph.keys().cloned().collect();
        graph.retain(|module, others| imported.contains(module) && !others.is_disjoint(&left));
        if graph.len() == left.len() {
            break;
        }
    }
    let in_cycles: Vec<String> = graph.keys().map(|module| module.join("::")).collect();
    assert_eq!(in_cycles, [""; 0]);
}

#[test]
fn the_arithmetic_and_the_reports_do_no_io_and_read_no_clock() {
    let mut wrong = Vec::new();
    for (module, text) in sources() {
        let is_report = is_in(&module, "report") && !is_in(&module, "report::print");
        if is_arithmetic(&module) || is_report {
            let effects = EFFECTS.iter().filter(|effect| text.contains(**effect));
            wrong.extend(effects.map(|effect| format!("{} has {effect}", module.join("::"))));
        }
    }
    assert_eq!(wrong, [""; 0]);
}
