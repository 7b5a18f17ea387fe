//! These tests query and then patch whole notes, in the forms in which people really save them.

use serde_json::{Value, json};

use crate::support::init::NO_REWRITING;
use crate::support::{Client, Notes, real_files};

const MARK: &str = "- appended here";

pub fn listed(client: &mut Client, file: &str, key: &str) -> Vec<Value> {
    let pages = client.pages("query_structure", json!({"filepath": file}));
    pages.iter().flat_map(|page| page[key].as_array().unwrap().clone()).collect()
}

/// Appends a line to each heading in turn, and returns the number of headings. The line must land
/// in that heading's own text, and nothing else may change.
pub fn append_to_every_heading(notes: &Notes, client: &mut Client, name: &str) -> usize {
    let (file, original) = (notes.path(name), notes.bytes(name));
    let headings = listed(client, &file, "headings");
    let lines: Vec<usize> = headings.iter().map(|h| h["line"].as_u64().unwrap() as usize).collect();
    let mut expected: Vec<&[u8]> = original.split(|&byte| byte == b'\n').collect();
    // Working from the last heading upwards keeps the query's line numbers valid.
    for (index, heading) in headings.iter().enumerate().rev() {
        let target = json!({"path": heading["path"], "occurrence": heading["occurrence"]});
        let location = json!({"type": "heading", "heading": target, "position": "end"});
        let operation =
            json!({"type": "insert", "insert": {"content": MARK, "location": location}});
        let arguments = json!({"filepath": file, "operation": operation, "if_rev": heading["rev"]});
        let result = client.ok("patch_content_v2", arguments);
        let line = result["changes"]["location"]["line"].as_u64().unwrap() as usize;
        let next = lines.get(index + 1).copied().unwrap_or(usize::MAX);
        assert!(lines[index] < line && line <= next, "{name}: line {line} for {heading}");
        expected.insert(line - 1, MARK.as_bytes());
        // A setext heading needs a blank line above it.
        let found = notes.bytes(name);
        if found != expected.join(&b'\n') && line == next && !expected[line].starts_with(b"#") {
            expected.insert(line, b"");
        }
        assert!(found == expected.join(&b'\n'), "{name}: {heading} gave {}", result["diff"]);
    }
    let paths = |headings: &[Value]| headings.iter().map(|h| h["path"].clone()).collect::<Vec<_>>();
    assert_eq!(paths(&listed(client, &file, "headings")), paths(&headings), "{name}");
    headings.len()
}

#[test]
fn every_heading_of_real_notes_can_be_appended_to() {
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(NO_REWRITING);
    for kind in ["markdown", "org"] {
        let (files, mut headings) = (real_files(kind), 0);
        for path in &files {
            let name = path.file_name().unwrap().to_str().unwrap();
            notes.write(name, std::fs::read(path).unwrap());
            headings += append_to_every_heading(&notes, &mut client, name);

            let (file, before) = (notes.path(name), notes.bytes(name));
            for changes in [json!({"set": {"added": "a: b"}}), json!({"remove": ["added"]})] {
                let operation = json!({"update_frontmatter": {"changes": changes}});
                client.ok("patch_content_v2", json!({"filepath": file, "operation": operation}));
            }
            let after = notes.bytes(name);
            assert!(after.strip_prefix(b"---\n---\n").unwrap_or(&after) == before, "{name}");
        }
        assert!(headings > 0);
        println!("{kind}: {headings} headings in {} notes", files.len());
    }
}

#[test]
fn a_daily_note_is_patched_alike_however_it_was_saved() {
    fn utf_16(text: &str) -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    }
    type Saving = fn(&str) -> Vec<u8>;
    let ways: [(&str, Saving); 8] = [
        ("clean", |text| text.into()),
        ("crlf", |text| text.replace('\n', "\r\n").into()),
        ("cr", |text| text.replace('\n', "\r").into()),
        ("bom", |text| format!("\u{feff}{text}").into()),
        ("bom-crlf", |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
        ("latin-1", |text| text.chars().map(|c| u8::try_from(c).unwrap()).collect()),
        ("utf-16", utf_16),
        ("unended", |text| text.trim_end().into()),
    ];
    let days = [
        (
            "md",
            "## Café\n- thé\n\n## Notes\nn\n",
            "---\nmood: très bien\n---\n## Café\n- thé\n- crème\n- pain\n\n## Notes\nn\n\n## Log\nl\n",
        ),
        (
            "org",
            "* Café\n- thé\n\n* Notes\nn\n",
            "#+mood: très bien\n* Café\n- thé\n- crème\n- pain\n\n* Notes\nn\n* Log\nl\n",
        ),
    ];
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    for ((way, save), (extension, before, after)) in
        ways.iter().flat_map(|way| days.map(|day| (way, day)))
    {
        let name = format!("{way}.{extension}");
        notes.write(&name, save(before));
        for (operation, kind, target, content) in [
            ("append", "heading", "Café", "- crème\r\n- pain"),
            ("append", "heading", "Log", "l"),
            ("replace", "frontmatter", "mood", "bien"),
            ("prepend", "frontmatter", "mood", "très "),
        ] {
            let arguments = json!({"filepath": name, "operation": operation, "target_type": kind, "target": target, "content": content});
            client.ok("obsidian_patch_content", arguments);
        }
        let found = notes.bytes(&name);
        assert!(found == save(after), "{name} is {:?}", String::from_utf8_lossy(&found));
    }
}

#[test]
fn named_elements_end_where_org_says() {
    let elements = [
        "one\ntwo\n- item",
        "| a |\n|---|\n| b |\ntext",
        "- a\n\n  b\n  #+begin_src sh\nx\n  #+end_src\n1. c\n\n\n- d",
        "#+caption: c\n#+BEGIN_QUOTE\na\n\nb\n#+END_QUOTE\ntext",
        ": a\n: b\ntext",
        "\\begin{align}\na\n\nb\n\\end{align}\ntext",
        "#+call: f()\ntext",
        ":NOTE:\na\n:END:\ntext",
    ];
    let named = |(n, element): (usize, &&str)| format!("* H\ntext\n#+name: e{n}\n{element}\n");
    let text: String = elements.iter().enumerate().map(named).collect();
    let notes = Notes::new(&[("n.org", &text)]);
    let org = notes.ask_oracle("parsing", r#"(test-named-elements "~/notes/n.org")"#);
    let document = org_mcp::document::Document::new(text, org_mcp::document::Format::Org);
    let blocks = org_mcp::patch::block::list(&document);
    assert_eq!(blocks.len(), elements.len());
    assert_eq!(json!(blocks.iter().map(|block| block.text.trim_end()).collect::<Vec<_>>()), org);
}
