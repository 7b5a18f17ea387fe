//! Tests through the real bridge, the real module, real Emacs and real files.
//! `$EMACS` picks the Emacs, and `$ORG_MCP_REAL` a folder of further real notes.
//! With `ORG_MCP_HEAVY=1`, each Emacs that serves first loads `test/init/heavy.el`.

mod agenda;
mod bridge;
mod case_format;
mod disk;
mod document;
mod editor;
mod history;
mod layout;
mod org;
mod patch;
mod search;
pub mod support;
mod tasks;
mod tools;
mod transaction;
mod workspace;
