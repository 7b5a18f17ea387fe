//! Checkbox tasks, as Obsidian's Tasks plugin reads and writes them.
//!
//! A task is a list item that begins with a box such as `[ ]`. Only its first line counts.

mod fields;
pub mod recurrence;
mod rewrite;
mod scan;
mod task;

pub use fields::{Key, Priority, Style};
pub use rewrite::Change;
pub use scan::{scan, tags_in};
pub use task::{Status, Task};
