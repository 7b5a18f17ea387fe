//! The edits that bring a user's buffer to a new text.

use org_mcp::document::{Document, Format};
use org_mcp::editor::writing::{BufferEdit, Shift};
use org_mcp::text::{Edit, NodeIndex, Position};
use org_mcp::transaction::buffer::*;

fn made(text: &str, edits: &[BufferEdit]) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    for BufferEdit(start, end, new) in edits {
        chars.splice(start.0 - 1..end.0 - 1, new.chars());
    }
    chars.into_iter().collect()
}

#[test]
fn the_heading_that_was_removed_goes_and_not_its_look_alike() {
    let [before, after] =
        ["* A\n1\n* A\n2\n", "* A\n3\n"].map(|text| Document::new(text, Format::Org));
    assert_eq!(
        edits_between(&before, &after, &[(NodeIndex(2), NodeIndex(1))]),
        [Edit::replace(0..6, ""), Edit::replace(10..11, "3")]
    );
}

#[test]
fn edits_go_around_what_only_the_buffer_has() {
    let (file, shown) = ("é\n#+one\nb\n#+two\nc\n", "é\nFIRST\n東\nb\nSECOND\nc\n");
    let buffer = serde_json::json!({"version": {"serial": 1, "tick": 1}, "text": shown});
    let differences = Differences::between(file, &serde_json::from_value(buffer).unwrap());
    assert_eq!(made(shown, &differences.removals), file);

    let merged = differences.merge(file, &[Edit::insert(0, "top\n"), Edit::replace(13..16, "2")]);
    assert_eq!(
        made(&made(shown, &merged.preparations), &merged.edits),
        "top\né\nFIRST\n東\nb\n#+2\nc\n"
    );
    assert!(matches!(merged.shifts_before[..], [Shift(Position(9), 2)]));
    assert!(matches!(merged.shifts_after[..], [Shift(Position(13), 2)]));
}
