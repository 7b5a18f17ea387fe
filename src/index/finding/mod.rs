//! Search, queries, the agenda and links, over all allowed notes.
