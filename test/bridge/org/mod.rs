//! These tests compare our reading of Org text with Org's own.

pub mod headlines;
