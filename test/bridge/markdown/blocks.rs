//! How a Markdown block ID is matched with its block.

use org_mcp::markdown::blocks::*;

fn named(text: &str) -> Vec<(&str, &str)> {
    let blocks = with_ids(text, &org_mcp::markdown::parse(text).1);
    blocks.into_iter().map(|block| (&text[block.id.unwrap()], &text[block.text])).collect()
}

#[test]
fn an_id_names_the_block_that_it_ends_or_follows() {
    for (text, block) in [
        ("x\n\none\n*two* ^a \n", "one\n*two*"),
        ("one\n^a\n", "one"),
        ("one ^a\nadded\n", "one"),
        ("![[fern.png]]^a", "![[fern.png]]"),
        ("- x\n  - [ ] one ^a\n    - x\n", "[ ] one"),
        ("1. x\n\n2. \\* one ^a\n", "\\* one"),
        ("> [!tip]\n> - one ^a\n", "one"),
        ("| h |\n|---|\n| 1 |\n^a\n", "| h |\n|---|\n| 1 |"),
        ("- one\n- two\n\n^a\n", "- one\n- two"),
        ("> one\n\n^a\n", "> one"),
        ("```\nx ^b\n```\n^a\n", "```\nx ^b\n```"),
        ("x\n\n$$\nx ^2\n$$\n\n^a\n", "$$\nx ^2\n$$"),
        ("## One ^a\n", "## One"),
    ] {
        assert_eq!(named(text), [("a", block)], "{text}");
    }
    assert_eq!(named("---\nk: v ^a\n---\nx^2\n\n`y ^b`\n\n%%\nz ^c\n%%\n\n    w ^d\n"), []);
}
