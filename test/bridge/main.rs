//! These tests run the real bridge, module and Emacs on real files, or call the text core directly.
//! Each folder is named for the folder under `src/` that it tests.
//!
//! `$EMACS` picks the Emacs, and `$ORG_MCP_REAL` names a folder of further real notes. With
//! `ORG_MCP_HEAVY=1`, each Emacs that serves first loads `test/init/heavy.el`.

mod agenda;
mod bridge;
mod case_format;
mod dates;
mod disk;
mod document;
mod editor;
mod history;
mod layout;
mod markdown;
mod org;
mod patch;
mod reorganise;
mod search;
pub mod support;
mod tasks;
mod text;
mod tools;
mod transaction;
mod workspace;
