//! org-mcp: an Emacs dynamic module and an MCP bridge for Org and Markdown notes.
//!
//! The modules are listed from the outside in, and each imports only those
//! below it. `docs/architecture.org` draws the map.

pub mod bridge;
mod module;

pub mod tools;

mod reorganise;
mod tasks;

pub mod history;
pub mod transaction;

mod agenda;
pub mod search;

pub mod workspace;

pub mod disk;
pub mod editor;

pub mod document;
pub mod patch;

pub mod markdown;
pub mod org;

pub mod dates;
pub mod error;
pub mod text;

/// The version that the bridge, the module and the Lisp package share.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
