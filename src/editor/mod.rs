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
pub mod commands;
mod reading;
pub mod settings;
pub mod writing;

use std::path::Path;

pub use reading::{BufferText, Context, Settings, UnsavedBuffer, Version, lone_tag};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Code, Result};

/// The Lisp function through which the module calls any other. It turns a signal into a value.
pub const CALLBACK: &str = "org-mcp--callback";
/// These two convert a string that has characters which Unicode lacks.
pub const TO_UNICODE: &str = "org-mcp--to-unicode";
pub const FROM_UNICODE: &str = "org-mcp--from-unicode";
/// The condition that the module signals.
pub const ERROR: &str = "org-mcp-error";
const ENCODE: &str = "org-mcp--encode";

/// A way to call Lisp functions by name. The module implements it.
pub trait Lisp {
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value>;

    /// Calls a function that returns a unibyte string.
    fn call_for_bytes(&self, function: &str, arguments: &[Value]) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy)]
pub struct Editor<'a>(pub &'a dyn Lisp);

impl Editor<'_> {
    fn call<T: DeserializeOwned>(&self, function: &str, arguments: &[Value]) -> Result<T> {
        serde_json::from_value(self.0.call(function, arguments)?).map_err(|error| {
            Code::InternalError.error(format!("{function} gave an unexpected value: {error}"))
        })
    }

    /// `text` in the encoding and with the line ends of `file`, which is about to be saved.
    pub fn encode(&self, file: &Path, text: &str) -> Result<Vec<u8>> {
        self.0.call_for_bytes(ENCODE, &[json!(file), json!(text)])
    }
}

/// Each Lisp function that Rust calls, with the number of arguments that it is given.
pub fn functions() -> Vec<(&'static str, usize)> {
    let own = [(CALLBACK, 1), (TO_UNICODE, 1), (FROM_UNICODE, 1), (ENCODE, 2)];
    let declared = [
        agenda::FUNCTIONS,
        commands::FUNCTIONS,
        reading::FUNCTIONS,
        settings::FUNCTIONS,
        writing::FUNCTIONS,
    ];
    [&own[..], &declared.concat()].concat()
}
