//! Tests through the real bridge, the real module, real Emacs and real files.
//! `$EMACS` picks the Emacs, and `$ORG_MCP_REAL` a folder of further real notes.

mod clients;
mod core;
mod finding;
mod patch;
mod safety;
pub mod support;
mod tasks;
