//! The note for a day, by the user's own set-up: finding it, making it, and adding text to it.

mod headings;
mod note;
mod system;
mod vault;

pub use note::{Addition, Daily};
pub(super) use system::{is_reachable, not_allowed};
