//! These tests run the examples in `--help`, and make mistakes on the command line.

use super::run;
use crate::support::{BRIDGE, Notes};

#[test]
fn the_examples_in_help_work() {
    let notes = Notes::new(&[("n.org", "* A\n")]);
    std::os::unix::fs::symlink(&notes.dir, notes.home.join("org")).unwrap();
    let _emacs = notes.emacs("");
    let (_, help, _) = run(notes.command(BRIDGE).arg("--help"));
    let examples: Vec<_> =
        help.lines().filter_map(|line| line.strip_prefix("    org-mcp ")).collect();
    assert!(examples.len() >= 3, "{help}");
    for example in examples {
        let (code, out, error) =
            run(notes.command("sh").args(["-c", &format!("\"$0\" {example}"), BRIDGE]));
        assert_eq!(code, 0, "{example}: {out}{error}");
    }
}

#[test]
fn options_go_on_either_side_of_a_command_and_mistakes_are_named() {
    let notes = Notes::new(&[]);
    let cases = [
        ("--headless config codex --allow notes", 0, "/notes\", \"--brief\"]"),
        ("--allow nots config codex --headless", 0, "/nots does not exist"),
        ("--allow notes", 2, "need --headless"),
        ("--socket s doctor --headless", 2, "cannot go with --headless"),
        ("call org-read-fiel", 1, "\"org-read-file\""),
        ("call org-read-file {file}", 1, "not JSON"),
    ];
    for (line, expected, text) in cases {
        let (code, out, error) = run(notes.command(BRIDGE).args(line.split(' ')));
        assert!(code == expected && format!("{out}{error}").contains(text), "{line}: {out}{error}");
    }
}
