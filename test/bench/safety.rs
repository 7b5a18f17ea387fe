//! How long awkward input holds Emacs.

use crate::measure::Report;

pub fn run(_: &mut Report) {}
