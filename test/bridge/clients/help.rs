//! The examples in `--help`.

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
