//! A change that another program makes shows in the very next reply, whether or not files are watched.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::generated::Dice;
use crate::support::{Client, Notes, Tried, eventually, signal_file};

const HUB: (&str, &str) = ("hub.org", ":PROPERTIES:\n:ID: hub\n:END:\n");
const FOLDERS: &str = "a|b|a/c|a/c/d|b/e|a.org";
const NAMES: &str =
    "a0.org|n.org|o.org|a/n.org|a/o.org|b/n.org|a/c/n.org|a/c/d/n.org|b/e/n.org|a.org/n.org";

fn entry(number: usize) -> String {
    format!("* v{number:04}\nwombat [[id:hub]]\n")
}

/// The file and title of each entry that is on disk.
fn on_disk(folder: &Path, found: &mut Vec<(PathBuf, String)>) {
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, kind) = (file.path(), file.file_type().unwrap());
        if kind.is_dir() && file.file_name() != ".git" {
            on_disk(&path, found);
        } else if kind.is_file() && path.extension().is_some_and(|it| it == "org") {
            let text = fs::read_to_string(&path).unwrap();
            let titles = text.lines().filter_map(|line| line.strip_prefix("* "));
            found.extend(titles.map(|title| (path.clone(), title.to_owned())));
        }
    }
}

/// Checks that one `kind` of search finds exactly what is on disk, and gives how many entries that is.
#[track_caller]
fn assert_current(notes: &Notes, client: &mut Client, kind: usize, after: &str) -> usize {
    let (tool, arguments, list) = match kind % 4 {
        0 => ("org-grep", json!({"pattern": "wombat", "limit": 100}), "groups"),
        1 => ("org-query", json!({"text": "wombat", "limit": 100}), "items"),
        2 => ("org-search", json!({"query": "wombats", "limit": 100}), "items"),
        _ => ("org-get-links", json!({"uri": "org-id://hub"}), "backlinks"),
    };
    let place = |item: &Value| {
        let title = item["title"].as_str().or(item["headline_path"][0].as_str()).unwrap();
        (notes.dir.join(item["file"].as_str().unwrap()), title.to_owned())
    };
    let mut found =
        Vec::from_iter(client.ok(tool, arguments)[list].as_array().unwrap().iter().map(place));
    let mut expected = Vec::new();
    on_disk(&notes.dir, &mut expected);
    found.sort();
    expected.sort();
    assert_eq!(found, expected, "{tool} after {after}");
    found.len()
}

fn git(notes: &Notes, command: &str) {
    let mut git = notes.command("git");
    git.current_dir(&notes.dir).args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
    let output = git.args(command.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Tries one random change, and says which. It fails if what it needs is not there.
fn change(notes: &Notes, dice: &mut Dice, number: usize) -> std::io::Result<&'static str> {
    let name = |dice: &mut Dice| notes.dir.join(dice.pick(NAMES));
    let (file, other, text) = (name(dice), name(dice), entry(number));
    let [folder, other_folder] = [0, 1].map(|_| notes.dir.join(dice.pick(FOLDERS)));
    let outside = notes.home.join(format!("outside-{number}"));
    match dice.below(14) {
        0 | 1 => {
            fs::create_dir_all(file.parent().unwrap())?;
            fs::write(file, text).map(|()| "a write")
        }
        2 => {
            let modified = file.metadata()?.modified()?;
            fs::write(&file, text)?;
            fs::File::open(file)?.set_modified(modified).map(|()| "a write that keeps the time")
        }
        3 => {
            fs::write(&outside, text)?;
            fs::rename(outside, file).map(|()| "a save by renaming")
        }
        4 => fs::rename(file, other).map(|()| "a rename"),
        5 => fs::remove_file(file).map(|()| "a removal"),
        6 => {
            fs::hard_link(file, &outside)?;
            fs::write(outside, text).map(|()| "a write through a new hard link")
        }
        7 => fs::rename(folder, other_folder).map(|()| "a folder's rename"),
        8 => fs::remove_dir_all(folder).map(|()| "a folder's removal"),
        9 | 10 => {
            fs::create_dir_all(outside.join("c/d"))?;
            fs::write(outside.join("n.org"), &text)?;
            fs::write(outside.join("c/d/n.org"), &text)?;
            _ = fs::rename(&folder, outside.with_extension("old"));
            fs::rename(outside, folder).map(|()| "a folder's replacement")
        }
        11 if number.is_multiple_of(4) => {
            git(notes, &format!("checkout -qf {}", dice.pick("one|two")));
            git(notes, "clean -qfd");
            Ok("a checkout")
        }
        12 if number.is_multiple_of(4) => {
            fs::rename(&notes.dir, &outside)?;
            let copied = notes.command("cp").arg("-R").args([&outside, &notes.dir]).status()?;
            assert!(copied.success());
            fs::write(notes.dir.join("n.org"), text).map(|()| "the allowed directory's replacement")
        }
        _ => Err(std::io::ErrorKind::Other.into()),
    }
}

fn a_thousand_changes(init: &str) {
    let notes = Notes::new(&[HUB]);
    git(&notes, "init -q");
    for (branch, skipped) in [("one", 0), ("two", 3)] {
        git(&notes, &format!("checkout -qb {branch}"));
        (0..12).for_each(|n| notes.write(&format!("kept/{}.org", n + skipped), entry(n * skipped)));
        notes.write(&format!("{}/n.org", if skipped == 0 { "a" } else { "b" }), entry(0));
        git(&notes, "add -A");
        git(&notes, "commit -qm notes");
    }
    let (mut client, mut dice, entries) =
        (notes.client_with(init), Dice(7 << 40), Tried::default());
    let (mut made, mut kinds) = (0, std::collections::BTreeSet::new());
    for number in 0.. {
        let Ok(what) = change(&notes, &mut dice, number) else { continue };
        entries.add(assert_current(&notes, &mut client, dice.below(4), what));
        kinds.insert(what);
        made += 1;
        if made == 1_000 {
            break;
        }
    }
    assert_eq!(kinds.len(), 11, "{kinds:?}");
    entries.assert_at_least(12_000, "entries compared");
}

#[test]
fn a_thousand_changes_while_watching() {
    a_thousand_changes("");
}

#[test]
fn a_thousand_changes_without_watching() {
    a_thousand_changes("(setq org-mcp-watch-files nil)");
}

#[test]
fn a_change_after_the_queue_has_overflowed() {
    let notes = Notes::new(&[HUB, ("n.org", &entry(1)), ("x", "")]);
    let mut client = notes.client();
    assert_current(&notes, &mut client, 0, "the start");
    let size = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events");
    for _ in 0..size.map_or(0, |size| size.trim().parse::<usize>().unwrap() / 4 + 1) {
        fs::rename(notes.path("x"), notes.path("y")).unwrap();
        fs::rename(notes.path("y"), notes.path("x")).unwrap();
    }
    for number in 2..4 {
        notes.write(&format!("new/{number}.org"), entry(number));
        assert_eq!(assert_current(&notes, &mut client, 1, "an overflow"), number);
    }
}

#[test]
fn a_folder_above_the_allowed_one_is_replaced() {
    let notes = Notes::new(&[("up/in/a.org", &entry(1))]);
    let _emacs = notes.emacs(r#"(setq org-mcp-allowed-files '("~/notes/up/in"))"#);
    let mut client = notes.socket_client();
    assert_current(&notes, &mut client, 0, "the start");
    fs::rename(notes.path("up"), notes.home.join("old")).unwrap();
    notes.write("up/in/b.org", entry(2));
    assert_current(&notes, &mut client, 0, "the replacement");
}

#[test]
fn a_setup_file_outside_changes() {
    let notes = Notes::new(&[("a.org", "#+setupfile: ../setup\n* NEXT Call\n")]);
    let mut client = notes.client();
    for (setup, open) in [("", 0), ("#+todo: NEXT | DONE\n", 1), ("#+todo: TODO | NEXT DONE\n", 0)]
    {
        notes.write("../setup", setup);
        assert_eq!(client.ok("org-query", json!({"done": false}))["total"], open);
    }
}

/// Emacs decodes the files with CRLF, a few at a time.
#[test]
fn a_call_that_comes_while_the_notes_are_read_gets_the_whole_answer() {
    let notes = Notes::new(&[HUB]);
    for number in 0..1_500 {
        let line_end = if number % 3 == 0 { "\r\n" } else { "\n" };
        notes.write(&format!("{}/{number}.org", number % 7), entry(number).replace('\n', line_end));
    }
    assert_eq!(notes.client().ok("org-query", json!({"text": "wombat"}))["total"], 1_500);
    let mut client = notes.client();
    client.ok("org-add-todo", json!({"parent_uri": "org-id://hub", "title": "A wombat"}));
    assert_eq!(client.ok("org-grep", json!({"pattern": "wombat"}))["total"], 1_501);
}

/// macOS leaves such a file beside each note that it copies to another system.
#[test]
fn many_files_that_emacs_cannot_decode_hold_up_no_call() {
    for init in ["", "(setq org-mcp-watch-files nil)"] {
        let notes = Notes::new(&[("n.org", &entry(1))]);
        (0..600).for_each(|number| notes.write(&format!("._{number}.md"), b"\0\x05\0\0\0\0\0\xff"));
        let mut client = notes.client_with(init);
        assert_eq!(client.ok("org-query", json!({"text": "wombat"}))["total"], 1);
        notes.write("._0.md", b"wombat \xff\n");
        assert_eq!(client.ok("org-query", json!({"text": "wombat"}))["total"], 2);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn reading_starts_when_a_client_connects() {
    let notes = Notes::new(&[HUB, ("a/n.org", "")]);
    let emacs = notes.emacs(&signal_file("started"));
    let descriptors = format!("/proc/{}/fdinfo", notes.await_signal("started"));
    let watches = || {
        let files = fs::read_dir(&descriptors).unwrap().flatten();
        let texts = files.filter_map(|file| fs::read_to_string(file.path()).ok());
        texts.map(|text| text.matches("inotify wd:").count()).sum::<usize>()
    };
    emacs.eval("nil");
    let before = watches();
    let _client = notes.socket_client();
    eventually("two folders and two notes are watched", || watches() == before + 4);
}
