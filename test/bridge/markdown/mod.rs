//! Tests of `src/markdown/`, which need no Emacs.

mod blocks;
mod moment;
mod outline;
mod recurrence;
