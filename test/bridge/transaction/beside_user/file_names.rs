//! org-mcp finds a file's buffer and reads the same text from it, however the user's Emacs encodes
//! file names and contents.

use super::{edit, read};
use crate::support::{Emacs, Notes};

const NOTE: &str = "* A\nx\n";

/// Types in the file that Emacs knows as `visited`, and edits that text through the name `stored`.
fn assert_one_buffer(notes: &Notes, emacs: &Emacs, visited: &str, stored: &str) {
    let mut client = notes.socket_client();
    emacs.eval(&format!(
        r#"(setq mine (find-file "{visited}")) (goto-char (point-max)) (insert "typed\n") nil"#
    ));
    assert_eq!(read(stored).ok(&mut client)["text"], "* A\nx\ntyped\n");
    assert_eq!(edit(&format!("{stored}#A"), "typed", "edited").ok(&mut client)["saved"], false);
    assert_eq!(emacs.eval("(with-current-buffer mine (buffer-string))"), "* A\nx\nedited\n");
    assert_eq!(notes.read(stored), NOTE);

    emacs.eval("(with-current-buffer mine (save-buffer)) nil");
    assert_eq!(edit(&format!("{stored}#A"), "edited", "saved").ok(&mut client)["saved"], true);
    assert_eq!(emacs.eval("(with-current-buffer mine (buffer-string))"), "* A\nx\nsaved\n");
    assert_eq!(notes.read(stored), "* A\nx\nsaved\n");
}

/// With the file name coding of macOS, a name is composed in Emacs and decomposed on disk.
#[test]
fn an_accented_name() {
    let notes = Notes::new(&[("cafe\u{301}.org", NOTE)]);
    let emacs =
        notes.emacs("(require 'ucs-normalize) (set-file-name-coding-system 'utf-8-hfs-unix)");
    assert_one_buffer(&notes, &emacs, "~/notes/caf\u{e9}.org", "cafe\u{301}.org");
}

/// On a file system that ignores case, two spellings lead to one file, and `file-truename` keeps
/// the spelling that it is given. The test imitates this with a link to the folder, which it stops
/// Emacs from resolving.
#[test]
fn a_name_in_another_letter_case() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    if !notes.home.join("NOTES").exists() {
        std::os::unix::fs::symlink(&notes.dir, notes.home.join("NOTES")).unwrap();
    }
    let emacs = notes.emacs(
        r#"(advice-add 'file-name-case-insensitive-p :override #'always)
           (advice-add 'file-truename :before-until
                       (lambda (name &rest _) (and (string-search "/NOTES" name) (expand-file-name name))))"#,
    );
    assert_one_buffer(&notes, &emacs, "~/NOTES/n.org", "n.org");
}

/// Such an Emacs may take a UTF-8 file for Latin-1. Either reading is fine if all tools agree.
#[test]
fn reads_and_edits_agree_in_a_latin_1_language_environment() {
    for visited in [false, true] {
        let notes = Notes::new(&[("n.org", "* A\ncafé\n")]);
        let emacs = notes.emacs(r#"(set-language-environment "Latin-1")"#);
        let mut client = notes.socket_client();
        if visited {
            emacs.eval_in("n.org", "nil");
        }
        let text = read("n.org").ok(&mut client)["text"].as_str().unwrap().to_owned();
        let word = text.lines().nth(1).unwrap();
        edit("n.org#A", word, &format!("{word} {word}")).ok(&mut client);
        assert_eq!(notes.read("n.org"), "* A\ncafé café\n");
        edit("n.org#A", " ", " für ").ok(&mut client);
        assert_eq!(read("n.org").ok(&mut client)["text"], format!("* A\n{word} für {word}\n"));
    }
}

#[test]
fn a_linked_folder_that_has_namesakes() {
    let notes = Notes::new(&[("a/n.org", NOTE), ("b/n.org", NOTE)]);
    std::os::unix::fs::symlink(&notes.dir, notes.home.join("link")).unwrap();
    let emacs = notes.emacs("");
    emacs.eval(r#"(setq other (find-file "~/link/b/n.org")) (insert "other\n") nil"#);
    assert_one_buffer(&notes, &emacs, "~/link/a/n.org", "a/n.org");
    assert_eq!(emacs.eval("(with-current-buffer other (buffer-string))"), "other\n* A\nx\n");
}
