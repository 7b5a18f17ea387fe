//! From a link to the note and the node that it leads to.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::document::loose_title;
use crate::text::link::{Anchor, Destination, Link};
use crate::text::{LazyRegex, NodeIndex, lazy_regex};
use crate::workspace::{Collection, Node, Note, Workspace, allowed, setup};

/// `<<target>>`, `#+name: target` and Markdown's `^block`.
static TARGET: LazyRegex =
    lazy_regex!(r"<<([^<>\n]+)>>|(?im)^[ \t]*#\+name:(.+)|(?:^| )(\^[A-Za-z0-9-]+)[ \t]*$");

pub(super) enum Resolution {
    Found(Node),
    /// The note is there, but has no such heading or target.
    MissingAnchor(Node),
    Broken,
    /// It is an attachment, an encrypted entry or a file that is not allowed. Replies leave it out.
    OutOfReach,
}

impl Resolution {
    /// The node that following the link would show.
    pub fn node(self) -> Option<Node> {
        match self {
            Self::Found(node) | Self::MissingAnchor(node) => Some(node),
            Self::Broken | Self::OutOfReach => None,
        }
    }
}

/// What a link can name within one note. Of several with one name the first counts, as in Org.
#[derive(Default)]
struct Anchors {
    headings: HashMap<String, NodeIndex>,
    /// Markdown headings as links spell them, without punctuation.
    slugs: HashMap<String, NodeIndex>,
    labels: HashMap<String, NodeIndex>,
    targets: HashMap<String, NodeIndex>,
    has_secrets: bool,
}

fn slug(title: &str) -> String {
    loose_title(title).chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Anchors {
    fn of(note: &Note) -> Self {
        let (mut anchors, document) = (Self::default(), &note.document);
        for index in document.outline.headings().rev() {
            let title = document.headline(index).title;
            if document.is_encrypted(index) {
                anchors.has_secrets = true;
                continue;
            }
            anchors.headings.insert(loose_title(title), index);
            anchors.slugs.extend(document.org().is_none().then(|| (slug(title), index)));
            anchors
                .labels
                .extend(document.property(index, "CUSTOM_ID").map(|id| (id.into(), index)));
        }
        for found in TARGET.captures_iter(&document.text) {
            let node = document.outline.node_at(found.get_match().start());
            match found.get(1).or(found.get(2)) {
                Some(name) => anchors.targets.entry(loose_title(name.as_str())).or_insert(node),
                None => anchors.labels.entry(found[3].into()).or_insert(node),
            };
        }
        anchors
    }

    fn find(&self, anchor: &Anchor) -> Option<NodeIndex> {
        let heading = |title: &str| {
            let exact = self.headings.get(&loose_title(title));
            exact.or_else(|| self.slugs.get(&slug(title))).copied()
        };
        match anchor {
            Anchor::Top | Anchor::Line(_) => None,
            Anchor::Heading(title) => heading(title),
            Anchor::Label(label) => self.labels.get(&**label).copied(),
            Anchor::Fuzzy(name) => {
                self.targets.get(&loose_title(name)).copied().or_else(|| heading(name))
            }
        }
    }
}

/// The names of one note. Most links can be ruled out by these, without being resolved.
pub(super) struct Names {
    stem: String,
    titles: HashSet<String>,
}

impl Names {
    pub fn of(note: &Arc<Note>) -> Self {
        let (nodes, stem) = (headings_with_ids(note).chain([NodeIndex::FILE]), note.stem());
        let titles =
            nodes.flat_map(|node| note.document.names(node, &stem)).map(|name| loose_title(&name));
        Self { stem: folded(&stem), titles: titles.collect() }
    }

    pub fn may_include(&self, name: &str) -> bool {
        name.starts_with('.')
            || folded(name).contains(&self.stem)
            || self.titles.contains(&loose_title(name))
    }
}

/// Follows links among all allowed notes.
pub(super) struct Resolver<'a> {
    workspace: &'a Workspace<'a>,
    all: &'a Collection,
    by_stem: OnceCell<HashMap<String, Vec<&'a Arc<Note>>>>,
    by_title: OnceCell<HashMap<String, Node>>,
    anchors: RefCell<HashMap<PathBuf, Anchors>>,
}

impl<'a> Resolver<'a> {
    pub fn new(workspace: &'a Workspace<'a>, all: &'a Collection) -> Self {
        let (by_stem, by_title, anchors) = Default::default();
        Self { workspace, all, by_stem, by_title, anchors }
    }

    /// Where `link` in `source` leads if its anchor is left out.
    pub fn destination(&self, source: &Arc<Note>, link: &Link) -> Resolution {
        match &link.destination {
            Destination::Here => Resolution::Found(Node::new(source, NodeIndex::FILE)),
            Destination::Address => Resolution::Broken,
            Destination::Id(id) => {
                let files = self.workspace.files_with_id(id).unwrap_or_default();
                let note = files.iter().min().and_then(|file| self.all.get(file));
                match note.and_then(|note| Some(Node::new(note, note.nodes_with_id(id).next()?))) {
                    Some(node) if node.is_encrypted() => Resolution::OutOfReach,
                    node => node.map_or(Resolution::Broken, Resolution::Found),
                }
            }
            Destination::Path(path) => match self.by_path(source, path) {
                // Obsidian also writes the name alone, or a path from the top of the vault.
                Resolution::Broken if source.document.org().is_none() => self.by_name(source, path),
                other => other,
            },
            Destination::Name(name) => self.by_name(source, name),
        }
    }

    /// Where `link` leads within the node that [`Self::destination`] gave.
    pub fn anchor(&self, start: Node, link: &Link) -> Resolution {
        let (note, document) = (&start.note, start.document());
        let node = match &link.anchor {
            Anchor::Top => start.index,
            Anchor::Line(line) => document.outline.node_at(document.start_of_line(*line)),
            anchor => {
                let mut all = self.anchors.borrow_mut();
                let anchors = all.entry(note.path.clone()).or_insert_with(|| Anchors::of(note));
                match (anchors.find(anchor), anchor) {
                    (Some(node), _) => node,
                    // From another file, Org goes on to search the text.
                    (None, Anchor::Fuzzy(_)) if link.destination != Destination::Here => {
                        start.index
                    }
                    (None, _) if anchors.has_secrets => return Resolution::OutOfReach,
                    (None, _) => return Resolution::MissingAnchor(start),
                }
            }
        };
        Some(Node::new(note, node))
            .filter(|node| !node.is_encrypted())
            .map_or(Resolution::OutOfReach, Resolution::Found)
    }

    fn by_path(&self, source: &Note, path: &str) -> Resolution {
        let named = setup::normalized(&match path.strip_prefix("~/") {
            Some(rest) => self.workspace.settings.home.join(rest),
            None => source.path.parent().unwrap_or(&source.path).join(path),
        });
        if let Some(note) = self.all.get(&named) {
            return Resolution::Found(Node::new(note, NodeIndex::FILE));
        }
        // Only a name that could be a note's is worth asking the disk about.
        let true_name = allowed::is_note(&named).then(|| allowed::true_name(&named)).flatten();
        match true_name.filter(|name| self.workspace.allowed.admits(name)) {
            Some(name) if !name.exists() => Resolution::Broken,
            name => (name.and_then(|name| self.all.get(&name)))
                .map_or(Resolution::OutOfReach, |note| {
                    Resolution::Found(Node::new(note, NodeIndex::FILE))
                }),
        }
    }

    /// Resolves `name` as a file's name with some of its folders, or else as a title or an alias.
    fn by_name(&self, source: &Note, name: &str) -> Resolution {
        if name.starts_with("./") || name.starts_with("../") {
            let extension = if allowed::is_note(name.as_ref()) { "" } else { ".md" };
            return match self.by_path(source, &format!("{name}{extension}")) {
                Resolution::Broken if is_attachment(name) => Resolution::OutOfReach,
                other => other,
            };
        }
        let is_markdown = source.document.org().is_none();
        let file = is_markdown.then(|| self.by_file_name(source, name)).flatten();
        match file.or_else(|| self.titles().get(&loose_title(name)).cloned()) {
            Some(node) => Resolution::Found(node),
            None if is_attachment(name) => Resolution::OutOfReach,
            None => Resolution::Broken,
        }
    }

    fn by_file_name(&self, source: &Note, name: &str) -> Option<Node> {
        let by_stem = self.by_stem.get_or_init(|| {
            let mut by_stem: HashMap<_, Vec<_>> = HashMap::new();
            for note in &self.all.notes {
                by_stem.entry(folded(&note.stem())).or_default().push(note);
            }
            by_stem
        });
        let name = PathBuf::from(folded(name.trim_start_matches('/')));
        let stem = if allowed::is_note(&name) { name.file_stem() } else { name.file_name() };
        let folder = name.parent().filter(|folder| !folder.as_os_str().is_empty());
        let is_inside = |note: &&&Arc<Note>| {
            let parent = || folded(&note.path.parent().unwrap_or(&note.path).to_string_lossy());
            folder.is_none_or(|folder| Path::new(&parent()).ends_with(folder))
        };
        let distance = |note: &&&Arc<Note>| {
            let is_org = note.document.org().is_some();
            let other_format = is_org != name.extension().is_some_and(|it| it == "org");
            (other_format, note.path.parent() != source.path.parent(), note.path.iter().count())
        };
        let nearest =
            by_stem.get(stem?.to_str()?)?.iter().filter(is_inside).min_by_key(distance)?;
        Some(Node::new(nearest, NodeIndex::FILE))
    }

    /// The titles and aliases of files, and of the headings that have an ID.
    fn titles(&self) -> &HashMap<String, Node> {
        self.by_title.get_or_init(|| {
            let files = self.all.notes.iter().map(|note| Node::new(note, NodeIndex::FILE));
            let with_ids = |note| headings_with_ids(note).map(move |index| Node::new(note, index));
            let mut titles = HashMap::new();
            for node in files.chain(self.all.notes.iter().flat_map(with_ids)) {
                for name in node.document().names(node.index, &node.note.stem()) {
                    titles.entry(loose_title(&name)).or_insert_with(|| node.clone());
                }
            }
            titles
        })
    }
}

fn headings_with_ids(note: &Arc<Note>) -> impl Iterator<Item = NodeIndex> {
    let nodes = note.ids.iter().map(|&(_, node)| node);
    nodes.filter(|&node| node.is_heading() && !note.document.is_encrypted(node))
}

/// A file's name without case and Unicode form, which macOS changes.
fn folded(name: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

fn is_attachment(name: &str) -> bool {
    let is_extension = |end: &str| {
        end.len() <= 6
            && end.chars().all(|c| c.is_ascii_alphanumeric())
            && end.contains(|c: char| c.is_ascii_alphabetic())
    };
    !allowed::is_note(name.as_ref())
        && name.rsplit_once('.').is_some_and(|(_, end)| is_extension(end))
}
