//! Task commands on a large file.

use crate::measure::Report;

pub fn run(_: &mut Report) {}
