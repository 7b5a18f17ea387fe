//! The links of the whole collection: those that are dead, the notes that have none, repeated IDs,
//! and names that could be links.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use regex::RegexBuilder;

use super::scope::Scope;
use crate::error::{Code, Result, ensure_at_most};
use crate::org::prose::{Context, Prose};
use crate::text::{self, LazyRegex, NodeIndex, lazy_regex};
use crate::workspace::resolver::{Resolution, Resolver};
use crate::workspace::{Collection, Node, Note, Workspace};

const MOST_LINKS: usize = 1_000_000;
const MOST_NAMES: usize = 32;

/// A link of any kind, such as one to the web.
static LINK: LazyRegex = lazy_regex!(r"\[\[[^\n]*?\]\]|\[[^\[\]\n]*\]\([^()\n]*\)|://\S+");

/// Some text in a note.
pub type Passage = (Arc<Note>, Range<usize>);

#[derive(Default)]
pub struct Report {
    pub broken: Vec<Passage>,
    /// The notes that no other note links to.
    pub orphans: Vec<Arc<Note>>,
    /// Each ID that several nodes have, with those nodes.
    pub duplicate_ids: Vec<(String, Vec<Node>)>,
    /// How many links could not be checked.
    pub unchecked: usize,
}

/// The report on the notes in `scope`. Links from all notes count against orphans.
pub fn report(workspace: &Workspace, all: &Collection, scope: &Scope) -> Result<Report> {
    let total: usize = all.notes.par_iter().map(|note| note.document.links().len()).sum();
    ensure_at_most(total, "A report may cover", MOST_LINKS, "links")
        .map_err(|error| error.suggest(["Ask for one note's links, by its `uri`"]))?;
    let (resolver, mut report) = (Resolver::with_own_ids(workspace, all), Report::default());
    let (mut linked, mut by_id) = (HashSet::new(), HashMap::<u64, Vec<_>>::new());
    for (done, note) in all.notes.iter().enumerate() {
        workspace.editor.progress("Checking links", done, all.notes.len())?;
        let is_covered = scope.covers(&note.path);
        for link in note.document.links() {
            let found = resolver.resolve(note, link);
            if let Resolution::Found(to) | Resolution::MissingAnchor(to) = &found
                && !Arc::ptr_eq(&to.note, note)
            {
                linked.insert(Arc::as_ptr(&to.note));
            }
            match found {
                Resolution::Broken | Resolution::MissingAnchor(_) if is_covered => {
                    report.broken.push((note.clone(), link.span.clone()));
                }
                Resolution::OutOfReach if is_covered => report.unchecked += 1,
                _ => {}
            }
        }
        for &(hash, node) in note.ids.iter().filter(|(_, node)| !note.document.is_encrypted(*node))
        {
            by_id.entry(hash).or_default().push((note, node));
        }
    }
    let is_orphan = |note: &&Arc<Note>| {
        !linked.contains(&Arc::as_ptr(note)) && !note.is_archive() && scope.covers(&note.path)
    };
    report.orphans = all.notes.iter().filter(is_orphan).cloned().collect();
    let repeated = by_id.into_values().filter(|nodes| nodes.len() > 1);
    let repeated = repeated.filter(|nodes| nodes.iter().any(|(note, _)| scope.covers(&note.path)));
    let named = repeated.filter_map(|nodes| {
        let id = nodes[0].0.document.id(nodes[0].1)?.into_owned();
        Some((id, nodes.into_iter().map(|(note, index)| Node::new(note, index)).collect()))
    });
    report.duplicate_ids = BTreeMap::from_iter(named).into_iter().collect();
    Ok(report)
}

/// Where the title or an alias of `node` is written as plain words outside it: the first place in each node.
pub fn unlinked(notes: &[Arc<Note>], node: &Node) -> Result<Vec<Passage>> {
    let stem = node.note.stem();
    let mut names = node.document().names(node.index, &stem);
    names.retain(|name| !text::is_blank(name));
    ensure_at_most(names.len(), "Mentions are found for", MOST_NAMES, "titles and aliases")?;
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    let spelled =
        |name: &str| Vec::from_iter(name.split_whitespace().map(regex::escape)).join(r"\s+");
    let any = Vec::from_iter(names.iter().map(|name| spelled(name))).join("|");
    if any.is_empty() {
        return Ok(Vec::new());
    }
    let words = RegexBuilder::new(&any).case_insensitive(true).build();
    let words =
        words.map_err(|_| Code::LimitExceeded.error("Its titles are too long to search for"))?;
    // Chinese and Japanese put no spaces between words.
    let joins = |c: char| c.is_alphanumeric() && u32::from(c) < 0x2e80;
    let in_note = |note: &Arc<Note>| {
        let (document, text) = (&note.document, note.document.text.as_str());
        let mut found = Vec::from_iter(words.find_iter(text).map(|it| it.range()));
        found.retain(|it| {
            !text[..it.start].ends_with(|c| joins(c) || c == '#')
                && !text[it.end..].starts_with(joins)
        });
        let links =
            found.first().map(|_| Vec::from_iter(LINK.find_iter(text).map(|it| it.range())));
        let (mut prose, mut last) = (Prose::new(text, &document.outline), None);
        found.retain(|Range { start, .. }| {
            let source = Node::new(note, document.outline.node_at(*start));
            let in_metadata =
                source.heading().line_end <= *start && *start < source.heading().meta_end;
            let is_prose = match document.markdown() {
                Some(details) => details.opaque_at(*start).is_none(),
                None => prose.context_at(*start) == Context::Text,
            };
            let is_link = text::range_at(links.as_deref().unwrap_or_default(), *start).is_some()
                || document.links().iter().any(|link| link.span.contains(start));
            let counts = is_prose
                && !is_link
                && !in_metadata
                && !node.holds(&source)
                && !source.is_encrypted();
            counts && last.replace(source.index) != Some::<NodeIndex>(source.index)
        });
        Vec::from_iter(found.into_iter().map(|span| (note.clone(), span)))
    };
    Ok(notes.par_iter().flat_map_iter(in_note).collect())
}
