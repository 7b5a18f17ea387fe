//! A block that is added to a section of a real Markdown note changes no other block.

use org_mcp::document::{Document, Format};
use org_mcp::patch::{Placement, Plan, section};
use org_mcp::text;
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::{Tried, real_files};

const BLOCKS: [&str; 17] = [
    "Prose.\n",
    "Run `ls | wc` first.\n",
    "use a | b here\n",
    "Run ls | sort to see, or read [[Note | this]].\n",
    "- item\n",
    "3. item\n",
    "> quote\n",
    "> [!tip] Callout\n> text\n",
    "| a | b |\n|---|---|\n| 1 | 2 |\n",
    "```\ncode\n```\n",
    "<div>html</div>\n",
    "---\n",
    "[^new]: A footnote.\n",
    "###### Heading\n",
    "$$\nx\n$$\n",
    "%% comment %%\n",
    "![[embed.png]]\n",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Prose,
    List,
    Other,
}

/// The kind and the text of each outermost block.
fn blocks(text: &str) -> Vec<(Kind, &str)> {
    let (mut found, mut end) = (Vec::new(), 0);
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        let kind = match event {
            _ if range.start < end => continue,
            Event::Start(Tag::Paragraph) => Kind::Prose,
            Event::Start(Tag::List(_)) => Kind::List,
            _ => Kind::Other,
        };
        end = range.end;
        found.push((kind, text[range].trim()));
    }
    found
}

/// Whether `new` is `old` with the block `added`: on its own, or continuing prose or a list.
fn only_adds(old: &[(Kind, &str)], new: &[(Kind, &str)], added: (Kind, &str)) -> bool {
    let at = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    if new.get(at) == Some(&added) && old[at..] == new[at + 1..] {
        return true;
    }
    let ((kind, before), (new_kind, after)) = (old[at.min(old.len() - 1)], new[at]);
    let rest = after.strip_prefix(before).or(after.strip_suffix(before));
    added.0 != Kind::Other
        && [kind, new_kind] == [added.0; 2]
        && rest.map(str::trim) == Some(added.1)
        && old[at + 1..] == new[at + 1..]
}

/// Sections that end in blocks which the real notes may lack.
const MADE_UP: &str = "# A\n|a|b|\n|-|-|\n|1|2|\n# B\n    code\n# C\n[^1]: note\n";

#[test]
fn any_block_at_either_end_of_any_section() {
    let (files, tried) = (real_files("markdown"), Tried::default());
    let read = files
        .iter()
        .filter_map(|path| Some((path.display().to_string(), std::fs::read_to_string(path).ok()?)));
    for (name, text) in read.chain([("made up".into(), MADE_UP.into())]) {
        let document = Document::new(text.replace("\r\n", "\n"), Format::Markdown);
        for node in document.outline.headings() {
            let heading = document.heading(node);
            // The heading that follows is included, since it could be swallowed.
            let end = document.outline.get(heading.after).map_or(heading.end, |next| next.line_end);
            let around = &document.text[heading.start..end];
            let old = blocks(around);
            let fitting =
                BLOCKS.iter().filter(|block| heading.level < 6 || !block.starts_with('#'));
            for (block, placement) in
                fitting.flat_map(|block| [(block, Placement::Append), (block, Placement::Start)])
            {
                let Plan { mut edits, warnings, .. } =
                    section::plan(&document, node, placement, block, false).unwrap();
                edits[0].range =
                    edits[0].range.start - heading.start..edits[0].range.end - heading.start;
                let after = text::apply(around, &edits);
                let place = format!("{name}:{}: {edits:?}", document.line(heading.start));
                let is_warned = warnings.iter().any(|warning| !warning.contains("ends in ^"));
                // No blank line can part a list or footnote from indented text below it.
                let is_container = blocks(block)[0].0 == Kind::List || block.starts_with("[^");
                let is_indented = document.body(node).starts_with([' ', '\t']);
                if !(is_warned && is_container && is_indented && placement == Placement::Start) {
                    assert!(only_adds(&old, &blocks(&after), blocks(block)[0]), "{place}");
                    assert!(!is_warned, "{place}: {warnings:?}");
                }
                tried.add(1);
            }
        }
    }
    tried.assert_at_least(25 * files.len(), "insertions");
}

#[test]
fn only_a_row_continues_a_very_long_table() {
    let text = format!("# A\n|a|b|\n|-|-|\n{}", "|1|2|\n".repeat(3_000));
    let document = Document::new(text, Format::Markdown);
    let node = document.outline.headings().next().unwrap();
    for (content, added) in [("Prose.\n", "\nProse.\n"), ("|3|4|\n", "|3|4|\n")] {
        let plan = section::plan(&document, node, Placement::Append, content, false).unwrap();
        assert_eq!((&*plan.edits[0].text, plan.warnings), (added, Vec::new()));
    }
}
