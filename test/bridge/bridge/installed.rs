//! These tests run the program from an installation prefix. `test/install` tests the installing.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::run;
use crate::support::{BRIDGE, Notes, ROOT};

const LISP: &str = "prefix/share/org-mcp/lisp";

/// Puts the build under test into a prefix in the home of `notes`, and returns the program's path.
pub fn install(notes: &Notes) -> PathBuf {
    // The program is copied, because it would follow a link back to the checkout.
    let script = format!(
        "mkdir -p prefix/bin prefix/lib/org-mcp {LISP}; cp \"$0\" prefix/bin; cp -p \"$1\"/lisp/*.el* {LISP}"
    );
    assert_eq!(run(notes.command("sh").args(["-ec", &script, BRIDGE, ROOT])).0, 0);
    let library = format!("liborg_mcp{}", std::env::consts::DLL_SUFFIX);
    let module = std::env::current_exe().unwrap().with_file_name(&library);
    symlink(module, notes.home.join("prefix/lib/org-mcp").join(library)).unwrap();
    notes.home.join("prefix/bin/org-mcp")
}

/// Returns what `program` prints for one headless call.
fn reply(notes: &Notes, program: &std::path::Path) -> String {
    run(notes.command(program).args(["--headless", "call", "org-get-allowed-files"])).1
}

#[test]
fn byte_code_is_used_only_by_the_emacs_that_made_it() {
    let notes = Notes::new(&[]);
    let program = install(&notes);
    let this = notes.ask_org("emacs-version");
    for (version, expected) in [(this.as_str().unwrap(), "Emacs ended"), ("99.1", "\"files\"")] {
        let broken = format!(";ELC\x1c\0\0\0\n;;; in Emacs version {version}\n(kill-emacs 1)");
        for name in ["org-mcp.elc", "org-mcp-headless.elc"] {
            std::fs::write(notes.home.join(LISP).join(name), &broken).unwrap();
        }
        assert!(reply(&notes, &program).contains(expected), "{version}");
    }
}

#[test]
fn parts_of_different_versions_say_so() {
    let notes = Notes::new(&[]);
    let program = install(&notes);
    let loader = notes.home.join(LISP).join("org-mcp-loader.el");
    let text = std::fs::read_to_string(&loader).unwrap();
    let newer_lisp = text.replace(org_mcp::VERSION, "9.9.9");
    std::fs::write(&loader, &newer_lisp).unwrap();
    assert!(reply(&notes, &program).contains("not 9.9.9; run M-x org-mcp-setup"));

    let newer_module =
        "(module-load (getenv \"ORG_MCP_MODULE\")) (defun org-mcp-module-version () \"9.9.9\")";
    std::fs::write(&loader, newer_lisp + newer_module).unwrap();
    assert!(reply(&notes, &program).contains("is 9.9.9; run M-x org-mcp-setup"));
}
