//! Calling a Lisp function by name, and reading its reply as a Rust type.

use std::path::Path;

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
pub(super) const ENCODE: &str = "org-mcp--encode";

/// A way to call Lisp functions by name. The module implements it.
pub trait Lisp {
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value>;

    /// Calls a function that returns a unibyte string.
    fn call_for_bytes(&self, function: &str, arguments: &[Value]) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy)]
pub struct Editor<'a>(pub &'a dyn Lisp);

impl Editor<'_> {
    pub(super) fn call<T: DeserializeOwned>(
        &self,
        function: &str,
        arguments: &[Value],
    ) -> Result<T> {
        serde_json::from_value(self.0.call(function, arguments)?).map_err(|error| {
            Code::InternalError.error(format!("{function} gave an unexpected value: {error}"))
        })
    }

    /// `text` in the encoding and with the line ends of `file`, which is about to be saved.
    pub fn encode(&self, file: &Path, text: &str) -> Result<Vec<u8>> {
        self.0.call_for_bytes(ENCODE, &[json!(file), json!(text)])
    }
}
