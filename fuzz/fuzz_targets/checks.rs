//! What must hold for any input. The bridge tests call these too, which is where to keep a find.

use org_mcp::document::{Document, Format, Nesting, verify};
use org_mcp::history::later_edits::LaterEdits;
use org_mcp::history::reverse_patch::ReversePatch;
use org_mcp::org::{self, timestamp::Timestamp};
use org_mcp::patch::pattern::Pattern;
use org_mcp::patch::{self, Placement, block, front_matter, line, section};
use org_mcp::search;
use org_mcp::text::{self, Edit, NodeIndex};
use org_mcp::workspace::address::Address;

/// `text` in both formats, as the workspace would have it.
fn documents(text: &str) -> [Document; 2] {
    [Format::Org, Format::Markdown].map(|format| parse(text, format))
}

fn parse(text: &str, format: Format) -> Document {
    let document = Document::new(text, format);
    let encrypted = document.tagged_loosely("crypt");
    document.conceal(&encrypted, &[], &org::Config::default())
}

pub fn scanners(text: &str) {
    for document in documents(text) {
        assert_eq!(document.real_text(), text);
        let mut done = 0;
        for node in document.outline.nodes() {
            let heading = document.heading(node);
            let marks = [
                heading.start,
                heading.line_end,
                heading.meta_end,
                heading.body,
                heading.own_end,
                heading.end,
            ];
            assert!(heading.start == done && marks.is_sorted(), "{heading:?}");
            assert!(marks.iter().all(|&mark| document.text.is_char_boundary(mark)));
            assert_eq!(document.offset(document.position(heading.start)), heading.start);
            done = heading.own_end;
            let _ = (document.planning(node), document.properties(node), document.title(node));
            let _ = (document.events(node), document.tags(node), document.names(node, "n"));
        }
        assert_eq!(done, document.text.len());
        assert_eq!(document.position(done).0, text.chars().count() + 1);
        let _ = (block::list(&document), front_matter::names(&document), document.file_title());
        let _ = (document.links(), document.dates());
        if document.org().is_some() {
            org::clock::find(&document.text, &document.outline, 0..done).for_each(drop);
        }
    }
    for (at, _) in text.match_indices(['<', '[']) {
        Timestamp::parse(&text[at..]);
    }
    org::checkbox::outdated("", text);
    let _ = org::matcher::Matcher::parse(text.lines().next().unwrap_or_default());
    search::fold::Folded::of(text);
}

pub fn addresses(text: &str) {
    for scheme in ["org-id://", "org-headline://"] {
        if let Ok(address) = Address::parse(&format!("{scheme}{text}")) {
            let printed = address.to_string();
            assert_eq!(Address::parse(&printed).unwrap().to_string(), printed);
        }
    }
    for document in documents(text) {
        let _ = document.find(&text.lines().take(2).collect::<Vec<_>>(), Nesting::Descendant);
        for index in document.outline.headings().take(20) {
            if document.is_encrypted(index) {
                continue;
            }
            let (nth, of) = document.occurrence(index);
            let path = document.path(index).into_iter().map(Into::into).collect();
            let uri = Address::Path { file: "n".into(), path, occurrence: (of > 1).then_some(nth) }
                .to_string();
            let Ok(Address::Path { path, occurrence, .. }) = Address::parse(&uri) else {
                panic!("{uri}")
            };
            let found = document.find(&path, Nesting::Child).unwrap();
            assert!(found.len() == of && found[occurrence.unwrap_or(1) - 1] == index, "{uri}");
        }
    }
}

/// The input is a word, some content and a note, with `~~` between them.
pub fn patches(input: &str) {
    let [note, content, word] = {
        let mut parts = input.rsplitn(3, "~~");
        [(); 3].map(|()| parts.next().unwrap_or("x"))
    };
    let pick = |count: usize| text::hash(word) as usize % count.max(1);
    let position = [
        Placement::Before,
        Placement::After,
        Placement::Start,
        Placement::End,
        Placement::Append,
        Placement::Replace,
    ][pick(6)];
    let beside = [Placement::Before, Placement::After, Placement::Replace][pick(3)];
    let pattern = Pattern {
        text: word.into(),
        regex: pick(5) == 0,
        ignore_case: pick(7) == 0,
        whole_word: pick(11) == 0,
    };
    let fields = || {
        [(word.to_owned(), serde_json::from_str(content).unwrap_or(content.into()))]
            .into_iter()
            .collect()
    };
    let none = front_matter::Changes::default;
    let changes = [
        front_matter::Changes { set: fields(), ..none() },
        front_matter::Changes { append: fields(), ..none() },
        front_matter::Changes { merge: fields(), ..none() },
        front_matter::Changes { remove: vec![word.into()], ..none() },
    ];

    for document in documents(note) {
        let count = document.outline.headings().len();
        let heading = document
            .outline
            .headings()
            .nth(pick(count))
            .filter(|&index| !document.is_encrypted(index));
        let node = heading.unwrap_or_default();
        let mut plans = vec![
            section::create(
                &document,
                &section::Missing { parent: node, titles: &[word.into()], level: None },
                Placement::Append,
                content,
            ),
            patch::replace::plan(&document, NodeIndex::FILE, &pattern, content, None),
            front_matter::plan(&document, &changes[pick(4)]),
            line::at_start(&document, content),
            line::at_end(&document, content),
        ];
        plans.extend(heading.map(|index| section::plan(&document, index, position, content, true)));
        plans.extend(
            block::list(&document)
                .first()
                .map(|named| block::plan(&document, named, beside, content)),
        );
        if let Ok(lines) = line::find(&document, &pattern, Some(1)) {
            plans.push(line::plan(&document, lines.clone(), beside, content));
            plans.push(block::reference(&document, lines, Some("id")).map(|(plan, _)| plan));
        }
        for plan in plans.into_iter().flatten() {
            check_edits(&document, &plan.edits, plan.headings);
        }
        if let Ok(edits) =
            patch::body::plan(&document, node, document.body(node), word, content, true)
        {
            check_edits(&document, &edits, verify::Headings::Keep);
        }
    }
}

fn check_edits(before: &Document, edits: &[Edit], headings: verify::Headings) {
    assert!(
        edits.iter().flat_map(|edit| [edit.range.start, edit.range.end]).is_sorted(),
        "{edits:?}"
    );
    let after = Document::new(text::apply(&before.text, edits), before.format());
    let before = Document::new(before.text.as_str(), before.format());
    let _ = verify::check(&before, &after, edits, headings);

    let patch = ReversePatch::between(&before, &after, None);
    let undo = patch.reverse(&after, &LaterEdits::default()).edits;
    assert_eq!(text::apply(&after.text, &undo), before.text);
    // Once the note has changed elsewhere a hunk may not be found, but what is found must apply.
    let later = Document::new(format!("typed\n{}", after.text), after.format());
    text::apply(&later.text, &patch.reverse(&later, &LaterEdits::default()).edits);
}
