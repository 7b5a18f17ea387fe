//! Search, queries, the agenda and links.
