//! Tests of `src/markdown/`, which need no Emacs.

mod blocks;
mod outline;
