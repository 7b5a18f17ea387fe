//! This model test makes random moves, renames, extractions and merges.
//!
//! Each node and each link is first given a word of its own, which travels with it. After every
//! step a link must lead to the word that it led to, and nothing but links may have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use org_mcp::document::{Document, Format};
use org_mcp::editor::{Context, Editor, Lisp, Settings};
use org_mcp::error::{Code, Result};
use org_mcp::text::{self, Edit};
use org_mcp::workspace::resolver::{Resolution, Resolver};
use org_mcp::workspace::{Node, Note, Workspace};
use regex::Regex;
use serde_json::{Value, json};

use super::collections::{self, FOLDERS, STEMS};
use crate::support::generated::Dice;
use crate::support::{Notes, Tried, code, init, lisp_string, real_files};

static LINK_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ (link\d+word)").unwrap());
static NODE_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"node\d+word").unwrap());

/// The notes are plain UTF-8, so reading them needs no Emacs.
struct NoEmacs;

impl Lisp for NoEmacs {
    /// A note whose first line names UTF-8 as its encoding is given to Emacs to decode.
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value> {
        assert_eq!(function, "org-mcp--decode-file");
        Ok(std::fs::read_to_string(arguments[0].as_str().unwrap()).unwrap().into())
    }

    fn call_for_bytes(&self, function: &str, _: &[Value]) -> Result<Vec<u8>> {
        Err(Code::EmacsUnavailable.error(function))
    }
}

fn is_note(name: &str) -> bool {
    name.ends_with(".md") || name.ends_with(".org")
}

/// Gives each node and each link of `notes` its word.
fn mark(notes: &Notes) {
    let mut numbers = 0..;
    for name in notes.snapshot().into_keys().filter(|name| is_note(name)) {
        let document = Document::new(notes.read(&name) + "\n", Format::of(Path::new(&name)));
        let mut word = |kind: &str| format!("{kind}{}word", numbers.next().unwrap());
        let mut edits = Vec::new();
        for node in document.outline.nodes() {
            edits.push(Edit::insert(document.heading(node).meta_end, word("node") + "\n\n"));
        }
        // A word after a definition would make text of it.
        for link in
            document.links().iter().filter(|it| !document.text[it.span.clone()].contains("]: "))
        {
            edits.push(Edit::insert(link.span.end, format!(" {}", word("link"))));
        }
        edits.sort_by_key(|edit| edit.range.start);
        notes.write(&name, text::apply(&document.text, &edits));
    }
}

/// What the test sees of the notes at one moment.
struct Observed {
    notes: Vec<Arc<Note>>,
    /// Each link's word and text, and the text that it leads to, if any.
    links: Vec<(String, String, Option<String>)>,
}

fn observe(notes: &Notes) -> Observed {
    let settings = Settings {
        home: notes.home.clone(),
        allowed_files: vec![notes.dir.clone()],
        attach_directory: "data/".into(),
        crypt_matcher: "crypt".into(),
        ..Settings::default()
    };
    Workspace::begin(Context { settings, ..Context::default() }, Editor(&NoEmacs)).unwrap();
    let workspace = Workspace::new(Editor(&NoEmacs));
    let all = workspace.all_notes().unwrap();
    let (resolver, mut links) = (Resolver::new(&workspace, &all), Vec::new());
    for note in &all.notes {
        for link in note.document.links() {
            let text = &note.document.text;
            let Some(word) = LINK_WORD.captures(&text[link.span.end..]) else { continue };
            let start = resolver.destination(note, link);
            let target = match (start, resolver.resolve(note, link)) {
                (Some(Resolution::Found(start)), _) => match resolver.anchor(start, &link.anchor) {
                    Resolution::Found(Node { note, index }) => {
                        NODE_WORD.find(note.document.own_text(index)).map(|it| it.as_str().into())
                    }
                    _ => None,
                },
                (_, Resolution::Attachment(path)) => std::fs::read_to_string(path).ok(),
                _ => None,
            };
            links.push((word[1].into(), text[link.span.clone()].into(), target));
        }
    }
    Observed { notes: all.notes.to_vec(), links }
}

/// The text of `note` without its links and its other paths.
fn without_links(note: &Note) -> String {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?im)^#\+(setupfile|include):.*|^\[[^^\]]+\]: .*|(src|href)="[^"]*"|<$"#)
            .unwrap()
    });
    let text = &note.document.text;
    let removal = |link: &org_mcp::text::link::Link| {
        Edit::replace(
            link.span.start - usize::from(text[..link.span.start].ends_with('<'))..link.span.end,
            "",
        )
    };
    let removals = Vec::from_iter(note.document.links().iter().map(removal));
    PATH.replace_all(&text::apply(text, &removals), "").into()
}

/// The lines of the bodies of `notes`, without links and without what a label gets to be unique.
fn body_lines<'a>(notes: impl Iterator<Item = &'a Arc<Note>>) -> BTreeSet<String> {
    static SUFFIX: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(-\d+)+\]").unwrap());
    let mut lines = BTreeSet::new();
    for note in notes {
        let document = Document::new(without_links(note), note.document.format());
        let bodies = document.outline.nodes().flat_map(|node| document.body(node).lines());
        lines.extend(bodies.map(|line| SUFFIX.replace_all(line.trim_end(), "]").into_owned()));
    }
    lines
}

/// Returns the arguments of a random call, and the files whose text it may change besides links.
fn step(dice: &mut Dice, notes: &Notes, seen: &Observed) -> (Value, Vec<String>) {
    let mut pick = || {
        let note = &seen.notes[dice.below(seen.notes.len())];
        Node::new(note, text::NodeIndex(dice.below(note.document.outline.nodes().len())))
    };
    let (node, other) = (pick(), pick());
    let (file, path) = (node.note.file().into_owned(), &node.note.path);
    let extension = path.extension().unwrap().to_str().unwrap();
    let to = format!("{}{}.{extension}", dice.pick(FOLDERS), dice.pick(STEMS));
    let both = |other: String| vec![file.clone(), other];
    match dice.below(7) {
        0 | 1 => (json!({"uri": file, "to": to}), vec![]),
        2 => {
            let to = format!("{}{}", dice.pick(FOLDERS), dice.pick("a|b|c"));
            (json!({"uri": path.parent(), "to": to}), vec![])
        }
        3 if node.index.is_heading() => {
            (json!({"uri": node.path_uri(), "to": to}), both(notes.path(&to)))
        }
        4 => (json!({"uri": file, "into": other.path_uri()}), both(other.note.file().into())),
        5 if node.index.is_heading() => (
            json!({"uri": node.path_uri(), "into": other.path_uri()}),
            both(other.note.file().into()),
        ),
        _ => (
            json!({"uri": node.path_uri(), "title": dice.pick("Goals|Pots|New title")}),
            vec![file],
        ),
    }
}

#[derive(Default)]
struct Counts {
    steps: Tried,
    links: Tried,
    mended: Tried,
}

/// Makes `steps` random calls, checks each, and undoes them all. Gives how many links were reported as broken.
fn check(notes: &Notes, seed: u64, steps: usize, counts: &Counts) -> usize {
    mark(notes);
    let mut client = notes.client_with(&format!("{} {}", init::NO_REWRITING, init::NO_INDEXING));
    let (mut dice, mut seen, mut history, mut reported) =
        (Dice(seed << 40), observe(notes), Vec::new(), 0);
    for _ in 0..steps {
        let (files, (arguments, involved)) = (notes.snapshot(), step(&mut dice, notes, &seen));
        let result = client.call("org-move-note", arguments.clone());
        let what = format!("seed {seed}: {arguments} gave {result}");
        if result["change"].is_null() {
            assert!(!["INTERNAL_ERROR", "WRITE_FAILED"].contains(&code(&result)), "{what}");
            assert!(notes.snapshot() == files, "{what}");
            continue;
        }
        let now = observe(notes);
        let broken = result["broken_links"].as_array().cloned().unwrap_or_default();
        // A footnote that two files need is copied, and so is the word of a link in it.
        let mut before: BTreeMap<_, Vec<_>> = BTreeMap::new();
        seen.links
            .iter()
            .for_each(|(word, _, target)| before.entry(word).or_default().push(target));
        let words = |links: &'_ [(String, String, _)]| {
            BTreeSet::from_iter(links.iter().map(|it| it.0.clone()))
        };
        assert_eq!(
            words(&now.links).symmetric_difference(&words(&seen.links)).next(),
            None,
            "{what}"
        );
        for (word, text, target) in
            now.links.iter().filter(|(word, ..)| !before[word].contains(&&None))
        {
            let is_reported = broken.iter().any(|it| it["link"] == **text);
            assert!(
                before[word].contains(&target) || is_reported,
                "{text} {word} left {:?}; {what}",
                before[word]
            );
            reported += usize::from(!before[word].contains(&target));
            counts.links.add(1);
        }
        let is_involved = |note: &&Arc<Note>| involved.contains(&note.file().into_owned());
        let texts = BTreeSet::from_iter(now.notes.iter().map(|note| without_links(note)));
        for note in seen.notes.iter().filter(|note| !is_involved(note)) {
            assert!(texts.contains(&without_links(note)), "{} changed; {what}", note.file());
        }
        let (old, new) =
            (body_lines(seen.notes.iter().filter(is_involved)), body_lines(now.notes.iter()));
        assert_eq!(old.difference(&new).next(), None, "{what}");

        counts.steps.add(1);
        counts.mended.add(result["links_updated"].as_u64().unwrap() as usize);
        history.push((result["change"].clone(), files));
        seen = now;
    }
    for (change, files) in history.into_iter().rev() {
        client.ok("org-undo", json!({"change": change}));
        let now = notes.snapshot();
        for name in now.keys().chain(files.keys()) {
            let [found, wanted] =
                [&now, &files].map(|all| all.get(name).map(|it| it.escape_ascii().to_string()));
            assert_eq!(found, wanted, "seed {seed}: {name} after undoing {change}");
        }
    }
    reported
}

fn generated(extension: &str) -> (Counts, usize) {
    let (counts, mut reported) = (Counts::default(), 0);
    for seed in 1..=4 {
        let notes = Notes::new(&[]);
        collections::write(&notes, seed, extension);
        reported += check(&notes, seed, 20, &counts);
    }
    counts.steps.assert_at_least(40, "changes");
    counts.links.assert_at_least(4_000, "links compared");
    counts.mended.assert_at_least(150, "links mended");
    println!("{reported} links reported as broken");
    (counts, reported)
}

#[test]
fn generated_org_keeps_every_link() {
    assert_eq!(generated("org").1, 0);
}

/// Markdown has no link to a heading whose path of titles also fits an earlier one.
#[test]
fn generated_markdown_keeps_every_link_or_reports_it() {
    assert!(generated("md").1 < 20);
}

#[test]
fn real_notes_keep_every_link() {
    let counts = Counts::default();
    for kind in ["org", "markdown"] {
        let notes = Notes::new(&[]);
        for file in real_files(kind) {
            let Ok(text) = std::fs::read_to_string(&file) else { continue };
            let parts = Vec::from_iter(file.iter().map(|part| part.to_str().unwrap()));
            let top = parts.iter().rposition(|part| [kind, "examples"].contains(part)).unwrap();
            notes.write(
                &parts[top + 1..].join("/"),
                text.trim_start_matches('\u{feff}').replace('\r', ""),
            );
        }
        assert_eq!(check(&notes, 7, 25, &counts), 0);
    }
    counts.steps.assert_at_least(12, "changes");
}

/// Org itself follows each link, before and after some moves.
#[test]
fn org_follows_the_mended_links() {
    let notes = Notes::new(&[]);
    collections::write(&notes, 1, "org");
    mark(&notes);
    let follow = || {
        notes.ask_oracle(
            "links",
            &format!("(oracle-follow-links {})", lisp_string(notes.dir.to_str().unwrap())),
        )
    };
    let (before, mut dice) = (follow(), Dice(5 << 40));
    let mut client = notes.client_with(init::NO_INDEXING);
    for _ in 0..20 {
        client.call("org-move-note", step(&mut dice, &notes, &observe(&notes)).0);
    }
    let (after, compared) = (follow(), Tried::default());
    for (link, node) in before.as_object().unwrap() {
        // Only later versions of Org can search in the entry that an ID names.
        if after[link] != "unsupported" && node != "unsupported" {
            assert_eq!(&after[link], node, "{link}");
            compared.add(1);
        }
    }
    compared.assert_at_least(50, "links that Org followed");
}
