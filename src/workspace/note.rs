//! One allowed file as it was at one moment: parsed, with its encrypted and hidden entries out of sight.

use std::any::Any;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::derived::Derived;
use super::rules::Rules;
use super::{allowed, local_variables, setup};
use crate::disk::FileStat;
use crate::document::{Document, Format};
use crate::editor::{Editor, Settings, lone_tag};
use crate::error::{Code, Result, invalid};
use crate::org::{self, FileSettings, SetupReader};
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
    /// The user has hidden the whole note. No tool is ever given such a one.
    pub is_hidden: bool,
    /// The settings that Org has for it, if hidden setup files make those differ from the document's.
    full_settings: Option<Box<FileSettings>>,
    fingerprint: OnceLock<u64>,
    search_indexes: Derived,
    pub(super) setup_files: Vec<(PathBuf, Option<FileStat>)>,
}

impl Note {
    /// Parses the real `text` of `path`. Any of `drafts` that is one of its setup files is read in
    /// place of that file. The `editor` is needed only for a crypt matcher that is not a plain tag.
    pub fn parse(
        path: &Path,
        text: String,
        drafts: &[&Self],
        rules: (&Settings, &Rules),
        editor: Option<Editor>,
    ) -> Result<Self> {
        Self::parse_edited(None, path, text, drafts, rules, editor)
    }

    /// Gives what [`Self::parse`] does, and sooner if `text` differs little from the `earlier` one.
    pub fn parse_edited(
        earlier: Option<&Self>,
        path: &Path,
        text: String,
        drafts: &[&Self],
        (settings, hidden): (&Settings, &Rules),
        editor: Option<Editor>,
    ) -> Result<Self> {
        text::ensure_size(text.len())?;
        if text.bytes().take(64).filter(|&byte| byte == 0).count() > 4 {
            let file = path.display();
            return Err(invalid(format!("{file} is binary, or UTF-16 without a byte order mark"))
                .suggest(["Ask the user to save it as UTF-8"]));
        }
        let parse = |text, skips_hidden| {
            let directory = path.parent().unwrap_or(path).to_owned();
            let (read, has_hidden) = (Vec::new(), false);
            let mut reader =
                SetupFiles { settings, hidden, skips_hidden, directory, drafts, read, has_hidden };
            let (earlier, format) = (earlier.map(|note| &note.document), Format::of(path));
            (Document::parse_edited(earlier, text, format, &settings.org, &mut reader), reader)
        };
        // A hidden setup file counts in deciding what is closed. After that it lends nothing.
        let (mut document, SetupFiles { read: setup_files, has_hidden: has_hidden_setup, .. }) =
            parse(text, false);
        let own = settings_of(&document);
        let hidden_nodes = hidden.cover(path, &document, &own, &settings.tag_groups);
        let is_hidden = hidden_nodes == [NodeIndex::FILE];
        let encrypted =
            if is_hidden { Vec::new() } else { encrypted_headings(&document, settings, editor)? };
        let full_settings = has_hidden_setup.then(|| Box::new(own.into_owned()));
        if has_hidden_setup {
            document = parse(document.text, true).0;
        }
        let document = document.conceal(&encrypted, &hidden_nodes, &settings.org);
        let id = |node| Some((document.org()?.meta(node).id_hash?.get(), node));
        let encrypted = document.encrypted_ids().map(|(id, node)| (text::hash(id), node));
        let ids = document.outline.nodes().filter_map(id).chain(encrypted).collect();
        Ok(Self {
            warning: mixed_line_ends(path, &document).filter(|_| !is_hidden),
            path: path.into(),
            document,
            ids,
            is_hidden,
            full_settings,
            fingerprint: OnceLock::new(),
            search_indexes: Derived::default(),
            setup_files,
        })
    }

    /// The nodes of `document` whose subtrees `rules` cover. That is the note's own document, or
    /// one that was parsed from its real text.
    pub fn covered(
        &self,
        rules: &Rules,
        document: &Document,
        settings: &Settings,
    ) -> Vec<NodeIndex> {
        let own = self.full_settings.as_deref().map_or(settings_of(&self.document), Cow::Borrowed);
        rules.cover(&self.path, document, &own, &settings.tag_groups)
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
    pub fn search_index<T: Any + Send + Sync>(&self, build: impl FnOnce() -> T) -> &T {
        self.search_indexes.get(build)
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

/// The settings of an Org document. One in Markdown has none.
fn settings_of(document: &Document) -> Cow<'_, FileSettings> {
    document.org().map(|org| Cow::Borrowed(&org.settings)).unwrap_or_default()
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
    settings: &'a Settings,
    hidden: &'a Rules,
    /// The hidden files are taken to be empty.
    skips_hidden: bool,
    directory: PathBuf,
    /// Drafts to read in place of the files on disk.
    drafts: &'a [&'a Note],
    read: Vec<(PathBuf, Option<FileStat>)>,
    /// One of those is hidden.
    has_hidden: bool,
}

impl SetupFiles<'_> {
    fn is_hidden(&self, path: &Path, text: &str) -> bool {
        let is_tagged = || {
            let Settings { org, tag_groups, .. } = self.settings;
            let document = Document::parse(text.into(), Format::of(path), org, &mut ());
            self.hidden.cover(path, &document, &settings_of(&document), tag_groups)
                == [NodeIndex::FILE]
        };
        self.hidden.names(path) || (self.hidden.has_tags() && is_tagged())
    }
}

impl SetupReader for SetupFiles<'_> {
    fn read(&mut self, name: &str, visit: &mut dyn FnMut(&str, &mut dyn SetupReader)) {
        let Some(named) = setup::expand(&self.settings.home, &self.directory, name) else { return };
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
        let is_hidden = self.is_hidden(&path, &text);
        self.has_hidden |= is_hidden;
        if is_hidden && self.skips_hidden {
            return;
        }
        let outer = std::mem::replace(&mut self.directory, named.parent().unwrap_or(&path).into());
        visit(&text, self);
        self.directory = outer;
    }
}
