//! The user's notes: which files are allowed, what they hold now, and how to address their nodes.

pub mod address;
pub mod allowed;
mod cache;
mod editor;
pub mod finding;
mod node;
mod note;
pub mod setup;
mod stamp;
mod workspace;

pub use editor::{Editor, Settings};
pub use node::Node;
pub use note::Note;
pub use stamp::Stamp;
pub use workspace::{Survey, Workspace};
