//! From a link to the note and the node that it leads to.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::anchors::Anchors;
use super::file_names::Spellings;
use super::vault::{self, Candidate, FileIndex};
use super::{Collection, Node, Note, Workspace, allowed, leftovers, org_attach, setup};
use crate::document::{Format, loose_title};
use crate::text::link::{Anchor, Destination, Link};
use crate::text::{self, NodeIndex};

pub enum Resolution {
    Found(Node),
    /// The note is there, but has no such heading or target.
    MissingAnchor(Node),
    /// It leads to the file or folder with this true name, which is there but is not a note.
    Attachment(PathBuf),
    Broken,
    /// It may lead to an encrypted entry or out of the allowed files, so it cannot be checked.
    OutOfReach,
}

/// Follows links among all allowed notes.
pub struct Resolver<'a> {
    workspace: &'a Workspace<'a>,
    all: &'a Collection,
    /// The attachments by their new names, if the workspace has moved any.
    moved_attachments: OnceCell<FileIndex<Arc<Path>>>,
    /// The node of each ID's hash, if the workspace's cache is not to be asked.
    by_id: Option<HashMap<u64, (&'a Arc<Note>, NodeIndex)>>,
    spellings: RefCell<Spellings>,
    /// Many links name the same missing file, and each look at the disk takes several system calls.
    true_names: RefCell<HashMap<OsString, Option<PathBuf>>>,
    anchors: RefCell<HashMap<PathBuf, Anchors>>,
    /// The top of the vault that each folder is in.
    tops: RefCell<HashMap<PathBuf, PathBuf>>,
}

impl<'a> Resolver<'a> {
    pub fn new(workspace: &'a Workspace<'a>, all: &'a Collection) -> Self {
        let (moved_attachments, spellings, true_names, anchors, tops) = Default::default();
        Self {
            workspace,
            all,
            moved_attachments,
            by_id: None,
            spellings,
            true_names,
            anchors,
            tops,
        }
    }

    /// A resolver that takes the IDs from `all` itself. That is quicker for very many links, and
    /// holds for a collection that is no longer the current one.
    pub fn with_own_ids(workspace: &'a Workspace<'a>, all: &'a Collection) -> Self {
        let mut by_id = HashMap::with_capacity(all.notes.len());
        for note in &all.notes {
            for &(hash, node) in &note.ids {
                by_id.entry(hash).or_insert((note, node));
            }
        }
        Self { by_id: Some(by_id), ..Self::new(workspace, all) }
    }

    /// The first node that has `id`.
    fn node_with_id(&self, id: &str) -> Option<Node> {
        if let Some(by_id) = &self.by_id {
            return by_id.get(&text::hash(id)).map(|&(note, node)| Node::new(note, node));
        }
        let files = self.workspace.files_with_id(id).ok()?;
        let note = self.all.get(files.iter().min()?)?;
        Some(Node::new(note, note.nodes_with_id(id).next()?))
    }

    /// Where `link` in `source` leads.
    pub fn resolve(&self, source: &Arc<Note>, link: &Link) -> Resolution {
        match self.destination(source, link) {
            Some(Resolution::Found(start)) => match self.anchor(start, &link.anchor) {
                // From another file, Org goes on to search the text.
                Resolution::MissingAnchor(start)
                    if matches!(link.anchor, Anchor::Fuzzy(_))
                        && link.destination != Destination::Here =>
                {
                    Resolution::Found(start)
                }
                other => other,
            },
            Some(other) => other,
            None => self.attachment(source, link),
        }
    }

    /// Where `link` in `source` leads if its anchor is left out. There is none if it names no note.
    pub fn destination(&self, source: &Arc<Note>, link: &Link) -> Option<Resolution> {
        let (folder, is_markdown) = (folder_of(source), source.document.markdown().is_some());
        match &link.destination {
            Destination::Here => Some(Resolution::Found(Node::new(source, NodeIndex::FILE))),
            Destination::Address => Some(Resolution::Broken),
            Destination::Computed => Some(Resolution::OutOfReach),
            Destination::Attached(name) => self.note_at(&self.attached(source, link, name)?),
            Destination::Id(id) => Some(match self.node_with_id(id) {
                Some(node) if node.is_encrypted() => Resolution::OutOfReach,
                node => node.map_or(Resolution::Broken, Resolution::Found),
            }),
            Destination::Denote(id) => self.note_at(self.with_identifier(id).first()?),
            Destination::Path(path) if is_markdown => {
                // Obsidian also writes the name alone, or a path from the top of the vault.
                let by_name = |name: &str| {
                    self.note_at(self.candidates(name, folder).into_iter().min()?.path)
                };
                let relative =
                    (!path.starts_with('/')).then(|| by_name(&format!("./{path}"))).flatten();
                relative
                    .or_else(|| by_name(path))
                    .or_else(|| self.note_at(&self.path_from(folder, path)))
            }
            Destination::Path(path) => self.note_at(&self.path_from(folder, path)),
            Destination::Name(name) => {
                let best =
                    is_markdown.then(|| self.candidates(name, folder).into_iter().min()).flatten();
                let titled = || {
                    self.titled(name, source.document.format())
                        .first()
                        .map(|&node| Resolution::Found(node.clone()))
                };
                let conflict_copy = || {
                    let path = self.path_from(folder, &format!("{name}.md"));
                    leftovers::has_conflict_mark(&path).then(|| self.note_at(&path))?
                };
                best.and_then(|best| self.note_at(best.path)).or_else(titled).or_else(conflict_copy)
            }
        }
    }

    /// Where `anchor` leads within the subtree of `start`.
    pub fn anchor(&self, start: Node, anchor: &Anchor) -> Resolution {
        if *anchor == Anchor::Top {
            return Resolution::Found(start);
        }
        let (document, mut all) = (start.document(), self.anchors.borrow_mut());
        let anchors = all.entry(start.note.path.clone()).or_insert_with(|| Anchors::of(document));
        match anchors.find(document, start.index, anchor).first() {
            Some(&node) if !document.is_encrypted(node) => {
                Resolution::Found(Node::new(&start.note, node))
            }
            _ if anchors.has_secrets => Resolution::OutOfReach,
            _ => Resolution::MissingAnchor(start),
        }
    }

    /// Where `link` leads, given that it names no note.
    fn attachment(&self, source: &Note, link: &Link) -> Resolution {
        let Some(place) = self.place(source, link) else { return Resolution::Broken };
        let is_wikilink = matches!(link.destination, Destination::Name(_));
        match self.allowed_name(&place) {
            // A wikilink cannot name a folder.
            Some(name) if is_wikilink && self.workspace.is_folder(&name) => Resolution::Broken,
            Some(name) if self.workspace.exists(&name) => Resolution::Attachment(name),
            Some(_) => Resolution::Broken,
            // A reply must not tell whether a file exists outside the allowed ones.
            None => Resolution::OutOfReach,
        }
    }

    /// Where the file would be that `link` names, given that it names no note.
    pub fn place(&self, source: &Note, link: &Link) -> Option<PathBuf> {
        let (folder, index) = (folder_of(source), || self.attachments());
        let is_markdown = source.document.markdown().is_some();
        match &link.destination {
            Destination::Denote(id) => index().with_identifier(id).first().map(PathBuf::from),
            Destination::Path(name) | Destination::Name(name) if is_markdown => {
                let (top, beside) = (self.top(folder), self.path_from(folder, name));
                let is_path = matches!(link.destination, Destination::Path(_));
                if is_path && !name.starts_with('/') && self.is_there(&beside) {
                    return Some(beside);
                }
                if let Some(best) = index().candidates(name, folder, &top).into_iter().min() {
                    return Some(best.path.into());
                }
                if name.starts_with(['.', '~']) || (is_path && self.is_there(&beside)) {
                    return Some(beside);
                }
                Some(setup::normalized(&top.join(name.trim_start_matches('/'))))
            }
            Destination::Path(path) => Some(self.path_from(folder, path)),
            Destination::Attached(name) => self.attached(source, link, name),
            _ => None,
        }
    }

    /// The true name of `path`, if a client may learn whether it exists.
    fn allowed_name(&self, path: &Path) -> Option<PathBuf> {
        let allowed = &self.workspace.allowed;
        let name = self.true_name(path).filter(|name| !allowed::is_encrypted(name))?;
        (allowed.covers(&name) || allowed.admits(&name) || allowed.directories.contains(&name))
            .then_some(name)
    }

    fn is_there(&self, path: &Path) -> bool {
        self.allowed_name(path).is_some_and(|name| self.workspace.exists(&name))
    }

    fn true_name(&self, path: &Path) -> Option<PathBuf> {
        let find = || allowed::true_name(&self.spellings.borrow_mut().as_on_disk(path));
        self.true_names.borrow_mut().entry(path.into()).or_insert_with(find).clone()
    }

    /// Where org-attach keeps the file `name` that `link` mentions. The folder is named by the `DIR`
    /// or the ID of the link's entry, or of one above it.
    fn attached(&self, source: &Note, link: &Link, name: &str) -> Option<PathBuf> {
        let (document, by_id) = (&source.document, &self.workspace.settings.attach_directory);
        let folders = org_attach::folders_at(document, link.span.start, by_id);
        let mut places = folders
            .iter()
            .map(|folder| self.path_from(folder_of(source), &format!("{folder}/{name}")));
        places.clone().find(|place| self.is_there(place)).or_else(|| places.next())
    }

    /// The top of the vault that `folder` is in.
    pub fn top(&self, folder: &Path) -> PathBuf {
        let mut tops = self.tops.borrow_mut();
        tops.entry(folder.into())
            .or_insert_with(|| vault::top(&self.workspace.allowed, folder))
            .clone()
    }

    /// The file that `path` names from `folder`, without a look at the disk.
    pub fn path_from(&self, folder: &Path, path: &str) -> PathBuf {
        setup::normalized(&match path.strip_prefix("~/") {
            Some(rest) => self.workspace.settings.home.join(rest),
            None => folder.join(path),
        })
    }

    fn attachments(&self) -> &FileIndex<Arc<Path>> {
        if self.workspace.moves().is_empty() {
            return self.all.attachments.by_name();
        }
        let moved = self.all.attachments.paths.iter().map(|it| self.workspace.new_name(it).into());
        self.moved_attachments.get_or_init(|| FileIndex::new(moved))
    }

    /// The notes that `name`, with or without its extension, may mean in a note in `folder`.
    pub fn candidates(&self, name: &str, folder: &Path) -> Vec<Candidate<'_>> {
        let top = self.top(folder);
        let mut all = ["", ".md", ".org"]
            .into_iter()
            .map(|end| self.all.by_name().candidates(&format!("{name}{end}"), folder, &top));
        all.find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The notes that have Denote's identifier `id`.
    pub fn with_identifier(&self, id: &str) -> Vec<&Path> {
        self.all.by_name().with_identifier(id)
    }

    /// The note at `path`, which may be a symbolic link. There is none if no note has that name.
    pub fn note_at(&self, path: &Path) -> Option<Resolution> {
        let found = |note: &Arc<Note>| Resolution::Found(Node::new(note, NodeIndex::FILE));
        if let Some(note) = self.all.get(path) {
            return Some(found(note));
        }
        // Only a name that could be a note's is worth asking the disk about.
        let name = self.true_name(Some(path).filter(|path| allowed::is_note(path))?)?;
        if !self.workspace.allowed.admits(&name) {
            return self
                .all
                .symlinks
                .iter()
                .any(|link| link == path)
                .then_some(Resolution::OutOfReach);
        }
        (self.workspace.exists(&name) && !self.workspace.is_folder(&name))
            .then(|| self.workspace.note(&name).map_or(Resolution::OutOfReach, |note| found(&note)))
    }

    /// The files, and then the headings with an ID, that have `name` as a title or an alias. If
    /// some are in the `format` of the link, only those count.
    pub fn titled(&self, name: &str, format: Format) -> Vec<&Node> {
        struct ByTitle(HashMap<String, Vec<Node>>);
        let ByTitle(by_title) = self.all.notes.derived(|| {
            let files = self.all.notes.iter().map(|note| Node::new(note, NodeIndex::FILE));
            let with_ids = |note| headings_with_ids(note).map(move |index| Node::new(note, index));
            let mut titles: HashMap<_, Vec<Node>> = HashMap::new();
            for node in files.chain(self.all.notes.iter().flat_map(with_ids)) {
                let names = node
                    .document()
                    .names(node.index, &node.note.stem())
                    .iter()
                    .map(|name| loose_title(name))
                    .collect::<HashSet<_>>();
                names
                    .into_iter()
                    .for_each(|name| titles.entry(name).or_default().push(node.clone()));
            }
            ByTitle(titles)
        });
        let all = by_title.get(&loose_title(name)).into_iter().flatten();
        let (alike, others): (Vec<_>, _) = all.partition(|node| node.document().format() == format);
        if alike.is_empty() { others } else { alike }
    }
}

pub fn folder_of(note: &Note) -> &Path {
    note.path.parent().unwrap_or(&note.path)
}

pub fn headings_with_ids(note: &Arc<Note>) -> impl Iterator<Item = NodeIndex> {
    let nodes = note.ids.iter().map(|&(_, node)| node);
    nodes.filter(|&node| node.is_heading() && !note.document.is_encrypted(node))
}
