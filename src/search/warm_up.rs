//! Building the indexes before a search needs them.

use super::full_text::Words;
use super::link_keys::LinkKeys;
use super::lookup::start;
use super::relevance::Postings;
use crate::workspace::Notes;

/// Starts to index `all` notes on other threads. One index is built at a time, the quickest first.
pub fn index(all: Notes) {
    start::<Words>(all, |all| start::<LinkKeys>(all, |all| start::<Postings>(all, drop)));
}
