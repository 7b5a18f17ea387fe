//! Learning of changes to files from Linux's inotify.
//!
//! The kernel queues an event before the call that caused it returns. So the queue holds every
//! change that was made before it is read, and no thread or timer is needed.

use std::collections::HashMap;
use std::ffi::CString;
use std::fs::File;
use std::io::{Error, ErrorKind, Result};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inotify::{EventMask, Inotify, WatchMask};

const LIMIT_FILE: &str = "/proc/sys/fs/inotify/max_user_watches";
const TOO_MANY: &str = "that would take too many watches; raise fs.inotify.max_user_watches";
/// The file systems that only this machine's kernel changes: ext4, Btrfs, XFS, F2FS, ZFS, bcachefs,
/// tmpfs and overlayfs.
const LOCAL: [u32; 8] =
    [0xef53, 0x9123683e, 0x58465342, 0xf2f52010, 0x2fc12fc1, 0xca451a4e, 0x01021994, 0x794c7630];

pub struct Watcher {
    inotify: Inotify,
    /// This file signals a mount or an unmount, of which inotify says nothing.
    mounts: File,
    /// The names by which each watch was added. Some may be out of date, which does no harm.
    names: HashMap<i32, Vec<Arc<Path>>>,
    /// The user's other programs need watches too, so only half of the system's limit is taken.
    most: usize,
}

impl Watcher {
    pub fn new() -> Result<Self> {
        let limit = std::fs::read_to_string(LIMIT_FILE)?.trim().parse::<usize>();
        Ok(Self {
            inotify: Inotify::init()?,
            mounts: File::open("/proc/self/mountinfo")?,
            names: HashMap::new(),
            most: limit.map_err(Error::other)? / 2,
        })
    }

    /// Watches the names in `folder`, but not those in its subfolders.
    pub fn add_folder(&mut self, folder: &Arc<Path>) -> Result<()> {
        let name = CString::new(folder.as_os_str().as_bytes())?;
        let mut system = std::mem::MaybeUninit::<libc::statfs>::uninit();
        // SAFETY: `name` ends in a NUL, and `system` is read only after the call has filled it.
        let kind = match unsafe { libc::statfs(name.as_ptr(), system.as_mut_ptr()) } {
            0 => unsafe { system.assume_init() }.f_type as u32,
            _ => return Err(Error::last_os_error()),
        };
        if !LOCAL.contains(&kind) {
            return Err(Error::other("its file system may not report every change"));
        }
        let names = WatchMask::CREATE | WatchMask::DELETE | WatchMask::MOVE;
        self.add(folder, names | WatchMask::DELETE_SELF | WatchMask::MOVE_SELF)
    }

    /// Watches the text of `file`. Its folder is not told of a write through a hard link elsewhere.
    pub fn add_file(&mut self, file: &Arc<Path>) -> Result<()> {
        // A write through a memory map is reported only by the close.
        self.add(file, WatchMask::MODIFY | WatchMask::CLOSE_WRITE)
    }

    fn add(&mut self, path: &Arc<Path>, events: WatchMask) -> Result<()> {
        let mask = events | WatchMask::ATTRIB | WatchMask::DONT_FOLLOW;
        let added = (self.names.len() < self.most).then(|| self.inotify.watches().add(path, mask));
        let watch = match added {
            Some(Ok(watch)) => watch.get_watch_descriptor_id(),
            Some(Err(error)) if error.kind() != ErrorKind::StorageFull => return Err(error),
            _ => return Err(Error::new(ErrorKind::QuotaExceeded, TOO_MANY)),
        };
        let names = self.names.entry(watch).or_insert_with(|| Vec::with_capacity(1));
        names.retain(|name| name != path);
        names.push(path.clone());
        Ok(())
    }

    /// How many watches it has.
    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// The paths at or below which something has changed since the last call. There is no list if
    /// events were lost, and the watcher is then of no more use.
    pub fn changes(&mut self) -> Option<Vec<PathBuf>> {
        let mut mounts =
            libc::pollfd { fd: self.mounts.as_raw_fd(), events: libc::POLLPRI, revents: 0 };
        // SAFETY: `mounts` is one valid `pollfd` for an open descriptor.
        if unsafe { libc::poll(&mut mounts, 1, 0) } != 0 {
            return None;
        }
        let (mut changed, mut buffer) = (Vec::new(), [0; 16 << 10]);
        loop {
            let events = match self.inotify.read_events(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Some(changed),
                events => events.ok()?,
            };
            for event in events {
                if event.mask.contains(EventMask::Q_OVERFLOW) {
                    return None;
                }
                let watch = event.wd.get_watch_descriptor_id();
                for path in self.names.get(&watch).into_iter().flatten() {
                    changed.push(event.name.map_or(path.to_path_buf(), |name| path.join(name)));
                }
                if event.mask.contains(EventMask::IGNORED) {
                    self.names.remove(&watch);
                }
            }
        }
    }
}
