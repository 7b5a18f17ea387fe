//! These tests move, rename, split and merge notes.

pub mod collections;
mod editor;
mod limits;
mod model;
