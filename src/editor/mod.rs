//! Every call from Rust to Lisp, as a method with typed arguments and a typed reply.
//!
//! No other file spells the name of a Lisp function. Structs cross as plists (`a_b` is `:a-b`),
//! sequences as lists, and `None` and `false` as nil. On the way back, a key whose value is nil
//! is left out, `:false` is false, and a vector is a sequence even when it is empty.

/// Declares a method of [`Editor`] for each Lisp function, and lists them all in `FUNCTIONS`.
macro_rules! functions {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),*) -> $reply:ty = $lisp:literal;)*) => {
        impl super::Editor<'_> {
            $($(#[$doc])*
            pub fn $name(&self, $($argument: $kind),*) -> crate::error::Result<$reply> {
                self.call($lisp, &[$(serde_json::json!($argument)),*])
            })*
        }

        pub(super) const FUNCTIONS: &[(&str, usize)] =
            &[$(($lisp, <[&str]>::len(&[$(stringify!($argument)),*]))),*];
    };
}

pub mod agenda;
mod call;
pub mod commands;
pub mod person;
pub mod progress;
mod reading;
pub mod settings;
pub mod writing;

pub use call::{CALLBACK, ERROR, Editor, FROM_UNICODE, Lisp, TO_UNICODE};
pub use progress::Progress;
pub use reading::{BufferText, Context, Model, Settings, UnsavedBuffer, Version, lone_tag};

/// Each Lisp function that Rust calls, with the number of arguments that it is given.
pub fn functions() -> Vec<(&'static str, usize)> {
    let own = [(CALLBACK, 1), (TO_UNICODE, 1), (FROM_UNICODE, 1), (call::ENCODE, 2)];
    let declared = [
        agenda::FUNCTIONS,
        commands::FUNCTIONS,
        person::FUNCTIONS,
        progress::FUNCTIONS,
        reading::FUNCTIONS,
        settings::FUNCTIONS,
        writing::FUNCTIONS,
    ];
    [&own[..], &declared.concat()].concat()
}
