//! The rules about the source tree that the manual states.

use std::path::Path;

use regex::Regex;

use crate::support::{ROOT, cases};

const LAYERS: [&[&str]; 12] = [
    &["bridge"],
    &["module"],
    &["tools"],
    &["transaction"],
    &["history"],
    &["disk"],
    &["index"],
    &["editor"],
    &["patch"],
    &["document"],
    &["markdown", "org"],
    &["error", "text"],
];

fn files(folder: &str) -> impl Iterator<Item = (String, String)> {
    let root = Path::new(ROOT).join(folder);
    let entries = walkdir::WalkDir::new(&root)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    entries.map(move |entry| {
        (
            entry.path().strip_prefix(&root).unwrap().display().to_string(),
            std::fs::read_to_string(entry.path()).unwrap(),
        )
    })
}

#[test]
fn imports_point_down() {
    let layer = |path: &str| {
        LAYERS.iter().position(|names| names.contains(&path.split(['/', '.']).next().unwrap()))
    };
    let import = Regex::new(r"crate::(\w+)").unwrap();
    for (name, text) in files("src") {
        let Some(own) = layer(&name) else { continue };
        for (_, [used]) in import.captures_iter(&text).map(|found| found.extract()) {
            assert!(layer(used).is_none_or(|other| other >= own), "{name} uses {used}");
        }
        assert!(name.starts_with("module") || !text.contains("use emacs::"), "{name} knows Emacs");
    }
}

/// The manual names a test by its full path, and may also name a whole file of cases.
#[test]
fn named_tests_exist() {
    let mut known = Vec::new();
    for file in cases::files() {
        let cases = cases::parse(&file.text).unwrap();
        known.extend(cases.iter().map(|case| format!("{}::{}", file.name, case.test_name())));
        known.push(file.name);
    }
    let test = Regex::new(r"#\[test\]\n(?:#.*\n)*fn (\w+)").unwrap();
    for (path, text) in files("test/bridge") {
        let module = path.trim_end_matches(".rs").trim_end_matches("/mod").replace('/', "::");
        known.extend(test.captures_iter(&text).map(|found| format!("{module}::{}", &found[1])));
    }

    let named = Regex::new(r"=([a-z_]+(?:::[a-z0-9_]+)+)=").unwrap();
    let mut count = 0;
    for (page, text) in files("docs") {
        for (_, [name]) in named.captures_iter(&text).map(|found| found.extract()) {
            assert!(known.iter().any(|test| test == name), "{page} names {name}");
            count += 1;
        }
    }
    assert!(count > 40);
}

#[test]
fn only_the_editor_spells_a_lisp_name() {
    for (name, text) in files("src").filter(|(name, _)| !name.starts_with("editor")) {
        assert!(!text.contains("\"org-mcp--"), "{name} names a Lisp function");
    }
}
