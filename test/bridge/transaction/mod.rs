//! These tests check that a write is made whole or not at all, whatever else is going on.

mod beside_user;
mod buffer;
mod crashed_moves;
mod crashes;
mod failed_saves;
mod headings;
mod interruptions;
mod proposals;
mod running_emacs;
mod unsafe_content;
