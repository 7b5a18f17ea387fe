//! Finding text, nodes and links in all allowed notes.
//!
//! There is no index across notes to keep up to date. What a search learns about a note is kept
//! with that note, and each search is one pass over the notes on all cores. Only search
//! by meaning keeps more, because its vectors are slow to make.

pub mod fold;
mod folded_text;
mod full_text;
pub mod fusion;
pub mod grep;
mod index;
pub mod link_changes;
mod link_keys;
pub mod link_report;
pub mod links;
mod lookup;
pub mod meaning;
pub mod neighbours;
pub mod order;
pub mod properties;
pub mod query;
pub mod relevance;
pub mod scope;
mod stuck;
pub mod warm_up;
