//! Pairing the lines of blocks and drawers.

use org_mcp::org::blocks::*;

fn unclosed(text: &str) -> Vec<&str> {
    scan(text, 0..text.len()).unclosed.into_iter().map(|line| text[line].trim()).collect()
}

#[test]
fn pairs_as_org_does() {
    assert!(unclosed("#+BEGIN_SRC org\n#+begin_quote\n:A:\n#+end_src\n").is_empty());
    assert!(unclosed(":ЗАМЕТКИ:\n:end:\n#+begin: clocktable\n#+end:\n").is_empty());
    assert_eq!(unclosed("#+begin_quote\n:NOTE1:\n#+end_quote\n:END:\n"), [":NOTE1:"]);
    assert_eq!(unclosed("#+begin_src sh\n#+end_example\n"), ["#+begin_src sh"]);
}
