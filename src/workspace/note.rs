//! One allowed file as it was at one moment: parsed, with its encrypted entries out of sight.

use std::any::Any;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{allowed, local_variables, setup};
use crate::disk::FileStat;
use crate::document::{Document, Format};
use crate::editor::{Editor, Settings, lone_tag};
use crate::error::{Code, Result, invalid};
use crate::org::{self, SetupReader};
use crate::text::{self, NodeIndex};

#[derive(Debug)]
pub struct Note {
    /// The file's true name.
    pub path: PathBuf,
    pub document: Document,
    /// The hash of each ID, in document order, with its node.
    pub ids: Vec<(u64, NodeIndex)>,
    /// Set if Org, and so org-mcp, reads the file differently from what its author would expect.
    pub warning: Option<String>,
    fingerprint: OnceLock<u64>,
    search_indexes: SearchIndexes,
    setup_files: Vec<(PathBuf, Option<FileStat>)>,
}

/// A list that grows by one slot for each type of index.
#[derive(Debug, Default)]
struct SearchIndexes(OnceLock<Box<(Box<dyn Any + Send + Sync>, Self)>>);

impl Note {
    /// Parses the real `text` of `path`. Any of `drafts` that is one of its setup files is read in
    /// place of that file. The `editor` is needed only for a crypt matcher that is not a plain tag.
    pub fn parse(
        path: &Path,
        text: String,
        drafts: &[&Self],
        settings: &Settings,
        editor: Option<Editor>,
    ) -> Result<Self> {
        text::ensure_size(text.len())?;
        if text.bytes().take(64).filter(|&byte| byte == 0).count() > 4 {
            let file = path.display();
            return Err(invalid(format!("{file} is binary, or UTF-16 without a byte order mark"))
                .suggest(["Ask the user to save it as UTF-8"]));
        }
        let directory = path.parent().unwrap_or(path).to_owned();
        let mut reader = SetupFiles { home: &settings.home, directory, drafts, read: Vec::new() };
        let document = Document::parse(text, Format::of(path), &settings.org, &mut reader);
        let encrypted = encrypted_headings(&document, settings, editor)?;
        let document = document.conceal(&encrypted, &settings.org);
        let id = |node| Some((text::hash(&document.id(node)?), node));
        let encrypted = document.encrypted_ids().map(|(id, node)| (text::hash(id), node));
        let ids = document.outline.nodes().filter_map(id).chain(encrypted).collect();
        Ok(Self {
            warning: mixed_line_ends(path, &document),
            path: path.into(),
            document,
            ids,
            fingerprint: OnceLock::new(),
            search_indexes: SearchIndexes::default(),
            setup_files: reader.read,
        })
    }

    /// The true name, as replies and Lisp get it.
    pub fn file(&self) -> Cow<'_, str> {
        self.path.to_string_lossy()
    }

    /// The file's name without its folder and extension.
    pub fn stem(&self) -> Cow<'_, str> {
        self.path.file_stem().unwrap_or_default().to_string_lossy()
    }

    /// Whether it is a file that Org archives to.
    pub fn is_archive(&self) -> bool {
        self.path.as_os_str().as_encoded_bytes().ends_with(b"_archive")
    }

    /// What Org knows of the note. Fails if it is Markdown.
    pub fn org(&self) -> Result<&org::Details> {
        self.document.org().ok_or_else(|| {
            invalid(format!("{} is Markdown, and this tool works on Org files", self.file()))
                .suggest(["Use patch_content_v2"])
        })
    }

    /// A hash of its name and text, by which a cursor notices a change.
    pub fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| text::hash(&self.document.text) ^ text::hash(&self.file()))
    }

    /// This note's search index of the type `T`. It is built on first use, and dropped with the note.
    /// The types are left open, because the workspace knows nothing of searching.
    pub fn search_index<T: Any + Send + Sync>(&self, build: impl FnOnce() -> T) -> &T {
        let mut list = &self.search_indexes;
        loop {
            let (slot, rest) = &**list.0.get_or_init(|| {
                (Box::new(OnceLock::<T>::new()) as _, SearchIndexes::default()).into()
            });
            match slot.downcast_ref::<OnceLock<T>>() {
                Some(slot) => return slot.get_or_init(build),
                None => list = rest,
            }
        }
    }

    /// The nodes that have `id`; for one inside an encrypted entry, that entry.
    pub fn nodes_with_id(&self, id: &str) -> impl Iterator<Item = NodeIndex> + use<'_> {
        let hash = text::hash(id);
        self.ids.iter().filter(move |(other, _)| *other == hash).map(|(_, node)| *node)
    }

    /// The true names of the setup files that it names, itself or through another.
    pub fn setup_files(&self) -> impl Iterator<Item = &Path> {
        self.setup_files.iter().map(|(file, _)| file.as_path())
    }

    /// Whether its setup files are as they were when it was parsed.
    pub(super) fn setup_is_current(&self) -> bool {
        self.setup_files.iter().all(|(path, stat)| FileStat::of(path) == *stat)
    }
}

/// Emacs hides CRs only if every line has one. Otherwise they are text, and spoil Org's syntax.
fn mixed_line_ends(path: &Path, document: &Document) -> Option<String> {
    document.org()?;
    let first = memchr::memmem::find(document.text.as_bytes(), b"\r\n")?;
    Some(format!(
        "{} mixes CRLF (first on line {}) and LF line ends, so Org does not see tags or drawers on its CRLF lines. \
        Ask the user to convert it to one kind",
        path.display(),
        document.line(first)
    ))
}

fn encrypted_headings(
    document: &Document,
    settings: &Settings,
    editor: Option<Editor>,
) -> Result<Vec<NodeIndex>> {
    let Some(org) = document.org().filter(|_| !document.outline.headings().is_empty()) else {
        return Ok(Vec::new());
    };
    let unknown = |reason: String| {
        Code::Encrypted
            .error(format!("Org cannot tell which entries org-crypt-tag-matcher selects: {reason}"))
    };
    let tagged = |tag| document.selected_by(tag, &settings.tag_groups.members(&org.settings, tag));
    // The file's own matcher counts beside the user's, whether or not Emacs trusts it.
    let mut selected = Vec::new();
    for own in local_variables::values(&document.text, "org-crypt-tag-matcher") {
        let refusal = || unknown("this file sets one that is not a single tag".into());
        selected.extend(tagged(lone_tag(own.trim_matches('"')).ok_or_else(refusal)?));
    }
    if let Some(tag) = settings.crypt_tag() {
        selected.extend(tagged(tag));
        selected.sort_unstable();
        return Ok(selected);
    }
    let editor = editor.ok_or_else(|| unknown("Emacs was not asked".into()))?;
    let file_tags: Vec<&str> = org.settings.file_tags().collect();
    let tag_lines: Vec<&str> = org.settings.values("TAGS").collect();
    let positions = editor
        .encrypted_positions(&document.text, &file_tags, &tag_lines)
        .map_err(|error| unknown(error.message))?;
    let nodes = positions.into_iter().map(|at| document.outline.node_at(document.offset(at)));
    selected.extend(nodes.filter(|node| node.is_heading()));
    selected.sort_unstable();
    Ok(selected)
}

/// Reads local setup files, and remembers which it tried.
struct SetupFiles<'a> {
    home: &'a Path,
    directory: PathBuf,
    /// Drafts to read in place of the files on disk.
    drafts: &'a [&'a Note],
    read: Vec<(PathBuf, Option<FileStat>)>,
}

impl SetupReader for SetupFiles<'_> {
    fn read(&mut self, name: &str, visit: &mut dyn FnMut(&str, &mut dyn SetupReader)) {
        let Some(named) = setup::expand(self.home, &self.directory, name) else { return };
        let Some(path) = allowed::true_name(&named) else { return };
        if self.read.len() >= setup::MOST_FILES || self.read.iter().any(|(seen, _)| *seen == path) {
            return;
        }
        self.read.push((path.clone(), FileStat::of(&path)));
        let text = match self.drafts.iter().find(|draft| draft.path == path) {
            Some(draft) => {
                Some(draft.document.real_text().into_owned()).filter(|text| setup::fits(text.len()))
            }
            None => setup::read(&path),
        };
        let Some(text) = text else { return };
        let outer = std::mem::replace(&mut self.directory, named.parent().unwrap_or(&path).into());
        visit(&text, self);
        self.directory = outer;
    }
}
