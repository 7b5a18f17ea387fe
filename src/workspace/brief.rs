//! The brief forms of file names and addresses.
//!
//! A name is made relative only if every tool would take that back as the same file. Otherwise it
//! stays absolute.

use std::borrow::Cow;
use std::path::Path;

use super::address::Address;
use super::allowed::Allowed;
use super::{Node, Workspace};

/// Whether a tool would read `name` as a relative path, and not as a link, as a path in the home
/// directory, or as a reference in a batch.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.starts_with(['~', '$']) && !Address::is_spelled_out(name)
}

impl Allowed {
    /// The brief name of the file with the true name `path`.
    pub fn brief_file<'a>(&self, path: &'a Path) -> Cow<'a, str> {
        let leads_back = |name: &&str| match self.entries.len() {
            // Nothing else can have that name, so there is no need to ask the disk.
            1 => self.admits(path),
            _ => self.resolve(name).is_ok_and(|found| found == path),
        };
        // A file that is allowed by its own name is also found by the end of that name.
        let own = path.file_name().filter(|_| self.files.contains(path));
        let mut names = self.relative_names(path).chain(own.and_then(|name| name.to_str()));
        let brief = names.find(|name| is_plain(name) && leads_back(name));
        brief.map_or_else(|| path.to_string_lossy(), Cow::from)
    }

    /// The brief name of the attachment with the true name `path`.
    pub fn brief_attachment<'a>(&self, path: &'a Path) -> Cow<'a, str> {
        let brief =
            self.relative_names(path).find(|name| self.directories.len() == 1 && is_plain(name));
        brief.map_or_else(|| path.to_string_lossy(), Cow::from)
    }

    /// The brief name of the folder with the true name `path`. An allowed directory keeps its full name.
    pub fn brief_folder<'a>(&self, path: &'a Path) -> Cow<'a, str> {
        let leads_back = |name: &str| self.resolve_folder(name).is_ok_and(|found| found == [path]);
        let brief = self.relative_names(path).find(|name| leads_back(name));
        brief.map_or_else(|| path.to_string_lossy(), Cow::from)
    }

    /// `address` with the brief name of its file, and with only the percent-encoding that it needs.
    pub fn brief_address(&self, mut address: Address) -> String {
        if let Address::Path { file, .. } = &mut address {
            *file = self.brief_file(Path::new(file)).into_owned();
        }
        format!("{address:#}")
    }

    fn relative_names<'a>(&self, path: &'a Path) -> impl Iterator<Item = &'a str> {
        self.directories.iter().filter_map(|top| path.strip_prefix(top).ok()?.to_str())
    }
}

impl Workspace<'_> {
    /// The brief form of [`Self::uri`].
    pub fn brief_uri(&self, node: &Node) -> String {
        self.allowed.brief_address(self.address(node))
    }
}
