//! This module writes files safely. It has atomic saves and renames, the locks between org-mcp's processes, and
//! the ways to tell whether a file has changed.

pub mod atomic_write;
pub mod background;
pub mod locks;
pub mod rename;
mod stat;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;

pub use stat::FileStat;
pub use watch::Watcher;
