//! org-mcp: an Emacs dynamic module and an MCP bridge for Org and Markdown notes.
//!
//! The modules are listed from the outside in, and each imports only those
//! below it. `docs/architecture.org` draws the map.

pub mod bridge;

mod module;

pub mod tools;

pub mod transaction;

pub mod history;

mod disk;

pub mod index;

pub mod editor;

pub mod patch;

pub mod document;

pub mod markdown;
pub mod org;

pub mod error;
pub mod text;

/// The version that the bridge, the module and the Lisp package share.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
