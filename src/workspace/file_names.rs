//! Finding a file whose name on disk has another Unicode form, or other quotes, than the one given.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::text::names;

/// Whether `one` and `other` differ at most in Unicode form and in their quotes.
pub fn are_alike(one: &OsStr, other: &OsStr) -> bool {
    names::plain(&one.to_string_lossy()) == names::plain(&other.to_string_lossy())
}

/// The names in each folder that has been read, by their [`names::plain`] form.
#[derive(Default)]
pub struct Spellings(HashMap<PathBuf, HashMap<String, OsString>>);

impl Spellings {
    /// `path`, with each part that does not exist replaced by one like it that does.
    pub fn as_on_disk(&mut self, path: &Path) -> PathBuf {
        let may_differ = |name: &OsStr| {
            name.as_encoded_bytes().iter().any(|byte| !byte.is_ascii() || b"'\"".contains(byte))
        };
        if !may_differ(path.as_os_str()) || path.symlink_metadata().is_ok() {
            return path.into();
        }
        let (mut found, mut parts) = (PathBuf::new(), path.iter());
        for part in &mut parts {
            let exists = found.join(part).symlink_metadata().is_ok();
            let alike = (!exists && may_differ(part)).then(|| self.alike(&found, part)).flatten();
            found.push(alike.unwrap_or(part));
            if !exists && alike.is_none() {
                break;
            }
        }
        found.extend(parts);
        found
    }

    /// The name in `folder` that is like `name`. Of several, it is the first in order.
    fn alike(&mut self, folder: &Path, name: &OsStr) -> Option<&OsStr> {
        let plain = |name: &OsStr| names::plain(&name.to_string_lossy()).into_owned();
        let by_plain = self.0.entry(folder.into()).or_insert_with(|| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let mut names: Vec<OsString> = entries.map(|entry| entry.file_name()).collect();
            names.sort_unstable();
            names.into_iter().rev().map(|name| (plain(&name), name)).collect()
        });
        by_plain.get(&plain(name)).map(OsString::as_os_str)
    }
}
