//! Edits as values.

use org_mcp::text::*;

#[test]
fn trimming_keeps_characters_whole() {
    let edit = Edit::replace(0..6, "aèéb").trimmed("aéĩb\n");
    assert_eq!(edit, Edit::replace(1..5, "èé"));
    assert_eq!(Edit::replace(0..2, "aaa").trimmed("aa"), Edit::insert(2, "a"));
}
