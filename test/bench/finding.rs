//! Search, queries, the agenda and links.

use crate::measure::Report;

pub fn run(_: &mut Report) {}
