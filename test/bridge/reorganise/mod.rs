//! These tests move, rename, split and merge notes.

mod collections;
mod limits;
mod model;
