//! One allowed file as it was at one moment: parsed, with its encrypted entries out of sight.

use std::path::{Path, PathBuf};

use super::finding::Derived;
use super::{Stamp, allowed};
use crate::document::{Document, Format};
use crate::editor::{Editor, Settings};
use crate::error::{Code, Result, invalid};
use crate::org::SetupReader;
use crate::text;

const SETUP_FILE_BYTES: u64 = 1 << 20;
const MOST_SETUP_FILES: usize = 64;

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
        text::ensure_size(text.len())?;
        if text.bytes().take(64).filter(|&byte| byte == 0).count() > 4 {
            return Err(invalid(format!(
                "{} is binary, or UTF-16 without a byte order mark",
                path.display()
            ))
            .suggest(["Ask the user to save it as UTF-8"]));
        }
        let directory = path.parent().unwrap_or(path).to_owned();
        let mut setup = SetupFiles { home: &settings.home, directory, read: Vec::new() };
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
    if document.org().is_none() || document.outline.headings.is_empty() {
        return Ok(Vec::new());
    }
    if let Some(tag) = settings.crypt_tag() {
        return Ok(document.tagged_loosely(tag));
    }
    let unknown = |reason: String| {
        Code::Encrypted
            .error(format!("Org cannot tell which entries org-crypt-tag-matcher selects: {reason}"))
    };
    let editor = editor.ok_or_else(|| unknown("Emacs was not asked".into()))?;
    let file_tags: Vec<&str> =
        document.org().into_iter().flat_map(|org| org.settings.file_tags()).collect();
    let positions = editor
        .encrypted_positions(&document.text, &file_tags)
        .map_err(|error| unknown(error.message))?;
    Ok(positions
        .into_iter()
        .filter_map(|at| document.outline.node_at(document.offset(at)))
        .collect())
}

/// Reads local setup files, and remembers which it tried.
struct SetupFiles<'a> {
    home: &'a Path,
    directory: PathBuf,
    read: Vec<(PathBuf, Option<Stamp>)>,
}

impl SetupReader for SetupFiles<'_> {
    fn read(&mut self, name: &str, visit: &mut dyn FnMut(&str, &mut dyn SetupReader)) {
        let named = name
            .strip_prefix("~/")
            .map_or_else(|| self.directory.join(name), |rest| self.home.join(rest));
        let Some(path) = allowed::true_name(&named) else { return };
        if self.read.len() >= MOST_SETUP_FILES || self.read.iter().any(|(seen, _)| *seen == path) {
            return;
        }
        let stamp = Stamp::of(&path);
        self.read.push((path.clone(), stamp));
        if !path.is_file()
            || allowed::is_encrypted(&path)
            || stamp.is_none_or(|stamp| stamp.len > SETUP_FILE_BYTES)
        {
            return;
        }
        let Ok(bytes) = std::fs::read(&path) else { return };
        let outer = std::mem::replace(&mut self.directory, named.parent().unwrap_or(&path).into());
        visit(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'), self);
        self.directory = outer;
    }
}
