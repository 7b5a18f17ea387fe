//! Finding and reading the files that a note names as its setup files or includes.

use std::path::{Component, Path, PathBuf};

use super::allowed;
use crate::text::strip_prefix_ignore_case;

const FILE_BYTES: usize = 1 << 20;
/// How many files are followed from one note.
pub const MOST_FILES: usize = 64;

/// Whether a setup file of this size is read.
pub fn fits(bytes: usize) -> bool {
    bytes <= FILE_BYTES
}

/// A quick test that fails for most texts that name no setup file and include none.
pub fn may_name_files(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), b"#+").any(|at| {
        ["#+setupfile:", "#+include:"]
            .iter()
            .any(|key| strip_prefix_ignore_case(&text[at..], key).is_some())
    })
}

/// The local file that `name` means in `directory`. As in Emacs, `..` is resolved before links are.
/// There is none for a URL, a remote name, another user's home or a name that is too long.
pub fn expand(home: &Path, directory: &Path, name: &str) -> Option<PathBuf> {
    let named = match name.strip_prefix('~') {
        Some(rest) => home.join(rest.strip_prefix('/')?.trim_start_matches('/')),
        None => directory.join(name),
    };
    let is_url = name.split('/').next().is_some_and(|first| first.contains(':'));
    if is_url || name.len() > libc::PATH_MAX as usize {
        return None;
    }
    let path = normalized(&named);
    let is_remote =
        path.iter().nth(1).is_some_and(|first| first.as_encoded_bytes().contains(&b':'));
    (!is_remote).then_some(path)
}

/// `path` with each `..` resolved by name, without looking at the disk.
pub fn normalized(path: &Path) -> PathBuf {
    let mut name = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = name.pop(),
            part => name.push(part),
        }
    }
    name
}

/// The text of `path`, if it is a plain file that is neither large nor encrypted.
pub fn read(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || !fits(metadata.len() as usize) || allowed::is_encrypted(path) {
        return None;
    }
    let bytes = std::fs::read(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
