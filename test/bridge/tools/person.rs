//! `org-context` and `org-show` beside a user who presses real keys, and the agenda after a change.

use serde_json::{Value, json};

use crate::support::{Client, Notes, Terminal, eventually};

const A: &str =
    "* Inbox\n** TODO Milk\nwhöle\n** Health :private:\nquokka\n* Work\n** TODO Report\ndraft\n";
const B: &str = "#+startup: overview\n* Later\n** TODO Roof\ntiles\n*** Offers\nthree\n";
const HIDE: &str = r#"(setq org-mcp-hidden '(":private:" "diary.org"))"#;

fn notes() -> Notes {
    Notes::new(&[
        ("a.org", A),
        ("b.org", B),
        ("diary.org", "* Dear\n"),
        ("n.md", "# One\ntext\n"),
        ("../chat.org", "* Chat\n"),
    ])
}

fn context(client: &mut Client) -> Value {
    let context = client.ok("org-context", json!({}));
    assert!(
        !["quokka", "diary", "chat"].iter().any(|word| context.to_string().contains(word)),
        "{context}"
    );
    context
}

fn current(client: &mut Client) -> Value {
    context(client)["current"]["title"].take()
}

fn titles(notes: &Value) -> Vec<&str> {
    notes.as_array().unwrap().iter().map(|note| note["title"].as_str().unwrap()).collect()
}

#[test]
fn here_is_the_last_note_window_wherever_the_client_is() {
    let notes = notes();
    let user = notes.terminal(HIDE);
    let mut client = notes.socket_client();
    assert_eq!(current(&mut client), Value::Null);
    user.go_to("n.md", "text");
    user.go_to("a.org", "draft");
    let here = json!({"uri": "org-headline://a.org#Work/Report", "title": "Report", "line": 8});
    assert_eq!(context(&mut client)["current"], here);

    // The client is in the same window, then in another, and then at a prompt.
    user.press("C-x C-f ~/chat.org RET");
    assert_eq!(context(&mut client)["current"], here);
    user.press("C-x 4 b a.org RET C-x o M-x");
    assert_eq!(context(&mut client)["current"], here);
    user.press("ignore RET");
    // Keys that were sent together all count as pressed in the old frame.
    user.eval("(ignore (select-frame (make-frame)))");
    user.go_to("b.org", "tiles");
    let found = context(&mut client);
    assert_eq!(
        (&found["current"]["title"], titles(&found["visible"])),
        (&json!("Roof"), vec!["b"])
    );
    assert_eq!(titles(&found["recent"]), ["b", "a", "n"]);
    user.eval("(ignore (other-frame 1))");
    let found = context(&mut client);
    assert_eq!(titles(&found["visible"]), ["a"]);
    assert_eq!(found["current"], here);
}

#[test]
fn here_follows_an_agenda_line_an_indirect_buffer_and_unsaved_text() {
    let notes = notes();
    let user = notes.terminal(HIDE);
    let mut client = notes.socket_client();
    user.press("C-c a t C-s Roof RET");
    assert_eq!(current(&mut client), "Roof");
    user.press("M-<");
    assert_eq!(current(&mut client), Value::Null);
    user.press("q");
    user.go_to("a.org", "draft");
    user.press("M-x clone-indirect-buffer RET C-x n s C-e RET *** SPC New");
    let here = json!({"uri": "org-headline://a.org#Work/Report/New", "title": "New", "line": 9});
    assert_eq!(context(&mut client)["current"], here);
}

#[test]
fn nothing_is_told_of_a_hidden_place() {
    let notes = notes();
    let user = notes.terminal(HIDE);
    let mut client = notes.socket_client();
    user.go_to("a.org", "wh");
    user.press("C-@ C-s Work RET");
    assert_eq!(context(&mut client)["selection"], "öle\n** (hidden entry)\n* Work");
    user.press("C-r okka RET C-c C-x C-i");
    let found = context(&mut client);
    assert_eq!([&found["current"], &found["selection"], &found["clock"]], [&Value::Null; 3]);
    assert_eq!(user.eval("(and (org-clocking-p) t)"), true);
    user.go_to("diary.org", "Dear");
    assert_eq!(current(&mut client), Value::Null);
}

/// The buffer and the line of each window, the selected one first, and whether the line below is folded.
fn windows(user: &Terminal) -> Value {
    user.eval(
        "(vconcat (mapcar (lambda (window) (with-selected-window window
           (vector (buffer-name) (line-number-at-pos nil t) (and (invisible-p (line-end-position)) t)))) (window-list nil 'never)))",
    )
}

#[test]
fn showing_leaves_the_keyboard_where_it_is() {
    let notes = notes();
    let user = notes.terminal(HIDE);
    let mut client = notes.socket_client();
    user.go_to("a.org", "draft");
    user.press("SPC one");
    assert_eq!(client.ok("org-show", json!({"uri": "b.org#Roof"}))["line"], 3);
    user.press("SPC two");
    assert_eq!(windows(&user), json!([["a.org", 8, null], ["b.org", 3, null]]));
    assert_eq!(user.eval_in("b.org", "(invisible-p (- (point-max) 2))"), Value::Null);
    assert_eq!(current(&mut client), "Report");

    // The same window serves again, even for the file that the user is typing in.
    assert_eq!(client.ok("org-show", json!({"uri": "a.org", "line": 3}))["title"], "Milk");
    user.press("SPC three");
    assert_eq!(windows(&user), json!([["a.org", 8, null], ["a.org", 3, null]]));
    user.press("C-x n s");
    client.ok("org-show", json!({"uri": "a.org#Inbox"}));
    assert_eq!(windows(&user), json!([["a.org", 8, null], ["a.org<org-mcp>", 1, null]]));
    assert_eq!(
        user.eval_in("a.org", "(string-trim (buffer-string))"),
        "** TODO Report\ndraft one two three"
    );

    user.press("M-x forward-");
    client.ok("org-show", json!({"uri": "[[n#One]]"}));
    assert_eq!(
        user.eval("(with-current-buffer (window-buffer) (minibuffer-contents))"),
        "forward-"
    );
    assert_eq!(user.eval(r#"(windowp (get-buffer-window "n.md"))"#), true);

    client.fails("ENCRYPTED", "org-show", json!({"uri": "a.org", "line": 5}));
    client.fails("INVALID_ARGUMENT", "org-show", json!({"uri": "a.org", "line": 99}));
    client.fails("FILE_NOT_ALLOWED", "org-show", json!({"uri": "diary.org"}));
}

#[test]
fn a_headless_emacs_has_the_time_but_no_window() {
    let notes = notes();
    let mut client = notes.client();
    let found = client.ok("org-context", json!({}));
    assert!(found["now"].as_str().unwrap().parse::<jiff::civil::DateTime>().is_ok(), "{found}");
    assert_eq!([&found["current"], &found["visible"]], [&Value::Null, &json!([])]);
    client.fails("EMACS_UNAVAILABLE", "org-show", json!({"uri": "a.org"}));
}

fn agenda_has(user: &Terminal, text: &str) -> bool {
    user.eval("(with-current-buffer org-agenda-buffer (buffer-string))")
        .as_str()
        .unwrap()
        .contains(text)
}

#[test]
fn an_open_agenda_comes_up_to_date_with_point_on_its_entry() {
    let notes = notes();
    let user = notes.terminal("");
    let mut client = notes.socket_client();
    let add = |client: &mut Client, title| {
        client.ok(
            "org-add-todo",
            json!({"parent_uri": "a.org#Inbox", "title": title, "todo_state": "TODO"}),
        );
    };
    user.go_to("n.md", "text");
    user.press("C-c a t C-s Roof RET C-x o C-x 2 C-x o C-x C-f ~/chat.org RET");
    let layout = "(format \"%S\" (mapcar (lambda (w) (cons (window-buffer w) (window-edges w))) (window-list)))";
    let before = user.eval(layout);
    add(&mut client, "Eggs");
    eventually("the agenda has the new task", || agenda_has(&user, "Eggs"));
    assert_eq!(user.eval(layout), before);
    assert_eq!(current(&mut client), "One");
    user.press("C-x o");
    assert_eq!(current(&mut client), "Roof");

    // An agenda that is out of sight is rebuilt when it comes back.
    user.press("C-x b n.md RET");
    add(&mut client, "Flour");
    user.press("C-x b RET");
    eventually("the agenda has the second task", || agenda_has(&user, "Flour"));

    // When the entry at point goes, the next key must not change its neighbour.
    user.press("M-< C-s Milk RET");
    client.ok("org-update-todo-state", json!({"uri": "a.org#Milk", "new_state": "DONE"}));
    eventually("the finished task has gone", || !agenda_has(&user, "Milk"));
    assert_eq!(current(&mut client), Value::Null);
}

#[test]
fn an_agenda_that_the_user_aborted_is_left_alone() {
    let notes = notes();
    let user = notes.terminal(r#"(setq org-agenda-files '("~/notes/a.org" "~/notes/gone.org"))"#);
    let mut client = notes.socket_client();
    user.press("C-c a t a C-x b *Org SPC Agenda* RET");
    client.ok("org-update-todo-state", json!({"uri": "a.org#Milk", "new_state": "DONE"}));
    eventually("the refresh has run", || user.eval("(null org-mcp--outdated-agendas)") == true);
    assert_eq!(
        user.eval(
            r#"(with-current-buffer (window-buffer) (list (buffer-size) (format "%s" major-mode)))"#
        ),
        json!([0, "org-agenda-mode"])
    );
    let messages = user.eval("(with-current-buffer (messages-buffer) (buffer-string))");
    assert!(!messages.as_str().unwrap().contains("could not rebuild"), "{messages}");
}
