//! The files other than notes that a client may read, and finding one by a path or a link.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::address::Address;
use super::allowed::{self, is_dotted, true_name};
use super::file_names::Spellings;
use super::moves::{self, Move};
use super::vault::{self, FileIndex};
use super::{Note, Workspace, leftovers, link_address, org_attach, setup};
use crate::document::{Document, Format};
use crate::error::{Code, Result, invalid};
use crate::text::link::{Destination, Link};
use crate::text::{clip, names};

/// Finds the attachments of one request.
pub struct Attachments<'a> {
    workspace: &'a Workspace<'a>,
    index: FileIndex<PathBuf>,
    /// The org-attach folders of the hidden and encrypted entries, and the files that they link to.
    closed: BTreeSet<PathBuf>,
}

fn on_disk(path: &Path) -> Option<PathBuf> {
    true_name(&Spellings::default().as_on_disk(path))
}

impl<'a> Attachments<'a> {
    pub fn new(workspace: &'a Workspace<'a>) -> Result<Self> {
        let notes = workspace.notes_with_closed_text()?;
        Self::with_closed_notes(workspace, notes.iter().map(|note| &**note), &[])
    }

    /// The attachments as they are after `moves`, if `notes` are those that then have closed text.
    pub fn with_closed_notes<'n>(
        workspace: &'a Workspace<'a>,
        notes: impl Iterator<Item = &'n Note>,
        moves: &[Move],
    ) -> Result<Self> {
        let files = workspace.all_notes()?.attachments;
        let index = FileIndex::new(files.paths.iter().map(|path| moves::new_name(moves, path)));
        let mut attachments = Self { workspace, index, closed: BTreeSet::new() };
        attachments.closed = notes.flat_map(|note| attachments.of_closed_text(note)).collect();
        Ok(attachments)
    }

    /// The folders and the files that the closed entries of `note` have attached. They may not exist.
    fn of_closed_text(&self, note: &Note) -> Vec<PathBuf> {
        let text = self.workspace.closed_text(note);
        let by_id = &self.workspace.settings.attach_directory;
        let folders =
            text.nodes().flat_map(|node| org_attach::own_folders(&text.document, node, by_id));
        let files = text.links().flat_map(|link| self.targets(note, &text.document, link));
        // A link to a folder does not close all that is in it.
        let files = files.filter(|path| !path.is_dir());
        folders.filter_map(|name| self.beside(note, &name)).chain(files).collect()
    }

    /// Whether the file or folder with the true name `path` belongs to a hidden or encrypted entry.
    pub fn is_closed(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.closed.contains(above))
    }

    /// The files and folders that exist, and that only their entry keeps from being read.
    pub fn closed_on_disk(&self) -> impl Iterator<Item = &PathBuf> {
        let allowed = &self.workspace.allowed;
        self.closed.iter().filter(|path| match path.is_dir() {
            true => allowed.covers(&path.join("_")),
            false => allowed.covers(path) && !allowed.is_note(path) && path.exists(),
        })
    }

    /// The true name of what `name` means in `note`.
    fn beside(&self, note: &Note, name: &str) -> Option<PathBuf> {
        on_disk(&setup::expand(&self.workspace.settings.home, note.path.parent()?, name)?)
    }

    /// The files that `link` may lead to. It is in `document`, which is the text of `note`.
    fn targets(&self, note: &Note, document: &Document, link: &Link) -> Vec<PathBuf> {
        let folder = note.path.parent().unwrap_or(&note.path);
        match &link.destination {
            Destination::Attached(name) => {
                let by_id = &self.workspace.settings.attach_directory;
                let folders = org_attach::folders_at(document, link.span.start, by_id);
                folders.iter().filter_map(|it| self.beside(note, &format!("{it}/{name}"))).collect()
            }
            Destination::Path(name) | Destination::Name(name) if document.markdown().is_some() => {
                let top = vault::top(&self.workspace.allowed, folder);
                let best = self.index.candidates(name, folder, &top).into_iter().min();
                best.and_then(|best| on_disk(best.path))
                    .into_iter()
                    .chain(self.beside(note, name))
                    .collect()
            }
            Destination::Path(name) => Vec::from_iter(self.beside(note, name)),
            Destination::Denote(id) => self.with_identifier(id),
            _ => Vec::new(),
        }
    }

    fn with_identifier(&self, id: &str) -> Vec<PathBuf> {
        self.index.with_identifier(id).into_iter().filter_map(on_disk).collect()
    }

    /// Whether a client may read the file with the true name `path` as an attachment.
    pub fn admits(&self, path: &Path) -> bool {
        let Workspace { allowed, context, .. } = self.workspace;
        let is_note = |path: &Path| {
            allowed.is_note(path)
                || Format::of(path) == Format::Markdown
                || allowed::is_encrypted(path)
        };
        // A backup of a note has that note's hidden entries.
        let original = leftovers::original(&path.to_string_lossy()).map(PathBuf::from);
        context.attachments.iter().any(|extension| has_extension(path, extension))
            && allowed.covers(path)
            && !path.file_name().is_some_and(is_dotted)
            && !allowed.admits(path)
            && [path].into_iter().chain(original.as_deref()).all(|name| {
                !is_note(name) && !allowed.files.contains(name) && !self.is_closed(name)
            })
            && path.is_file()
    }

    /// The true name of the attachment that a caller means by `uri`. There is none if that names
    /// no attachment which may be read, whether or not there is such a file.
    pub fn locate(&self, uri: &str) -> Result<Option<PathBuf>> {
        let mut found = BTreeSet::new();
        let is_bare_link = uri.starts_with("attachment:");
        let address = Address::parse(uri).ok().filter(|_| !is_bare_link);
        match address {
            Some(Address::Path { file, .. }) => found.extend(self.at_path(&file)),
            Some(Address::Id { .. }) => {}
            _ => {
                let text = if is_bare_link { format!("[[{uri}]]") } else { uri.into() };
                for (format, link) in link_address::parse(self.workspace, &text) {
                    found.extend(self.at_link(format, &link.destination)?);
                }
            }
        }
        if found.len() > 1 {
            let names = found.iter().map(|path| path.to_string_lossy());
            let message = format!("{} may be any of several files; choose one", clip(uri, 200));
            return Err(invalid(message).suggest(names));
        }
        Ok(found.pop_first())
    }

    fn readable(&self, paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
        paths.into_iter().filter(|path| self.admits(path)).collect()
    }

    fn at_path(&self, name: &str) -> Vec<PathBuf> {
        let (home, tops) = (&self.workspace.settings.home, &self.workspace.allowed.directories);
        let place = |top: &PathBuf| match name.strip_prefix("~/") {
            Some(rest) => home.join(rest),
            None => top.join(name),
        };
        self.readable(tops.iter().filter_map(|top| on_disk(&place(top))))
    }

    /// The link is in no note. So its path starts at an allowed directory, or else it leads where
    /// the same link in any note leads, or else it is the end of a file's name.
    fn at_link(&self, format: Format, destination: &Destination) -> Result<Vec<PathBuf>> {
        let mut found = match destination {
            Destination::Path(name) | Destination::Name(name) => self.at_path(name),
            Destination::Denote(id) => self.readable(self.with_identifier(id)),
            Destination::Attached(_) => Vec::new(),
            _ => return Ok(Vec::new()),
        };
        if !found.is_empty() {
            return Ok(found);
        }
        for note in &self.workspace.all_notes()?.notes {
            let same = note.document.links().iter().filter(|link| link.destination == *destination);
            for link in same {
                found.extend(
                    self.readable(self.targets(note, &note.document, link)).into_iter().take(1),
                );
            }
        }
        if let (true, Format::Markdown, Destination::Path(name) | Destination::Name(name)) =
            (found.is_empty(), format, destination)
        {
            let tops = self.workspace.allowed.directories.iter();
            let named = tops.flat_map(|top| self.index.candidates(name, top, top));
            found = self.readable(named.filter_map(|candidate| on_disk(candidate.path)));
        }
        Ok(found)
    }
}

/// Whether `path` ends in `extension`, which the user may have written with its dot.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    let own = path.extension().and_then(OsStr::to_str);
    own.is_some_and(|own| names::same(own, extension.trim_start_matches('.')))
}

/// The bytes of the attachment at `path`, if there are no more than `most`.
pub fn read(path: &Path, most: usize) -> Result<Vec<u8>> {
    let unreadable =
        |error| Code::FileNotFound.error(format!("Cannot read {}: {error}", path.display()));
    let bytes = path.metadata().map_err(unreadable)?.len();
    if bytes > most as u64 {
        let name = path.file_name().unwrap_or_default().display();
        return Err(
            Code::LimitExceeded.error(format!("{name} has {bytes} bytes, and the limit is {most}"))
        );
    }
    std::fs::read(path).map_err(unreadable)
}
