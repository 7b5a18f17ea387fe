//! Planning changes to a document. Each function returns edits as values and
//! touches nothing; the write transaction applies and checks them.

pub mod body;
