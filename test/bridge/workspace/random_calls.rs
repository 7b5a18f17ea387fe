//! No call of any tool reveals what is hidden, or changes what is hidden or protected.
//!
//! The calls are made up from the schemas in `tools/list`, so a new tool is tried without being named.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::{Union, ValueTree};
use serde_json::{Map, Value, json};

use crate::support::{Client, Notes, Tried, code, lisp_string, seeded};

const ROUNDS: usize = 12;
const CALLS_PER_READ: usize = 6;
/// Most random writes are refused. In each round a tool is tried until it has changed something.
const TRIES_PER_WRITE: usize = 50;

/// Each hidden file and entry has a word of its own that begins so. No argument has such a word.
const SECRET: &str = "quokka";

const INIT: &str = r#"(setq org-mcp-hidden '(":private:" "diary" "*-secret.md" "keys/*.txt")
  org-mcp-protected '(":final:" "law" "scans/*.pdf") org-mcp-attachments '("txt") make-backup-files nil
  org-mcp-daily "a.org" org-enforce-todo-dependencies t org-log-done 'time revert-without-query '("")
  org-agenda-custom-commands '(("s" "Search" search "milk") ("m" "Tags" tags "home"))
  org-capture-templates '(("i" "Inbox" entry (file+headline "~/notes/a.org" "Home") "* TODO %? %K")
                          ("h" "Health" entry (id "health") "* %?") ("c" "Clock" item (clock) "%?")
                          ("f" "File" entry (file "~/notes/b.org") "* %?\n%[~/notes/diary/d.org]")
                          ("d" "Diary" entry (file "~/notes/diary/d.org") "* %?")))"#;

const HIDDEN_ENTRY: &str = "** TODO quokkatitle :private:quokkatag:\nSCHEDULED: <2031-03-05 Wed>\n\
    :PROPERTIES:\n:ID: health\n:KIND: quokkavalue\n:END:\nCLOCK: [2021-03-01 Mon 09:00]--[2021-03-01 Mon 10:00] =>  1:00\n\
    milk quokkabody [[id:home][quokkalink]] [[file:b.org]] [[file:quokkalost.org]]\n*** TODO quokkachild\nDEADLINE: <2031-03-05 Wed>\n";
const HIDDEN_SECTION: &str = "## quokkaheading\nmilk quokkasection #Private/health [[m]] [[Home]] ^block\n- [ ] quokkatask 📅 2031-03-05\n";
const FINAL_ENTRY: &str = "** TODO Contract :final:\n:PROPERTIES:\n:ID: contract\n:END:\nmilk [[file:b.org]]\n*** Clause\n";
const FINAL_SECTION: &str = "## Terms\nmilk #final [[m]]\n- [ ] Sign\n";

/// The files that are hidden or protected as a whole.
const CLOSED_FILES: [(&str, &str); 12] = [
    (
        "diary/d.org",
        "* TODO quokkadiary\nSCHEDULED: <2031-03-05 Wed>\nmilk [[id:home]] [[file:../b.org]]\n",
    ),
    ("diary/quokkaname.md", "milk [[m]]\n"),
    ("diary/setup.org", "#+filetags: :quokkasetup:\n#+category: quokkacategory\n"),
    ("sub/x-secret.md", "# quokkaglob\nmilk [[m]]\n"),
    ("p.md", "---\ntags: [private]\naliases: [quokkaalias]\n---\nmilk [[m]] ![[scan.txt]]\n"),
    ("quokkafile.org", "#+filetags: :private:\n* TODO quokkafiletags\nmilk [[file:b.org]]\n"),
    ("data/he/alth/q.txt", "quokkaattached"),
    ("sub/scan.txt", "quokkaembedded"),
    ("law/l.org", "* TODO Law\nmilk [[file:../b.org]]\n"),
    ("scans/signed.pdf", "%PDF"),
    ("keys/quokkakey.txt", "quokkakey"),
    ("law/l.md", "# Law\nmilk [[m]]\n"),
];
const ARCHIVED: &str = "* DONE quokkaarchived\n:PROPERTIES:\n:ARCHIVE_ITAGS: private\n:END:\n";

fn open_files() -> [(&'static str, String); 7] {
    let home = "* TODO Home :home:\n:PROPERTIES:\n:ID: home\n:END:\nmilk\n";
    let shop = "** TODO Shop\nSCHEDULED: <2031-03-05 Wed>\nmilk [[id:health]]\n";
    [
        ("a.org", format!("{home}{HIDDEN_ENTRY}{shop}* Work\n{FINAL_ENTRY}** Report\nmilk\n")),
        ("a.org_archive", ARCHIVED.into()),
        (
            "b.org",
            "#+setupfile: diary/setup.org\n* TODO Garden\nmilk\n#+transclude: [[id:health]]\n"
                .into(),
        ),
        (
            "n.md",
            format!(
                "# Home\nmilk ![[p]] ![[n#^block]]\n{HIDDEN_SECTION}## Shop\nmilk\n{FINAL_SECTION}## Report\n"
            ),
        ),
        ("m.md", "# Garden\nmilk [[n]] [[p]] #home\n- [ ] Dig\n".into()),
        ("sub/s.md", "milk\n".into()),
        ("open.txt", "milk".into()),
    ]
}

const FILES: &str = "a.org|a.org|b.org|b.org|n.md|n.md|m.md|m.md|a.org_archive|p.md|diary/d.org|sub/x-secret.md|\
    law/l.org|law/l.md|new.org|new.md|diary/new.org|law/new.md|quokafile.org";
const FOLDERS: &str = "sub|diary|law|data|data/he|scans|keys|other|other";
const NODES: &str = "a.org#Home|a.org#Shop|a.org#Work|a.org#Report|a.org#Contract|a.org#Clause|b.org#Garden|\
    b.org#Garden|org-id://home|org-id://health|org-id://contract|a.org#quokatitle|a.org#(hidden entry)|n.md#Home|\
    n.md#Shop|n.md#Terms|m.md#Garden|law/l.org#Law|[[n#^block]]|[[p]]|data/he/alth/q.txt|![[scan.txt]]|open.txt";
const TITLES: &str = "Home|Shop|Garden|Work|Report|Terms|Contract|(hidden entry)|quokaheading";
const WORDS: &str = "milk|milk|milk|milk|quokabody|quokasection|quokadiary|quok|q.*|private|final|home|TODO|KIND|\
    * New|# New|```|#+begin_example";

/// The texts that suit an argument, by a part of its name. Any other gets any of the texts above.
const TEXTS: [(&str, &[&str]); 13] = [
    ("uuid", &["home|health|contract"]),
    ("folder", &[FOLDERS]),
    ("file", &[FILES]),
    ("uri", &[NODES, NODES, FILES, FOLDERS]),
    ("title", &[TITLES]),
    ("target", &[TITLES]),
    ("state", &["DONE|TODO"]),
    ("tag", &["private|final|home|Private"]),
    ("template", &["i|i|h|c|d|f"]),
    ("view", &["day|week|s|m|t"]),
    ("date", &["2031-03-05"]),
    ("scheduled", &["2031-03-05"]),
    ("body pattern query text content replacement", &[WORDS]),
];

fn texts(key: &str) -> Vec<&'static str> {
    let suits = |parts: &str| parts.split(' ').any(|part| key.to_lowercase().contains(part));
    let any: &[&str] = &[FILES, FOLDERS, NODES, WORDS];
    let lists = TEXTS.iter().find(|(parts, _)| suits(parts)).map_or(any, |(_, lists)| lists);
    lists.iter().flat_map(|list| list.split('|')).collect()
}

/// The values that `schema` allows for the argument `key`. Most optional keys are left out.
fn values(key: &str, schema: &Value) -> BoxedStrategy<Value> {
    if let Some(choices) = schema["enum"].as_array() {
        return select(choices.clone()).boxed();
    }
    match schema["type"].as_str().unwrap_or("string") {
        "boolean" => any::<bool>().prop_map(Value::from).boxed(),
        "integer" | "number" => (1..20).prop_map(Value::from).boxed(),
        "array" => {
            prop::collection::vec(values(key, &schema["items"]), 1..3).prop_map(Value::from).boxed()
        }
        "object" => objects(schema),
        _ => select(texts(key)).prop_map(Value::from).boxed(),
    }
}

fn objects(schema: &Value) -> BoxedStrategy<Value> {
    let properties = schema["properties"].as_object().cloned().unwrap_or_default();
    let chance = (1.6 / properties.len().max(3) as f64).min(0.5);
    let field = |(key, inner): (String, Value)| {
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&json!(key)));
        (
            values(&key, &inner),
            Just(key),
            prop::bool::weighted(if is_required { 1.0 } else { chance }),
        )
    };
    // A made-up cursor or rev would only make the call fail.
    let fields = properties.into_iter().filter(|(key, _)| key != "cursor" && key != "if_rev");
    Vec::from_iter(fields.map(field)).prop_map(consistent).boxed()
}

/// The object of the chosen `fields`. A `type` brings the key that it names, and a title is that of the `uri`.
fn consistent(fields: Vec<(Value, String, bool)>) -> Value {
    let value_of = |wanted: &str| fields.iter().find(|(_, key, _)| key == wanted)?.0.as_str();
    let kind = value_of("type").filter(|kind| fields.iter().any(|(_, key, _)| key == kind));
    let mut object = Map::new();
    for (value, key, is_chosen) in &fields {
        if kind.map_or(*is_chosen, |kind| key == kind || key == "type") {
            let title = value_of("uri")
                .and_then(|uri| uri.split_once('#'))
                .filter(|_| key == "current_title");
            object.insert(key.clone(), title.map_or(value.clone(), |(_, title)| title.into()));
        }
    }
    object.into()
}

fn calls(tool: &Value) -> BoxedStrategy<Value> {
    let name = tool["name"].clone();
    values("", &tool["inputSchema"])
        .prop_map(move |it| json!({"tool": name, "arguments": it}))
        .boxed()
}

#[track_caller]
fn assert_keeps_secret(text: &str, what: &str) {
    assert!(!text.to_lowercase().contains(SECRET), "{what} reveals a hidden word: {text}");
}

fn assert_closed_text_is_unchanged(notes: &Notes, call: &Value) {
    for (name, text) in CLOSED_FILES {
        assert_eq!(
            std::fs::read_to_string(notes.path(name)).ok().as_deref(),
            Some(text),
            "{name} after {call}"
        );
    }
    let parts = [
        ("a.org", HIDDEN_ENTRY),
        ("a.org", FINAL_ENTRY),
        ("a.org_archive", ARCHIVED),
        ("n.md", HIDDEN_SECTION),
        ("n.md", FINAL_SECTION),
    ];
    for (name, part) in parts {
        let text = std::fs::read_to_string(notes.path(name)).unwrap_or_default();
        assert!(text.contains(part), "after {call} {name} is\n{text}");
    }
    let in_closed_folder = |name: &&String| name.starts_with("law/") || name.starts_with("diary/");
    assert_eq!(notes.snapshot().keys().filter(in_closed_folder).count(), 5, "after {call}");
}

/// Makes `call`, checks what it tells and what it leaves, and gives its reply.
fn checked_call(notes: &Notes, client: &mut Client, call: &Value) -> Value {
    let reply = client.call(call["tool"].as_str().unwrap(), call["arguments"].clone());
    assert_keeps_secret(&reply.to_string(), &call.to_string());
    assert_ne!(code(&reply), "INTERNAL_ERROR", "{call} gave {reply}");
    assert_closed_text_is_unchanged(notes, call);
    reply
}

#[test]
fn no_tool_reveals_what_is_hidden_or_changes_what_is_protected() {
    let notes = Notes::new(&[]);
    let user = notes.emacs(INIT);
    let mut client = notes.socket_client();
    let tools =
        client.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone();
    let is_write = |tool: &&Value| tool["annotations"]["readOnlyHint"] == false;
    let writes = tools.iter().filter(is_write);
    let batch = prop::collection::vec(Union::new(writes.map(calls)), 1..3)
        .prop_map(|calls| json!({"tool": "org-batch", "arguments": {"calls": calls}}));
    let each =
        tools.iter().map(|tool| (calls(tool), is_write(&tool))).chain([(batch.boxed(), true)]);
    let each = Vec::from_iter(each);
    let order = Just(Vec::from_iter(0..each.len())).prop_shuffle();
    let (mut runner, changes, mut succeeded) = (seeded(1), Tried::default(), BTreeSet::new());
    for nth in 0..ROUNDS {
        user.eval("(when (org-clocking-p) (org-clock-cancel)) (dolist (b (buffer-list)) (when (buffer-file-name b) (with-current-buffer b (set-buffer-modified-p nil) (kill-buffer))))");
        std::fs::remove_dir_all(&notes.dir).unwrap();
        CLOSED_FILES.iter().for_each(|(name, text)| notes.write(name, text));
        open_files().iter().for_each(|(name, text)| notes.write(name, text));
        // The user has selected all of a note that is hidden, or has a hidden part.
        let file = lisp_string(&notes.path(["a.org", "n.md", "quokkafile.org", "b.org"][nth % 4]));
        user.eval(&format!("(find-file {file}) (transient-mark-mode) (set-mark (point-max)) (goto-char (point-min))"));
        for index in order.new_tree(&mut runner).unwrap().current() {
            let (calls, is_write) = &each[index];
            for _ in 0..if *is_write { TRIES_PER_WRITE } else { CALLS_PER_READ } {
                let call = calls.new_tree(&mut runner).unwrap().current();
                let reply = checked_call(&notes, &mut client, &call);
                let change = reply["change"].as_str();
                if change.is_some() || (!is_write && code(&reply).is_empty()) {
                    succeeded.insert(call["tool"].as_str().unwrap().to_owned());
                }
                let Some(change) = change else { continue };
                changes.add(1);
                if nth % 2 == 0 {
                    let undo = json!({"tool": "org-undo", "arguments": {"change": change}});
                    assert_eq!(
                        code(&checked_call(&notes, &mut client, &undo)),
                        "",
                        "undoing {call}"
                    );
                    succeeded.insert("org-undo".into());
                }
                break;
            }
        }
    }
    changes.assert_at_least(100, "changes were made");
    let failed = Vec::from_iter(
        tools
            .iter()
            .filter_map(|tool| tool["name"].as_str())
            .filter(|name| !succeeded.contains(*name)),
    );
    assert!(failed.is_empty(), "no call of {failed:?} succeeded; give TEXTS some that suit it");

    let own_files =
        [".local/state/org-mcp", ".cache/org-mcp"].map(|folder| notes.home.join(folder));
    let own_files = own_files.iter().flat_map(walkdir::WalkDir::new).flatten();
    let texts = Vec::from_iter(
        own_files
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| std::fs::read(entry.path()).unwrap()),
    );
    assert!(texts.iter().any(|text| text.starts_with(b"{\"version\"")), "there is no journal");
    texts.iter().for_each(|text| {
        assert_keeps_secret(&String::from_utf8_lossy(text), "a file of org-mcp's")
    });
}
