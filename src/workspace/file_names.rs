//! Finding a file whose name on disk has another Unicode form, or other quotes, than the one given.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::text::names;

/// Whether `one` and `other` differ at most in Unicode form and in their quotes.
pub fn are_alike(one: &OsStr, other: &OsStr) -> bool {
    names::plain(&one.to_string_lossy()) == names::plain(&other.to_string_lossy())
}

/// `path`, with each part that does not exist replaced by one like it that does.
pub fn as_on_disk(path: &Path) -> PathBuf {
    let may_differ = |name: &OsStr| {
        name.as_encoded_bytes().iter().any(|byte| !byte.is_ascii() || b"'\"".contains(byte))
    };
    if !may_differ(path.as_os_str()) || path.symlink_metadata().is_ok() {
        return path.into();
    }
    let (mut found, mut parts) = (PathBuf::new(), path.iter());
    for part in &mut parts {
        let exists = found.join(part).symlink_metadata().is_ok();
        let entries = (!exists && may_differ(part)).then(|| found.read_dir().ok()).flatten();
        let siblings = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
        let alike = siblings.filter(|name| are_alike(name, part)).min();
        found.push(alike.as_deref().unwrap_or(part));
        if !exists && alike.is_none() {
            break;
        }
    }
    found.extend(parts);
    found
}
