//! Reverse patches, without the journal or Emacs.

use org_mcp::document::{Document, Format};
use org_mcp::history::later_edits::LaterEdits;
use org_mcp::history::reverse_patch::*;
use org_mcp::text::{self, NodeIndex};

fn org(text: &str) -> Document {
    Document::new(text, Format::Org)
}

fn undone(patch: &ReversePatch, now: &str) -> Option<String> {
    let UndoEdits { edits, missing } = patch.reverse(&org(now), &LaterEdits::default());
    missing.is_empty().then(|| text::apply(now, &edits))
}

#[test]
fn pairs_say_which_look_alike_was_removed() {
    let (before, after) = (org("* A\nx\n* A\nx\n"), org("* A\nx\n"));
    let patch = |kept| ReversePatch::between(&before, &after, kept);
    let now = "* A\nx\nmine\n";
    assert_eq!(
        undone(&patch(Some(&[(NodeIndex(2), NodeIndex(1))])), now).unwrap(),
        "* A\nx\n* A\nx\nmine\n"
    );
    assert_eq!(
        undone(&patch(Some(&[(NodeIndex(1), NodeIndex(1))])), now).unwrap(),
        "* A\nx\nmine\n* A\nx\n"
    );
    assert_eq!(undone(&patch(None), now), None);
    assert_eq!(undone(&patch(None), &after.text).unwrap(), before.text);
}

#[test]
fn no_hunk_crosses_a_kept_heading() {
    let (before, after) = (org("* A\n1\n2\n3\n* B\n"), org("* A\n* B\n1\n2\n3\n"));
    let patch = ReversePatch::between(
        &before,
        &after,
        Some(&[(NodeIndex(1), NodeIndex(1)), (NodeIndex(2), NodeIndex(2))]),
    );
    let hunks: Vec<_> = patch.hunks.iter().map(|hunk| (&*hunk.old, &*hunk.new)).collect();
    assert_eq!(hunks, [("1\n2\n3\n", ""), ("", "1\n2\n3\n")]);
}

#[test]
fn the_text_that_a_change_left_is_always_undone() {
    let pieces = ["", "\n", "x", "x\n", "* A", "* A\n", "\n* B\n\n"];
    let texts: Vec<Document> =
        pieces.iter().flat_map(|a| pieces.map(|b| org(&format!("{a}{b}")))).collect();
    for (before, after) in texts.iter().flat_map(|a| texts.iter().map(move |b| (a, b))) {
        for kept in [None, Some(&[][..])] {
            let patch = ReversePatch::between(before, after, kept);
            assert_eq!(
                undone(&patch, &after.text).as_ref(),
                Some(&before.text),
                "{:?}",
                after.text
            );
        }
    }
}
