//! These tests write while a user is at work in the same Emacs, with realistic hooks and packages.

mod agenda;
mod busy;
mod file_names;
mod first_visit;
mod folds;
mod hooks;
mod interleaved;
mod moves;
mod next_keys;
mod no_trace;
mod packages;
mod preload;
mod rollback;
mod timers;
mod transclusion;

use serde_json::{Value, json};

use crate::support::{Client, Notes};

const A: &str =
    "* Inbox\n** TODO Milk\nwhole\n* Work\n** TODO Report\ndraft\n** TODO Slides\nten\n";
const B: &str = "* Later\nsome day\n";

/// The two files have these texts after [`refile_inbox`].
const A_REFILED: &str = "* Work\n** TODO Report\ndraft\n** TODO Slides\nten\n";
const B_REFILED: &str = "* Later\nsome day\n** Inbox\n*** TODO Milk\nwhole\n";

/// Returns notes that hold [`A`] and [`B`] as `a.org` and `b.org`.
fn two_files() -> Notes {
    Notes::new(&[("a.org", A), ("b.org", B)])
}

#[track_caller]
fn assert_files(notes: &Notes, a: &str, b: &str) {
    assert_eq!([notes.read("a.org"), notes.read("b.org")], [a, b]);
}

/// Returns the address of `place`, which is written as `a.org#Heading`.
fn uri(place: &str) -> String {
    format!("org-headline://{place}")
}

/// A call is a tool and its arguments. It can be sent alone or in a batch.
#[derive(Clone, Debug)]
struct Call(&'static str, Value);

impl Call {
    fn dry(mut self) -> Self {
        self.1["dry_run"] = true.into();
        self
    }

    fn send(&self, client: &mut Client) -> Value {
        client.call(self.0, self.1.clone())
    }

    #[track_caller]
    fn ok(&self, client: &mut Client) -> Value {
        client.ok(self.0, self.1.clone())
    }

    #[track_caller]
    fn fails(&self, code: &str, client: &mut Client) -> Value {
        client.fails(code, self.0, self.1.clone())
    }
}

fn read(file: &str) -> Call {
    Call("org-read-file", json!({"file": file}))
}

fn edit(place: &str, old: &str, new: &str) -> Call {
    Call("org-edit-body", json!({"resourceUri": uri(place), "oldBody": old, "newBody": new}))
}

fn add(parent: &str, title: &str) -> Call {
    Call("org-add-todo", json!({"parent_uri": uri(parent), "title": title, "todo_state": "TODO"}))
}

fn complete(place: &str) -> Call {
    Call("org-update-todo-state", json!({"uri": uri(place), "new_state": "DONE"}))
}

fn refile(place: &str, parent: &str) -> Call {
    Call("org-refile-headline", json!({"uri": uri(place), "target_parent_uri": uri(parent)}))
}

fn refile_inbox() -> Call {
    refile("a.org#Inbox", "b.org#Later")
}

fn undo(result: &Value) -> Call {
    Call("org-undo", json!({"change": result["change"].as_str().unwrap()}))
}

fn batch(calls: impl IntoIterator<Item = Call>) -> Call {
    let calls = calls
        .into_iter()
        .map(|Call(tool, arguments)| json!({"tool": tool, "arguments": arguments}));
    Call("org-batch", json!({"calls": calls.collect::<Vec<_>>()}))
}

/// Returns a batch that makes `call`, which may itself be a batch, and then fails with
/// `TEXT_NOT_FOUND`.
fn failing_after(call: Call) -> Call {
    let mut whole = if call.0 == "org-batch" { call } else { batch([call]) };
    let Call(tool, arguments) = edit("b.org#Later", "no such text", "x");
    whole.1["calls"].as_array_mut().unwrap().push(json!({"tool": tool, "arguments": arguments}));
    whole
}

/// Returns a call of each tool that writes. Any one of them succeeds on [`two_files`].
fn every_write() -> Vec<Call> {
    let milk = uri("a.org#Milk");
    vec![
        edit("a.org#Milk", "whole", "skimmed"),
        add("a.org#Inbox", "Bread"),
        complete("a.org#Milk"),
        refile_inbox(),
        refile("a.org#Inbox", "a.org#Work"),
        Call(
            "org-edit-headline",
            json!({"uri": milk, "new_title": "Cream", "add_tags": ["shop"], "properties": {"K": "1"}}),
        ),
        Call("org-set-planning", json!({"uri": milk, "scheduled": "2031-03-03"})),
        Call("org-archive-subtree", json!({"uri": milk})),
        Call("org-delete-subtree", json!({"uri": milk, "current_title": "Milk"})),
        Call("org-clock", json!({"action": "in", "uri": milk})),
        Call("org-capture", json!({"template": "t", "text": "Bread"})),
        Call("org-daily", json!({"date": "2031-03-03", "text": "Rain", "entry": true})),
        Call("org-create-note", json!({"file": "new.org", "title": "New"})),
        Call("org-move-note", json!({"uri": "a.org", "to": "sub/c.org", "title": "C"})),
        Call("org-move-note", json!({"uri": milk, "to": "milk.org"})),
        Call("org-replace", json!({"pattern": "whole", "replacement": "oat"})),
        Call(
            "patch_content",
            json!({"filepath": "a.org", "operation": "replace", "target_type": "heading", "target": "Milk", "content": "oat"}),
        ),
    ]
}

/// The capture and the daily note in [`every_write`] need these settings.
const TEMPLATE: &str = r#"(setq org-mcp-daily "a.org"
    org-capture-templates '(("t" "Task" entry (file+headline "~/notes/a.org" "Inbox") "* TODO %?")))"#;

/// Returns the changes that `org-undo` lists, latest first.
fn listed_changes(client: &mut Client) -> Vec<Value> {
    client.ok("org-undo", json!({}))["changes"].as_array().unwrap().clone()
}
