//! One allowed file as it was at one moment: parsed, with its encrypted entries out of sight.

use std::path::{Path, PathBuf};

use super::Stamp;
use super::finding::Derived;
use super::setup::SetupFiles;
use crate::document::{Document, Format};
use crate::editor::{Editor, Settings};
use crate::error::{Code, Result, invalid};
use crate::text;

#[derive(Debug)]
pub struct Note {
    /// The file's true name.
    pub path: PathBuf,
    pub document: Document,
    /// The hash of each ID, in document order, with its node.
    pub(super) ids: Vec<(u64, Option<usize>)>,
    pub(super) derived: Derived,
    /// Why Org, and so org-mcp, reads it otherwise than its author would expect.
    pub caution: Option<String>,
    setup_files: Vec<(PathBuf, Option<Stamp>)>,
}

impl Note {
    /// Parses the real `text` of `path`. The `editor` is needed only for a crypt matcher that is no plain tag.
    pub(super) fn new(
        path: &Path,
        text: String,
        settings: &Settings,
        editor: Option<Editor>,
    ) -> Result<Self> {
        Self::parse(path, text, &[], settings, editor)
    }

    /// The note as it will be once `drafts`, which may be among its setup files, are saved.
    pub fn with_drafts(
        &self,
        drafts: &[&Self],
        settings: &Settings,
        editor: Editor,
    ) -> Result<Self> {
        Self::parse(
            &self.path,
            self.document.real_text().into_owned(),
            drafts,
            settings,
            Some(editor),
        )
    }

    fn parse(
        path: &Path,
        text: String,
        drafts: &[&Self],
        settings: &Settings,
        editor: Option<Editor>,
    ) -> Result<Self> {
        text::ensure_size(text.len())?;
        if text.bytes().take(64).filter(|&byte| byte == 0).count() > 4 {
            return Err(invalid(format!(
                "{} is binary, or UTF-16 without a byte order mark",
                path.display()
            ))
            .suggest(["Ask the user to save it as UTF-8"]));
        }
        let directory = path.parent().unwrap_or(path).to_owned();
        let mut setup = SetupFiles { home: &settings.home, directory, drafts, read: Vec::new() };
        let document = Document::parse(text, Format::of(path), &settings.org, &mut setup);
        let encrypted = encrypted_headings(&document, settings, editor)?;
        let document = document.conceal(&encrypted, &settings.org);
        let visible =
            document.nodes().filter_map(|node| Some((text::hash(&document.id(node)?), node)));
        let ids = visible
            .chain(document.encrypted_ids().map(|(id, node)| (text::hash(id), node)))
            .collect();
        Ok(Self {
            caution: mixed_line_ends(path, &document),
            path: path.into(),
            document,
            ids,
            derived: Derived::default(),
            setup_files: setup.read,
        })
    }

    /// The true name, as replies and Lisp get it.
    pub fn file(&self) -> std::borrow::Cow<'_, str> {
        self.path.to_string_lossy()
    }

    /// The nodes that have `id`; for one inside an encrypted entry, that entry.
    pub fn nodes_with_id(&self, id: &str) -> impl Iterator<Item = Option<usize>> + use<'_> {
        let hash = text::hash(id);
        self.ids.iter().filter(move |(other, _)| *other == hash).map(|(_, node)| *node)
    }

    /// Whether it names the file with the true name `path` as a setup file, itself or through another.
    pub fn has_setup_file(&self, path: &Path) -> bool {
        self.setup_files.iter().any(|(file, _)| file == path)
    }

    /// Whether its setup files are as they were when it was parsed.
    pub(super) fn setup_is_current(&self) -> bool {
        self.setup_files.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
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
) -> Result<Vec<usize>> {
    let Some(org) = document.org().filter(|_| !document.outline.headings.is_empty()) else {
        return Ok(Vec::new());
    };
    if let Some(tag) = settings.crypt_tag() {
        return Ok(document.selected_by(tag, &settings.tag_groups.members(&org.settings, tag)));
    }
    let unknown = |reason: String| {
        Code::Encrypted
            .error(format!("Org cannot tell which entries org-crypt-tag-matcher selects: {reason}"))
    };
    let editor = editor.ok_or_else(|| unknown("Emacs was not asked".into()))?;
    let file_tags: Vec<&str> = org.settings.file_tags().collect();
    let tag_lines: Vec<&str> = org.settings.values("TAGS").collect();
    let positions = editor
        .encrypted_positions(&document.text, &file_tags, &tag_lines)
        .map_err(|error| unknown(error.message))?;
    Ok(positions
        .into_iter()
        .filter_map(|at| document.outline.node_at(document.offset(at)))
        .collect())
}
