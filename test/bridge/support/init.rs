//! These functions load the files in `test/init`, and the Debian packages that some of them need.

use super::{ROOT, lisp_string, skip};

const PACKAGE_SOURCES: &str = "/usr/share/emacs/site-lisp/elpa-src";

/// For a test that compares every byte. It turns off the save hooks of `heavy.el` whose job is to change
/// text: ws-butler removes the blank lines that end a file, org-crypt encrypts, and org-roam turns
/// `roam:` links into `id:` links.
pub const NO_REWRITING: &str =
    "(dolist (hook '(ws-butler-before-save org-encrypt-entries org-roam-link-replace-all))
                                  (advice-add hook :override #'ignore))";
/// For a test of notes that org-roam cannot index after a save: they stall Org's parser, or have
/// a broken time stamp, or stray bytes that make it ask for an encoding.
pub const NO_INDEXING: &str = "(setq org-roam-db-update-on-save nil)";

/// Returns whether every Emacs that serves must load `heavy.el` first.
pub fn is_heavy() -> bool {
    std::env::var_os("ORG_MCP_HEAVY").is_some_and(|value| value == "1")
}

pub fn path(name: &str) -> String {
    format!("{ROOT}/test/init/{name}.el")
}

/// Returns Lisp that loads the init file `name`.
pub fn load(name: &str) -> String {
    format!("(load {} nil t t)", lisp_string(&path(name)))
}

/// Returns Lisp that loads the init file `name`, and then evaluates `form`.
pub fn load_and(name: &str, form: &str) -> String {
    format!("{} {form}", load(name))
}

/// Returns Lisp that loads Debian's package `name`. If the package is missing, this says that the
/// test is skipped and returns `None`. In CI it fails instead.
pub fn package(name: &str) -> Option<String> {
    let mut folders = std::fs::read_dir(PACKAGE_SOURCES).into_iter().flatten();
    if folders.any(|folder| folder.unwrap().path().join(format!("{name}.el")).exists()) {
        return Some(format!("{} (require '{name})", load("packages")));
    }
    assert!(std::env::var_os("CI").is_none_or(|ci| ci != "true"), "elpa-{name} is not installed");
    skip(&format!("elpa-{name} is not installed"));
    None
}
