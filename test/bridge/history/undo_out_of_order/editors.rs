//! The test makes and undoes its changes in two ways. Real calls check the whole product, and
//! changes in memory are fast enough to try thousands.

use org_mcp::document::{Document, Format};
use org_mcp::history::journal::{Change, FileChange, Record};
use org_mcp::history::reverse_patch::{ReversePatch, UndoEdits};
use org_mcp::history::undo_checks;
use org_mcp::text::{self, NodeIndex};
use serde_json::{Value, json};

use super::oracle::{Action, CHILDREN, Item, LINES, PROPERTIES, Spot};
use crate::support::calls::edit;
use crate::support::{Client, Notes, code};

pub trait Editor {
    fn takes_spaced_notes(&self) -> bool;
    fn can(&self, root: &Item, action: &Action) -> bool;
    fn begin(&mut self, format: Format, text: &str);
    /// Changes the note as its user would, without a record in the journal.
    fn overwrite(&mut self, text: &str);
    /// Performs `action`, which turns the tree `old` into `new` and the note into `text`. Returns
    /// the change's ID.
    fn change(&mut self, action: &Action, old: &Item, new: &Item, text: &str) -> String;
    /// Undoes `change` and returns the new text, or `None` if there is a conflict.
    fn undo(&mut self, change: &str) -> Option<String>;
    /// Records that undoing `change` turned the tree `old` into `new`.
    fn record_undo(&mut self, _change: &str, _old: &Item, _new: &Item) {}
}

pub struct InMemory {
    knows_kept: bool,
    note: Document,
    undone: String,
    /// The newest record comes first.
    journal: Vec<Record>,
}

impl InMemory {
    pub fn new(knows_kept: bool) -> Self {
        Self {
            knows_kept,
            note: Document::new("", Format::Org),
            undone: String::new(),
            journal: Vec::new(),
        }
    }

    fn record(&mut self, old: &Item, new: &Item, text: &str, undoes: Option<&str>) -> String {
        // A heading has stayed in place if it and all its ancestors have the same slots as before.
        fn places(node: &Item, above: &[usize]) -> Vec<Vec<usize>> {
            let with_children = |child: &Item| {
                let place = [above, &[child.slot]].concat();
                [vec![place.clone()], places(child, &place)].concat()
            };
            node.lists[CHILDREN].iter().flat_map(with_children).collect()
        }
        let (old, new) = (places(old, &[]), places(new, &[]));
        let pair = |index: usize| Some((index, new.iter().position(|place| *place == old[index])?));
        let nodes = |(old, new)| (NodeIndex::FIRST_HEADING + old, NodeIndex::FIRST_HEADING + new);
        let kept: Vec<_> = (0..old.len()).filter_map(pair).map(nodes).collect();
        let after = Document::new(text, self.note.format());
        let edits = ReversePatch::between(&self.note, &after, self.knows_kept.then_some(&kept));
        let id = self.journal.len().to_string();
        let change = Change {
            id: id.clone(),
            time: String::new(),
            tool: undoes.map_or("edit", |_| "org-undo").into(),
            undoes: undoes.into_iter().map(String::from).collect(),
            moves: Vec::new(),
            folders: Vec::new(),
            files: vec![FileChange {
                alone: false,
                removed: None,
                path: "n".into(),
                existed: true,
                unlisted: false,
                edits,
                hooks: None,
            }],
            removed_code: None,
        };
        self.journal.insert(0, Record { change, finished: true, undone_by: None });
        self.note = after;
        id
    }

    fn position(&self, change: &str) -> usize {
        self.journal.iter().position(|record| record.change.id == change).unwrap()
    }
}

impl Editor for InMemory {
    fn takes_spaced_notes(&self) -> bool {
        true
    }

    fn can(&self, _: &Item, _: &Action) -> bool {
        true
    }

    fn begin(&mut self, format: Format, text: &str) {
        (self.note, self.journal) = (Document::new(text, format), Vec::new());
    }

    fn overwrite(&mut self, text: &str) {
        self.note = Document::new(text, self.note.format());
    }

    fn change(&mut self, _: &Action, old: &Item, new: &Item, text: &str) -> String {
        self.record(old, new, text, None)
    }

    fn undo(&mut self, change: &str) -> Option<String> {
        let at = self.position(change);
        let file = &self.journal[at].change.files[0];
        let later = file.later_edits(&self.journal[..at], &self.note);
        let UndoEdits { edits, missing } = file.edits.reverse(&self.note, &later);
        let after = Document::new(text::apply(&self.note.text, &edits), self.note.format());
        let problem = undo_checks::problem(&file.edits, &self.note, &after, &edits);
        self.undone.clone_from(&after.text);
        (missing.is_empty() && problem.is_none() && !file.edits.is_original(&self.note))
            .then_some(after.text)
    }

    fn record_undo(&mut self, change: &str, old: &Item, new: &Item) {
        let id = self.record(old, new, &self.undone.clone(), Some(change));
        let at = self.position(change);
        self.journal[at].undone_by = Some(id);
    }
}

pub struct ThroughTools {
    client: Client,
    notes: Notes,
    file: &'static str,
}

impl ThroughTools {
    pub fn new() -> Self {
        let notes = Notes::new(&[]);
        let client = notes.client_with("(setq org-mcp-create-ids nil org-id-track-globally nil)");
        Self { client, notes, file: "" }
    }

    fn is_org(&self) -> bool {
        self.file.ends_with(".org")
    }

    fn uri(&mut self, root: &Item, id: usize) -> String {
        let Some(index) = number(root, id).checked_sub(1) else {
            return format!("org-headline://{}", self.file);
        };
        let query = json!({"filepath": self.file, "query": {"type": "headings"}});
        self.client.ok("query_structure", query)["headings"][index]["uri"].as_str().unwrap().into()
    }

    fn patch(&self, kind: &str, arguments: Value) -> (&'static str, Value) {
        (
            "patch_content_v2",
            json!({"filepath": self.file, "operation": {"type": kind, kind: arguments}}),
        )
    }

    fn call_for(&mut self, action: &Action, old: &Item, new: &Item) -> (&'static str, Value) {
        let spot = spot_of(action);
        let list = |root: &Item| root.nodes(0)[number(root, spot.node)].0.lists[spot.list].clone();
        let (was, is) = (list(old), list(new));
        if spot.list == LINES {
            let body = |lines: &[Item]| {
                lines.iter().map(|line| format!("{}\n", line.text)).collect::<String>()
            };
            return ("org-edit-body", edit(&self.uri(old, spot.node), &body(&was), &body(&is)));
        }
        if spot.list == PROPERTIES {
            let removes = is.len() < was.len();
            let (key, value) =
                if removes { &was } else { &is }[spot.index].text.split_once(' ').unwrap();
            if self.is_org() {
                let properties = json!({key: (!removes).then_some(value)});
                return (
                    "org-edit-headline",
                    json!({"uri": self.uri(old, spot.node), "properties": properties}),
                );
            }
            let changes =
                if removes { json!({"remove": [key]}) } else { json!({"set": {key: value}}) };
            return self.patch("update_frontmatter", json!({"changes": changes}));
        }
        let there = &was[spot.index];
        let uri = self.uri(old, there.id);
        match action {
            Action::Insert(_, entry) => {
                let occurrence = number(old, there.id);
                let format = Format::of(self.file.as_ref());
                let content = entry.render(old.nodes(0)[occurrence].1, format, false);
                let pattern = json!({"text": "^[*#]+ ", "regex": true, "occurrence": occurrence});
                let location = json!({"type": "pattern", "pattern": pattern, "position": "before"});
                self.patch("insert", json!({"content": content, "location": location}))
            }
            Action::Remove(_) => {
                ("org-delete-subtree", json!({"uri": uri, "current_title": there.text}))
            }
            Action::Reword(_, title) => {
                ("org-edit-headline", json!({"uri": uri, "new_title": title}))
            }
            Action::Move(_, to) => {
                let (target, position) =
                    (self.uri(old, to.node), if to.index == 0 { "start" } else { "end" });
                (
                    "org-refile-headline",
                    json!({"uri": uri, "target_parent_uri": target, "position": position}),
                )
            }
        }
    }
}

/// Returns the number of the heading `id` in the text, counting from 1. The file itself is 0.
fn number(root: &Item, id: usize) -> usize {
    root.nodes(0).iter().position(|(node, _)| node.id == id).unwrap()
}

fn spot_of(action: &Action) -> Spot {
    let (Action::Insert(spot, _)
    | Action::Remove(spot)
    | Action::Reword(spot, _)
    | Action::Move(spot, _)) = action;
    *spot
}

impl Editor for ThroughTools {
    fn takes_spaced_notes(&self) -> bool {
        false
    }

    /// The tools add an entry only in front of a sibling, and delete, rename or refile one only in
    /// Org.
    fn can(&self, root: &Item, action: &Action) -> bool {
        let spot = spot_of(action);
        let siblings = root.nodes(0)[number(root, spot.node)].0.lists[CHILDREN].len();
        spot.list != CHILDREN
            || (spot.index < siblings && (self.is_org() || matches!(action, Action::Insert(..))))
    }

    fn begin(&mut self, format: Format, text: &str) {
        self.file = if format == Format::Org { "n.org" } else { "n.md" };
        self.overwrite(text);
    }

    fn overwrite(&mut self, text: &str) {
        self.notes.write(self.file, text);
    }

    fn change(&mut self, action: &Action, old: &Item, new: &Item, text: &str) -> String {
        let (tool, arguments) = self.call_for(action, old, new);
        let result = self.client.ok(tool, arguments.clone());
        assert_eq!(self.notes.read(self.file), text, "{tool} {arguments}");
        result["change"].as_str().unwrap().into()
    }

    fn undo(&mut self, change: &str) -> Option<String> {
        let before = self.notes.read(self.file);
        let result = self.client.call("org-undo", json!({"change": change}));
        let after = self.notes.read(self.file);
        if code(&result).is_empty() {
            return Some(after);
        }
        assert_eq!((code(&result), after), ("CONFLICT", before), "{result}");
        None
    }
}
