//! These tests move, rename, split and merge notes.

mod collections;
mod editor;
mod limits;
mod model;
