//! Patching large Markdown notes.

use crate::measure::Report;

pub fn run(_: &mut Report) {}
