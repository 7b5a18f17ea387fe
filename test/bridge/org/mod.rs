//! These tests compare our reading of Org text with Org's own.

mod blocks;
mod clock;
mod earlier;
mod elements;
pub mod headlines;
mod regexp;
mod timestamp;
