//! Comparing where links lead before and after a change to the notes.
//!
//! A link of the changed notes is paired with the link that it was. Where that one led, and where
//! that node or file is now, says where the link should lead.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::document::loose_title;
use crate::text::link::{Anchor, Destination, Link};
use crate::text::{self, NodeIndex, names};
use crate::workspace::moves::{self, Move};
use crate::workspace::resolver::{Resolution, Resolver, folder_of};
use crate::workspace::{Collection, Node, Note, Workspace, allowed, vault};

/// Where a link leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub path: PathBuf,
    /// There is none if the file is no note that can be read.
    pub node: Option<NodeIndex>,
    /// The link's anchor was found. If not, `node` is where the search for it starts.
    pub is_anchored: bool,
    /// It is a Markdown link that any editor can follow, because its path starts at its own folder.
    pub is_relative: bool,
    /// That path also has the letter case of the file, which most programs on Linux need.
    pub has_exact_case: bool,
    /// The line that the link names.
    pub line: Option<usize>,
}

impl Target {
    /// Where `link` in `source` leads. There is none if it is dead.
    pub fn of(resolver: &Resolver, source: &Arc<Note>, link: &Link) -> Option<Self> {
        let is_path = matches!(link.destination, Destination::Path(_) | Destination::Attached(_));
        let (path, node, is_anchored) = match resolver.destination(source, link) {
            Some(Resolution::Found(start)) => match resolver.anchor(start.clone(), &link.anchor) {
                Resolution::Found(node) => (node.note.path.clone(), Some(node.index), true),
                _ if link.destination == Destination::Here => return None,
                _ => (start.note.path.clone(), Some(start.index), false),
            },
            _ => match resolver.resolve(source, link) {
                Resolution::Attachment(path) => (path, None, false),
                Resolution::OutOfReach if is_path => (resolver.place(source, link)?, None, false),
                _ => return None,
            },
        };
        let reaches = |same: fn(&str, &str) -> bool| match &link.destination {
            Destination::Path(written) if source.document.markdown().is_some() => {
                let beside = resolver.path_from(folder_of(source), written);
                let [beside, path] = [&beside, &path].map(|path| path.to_string_lossy());
                !written.starts_with(['/', '~'])
                    && (same(&beside, &path) || same(&format!("{beside}.md"), &path))
            }
            _ => false,
        };
        let is_relative = reaches(names::same);
        let has_exact_case = is_relative && reaches(|a, b| names::plain(a) == names::plain(b));
        let line = if let Anchor::Line(line) = link.anchor { Some(line) } else { None };
        Some(Self { path, node, is_anchored, is_relative, has_exact_case, line })
    }

    /// Whether a link that is to lead here does so, if it leads to `found`.
    pub fn is_met_by(&self, found: Option<&Self>) -> bool {
        found.is_some_and(|found| {
            (&found.path, found.node) == (&self.path, self.node)
                && (found.is_anchored || !self.is_anchored)
                && (found.is_relative || !self.is_relative)
                && (found.has_exact_case || !self.has_exact_case)
        })
    }
}

/// A note that the change has made, edited, renamed or removed.
pub struct ChangedNote {
    pub before: Option<Arc<Note>>,
    pub after: Option<Arc<Note>>,
    /// Where each node of `before` is now, unless it is gone.
    pub places: Vec<Option<Node>>,
}

/// Gives the links of a note that are to be compared, in order.
pub type LinksOf = for<'n> fn(&'n Note) -> Cow<'n, [Link]>;

/// What a link was before the change.
pub enum Past {
    /// It was written or rewritten by the change.
    New,
    Dead,
    /// What it led to has been removed.
    Orphaned,
    /// It should lead here now.
    Led(Target),
}

/// The link with the index `nth` in `source`, a note as it is after the change.
pub struct ComparedLink {
    pub source: Arc<Note>,
    pub nth: usize,
    pub link: Link,
    pub past: Past,
}

pub struct Comparison<'a> {
    pub before: Workspace<'a>,
    pub after: Workspace<'a>,
    /// All notes after the change.
    pub all: Collection,
    pub changed: Vec<ChangedNote>,
    pub moves: Vec<Move>,
}

/// A link of a changed note as it was: the index of that note in `changed`, and of the link in it.
type OldLink = (usize, usize);

impl Comparison<'_> {
    fn unchanged(&self) -> Vec<&Arc<Note>> {
        let is_changed: HashSet<&OsStr> = self.afters().map(|note| note.path.as_os_str()).collect();
        self.all.notes.iter().filter(|note| !is_changed.contains(note.path.as_os_str())).collect()
    }

    /// All notes before the change.
    pub fn notes_before(&self) -> Collection {
        let befores = self.befores().filter(|note| self.before.allowed.is_searched(&note.path));
        let mut notes = Vec::from_iter(self.unchanged().into_iter().chain(befores).cloned());
        notes.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        self.all.clone().with_notes(notes.into_iter().collect())
    }

    /// The links in the changed notes and, `with_incoming`, all others that the change may affect.
    pub fn links(&self, links_of: LinksOf, with_incoming: bool) -> Vec<ComparedLink> {
        let (others, old) = (self.unchanged(), self.notes_before());
        let resolver = Resolver::with_own_ids(&self.before, &old);
        let by_path = self.changed.iter().filter_map(|it| Some((&it.before.as_ref()?.path, it)));
        let by_path: HashMap<&PathBuf, &ChangedNote> = by_path.collect();
        let past = |source: &Arc<Note>, link: &Link| match Target::of(&resolver, source, link) {
            Some(target) => self.carried(by_path.get(&target.path).copied(), target),
            None => Past::Dead,
        };

        let mut compared = self.in_changed_notes(links_of, past);
        if with_incoming {
            let mentions = Mentions::of(self);
            let incoming = others.par_iter().flat_map_iter(|&note| {
                let links = links_of(note);
                let links = links.iter().enumerate().filter(|(_, link)| mentions.may_match(link));
                Vec::from_iter(links.map(|(nth, link)| (note, nth, link.clone())))
            });
            for (source, nth, link) in incoming.collect::<Vec<_>>() {
                let past = past(source, &link);
                compared.push(ComparedLink { source: source.clone(), nth, link, past });
            }
        }
        compared
    }

    fn befores(&self) -> impl Iterator<Item = &Arc<Note>> {
        self.changed.iter().filter_map(|change| change.before.as_ref())
    }

    fn afters(&self) -> impl Iterator<Item = &Arc<Note>> {
        self.changed.iter().filter_map(|change| change.after.as_ref())
    }

    /// Where `target` is after the change. `change` is that of its note.
    fn carried(&self, change: Option<&ChangedNote>, target: Target) -> Past {
        let (Some(index), Some(ChangedNote { before: Some(before), places, .. })) =
            (target.node, change)
        else {
            return Past::Led(Target {
                path: moves::new_name(&self.moves, &target.path),
                ..target
            });
        };
        let Some(now) = &places[index] else { return Past::Orphaned };
        let first_line = |node: &Node| node.document().line(node.heading().start);
        let line =
            target.line.map(|line| line + first_line(now) - first_line(&Node::new(before, index)));
        Past::Led(Target { path: now.note.path.clone(), node: Some(now.index), line, ..target })
    }

    /// Pairs the links within each node by their order, or else by their text.
    fn in_changed_notes(
        &self,
        links_of: LinksOf,
        past: impl Fn(&Arc<Note>, &Link) -> Past,
    ) -> Vec<ComparedLink> {
        let old_links = self.changed.iter().map(|it| it.before.as_deref().map(links_of));
        let old_links = Vec::from_iter(old_links.map(Option::unwrap_or_default));
        let mut by_node: HashMap<(&OsStr, NodeIndex), Vec<(&str, OldLink)>> = HashMap::new();
        let mut by_text: HashMap<&str, OldLink> = HashMap::new();
        for (at, change) in self.changed.iter().enumerate() {
            let Some(Note { document, .. }) = change.before.as_deref() else { continue };
            for (nth, link) in old_links[at].iter().enumerate() {
                let text = &document.text[link.span.clone()];
                by_text.entry(text).or_insert((at, nth));
                if let Some(now) = &change.places[document.outline.node_at(link.span.start)] {
                    let key = (now.note.path.as_os_str(), now.index);
                    by_node.entry(key).or_default().push((text, (at, nth)));
                }
            }
        }
        let mut compared = Vec::new();
        for source in self.afters().filter(|note| self.after.allowed.admits(&note.path)) {
            let (links, document) = (links_of(source), &source.document);
            let node_of = |link: &Link| document.outline.node_at(link.span.start);
            let mut nth = 0;
            for own in links.chunk_by(|a, b| node_of(a) == node_of(b)) {
                let old = by_node.get(&(source.path.as_os_str(), node_of(&own[0])));
                let old = old.map_or(&[][..], Vec::as_slice);
                let in_node: HashMap<&str, OldLink> = old.iter().copied().collect();
                for (position, link) in own.iter().enumerate() {
                    let text = &document.text[link.span.clone()];
                    let past_of = |&(at, nth): &OldLink| {
                        Some(past(self.changed[at].before.as_ref()?, &old_links[at][nth]))
                    };
                    let past = match old.get(position).filter(|_| old.len() == own.len()) {
                        Some((same, was)) if *same == text => past_of(was),
                        // A link that was mended for its file may have lacked its heading all along.
                        Some((_, was)) if old_links[was.0][was.1].anchor == link.anchor => past_of(was)
                            .filter(|past| matches!(past, Past::Led(it) if it.node.is_some() && !it.is_anchored))
                            .map(|_| Past::Dead),
                        Some(_) => None,
                        // A footnote travels without the heading above it.
                        None => in_node.get(text).or(by_text.get(text)).and_then(past_of),
                    };
                    let (source, link) = (source.clone(), link.clone());
                    compared.push(ComparedLink {
                        source,
                        nth,
                        link,
                        past: past.unwrap_or(Past::New),
                    });
                    nth += 1;
                }
            }
        }
        compared
    }
}

/// The names by which a link can reach what has changed. Most links are ruled out by these alone.
#[derive(Default)]
struct Mentions {
    /// The folded names of files and folders, with and without their extensions.
    files: HashSet<String>,
    titles: HashSet<String>,
    ids: HashSet<u64>,
    identifiers: HashSet<String>,
    /// A folder has moved, whose files a link may name without it.
    any_attachment: bool,
}

impl Mentions {
    fn of(comparison: &Comparison) -> Self {
        let mut mentions = Self::default();
        let notes: Vec<&Arc<Note>> = comparison.befores().chain(comparison.afters()).collect();
        for note in &notes {
            mentions.add_file(&note.path);
            mentions.ids.extend(note.ids.iter().map(|(hash, _)| *hash));
            let stem = note.stem();
            for node in note.ids.iter().map(|(_, node)| *node).chain([NodeIndex::FILE]) {
                let titles = note.document.names(node, &stem);
                mentions.titles.extend(titles.iter().map(|title| loose_title(title)));
            }
        }
        for link in &*comparison.all.symlinks {
            if allowed::true_name(link).is_some_and(|path| notes.iter().any(|it| it.path == path)) {
                mentions.add_file(link);
            }
        }
        for Move { from, to } in &comparison.moves {
            mentions.add_file(from);
            mentions.any_attachment |= comparison.after.is_folder(to);
        }
        mentions
    }

    fn add_file(&mut self, path: &Path) {
        for name in [path.file_name(), path.file_stem()].into_iter().flatten() {
            let name = names::folded(&name.to_string_lossy());
            self.identifiers.extend(vault::identifier(&name).map(String::from));
            self.files.insert(name);
        }
    }

    fn may_match(&self, link: &Link) -> bool {
        let names_file = |path: &str| {
            names::folded(path).split('/').any(|part| self.files.contains(part))
                || (self.any_attachment && !allowed::is_note(path.as_ref()) && path.contains('.'))
        };
        match &link.destination {
            Destination::Id(id) => self.ids.contains(&text::hash(id)),
            Destination::Denote(id) => self.identifiers.contains(&names::folded(id)),
            Destination::Path(path) | Destination::Attached(path) => names_file(path),
            Destination::Name(name) => names_file(name) || self.titles.contains(&loose_title(name)),
            Destination::Here | Destination::Address | Destination::Computed => false,
        }
    }
}
