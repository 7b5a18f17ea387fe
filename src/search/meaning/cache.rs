//! The files that keep vectors from one session to the next, one for each model.
//!
//! All of a user's org-mcp processes share them, and they may be deleted at any time. A file is a
//! row of records, in no order. A record has the hash of a text (8 bytes), the day on which it was
//! last in use (4), the text's vector, and a checksum (4). No text is kept.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use xxhash_rust::xxh3::xxh3_64;

use super::embedder::Identity;
use crate::disk::atomic_write::SizeLimitIsAnError;

/// A vector that this process does not use may be another's, so it is kept for this many days.
const DAYS_UNUSED: u32 = 30;

/// The number of the day that holds `time`.
pub fn day(time: SystemTime) -> u32 {
    (time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 86_400) as u32
}

struct Record<'a> {
    hash: u64,
    day: u32,
    vector: &'a [u8],
}

impl<'a> Record<'a> {
    const EXTRA_BYTES: usize = 16;

    /// Returns `None` if the record is damaged.
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (content, checksum) = bytes.split_last_chunk()?;
        let (hash, rest) = content.split_first_chunk()?;
        let (day, vector) = rest.split_first_chunk()?;
        let record =
            Self { hash: u64::from_le_bytes(*hash), day: u32::from_le_bytes(*day), vector };
        (u32::from_le_bytes(*checksum) == xxh3_64(content) as u32).then_some(record)
    }

    fn bytes(&self) -> Vec<u8> {
        let mut bytes =
            [&self.hash.to_le_bytes()[..], &self.day.to_le_bytes(), self.vector].concat();
        bytes.extend((xxh3_64(&bytes) as u32).to_le_bytes());
        bytes
    }
}

pub struct Cache {
    folder: PathBuf,
    path: PathBuf,
    record_bytes: usize,
    /// The file that was read last, and how far. It stays open so that its inode is not reused.
    read: Option<(File, u64)>,
}

impl Cache {
    pub fn new(home: &Path, model: Identity) -> Self {
        let folder = home.join(".cache/org-mcp/vectors");
        let path = folder.join(format!("{:016x}", model.hash));
        Self { folder, path, record_bytes: model.dimensions + Record::EXTRA_BYTES, read: None }
    }

    /// Gives `take` each text's hash and vector that has been added since the last call. If the
    /// file has been replaced, they all come again.
    pub fn read_new(&mut self, take: impl FnMut(u64, &[u8])) -> io::Result<()> {
        self.try_read_new(take).map_err(|error| self.explain(error))
    }

    fn try_read_new(&mut self, mut take: impl FnMut(u64, &[u8])) -> io::Result<()> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            file => file?,
        };
        let now = file.metadata()?;
        let mut offset = match &self.read {
            Some((old, end)) if old.metadata()?.ino() == now.ino() && *end <= now.len() => *end,
            _ => 0,
        };
        file.seek(SeekFrom::Start(offset))?;
        let (mut reader, mut bytes) = (BufReader::new(file), vec![0; self.record_bytes]);
        while offset + bytes.len() as u64 <= now.len() {
            reader.read_exact(&mut bytes)?;
            offset += bytes.len() as u64;
            if let Some(record) = Record::parse(&bytes) {
                take(record.hash, record.vector);
            }
        }
        self.read = Some((reader.into_inner(), offset));
        Ok(())
    }

    /// Waits until no other process is writing. The lock lasts as long as the result.
    pub fn lock(&self) -> io::Result<File> {
        let locked = self.open_folder().and_then(|folder| folder.lock().map(|()| folder));
        locked.map_err(|error| self.explain(error))
    }

    /// Adds the vector of the text with `hash`. The caller must hold the lock.
    pub fn append(&self, hash: u64, vector: &[i8]) -> io::Result<()> {
        let vector: Vec<u8> = vector.iter().map(|number| number.cast_unsigned()).collect();
        let record = Record { hash, day: day(SystemTime::now()), vector: &vector }.bytes();
        let append = || {
            self.open_folder()?;
            let mut file =
                OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path)?;
            // A crash or a full disk may have left a part of a record.
            let length = file.metadata()?.len();
            file.set_len(length - length % self.record_bytes as u64)?;
            file.write_all(&record)
        };
        append().map_err(|error| self.explain(error))
    }

    /// Marks the vectors that are `in_use` with today's date, and removes those that have been out
    /// of use for long, along with the files of such models. Does nothing while another process writes.
    pub fn prune(&self, in_use: impl Fn(u64) -> bool) -> io::Result<()> {
        let lock = self.open_folder()?;
        if lock.try_lock().is_err() {
            return Ok(());
        }
        let today = day(SystemTime::now());
        let is_recent = |day: u32| today.saturating_sub(day) <= DAYS_UNUSED;
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry.path() != self.path && !is_recent(day(entry.metadata()?.modified()?)) {
                fs::remove_file(entry.path())?;
            }
        }
        if !self.path.exists() {
            return Ok(());
        }
        let (old, mut new) = (fs::read(&self.path)?, Vec::new());
        for record in old.chunks_exact(self.record_bytes).filter_map(Record::parse) {
            let day = if in_use(record.hash) { today } else { record.day };
            if is_recent(day) {
                new.extend(Record { day, ..record }.bytes());
            }
        }
        if new != old {
            let _guard = SizeLimitIsAnError::begin();
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&new)?;
            file.persist(&self.path)?;
        }
        Ok(())
    }

    fn open_folder(&self) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        File::open(&self.folder)
    }

    fn explain(&self, error: io::Error) -> io::Error {
        io::Error::other(format!("Cannot keep its vectors in {}: {error}", self.folder.display()))
    }
}
