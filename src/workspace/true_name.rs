//! The one name that a file has once all symbolic links are resolved.

use std::path::{Component, Path, PathBuf};

/// `path` with every link resolved. Its last parts need not exist yet.
/// There is none if `path` is longer than the system allows.
pub fn true_name(path: &Path) -> Option<PathBuf> {
    if path.as_os_str().len() > libc::PATH_MAX as usize {
        return None;
    }
    if let Ok(name) = path.canonicalize() {
        return Some(name);
    }
    // A binary search, because a note can name many paths of a thousand parts each.
    let ancestors: Vec<&Path> = path.ancestors().collect();
    let missing = ancestors.partition_point(|ancestor| ancestor.symlink_metadata().is_err());
    let existing = ancestors.get(missing)?;
    // This fails on a broken link, whose target could be anywhere.
    let mut name = existing.canonicalize().ok()?;
    for part in path.strip_prefix(existing).ok()?.components() {
        let Component::Normal(part) = part else { return None };
        name.push(part);
    }
    Some(name)
}
