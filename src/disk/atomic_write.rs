//! This file saves bytes to a file, and can restore what the file held before.
//!
//! A save writes a temporary file and renames it over the old one, so that the file is always
//! wholly old or wholly new. If a new file could not keep the old one's hard links, owner or
//! extended attributes, the old one is overwritten in place instead.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt as _, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::TempPath;
use xattr::FileExt as _;
use xxhash_rust::xxh3::xxh3_128;

use super::FileStat;
use crate::error::{Code, Error, Result};
use crate::text;

/// The name of the temporary file. Only one process writes in a locked folder, so the name can be
/// fixed, and the next save then removes a file that a crash has left.
const TEMPORARY: &str = ".org-mcp-save";
/// The extended attribute in which Linux keeps a file's ACL.
const ACL: &str = "system.posix_acl_access";

fn failure(path: &Path, reason: impl std::fmt::Display) -> Error {
    Code::WriteFailed.error(format!("Cannot write {}: {reason}", path.display()))
}

/// Fails if `path` exists but is not a regular file, is read-only, or is too large to edit.
pub fn ensure_writable(path: &Path) -> Result<()> {
    let Ok(metadata) = path.metadata() else { return Ok(()) };
    if !metadata.is_file() {
        return Err(failure(path, "it is not a regular file"));
    }
    // A rename would succeed regardless, so the file's own permission is checked here.
    if metadata.permissions().readonly() {
        return Err(failure(path, "it is read-only"));
    }
    text::ensure_size(metadata.len() as usize)
}

/// Fails with `CONFLICT` if the stat of `path` is no longer `expected`.
pub fn ensure_unchanged(path: &Path, expected: Option<FileStat>) -> Result<()> {
    if FileStat::of(path) == expected {
        return Ok(());
    }
    Err(Code::Conflict
        .error(format!("{} changed on disk during the edit", path.display()))
        .suggest(["Read it again, then retry"]))
}

/// Writes `bytes` to `path`, or removes the file if there are none. `path` must not be a symbolic
/// link. Fails with `CONFLICT` if the file's stat is no longer `expected`. A new file gets the
/// permissions `mode`, if they are given. The caller flushes the folder, once for all its saves.
///
/// `path` itself changes only after `wait` has succeeded. `staged` must hold the same bytes.
pub fn replace(
    path: &Path,
    expected: Option<FileStat>,
    bytes: Option<&[u8]>,
    mode: Option<u32>,
    staged: Option<Staged>,
    wait: &dyn Fn() -> Result<()>,
) -> Result<Replaced> {
    ensure_unchanged(path, expected)?;
    let ensure_ready = || wait().and_then(|()| ensure_unchanged(path, expected));
    let previous = save(path, bytes, (None, mode), staged, &ensure_ready)?;
    Ok(Replaced { path: path.into(), previous, saved: bytes.map(xxh3_128) })
}

/// The temporary file of a save, written and flushed ahead of it. Dropping it removes that file.
pub struct Staged(TempPath);

/// Stages `bytes` for `path`, in its locked folder. If that fails, the save itself says why.
/// The caller holds a [`SizeLimitIsAnError`].
pub fn stage(path: &Path, bytes: &[u8]) -> Option<Staged> {
    let (old, temporary) = (File::open(path).ok()?, temporary_path(path.parent()?).ok()?);
    write_new(&temporary, bytes, Some(&old), None).ok().map(|()| Staged(temporary))
}

/// A save that can be taken back.
pub struct Replaced {
    path: PathBuf,
    previous: Option<Previous>,
    /// The hash of the bytes that were saved; absent if the file was removed.
    saved: Option<u128>,
}

/// What a file held before a save.
enum Previous {
    /// The old file. It has lost its name, but can be read for as long as it is open.
    Unlinked(File),
    Overwritten(Vec<u8>),
}

impl Replaced {
    /// Keeps the old bytes in memory and closes the old file, for a change to very many files.
    pub fn close(&mut self) {
        if let (Some(Previous::Unlinked(file)), Some(_)) = (&self.previous, self.saved)
            && let Ok(bytes) = contents(file)
        {
            self.previous = Some(Previous::Overwritten(bytes));
        }
    }

    /// Puts back what the file held. If someone else has changed the file since the save,
    /// this leaves it alone and fails with `CONFLICT`.
    pub fn restore(self) -> Result<()> {
        let path = &self.path;
        // Contents are compared, because two writes within one clock tick can have the same stat.
        let ensure_unchanged = || {
            let found = match fs::read(path) {
                Ok(bytes) => Some(xxh3_128(&bytes)),
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                Err(error) => return Err(failure(path, error)),
            };
            if found == self.saved {
                return Ok(());
            }
            Err(Code::Conflict.error(format!(
                "{} was not put back, because it has changed on disk since it was saved",
                path.display()
            )))
        };
        let (bytes, original) = match self.previous {
            Some(Previous::Unlinked(file)) => {
                (Some(contents(&file).map_err(|error| failure(path, error))?), Some(file))
            }
            Some(Previous::Overwritten(bytes)) => (Some(bytes), None),
            None => (None, None),
        };
        ensure_unchanged()?;
        save(path, bytes.as_deref(), (original.as_ref(), None), None, &ensure_unchanged)?;
        sync_folder(path.parent().unwrap_or(path));
        Ok(())
    }
}

/// Writes or removes `path`, and returns what it held. If there is no file at `path`, the new one
/// takes its owner and attributes from `original`, or else its permissions from `mode`.
/// `ensure_ready` is called just before `path` changes.
fn save(
    path: &Path,
    bytes: Option<&[u8]>,
    (original, mode): (Option<&File>, Option<u32>),
    staged: Option<Staged>,
    ensure_ready: &dyn Fn() -> Result<()>,
) -> Result<Option<Previous>> {
    let failed = |error: io::Error| failure(path, error);
    let _guard = SizeLimitIsAnError::begin();
    // It is opened for writing so that the system checks the permission.
    let old = match OpenOptions::new().read(true).write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        opened => Some(opened.map_err(failed)?),
    };
    let in_place = |old: &File, bytes: &[u8]| {
        ensure_ready()?;
        Ok(Some(Previous::Overwritten(overwrite(old, bytes).map_err(failed)?)))
    };
    let folder = path.parent().unwrap_or(path);
    match (bytes, &old) {
        (None, None) => ensure_ready()?,
        (None, Some(_)) => {
            ensure_ready()?;
            fs::remove_file(path).map_err(failed)?;
        }
        // A rename would split a hard link.
        (Some(bytes), Some(old)) if old.metadata().map_err(failed)?.nlink() > 1 => {
            return in_place(old, bytes);
        }
        (Some(bytes), _) => {
            if !folder.is_dir() {
                ensure_ready()?;
                fs::create_dir_all(folder).map_err(failed)?;
            }
            let (temporary, written) = match staged {
                Some(Staged(temporary)) => (temporary, Ok(())),
                None => {
                    let temporary = temporary_path(folder).map_err(failed)?;
                    let written = write_new(&temporary, bytes, old.as_ref().or(original), mode);
                    (temporary, written)
                }
            };
            ensure_ready()?;
            match (written.and_then(|()| fs::rename(&temporary, path)), &old) {
                (Err(error), Some(old)) if is_refusal(&error) => return in_place(old, bytes),
                (renamed, _) => renamed.map_err(failed)?,
            }
        }
    }
    Ok(old.map(Previous::Unlinked))
}

/// Returns whether `error` says that the operation is not allowed here. After any other error, such
/// as a full disk, overwriting in place could damage the file.
fn is_refusal(error: &io::Error) -> bool {
    // A file that is a mount point gives EBUSY, and an owner unknown to a container gives EINVAL.
    let refusals = [libc::EACCES, libc::EPERM, libc::EROFS, libc::EEXIST, libc::EBUSY];
    is_unsupported(error) || error.raw_os_error().is_some_and(|code| refusals.contains(&code))
}

fn is_unsupported(error: &io::Error) -> bool {
    let codes = [libc::ENOTSUP, libc::ENOTTY, libc::EINVAL];
    error.kind() == ErrorKind::Unsupported
        || error.raw_os_error().is_some_and(|code| codes.contains(&code))
}

/// Returns the name under which to write a new file in `folder`. Dropping it removes that file.
fn temporary_path(folder: &Path) -> io::Result<TempPath> {
    // A folder that cannot be opened is not locked, so each process needs a name of its own.
    TempPath::try_from_path(match File::open(folder) {
        Ok(_) => folder.join(TEMPORARY),
        Err(_) => folder.join(format!("{TEMPORARY}-{}", std::process::id())),
    })
}

/// Writes `bytes` to a new file at `path`, which gets the owner and attributes of `model`, or
/// else the permissions `mode`.
fn write_new(path: &Path, bytes: &[u8], model: Option<&File>, mode: Option<u32>) -> io::Result<()> {
    let _ = fs::remove_file(path);
    let first = if model.is_some() || mode.is_some() { 0o600 } else { 0o666 };
    let mut file = OpenOptions::new().write(true).create_new(true).mode(first).open(path)?;
    file.write_all(bytes)?;
    if let Some(model) = model {
        let metadata = model.metadata()?;
        fchown(&file, Some(metadata.uid()), Some(metadata.gid()))?;
        copy_attributes(model, &file)?;
        file.set_permissions(metadata.permissions())?;
    } else if let Some(mode) = mode {
        file.set_permissions(fs::Permissions::from_mode(mode))?;
    }
    sync(&file)
}

/// Copies the extended attributes of `from` to `to`, including the ACL and the security label.
fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    let names = match from.list_xattr() {
        Err(error) if is_unsupported(&error) => return Ok(()),
        names => names?,
    };
    // A new file inherits its folder's default ACL, which the old file may not have.
    if to.list_xattr()?.any(|name| name == ACL) {
        to.remove_xattr(ACL)?;
    }
    for name in names {
        let Some(value) = from.get_xattr(&name)? else { continue };
        // Setting a security label can be forbidden even when it would not change.
        if to.get_xattr(&name)?.as_ref() != Some(&value) {
            to.set_xattr(&name, &value)?;
        }
    }
    // macOS does not list an ACL among the extended attributes.
    #[cfg(target_os = "macos")]
    // SAFETY: both descriptors are open, and the state may be null.
    if unsafe {
        libc::fcopyfile(from.as_raw_fd(), to.as_raw_fd(), std::ptr::null_mut(), libc::COPYFILE_ACL)
    } != 0
    {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

fn contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Writes `bytes` over `file`, and returns its old bytes. On failure it writes those back.
fn overwrite(file: &File, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let previous = contents(file)?;
    let write = |bytes: &[u8]| {
        file.write_all_at(bytes, 0)?;
        file.set_len(bytes.len() as u64)?;
        sync(file)
    };
    write(bytes).inspect_err(|_| drop(write(&previous)))?;
    Ok(previous)
}

/// Flushes the names in `folder` to the disk. Some file systems cannot, so errors are ignored.
pub fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| sync(&folder));
}

/// Flushes `file` to the disk, with the strongest guarantee that its file system offers.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|error| sync_after(error, file))
}

/// Falls back to plain `fsync` if `error` says that the flush is unsupported. On macOS `sync_all`
/// uses `F_FULLFSYNC`, which network and FUSE file systems may lack. Any other error is returned,
/// because a second flush can succeed even though the data has been lost.
pub fn sync_after(error: io::Error, file: &File) -> io::Result<()> {
    if !is_unsupported(&error) {
        return Err(error);
    }
    // SAFETY: the descriptor is open while `file` is borrowed.
    match unsafe { libc::fsync(file.as_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// While this guard exists, a write past the process's file size limit fails with an error, as on a
/// full disk. Without it the write raises `SIGXFSZ`, which kills Emacs.
pub struct SizeLimitIsAnError(libc::sigaction);

impl SizeLimitIsAnError {
    pub fn begin() -> Self {
        // SAFETY: both structures are valid when zeroed, and outlive the call.
        unsafe {
            let [mut ignore, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
            ignore.sa_sigaction = libc::SIG_IGN;
            libc::sigaction(libc::SIGXFSZ, &ignore, &mut previous);
            Self(previous)
        }
    }
}

impl Drop for SizeLimitIsAnError {
    fn drop(&mut self) {
        // SAFETY: it puts back the action that `begin` found.
        unsafe { libc::sigaction(libc::SIGXFSZ, &self.0, std::ptr::null_mut()) };
    }
}
