//! Tests through the real bridge, the real module, real Emacs and real files.
//! `$EMACS` picks the Emacs, and `$ORG_MCP_REAL` a folder of further real notes.
//! With `ORG_MCP_HEAVY=1`, each Emacs that serves first loads `test/init/heavy.el`.

mod beside_user;
mod case_format;
mod clients;
mod core;
mod finding;
mod patch;
mod safety;
pub mod support;
mod tasks;
