//! What a tool does inside the transaction: reach its target, and edit it.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::Terms;
use crate::document::verify::{self, Headings};
use crate::error::Result;
use crate::index::address::Address;
use crate::index::{Node, Note, Workspace};
use crate::org::checkbox;
use crate::text::{self, Edit};

pub struct Applied {
    /// The note as it is now.
    pub note: Arc<Note>,
    /// The node that holds the start of the first edit's text.
    pub first: Option<usize>,
    pub headings_removed: usize,
}

impl Workspace<'_> {
    /// Makes `path` part of the transaction, and gives the note as its buffer has it.
    pub fn enlist(&self, path: &Path, terms: Terms) -> Result<Arc<Note>> {
        let terms = json!({"create": terms.create, "unlisted": terms.unlisted});
        self.editor.call("org-mcp--enlist", &[json!(path), terms])?;
        self.open(path)
    }

    /// The node at `uri`, with its file enlisted and its `rev` checked.
    pub fn target(&self, uri: &str, if_rev: Option<&str>) -> Result<Node> {
        let address = Address::parse(uri)?;
        self.enlist(&self.file_of(&address)?, Terms::default())?;
        let node = self.find_enlisted(&address)?;
        node.ensure_rev(if_rev)?;
        Ok(node)
    }

    /// The true name of the file that a write to `address` goes to.
    pub fn file_of(&self, address: &Address) -> Result<std::path::PathBuf> {
        match address {
            Address::Id { id } => Ok(self.unique_node_with_id(id)?.note.path.clone()),
            Address::Path { file, .. } => self.allowed.resolve(file),
        }
    }

    /// The node that a write to `address` goes to, once its file is enlisted.
    pub fn find_enlisted(&self, address: &Address) -> Result<Node> {
        match address {
            Address::Id { id } => self.unique_node_with_id(id),
            Address::Path { .. } => self.locate_address(address),
        }
    }

    /// Makes `edits` to the enlisted `note`, checks the result, and has Org update the cookies they outdate.
    pub fn apply(&self, note: &Note, edits: &[Edit], headings: Headings) -> Result<Applied> {
        let before = &note.document;
        let edits: Vec<Edit> = edits
            .iter()
            .map(|edit| Edit::replace(edit.range.clone(), before.with_own_line_ends(&edit.text)))
            .collect();
        let mut after = self.splice_with(note, &edits, headings)?;
        let headings_removed = verify::check(before, &after.document, &edits, headings)?;

        let placed = verify::placed(&edits);
        let first = placed.first().and_then(|text| after.document.outline.node_at(text.start));
        let outdated = outdated_cookies(note, &after, &edits);
        if !outdated.is_empty() {
            self.editor.call("org-mcp--update-cookies", &[json!(note.path), json!(outdated)])?;
            after = self.open(&note.path)?;
        }
        Ok(Applied { note: after, first, headings_removed })
    }

    /// Makes `edits` to the enlisted `note` just as they are, and gives the note that results.
    pub fn splice(&self, note: &Note, edits: &[Edit]) -> Result<Arc<Note>> {
        self.splice_with(note, edits, Headings::Keep)
    }

    fn splice_with(&self, note: &Note, edits: &[Edit], headings: Headings) -> Result<Arc<Note>> {
        let before = &note.document;
        let growth: isize =
            edits.iter().map(|edit| edit.text.len() as isize - edit.range.len() as isize).sum();
        text::ensure_size(before.text.len().saturating_add_signed(growth))?;
        let mut steps = Vec::with_capacity(edits.len());
        for edit in coalesced(&before.text, edits).iter().rev() {
            before.ensure_clear(edit.range.clone())?;
            // A replaced heading goes whole, or what points at it would point at its successor.
            let last = before.outline.node_at(edit.range.end.saturating_sub(1));
            let replaces_heading = headings == Headings::AsWritten
                && last.is_some()
                && edit.range.contains(&before.heading(last).start);
            let edit = if replaces_heading { edit.clone() } else { edit.trimmed(&before.text) };
            steps.push(json!([
                before.position(edit.range.start),
                before.position(edit.range.end),
                edit.text
            ]));
        }
        self.editor.call("org-mcp--apply-edits", &[json!(note.path), json!(steps)])?;
        self.open(&note.path)
    }

    /// The edited `node` once `org-mcp-create-ids` has been honoured.
    pub fn edited(&self, node: Node) -> Result<Node> {
        let wants_id = node.index.is_some()
            && node.document().org().is_some()
            && node.document().id(node.index).is_none();
        if !wants_id || node.is_encrypted() {
            return Ok(node);
        }
        self.editor
            .call("org-mcp--maybe-create-id", &[json!(node.note.path), json!(node.position())])?;
        Ok(Node::new(&self.open(&node.note.path)?, node.index))
    }
}

/// `edits`, with neighbours joined if there are very many: each costs Emacs a run of the change hooks.
fn coalesced(before: &str, edits: &[Edit]) -> Vec<Edit> {
    const MOST_EDITS: usize = 500;
    let join = |group: &[Edit]| {
        let start = group[0].range.start;
        let mut joined = Edit::insert(start, "");
        for edit in group {
            joined.text += &before[joined.range.end..edit.range.start];
            joined.text += &edit.text;
            joined.range.end = edit.range.end;
        }
        joined
    };
    edits.chunks(edits.len().div_ceil(MOST_EDITS).max(1)).map(join).collect()
}

/// Where the sections begin whose checkboxes `edits` changed under a cookie, last first.
fn outdated_cookies(before: &Note, after: &Note, edits: &[Edit]) -> Vec<text::Position> {
    let (before, after) = (&before.document, &after.document);
    if after.org().is_none() {
        return Vec::new();
    }
    // Text added at a section's end has the offset of the next one.
    let around = |edit: &Edit| {
        [edit.range.start.saturating_sub(1), edit.range.start].map(|at| before.outline.node_at(at))
    };
    let mut sections: Vec<Option<usize>> = edits.iter().flat_map(around).collect();
    sections.sort_unstable();
    sections.dedup();
    let placed = verify::placed(edits);
    let outdated = |section: Option<usize>| {
        let now = match section {
            Some(_) => {
                after.outline.node_at(verify::moved(before.heading(section).start, edits, &placed)?)
            }
            None => None,
        };
        checkbox::cookies_outdated(before.own_text(section), after.own_text(now))
            .then(|| after.position(after.heading(now).start))
    };
    sections.into_iter().rev().filter_map(outdated).collect()
}
