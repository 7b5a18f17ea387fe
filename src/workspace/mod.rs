//! The user's notes: which files are allowed, what they hold now, and how to address their nodes.

pub mod address;
pub mod allowed;
mod anchors;
pub mod attachments;
mod brief;
mod cache;
pub mod checkbox;
mod closed;
pub mod coverage;
pub mod embeds;
mod file_names;
mod folders;
pub mod inheritance;
mod leftovers;
mod link_address;
pub mod link_text;
pub mod local_variables;
mod locate;
mod modified;
pub mod moves;
mod node;
mod note;
pub mod obsidian;
pub mod org_attach;
pub mod passage;
pub mod resolver;
pub mod rules;
pub mod setup;
mod true_name;
pub mod vault;
mod view;

pub use cache::reads_as_is;
pub use node::Node;
pub use note::Note;
pub use view::{Collection, Workspace};
