//! What a transaction has done to links and IDs. Every commit reports the links that it breaks, and
//! warns of a dead link or a repeated ID that it adds.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Transaction;
use super::draft::{Draft, Revision};
use crate::document::{Document, verify};
use crate::error::Result;
use crate::search::link_changes::{ChangedNote, ComparedLink, Comparison, Past, Target};
use crate::text::diff::Diff;
use crate::text::link::Destination;
use crate::text::{LazyRegex, NodeIndex, clip, lazy_regex};
use crate::workspace::resolver::{Resolution, Resolver};
use crate::workspace::{Node, Note, Workspace};

const MOST_LISTED: usize = 100;
const MOST_QUOTED: usize = 5;

/// Text in a line that, besides a heading's title, may be what a link leads to.
static ANCHOR: LazyRegex = lazy_regex!(
    r"(?im):(?:id|custom_id|roam_aliases|dir|attach_dir):|<<|#\+(?:name|title|link):|\^[a-z0-9-]+\s*$"
);
static LINK: LazyRegex = lazy_regex!(r"\[\[|\][(:]|id:|file:|denote:|org-(?:id|headline)://");

/// A link that no longer leads where it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BrokenLink {
    /// The node that it is in.
    uri: String,
    file: String,
    line: usize,
    link: String,
}

/// The state of a transaction, with which a later one can be compared.
pub struct Checkpoint<'a> {
    workspace: Workspace<'a>,
    /// The text of each draft, unless its file did not exist.
    revisions: Vec<Option<Revision>>,
}

/// What a change to one file may mean for links, as far as its changed lines tell.
#[derive(Default)]
struct Risk {
    breaks: bool,
    adds: bool,
}

impl Risk {
    fn of(draft: &Draft) -> Self {
        let (before, after) = (&draft.before.note.document, &draft.now.note.document);
        if draft.is_renamed() || !draft.exists_as(&draft.now.note) {
            return Self { breaks: true, adds: true };
        }
        let edits = Diff::new(&before.text, &after.text).edits();
        let (mut lost, mut gained) = (HashSet::new(), HashSet::new());
        for (edit, placed) in edits.iter().zip(verify::placed(&edits)) {
            lost.extend(anchors(before, edit.range.clone()));
            gained.extend(anchors(after, placed));
        }
        let names = |note: &Note| note.document.names(NodeIndex::FILE, &note.stem()).join("\n");
        let is_namesake = draft.stat.is_none() && after.markdown().is_some();
        let breaks = is_namesake
            || !lost.is_subset(&gained)
            || after.outline.end() < before.outline.end()
            || (after.markdown().is_some() && names(&draft.before.note) != names(&draft.now.note));
        Self { breaks, adds: edits.iter().any(|edit| LINK.is_match(&edit.text)) }
    }
}

/// The titles of the headings in `range`, and the other lines there that a link may lead to.
fn anchors(document: &Document, range: std::ops::Range<usize>) -> Vec<Cow<'_, str>> {
    let lines = document.text[range.clone()].lines().filter(|line| ANCHOR.is_match(line));
    let titles = document.outline.starting_in(range).map(|node| document.title(node));
    titles.chain(lines.map(Cow::from)).collect()
}

impl<'a> Transaction<'a> {
    pub fn checkpoint(&self) -> Checkpoint<'a> {
        let revision = |draft: &Draft| {
            let is_made = draft.stat.is_some() || !draft.now.note.document.text.is_empty();
            (is_made && draft.exists_as(&draft.now.note)).then(|| draft.now.clone())
        };
        let revisions = self.drafts.iter().map(revision).collect();
        Checkpoint { workspace: self.workspace.clone(), revisions }
    }

    /// What has changed since `checkpoint`, and where each node has gone.
    pub fn compare(&mut self, checkpoint: &Checkpoint<'a>) -> Result<Comparison<'a>> {
        self.end_call();
        let (mut after, mut changes, mut nodes) =
            (self.workspace.clone(), Vec::new(), HashMap::new());
        for (index, draft) in self.drafts.iter().enumerate() {
            let existed = draft.stat.is_some() || draft.is_unsaved();
            let opened = existed.then_some(&draft.before);
            let before = checkpoint.revisions.get(index).map_or(opened, Option::as_ref);
            let now = draft.exists_as(&draft.now.note).then_some(&draft.now);
            match (before, now) {
                (Some(before), Some(now)) if Arc::ptr_eq(&before.note, &now.note) => continue,
                (_, Some(now)) => {
                    let indices = now.headings.iter().zip(now.note.document.outline.nodes());
                    nodes.extend(indices.map(|(id, index)| (*id, Node::new(&now.note, index))));
                }
                (_, None) => after.forget_file(draft.path()),
            }
            changes.push((before, now));
        }
        let changed = changes.into_iter().map(|(before, now)| {
            let ids = before.iter().flat_map(|before| &before.headings);
            let places = ids.map(|&id| nodes.get(&self.headings.current(id)).cloned()).collect();
            let [before, after] = [before, now].map(|revision| Some(revision?.note.clone()));
            ChangedNote { before, after, places }
        });
        let moves = self.moves()[checkpoint.workspace.moves().len()..].to_vec();
        let (before, all) = (checkpoint.workspace.clone(), after.all_notes()?);
        Ok(Comparison { before, after, all, changed: changed.collect(), moves })
    }

    /// Gives the links that the whole transaction breaks, and adds its warnings. `original` is the
    /// view from before it.
    pub(super) fn check_links(&mut self, original: &Workspace<'a>) -> Result<Vec<BrokenLink>> {
        self.warn_of_repeated_ids()?;
        let mut risk = Risk { breaks: !self.moves().is_empty(), adds: false };
        for draft in self.drafts.iter().filter(|draft| draft.is_renamed() || draft.is_edited()) {
            if !risk.breaks {
                let own = Risk::of(draft);
                risk = Risk { breaks: own.breaks, adds: risk.adds || own.adds };
            }
        }
        if !risk.breaks && !risk.adds {
            return Ok(Vec::new());
        }
        let start = Checkpoint { workspace: original.clone(), revisions: Vec::new() };
        let comparison = self.compare(&start)?;
        let resolver = Resolver::with_own_ids(&comparison.after, &comparison.all);
        let (mut broken, mut dead) = (Vec::new(), Vec::new());
        for compared in comparison.links(|note| note.document.links().into(), risk.breaks) {
            let ComparedLink { source, link, past, .. } = &compared;
            let is_dead = || {
                let found = resolver.resolve(source, link);
                matches!(found, Resolution::Broken | Resolution::MissingAnchor(_))
            };
            let is_broken = match past {
                Past::Dead => false,
                Past::New => {
                    let text = &source.document.text[link.span.clone()];
                    dead.extend(is_dead().then(|| clip(text, 80).into_owned()));
                    false
                }
                // An archive may be outside the allowed files, where Org still finds an ID.
                Past::Led(target)
                    if target.node.is_some() && !self.allowed.admits(&target.path) =>
                {
                    !matches!(link.destination, Destination::Id(_))
                }
                Past::Led(Target { is_anchored: false, .. })
                    if matches!(link.destination, Destination::Id(_)) =>
                {
                    matches!(resolver.resolve(source, link), Resolution::Broken)
                }
                _ if matches!(link.destination, Destination::Id(_)) => is_dead(),
                Past::Orphaned => true,
                Past::Led(target) => {
                    !target.is_met_by(Target::of(&resolver, source, link).as_ref())
                }
            };
            broken.extend(is_broken.then_some(compared));
        }
        if !dead.is_empty() {
            let (count, shown) = (dead.len(), dead[..dead.len().min(MOST_QUOTED)].join(" "));
            self.warn(format!("New links that lead nowhere ({count}): {shown}"));
        }
        if !broken.is_empty() {
            self.warn(format!("Links that no longer lead where they did: {}", broken.len()));
        }
        if risk.breaks {
            self.warn_of_hidden_links(&comparison)?;
        }
        let describe = |ComparedLink { source, link, .. }: &ComparedLink| {
            let document = &source.document;
            BrokenLink {
                uri: self.uri(&Node::new(source, document.outline.node_at(link.span.start))),
                file: source.file().into(),
                line: document.line(link.span.start),
                link: clip(&document.text[link.span.clone()], 200).into(),
            }
        };
        Ok(broken.iter().take(MOST_LISTED).map(describe).collect())
    }

    fn warn_of_repeated_ids(&mut self) -> Result<()> {
        let mut gained: HashMap<u64, (isize, Option<Node>)> = HashMap::new();
        for Draft { before, now, .. } in &self.drafts {
            if before.note.ids.iter().map(|id| id.0).eq(now.note.ids.iter().map(|id| id.0)) {
                continue;
            }
            before.note.ids.iter().for_each(|(hash, _)| gained.entry(*hash).or_default().0 -= 1);
            for &(hash, node) in &now.note.ids {
                let (count, place) = gained.entry(hash).or_default();
                (*count, *place) = (*count + 1, Some(Node::new(&now.note, node)));
            }
        }
        let mut repeated = Vec::new();
        for node in gained.into_values().filter_map(|(count, node)| node.filter(|_| count > 0)) {
            if let Some(id) = node.document().id(node.index)
                && self.files_with_id(&id)?.len() > 1
            {
                repeated.push(clip(&id, 80).into_owned());
            }
        }
        repeated.sort_unstable();
        for id in repeated.into_iter().take(MOST_QUOTED) {
            self.warn(format!(
                "Another node has the ID {id} too, so a link to it may lead to either"
            ));
        }
        Ok(())
    }
}
