//! Translating Emacs's regular expressions.

use org_mcp::org::regexp::*;

#[test]
fn escapes_mean_what_they_do_in_emacs() {
    for (emacs, yes, no) in [
        (r"\`\(a\|b\)\{2\}\'", "ab", "a|b"),
        (r"(a|b)", "(a|b)", "a"),
        (r"\<IGNORE\>", "an IGNORE", "IGNORED"),
        (r"^[]\[:alpha:]]+$", r"]\é", "1"),
        (r"a\s-\.", "a .", "a b"),
    ] {
        let regex = compile(emacs, false).unwrap();
        assert!(regex.is_match(yes) && !regex.is_match(no), "{emacs}");
    }
    assert!(compile(r"\(a\)\1", false).is_err() && compile("[a", false).is_err());
}
