//! The headings, open blocks and fields of Markdown text.

use org_mcp::markdown::*;

/// The size of the pieces in which a note is parsed.
const PIECE_BYTES: usize = 64 << 10;

fn titles(text: &str) -> Vec<&str> {
    let (outline, details) = parse(text);
    outline.headings().map(|node| &text[details.title(node)]).collect()
}

fn unclosed(text: &str) -> Vec<&str> {
    parse(text).1.unclosed().iter().map(|line| text[line.clone()].trim()).collect()
}

#[test]
fn titles_lose_their_marks_only() {
    let text = "\u{feff}# A #\n  ## [[B|b]] 🌱\nC#\n===\n\nD\n--\n### F#\n#\n#tag\n## ##\n";
    assert_eq!(titles(text), ["A", "[[B|b]] 🌱", "C#", "D", "F#", "", ""]);
}

#[test]
fn only_the_notes_own_headings_count() {
    for hiding in [
        "```\n# no\n```",
        "~~~~\n~~~\n# no\n~~~~",
        "    # no",
        "> [!note]\n> # no",
        "- # no",
        "%%\n# no\n\n## no\n%%",
        "text %% from here\n\n# no\nto here %%",
        "%%\n```\n%%\n\n%%\n# no\n%%",
        "%%\nremark\n%%\n---",
        "$$\na\n=\nb\n$$",
        "<!--\n# no\n-->",
        "`%%` and 100%% and \\%% and $$",
        "a\r# no",
    ] {
        let text = format!("---\n# no\n---\n# A\n{hiding}\n\n# B\nalso $$ or 5%%\n");
        assert_eq!(titles(&text), ["A", "B"], "{hiding}");
        assert_eq!(unclosed(&text), [""; 0], "{hiding}");
    }
    assert_eq!(titles("text\n\n---\nkey: 1\n---\n"), ["key: 1"]);
    assert_eq!(titles("# A %% one\ntwo %%\n# B\n"), ["A", "B"]);
}

#[test]
fn a_long_note_is_read_as_a_short_one_is() {
    let long = "# no\n".repeat(PIECE_BYTES / 4);
    let day = "# A\n```\n# no\n```\n%%\n# no\n%%\nB\n-\n".repeat(PIECE_BYTES / 10);
    let text = format!("{day}~~~\n{long}~~~\n{day}");
    assert_eq!(titles(&text), ["A", "B"].repeat(PIECE_BYTES / 10 * 2));
    assert_eq!(unclosed(&text), [""; 0]);
}

#[test]
fn what_is_left_open_is_listed() {
    assert_eq!(unclosed("> ```\n> a\n> ```\n\n````sh\n```\n"), ["````sh"]);
    assert_eq!(unclosed("```"), ["```"]);
    assert_eq!(unclosed("%% a\n\n$$\n\n<!-- b\n"), ["<!-- b", "%% a", "$$"]);
}

#[test]
fn code_and_comments_are_opaque() {
    let text = "a `b` %% `c` %% d <!-- e -->\n```\nf\n```\n$$g$$\n";
    let details = parse(text).1;
    let ranges = (0..text.len()).filter_map(|at| details.opaque_at(at).filter(|it| it.start == at));
    let opaque: Vec<_> = ranges.map(|range| &text[range.clone()]).collect();
    assert_eq!(opaque, ["`b`", "%% `c` %%", "<!-- e -->", "```\nf\n```", "$$g$$"]);
}

#[test]
fn well_known_fields_are_read_as_people_write_them() {
    let text = "---\nTitle: 1984\ntags: a, #b\ntag: ['#c/d']\naliases:\n- One, two\n-\n---\n";
    let details = parse(text).1;
    assert_eq!(details.file_title(text).unwrap(), "1984");
    assert_eq!(details.tags(text), ["a", "c/d"]);
    assert_eq!(details.values(text, &["aliases"]), ["One, two"]);
}
