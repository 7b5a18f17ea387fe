//! Putting a saved file back, and flushing it.

use std::os::unix::fs::PermissionsExt;

use org_mcp::disk::FileStat;
use org_mcp::disk::atomic_write::*;
use org_mcp::error::Code;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

/// Each kind of save: the file before, the file after, and whether it has a hard link.
const SAVES: [(Option<&str>, Option<&str>, bool); 4] = [
    (Some("old"), Some("new"), false),
    (Some("old"), Some("new"), true),
    (None, Some("new"), false),
    (Some("old"), None, false),
];

fn saved(path: &Path, before: Option<&str>, after: Option<&str>, linked: bool) -> Replaced {
    if let Some(text) = before {
        fs::write(path, text).unwrap();
        fs::set_permissions(path, PermissionsExt::from_mode(0o640)).unwrap();
    }
    if linked {
        fs::hard_link(path, path.with_extension("twin")).unwrap();
    }
    let replaced =
        replace(path, FileStat::of(path), after.map(str::as_bytes), None, None, &|| Ok(()))
            .unwrap();
    assert_eq!(fs::read_to_string(path).ok().as_deref(), after);
    replaced
}

#[test]
fn a_restore_puts_back_the_bytes_and_the_mode() {
    for (before, after, linked) in SAVES {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("n.org");
        saved(&path, before, after, linked).restore().unwrap();
        assert_eq!(fs::read_to_string(&path).ok().as_deref(), before);
        let mode = path.metadata().ok().map(|metadata| metadata.mode() & 0o777);
        assert_eq!(mode, before.map(|_| 0o640));
    }
}

#[test]
fn a_restore_leaves_what_someone_else_has_done_since() {
    for (before, after, linked) in SAVES {
        // The other text is as long as ours and is written at once, so its stat may be equal.
        for theirs in [Some("own"), None].into_iter().filter(|theirs| *theirs != after) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("n.org");
            let replaced = saved(&path, before, after, linked);
            match theirs {
                Some(text) => fs::write(&path, text).unwrap(),
                None => fs::remove_file(&path).unwrap(),
            }
            assert_eq!(replaced.restore().unwrap_err().code, Code::Conflict);
            assert_eq!(fs::read_to_string(&path).ok().as_deref(), theirs);
        }
    }
}

#[test]
fn only_an_unsupported_flush_is_tried_again() {
    let file = tempfile::tempfile().unwrap();
    let after = |code| sync_after(io::Error::from_raw_os_error(code), &file);
    assert!(after(libc::ENOTSUP).is_ok() && after(libc::ENOTTY).is_ok());
    assert!(after(libc::EIO).is_err() && after(libc::ENOSPC).is_err());
}

#[test]
fn nothing_changes_until_the_wait_has_succeeded() {
    for (before, after, linked) in SAVES {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("n.org");
        saved(&path, before, after, linked).restore().unwrap();
        let wait = || Err(Code::WriteFailed.error("The journal is not on the disk"));
        let saved =
            replace(&path, FileStat::of(&path), after.map(str::as_bytes), None, None, &wait);
        assert_eq!(saved.err().unwrap().message, "The journal is not on the disk");
        assert_eq!(fs::read_to_string(&path).ok().as_deref(), before);
        assert!(!folder.path().join(".org-mcp-save").exists());
    }
}
