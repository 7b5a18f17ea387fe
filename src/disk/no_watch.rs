//! The watcher of systems other than Linux, which cannot be made. Their events come some time after
//! the change, so a reply that trusted them could be stale.

use std::io::{Error, Result};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub enum Watcher {}

impl Watcher {
    pub fn new() -> Result<Self> {
        Err(Error::other("this system reports changes too late"))
    }

    pub fn add_folder(&mut self, _: &Arc<Path>) -> Result<()> {
        match *self {}
    }

    pub fn add_file(&mut self, _: &Arc<Path>) -> Result<()> {
        match *self {}
    }

    pub fn count(&self) -> usize {
        match *self {}
    }

    pub fn changes(&mut self) -> Option<Vec<PathBuf>> {
        match *self {}
    }
}
