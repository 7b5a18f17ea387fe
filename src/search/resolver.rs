//! From a link to the note and the node that it leads to.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::document::loose_title;
use crate::index::{Node, Note, Workspace, allowed};
use crate::org::links::{Anchor, Destination, Link};

/// `<<target>>`, `#+name: target` and Markdown's `^block`.
static TARGET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<<([^<>\n]+)>>|(?im)^[ \t]*#\+name:(.+)|(?:^| )(\^[A-Za-z0-9-]+)[ \t]*$")
        .expect("a valid pattern")
});

pub(super) enum Lead {
    To(Node),
    /// To a note that has no such heading or target.
    Astray(Node),
    Broken,
    /// To an attachment, an encrypted entry or a file that is not allowed, of which nothing is told.
    Elsewhere,
}

/// What a link can name within one note. Of several with one name the first counts, as in Org.
#[derive(Default)]
struct Anchors {
    headings: HashMap<String, usize>,
    /// Markdown headings as links spell them, without punctuation.
    slugs: HashMap<String, usize>,
    labels: HashMap<String, Option<usize>>,
    targets: HashMap<String, Option<usize>>,
    has_secrets: bool,
}

fn slug(title: &str) -> String {
    loose_title(title).chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Anchors {
    fn of(note: &Note) -> Self {
        let (mut anchors, document) = (Self::default(), &note.document);
        for index in (0..document.outline.headings.len()).rev() {
            let (title, node) = (document.headline(index).title, Some(index));
            if document.is_encrypted(index) {
                anchors.has_secrets = true;
                continue;
            }
            anchors.headings.insert(loose_title(title), index);
            anchors.slugs.extend(document.org().is_none().then(|| (slug(title), index)));
            anchors.labels.extend(document.property(node, "CUSTOM_ID").map(|id| (id.into(), node)));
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

    fn find(&self, anchor: &Anchor) -> Option<Option<usize>> {
        let heading = |title: &str| {
            let exact = self.headings.get(&loose_title(title));
            exact.or_else(|| self.slugs.get(&slug(title))).map(|&index| Some(index))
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

/// What one note may be called, which rules most links out before they are followed.
pub(super) struct Names {
    stem: String,
    titles: HashSet<String>,
}

impl Names {
    pub fn of(note: &Arc<Note>) -> Self {
        let nodes = Note::identified(note).map(Some).chain([None]);
        let titles = nodes.flat_map(|node| note.names(node)).map(|name| loose_title(&name));
        Self { stem: folded(&note.stem()), titles: titles.collect() }
    }

    pub fn may_include(&self, name: &str) -> bool {
        name.starts_with('.')
            || folded(name).contains(&self.stem)
            || self.titles.contains(&loose_title(name))
    }
}

/// Follows links among `notes`, which are all the allowed ones in order of name.
pub(super) struct Resolver<'a> {
    workspace: &'a Workspace<'a>,
    notes: &'a [Arc<Note>],
    by_stem: OnceCell<HashMap<String, Vec<&'a Arc<Note>>>>,
    by_title: OnceCell<HashMap<String, Node>>,
    anchors: RefCell<HashMap<PathBuf, Anchors>>,
}

impl<'a> Resolver<'a> {
    pub fn new(workspace: &'a Workspace<'a>, notes: &'a [Arc<Note>]) -> Self {
        let (by_stem, by_title, anchors) = Default::default();
        Self { workspace, notes, by_stem, by_title, anchors }
    }

    /// Where `link` in `source` leads, were it not for its anchor.
    pub fn start(&self, source: &Arc<Note>, link: &Link) -> Lead {
        match &link.place {
            Destination::Here => Lead::To(Node::new(source, None)),
            Destination::Address => Lead::Broken,
            Destination::Id(id) => {
                let files = self.workspace.files_with_id(id).unwrap_or_default();
                let note = files.iter().min().and_then(|file| self.note(file));
                match note.and_then(|note| Some(Node::new(note, note.nodes_with_id(id).next()?))) {
                    Some(node) if node.is_encrypted() => Lead::Elsewhere,
                    node => node.map_or(Lead::Broken, Lead::To),
                }
            }
            Destination::Path(path) => match self.by_path(source, path) {
                // Obsidian also writes the name alone, or a path from the top of the vault.
                Lead::Broken if source.document.org().is_none() => self.by_name(source, path),
                lead => lead,
            },
            Destination::Name(name) => self.by_name(source, name),
        }
    }

    /// Where `link` leads within the node that [`Self::start`] gave.
    pub fn finish(&self, start: Node, link: &Link) -> Lead {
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
                    (None, Anchor::Fuzzy(_)) if link.place != Destination::Here => start.index,
                    (None, _) if anchors.has_secrets => return Lead::Elsewhere,
                    (None, _) => return Lead::Astray(start),
                }
            }
        };
        Some(Node::new(note, node))
            .filter(|node| !node.is_encrypted())
            .map_or(Lead::Elsewhere, Lead::To)
    }

    fn note(&self, path: &Path) -> Option<&'a Arc<Note>> {
        super::note_at(self.notes, path)
    }

    fn by_path(&self, source: &Note, path: &str) -> Lead {
        let (mut named, rest) = match path.strip_prefix("~/") {
            Some(rest) => (self.workspace.settings.home.clone(), rest),
            None => (source.path.parent().unwrap_or(&source.path).to_owned(), path),
        };
        for part in Path::new(rest).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(named.pop()),
                part => named.push(part),
            }
        }
        if let Some(note) = self.note(&named) {
            return Lead::To(Node::new(note, None));
        }
        // Only a name that could be a note's is worth asking the disk about.
        let true_name = allowed::is_note(&named).then(|| allowed::true_name(&named)).flatten();
        match true_name.filter(|name| self.workspace.allowed.admits(name)) {
            Some(name) if !name.exists() => Lead::Broken,
            name => (name.and_then(|name| self.note(&name)))
                .map_or(Lead::Elsewhere, |note| Lead::To(Node::new(note, None))),
        }
    }

    /// A file's name, with as much of its path as is given; failing that, a title or an alias.
    fn by_name(&self, source: &Note, name: &str) -> Lead {
        if name.starts_with("./") || name.starts_with("../") {
            let extension = if allowed::is_note(name.as_ref()) { "" } else { ".md" };
            return match self.by_path(source, &format!("{name}{extension}")) {
                Lead::Broken if is_attachment(name) => Lead::Elsewhere,
                lead => lead,
            };
        }
        let is_markdown = source.document.org().is_none();
        let file = is_markdown.then(|| self.by_file_name(source, name)).flatten();
        match file.or_else(|| self.titles().get(&loose_title(name)).cloned()) {
            Some(node) => Lead::To(node),
            None if is_attachment(name) => Lead::Elsewhere,
            None => Lead::Broken,
        }
    }

    fn by_file_name(&self, source: &Note, name: &str) -> Option<Node> {
        let by_stem = self.by_stem.get_or_init(|| {
            let mut by_stem: HashMap<_, Vec<_>> = HashMap::new();
            for note in self.notes {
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
        Some(Node::new(nearest, None))
    }

    /// The titles and aliases of files, and of the headings that have an ID.
    fn titles(&self) -> &HashMap<String, Node> {
        self.by_title.get_or_init(|| {
            let files = self.notes.iter().map(|note| Node::new(note, None));
            let with_ids =
                |note| Note::identified(note).map(move |index| Node::new(note, Some(index)));
            let mut titles = HashMap::new();
            for node in files.chain(self.notes.iter().flat_map(with_ids)) {
                for name in node.note.names(node.index) {
                    titles.entry(loose_title(&name)).or_insert_with(|| node.clone());
                }
            }
            titles
        })
    }
}

impl Note {
    fn identified(note: &Arc<Self>) -> impl Iterator<Item = usize> {
        note.ids.iter().filter_map(|(_, node)| *node).filter(|&at| !note.document.is_encrypted(at))
    }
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
