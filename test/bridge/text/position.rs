//! Converting between byte offsets and Emacs positions.

use org_mcp::text::*;

#[test]
fn every_character_converts_both_ways() {
    let text = "a東\n😀é".repeat(500);
    let (positions, total) = (PositionIndex::new(&text), text.chars().count());
    let offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    for (chars, offset) in offsets.enumerate() {
        assert_eq!(positions.before(&text, offset), (chars, (chars + 2) / 5));
        assert_eq!(offset_of_char(&text, chars), offset);
        assert_eq!(positions.offset(&text, chars), offset);
        assert_eq!(offset_of_char_from_end(&text, total - chars), offset);
    }
}
