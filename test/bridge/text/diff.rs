//! Unified diffs.

use org_mcp::text::diff::*;

fn hunks(old: &str, new: &str) -> String {
    Diff::new(old, new).hunks(|offset| old[..offset].matches('\n').count() + 1)
}

#[test]
fn hunks_are_numbered_in_the_whole_text() {
    let old: String = (1..=30).map(|n| format!("{n}\n")).collect();
    let new = old.replace("\n10\n", "\n10\nnew\n").replace("30\n", "end");
    let expected = "@@ -8,6 +8,7 @@\n 8\n 9\n 10\n+new\n 11\n 12\n 13\n\
            @@ -27,4 +28,4 @@\n 27\n 28\n 29\n-30\n+end\n\\ No newline at end of file\n";
    assert_eq!(hunks(&old, &new), expected);
    assert_eq!(org_mcp::text::apply(&old, &Diff::new(&old, &new).edits()), new);
    assert_eq!(hunks("", "a\n"), "@@ -0,0 +1,1 @@\n+a\n");
    assert_eq!(hunks(&old, &old), "");
}
