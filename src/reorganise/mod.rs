//! Changes to the shape of the collection: moving, renaming, splitting and merging notes, and
//! replacing text or tags in all of them.
//!
//! Each move first puts nodes and files in their new places, and then has [`mend`] respell the links.

mod attachments;
pub mod checkboxes;
pub mod denote;
mod footnotes;
mod labels;
pub mod left_behind;
mod link_syntax;
pub mod mend;
pub mod merge;
pub mod notes;
pub mod replace;
pub mod sections;
mod spelling;
pub mod split;
pub mod tags;
mod yaml_quotes;
