//! The user's notes: which files are allowed, what they hold now, and how to address their nodes.

pub mod address;
pub mod allowed;
mod cache;
pub mod inheritance;
pub mod local_variables;
mod locate;
mod node;
mod note;
pub mod setup;
mod view;

pub use cache::reads_as_is;
pub use node::Node;
pub use note::Note;
pub use view::{Collection, Workspace};
