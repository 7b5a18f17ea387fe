//! Tests of `src/text/`, which need no Emacs.

mod diff;
mod edit;
mod position;
