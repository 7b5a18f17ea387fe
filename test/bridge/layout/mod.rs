//! The rules about the source tree that the manual states.

mod imports;

use std::path::Path;

use regex::Regex;

use crate::support::{ROOT, cases};

/// The rooms from the top down. Those in one row may import from each other, in one direction.
const LAYERS: [&[&str]; 11] = [
    &["main"],
    &["bridge", "module"],
    &["tools"],
    &["tasks", "reorganise"],
    &["transaction", "history"],
    &["search", "agenda"],
    &["workspace"],
    &["editor", "disk"],
    &["patch", "document"],
    &["org", "markdown"],
    &["text", "dates", "error"],
];
const TEXT_CORE: [&str; 7] = ["patch", "document", "org", "markdown", "text", "dates", "error"];

fn files(folder: &str) -> impl Iterator<Item = (String, String)> {
    let root = Path::new(ROOT).join(folder);
    let entries = walkdir::WalkDir::new(&root)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    entries.map(move |entry| {
        (
            entry.path().strip_prefix(&root).unwrap().display().to_string(),
            String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).into(),
        )
    })
}

/// Each import that points up the map, and each circle: of files, or of whole rooms.
fn faults(sources: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let layer = |room: &String| {
        let found = LAYERS.iter().position(|names| names.contains(&room.as_str()));
        found.unwrap_or_else(|| panic!("{room} is not on the map"))
    };
    let (graph, mut rooms, mut faults) =
        (imports::graph(sources), imports::Graph::new(), Vec::new());
    for (module, used) in graph.iter().filter(|(module, _)| !module.is_empty()) {
        let room = rooms.entry(module[..1].to_vec()).or_default();
        for other in used.iter().filter(|other| !other.is_empty() && other[0] != module[0]) {
            room.insert(other[..1].to_vec());
            if layer(&other[0]) < layer(&module[0]) {
                faults.push(format!("{} imports from {}", module.join("::"), other.join("::")));
            }
        }
    }
    for circle in [imports::circles(&graph), imports::circles(&rooms)] {
        faults.extend((!circle.is_empty()).then(|| format!("a circle of {}", circle.join(", "))));
    }
    faults
}

#[test]
fn imports_point_down_and_form_no_circle() {
    assert_eq!(faults(files("src")), [""; 0]);
    for (name, text) in files("src") {
        assert!(name.starts_with("module") || !text.contains("emacs::"), "{name} knows Emacs");
        // Either would let an import past the check.
        assert!(!text.contains("extern crate") && !text.contains("#[path"), "{name}");
    }
}

fn faults_in(sources: &[(&str, &str)]) -> Vec<String> {
    faults(sources.iter().map(|(name, text)| (name.to_string(), text.to_string())))
}

#[test]
fn an_upward_import_is_found_in_any_form() {
    for import in [
        "use crate::tools::Tool;",
        "pub use crate::tools::Tool;",
        "use crate::{error::Error, tools::{self, Tool}};",
        "use {crate::tools as up};",
        "use super::super::tools::*;",
        "use crate::*;",
        "use crate as root; type T = root::tools::Tool;",
        "mod inner { use super::super::super::tools; }",
        "fn f() { dbg!(crate :: tools :: all()); }",
    ] {
        let sources =
            [("text/mod.rs", ""), ("text/diff.rs", import), ("tools/mod.rs", ""), ("error.rs", "")];
        assert!(faults_in(&sources).contains(&"text::diff imports from tools".into()), "{import}");
    }
    let harmless = "// use crate::tools;\nconst A: &str = \"crate::tools\";";
    assert_eq!(
        faults_in(&[("text/mod.rs", harmless), ("tools/mod.rs", "use crate::text;")]),
        [""; 0]
    );
}

#[test]
fn a_circle_is_found_inside_a_room_and_between_rooms() {
    let room =
        |parent, a, b| faults_in(&[("org/mod.rs", parent), ("org/a.rs", a), ("org/b.rs", b)]);
    assert_eq!(
        room("pub use a::A;", "use super::b::B;", "use crate::org::A;"),
        ["a circle of org::a, org::b"]
    );
    assert_eq!(room("struct O(a::A);", "use super::O;", ""), ["a circle of org, org::a"]);
    assert_eq!(room("pub use a::A; struct O;", "use super::O;", "use super::A;"), [""; 0]);
    let rooms = [
        ("text/mod.rs", ""),
        ("text/a.rs", "use crate::error;"),
        ("error.rs", "use crate::text::X;"),
    ];
    assert_eq!(faults_in(&rooms), ["a circle of error, text"]);
}

#[test]
fn the_text_core_names_no_tool() {
    let is_core = |name: &str| TEXT_CORE.contains(&name.split(['/', '.']).next().unwrap());
    for (name, text) in files("src").filter(|(name, _)| is_core(name)) {
        // Some of Org's own functions, which comments name, begin with a tool's name.
        let words = text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
        for word in words.filter(|word| word.contains(['-', '_'])) {
            assert!(
                org_mcp::tools::all().iter().all(|tool| tool.name != word),
                "{name} names {word}"
            );
        }
    }
}

#[test]
fn no_source_file_is_over_500_lines() {
    let lisp = files("lisp").filter(|(name, _)| name.ends_with(".el"));
    for (name, text) in files("src").chain(files("embedder/src")).chain(lisp) {
        assert!(text.lines().count() <= 500, "{name} should be split");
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
