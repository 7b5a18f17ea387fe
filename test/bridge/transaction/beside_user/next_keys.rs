//! After a client's write, the user's next keys do what they would have done without it.

use serde_json::json;

use super::{A, B, Call, add, assert_files, complete, edit, refile, two_files, uri};
use crate::support::{Notes, init};

#[test]
fn point_stays_in_the_part_of_its_line_that_is_unchanged() {
    let retag = json!({"uri": uri("a.org#Report"), "priority": "A", "add_tags": ["x"]});
    for (place, call, expected) in [
        ("Report", complete("a.org#Report"), "** DONE Report@\nCLOSED"),
        ("Rep", Call("org-edit-headline", retag), "** TODO [#A] Rep@ort :x:\n"),
        ("mid", edit("a.org#Report", "first mid last", "1st mid end"), "\n1st mid@ end\n"),
    ] {
        let notes = Notes::new(&[("a.org", &A.replace("draft", "first mid last"))]);
        let user = notes.terminal("(setq org-log-done 'time org-tags-column 0)");
        user.go_to("a.org", place);
        call.ok(&mut notes.socket_client());
        user.press("@ C-x C-s");
        assert!(notes.read("a.org").contains(expected), "{}", notes.read("a.org"));
    }
}

#[test]
fn point_follows_an_entry_that_moves_within_its_file() {
    // The user works in the whole buffer, in a narrowed one, or in an indirect one.
    for view in ["", "C-x n s", "C-c C-x b C-x o M-< C-s whole RET"] {
        let notes = two_files();
        let user = notes.terminal("");
        user.go_to("a.org", "whole");
        user.press(view);
        refile("a.org#Milk", "a.org#Work").ok(&mut notes.socket_client());
        user.press("some C-x C-s");
        let milk = "** TODO Milk\nwhole\n";
        assert_files(&notes, &(A.replace(milk, "") + &milk.replace("whole", "wholesome")), B);
    }
}

#[test]
fn an_entry_is_not_taken_away_while_the_user_types_in_it() {
    let notes = two_files();
    let user = notes.terminal("(setq org-mcp--typing-pause 600)");
    let mut client = notes.socket_client();
    user.go_to("a.org", "whole");
    user.press("some");
    let failure = refile("a.org#Milk", "b.org#Later").fails("BUSY", &mut client);
    assert!(failure["message"].as_str().unwrap().contains("typing"), "{failure}");
    user.press("st C-x C-s");
    assert_files(&notes, &A.replace("whole", "wholesomest"), B);
    refile("a.org#Milk", "b.org#Later").ok(&mut client);
}

#[test]
fn a_new_empty_line_stays_empty_when_a_child_is_added() {
    let notes = two_files();
    let user = notes.terminal("");
    user.go_to("a.org", "whole");
    user.press("RET");
    add("a.org#Milk", "Oat").ok(&mut notes.socket_client());
    user.press("@ C-x C-s");
    let text = notes.read("a.org");
    assert!(text.contains("\n*** TODO Oat\n") && text.contains("\n@\n"), "{text}");
}

#[test]
fn undo_in_an_agenda_does_not_take_back_a_clients_change() {
    let notes = two_files();
    let user = notes.terminal("");
    user.press("C-c a t C-s Report RET t s");
    edit("a.org#Milk", "whole", "skimmed").ok(&mut notes.socket_client());
    user.press("C-_ s");
    assert!(notes.read("a.org").contains("skimmed"), "{}", notes.read("a.org"));
}

#[test]
fn evil_undoes_an_insertion_without_a_clients_change() {
    let Some(package) = init::package("evil") else { return };
    let notes = two_files();
    let user = notes.terminal(&format!("{package} (evil-mode)"));
    user.go_to("a.org", "ten");
    user.eval_in("a.org", "(evil-normal-state) nil");
    user.press("A -one");
    edit("a.org#Milk", "whole", "skimmed").ok(&mut notes.socket_client());
    user.press("-two M-x evil-normal-state RET u C-x C-s");
    assert_files(&notes, &A.replace("whole", "skimmed").replace("ten", "ten-one"), B);
}

#[test]
fn saving_the_source_of_an_unsaved_move_saves_a_destination_that_the_user_never_opened() {
    let notes = two_files();
    let user = notes.terminal("");
    user.go_to("a.org", "ten");
    user.press("!");
    assert_eq!(super::refile_inbox().ok(&mut notes.socket_client())["saved"], false);
    user.press("C-x C-s");
    assert_files(&notes, &super::A_REFILED.replace("ten", "ten!"), super::B_REFILED);
}
