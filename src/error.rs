//! The one error type: a stable code, a message, and what to try next.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::text::{clip, page};

pub type Result<T> = std::result::Result<T, Error>;

/// Bytes kept of a message or suggestion, which may quote a caller's long text.
const QUOTE_BYTES: usize = 1_000;
const MOST_SUGGESTIONS: usize = 20;
const SUGGESTIONS_BYTES: usize = 12_000;

/// What went wrong, as programs see it. `docs/tools.org` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidArgument,
    FileNotAllowed,
    FileNotFound,
    IdNotFound,
    AmbiguousId,
    HeadingNotFound,
    AmbiguousHeadingPath,
    BlockNotFound,
    PatternNotFound,
    TextNotFound,
    TextNotUnique,
    NoChange,
    EmptyBody,
    StructureViolation,
    FrontmatterError,
    Stale,
    Blocked,
    Conflict,
    Busy,
    FileLocked,
    Unencodable,
    Encrypted,
    UnsafeContent,
    ReadOnly,
    NeedsInput,
    LimitExceeded,
    WriteFailed,
    EmacsUnavailable,
    InternalError,
}

impl Code {
    /// An error of this kind.
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into(), suggestions: Vec::new(), details: Vec::new() }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub suggestions: Vec<String>,
    /// Further keys of the reply's `error` object.
    pub details: Vec<(String, Value)>,
}

impl Error {
    /// Adds things to try next.
    pub fn suggest<S: Into<String>>(mut self, suggestions: impl IntoIterator<Item = S>) -> Self {
        self.suggestions.extend(suggestions.into_iter().map(Into::into));
        self
    }

    /// Adds a key to the reply's `error` object.
    pub fn detail(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.push((key.into(), value.into()));
        self
    }

    /// The reply that a client gets.
    pub fn to_reply(&self) -> Value {
        let suggestions = self
            .suggestions
            .iter()
            .take(MOST_SUGGESTIONS)
            .map(|text| json!(clip(text, QUOTE_BYTES)));
        let mut error = json!({
            "code": self.code,
            "message": clip(&self.message, QUOTE_BYTES),
            "suggestions": page::items(suggestions, SUGGESTIONS_BYTES),
        });
        for (key, value) in &self.details {
            error[key] = value.clone();
        }
        json!({"success": false, "error": error})
    }
}

/// An `INVALID_ARGUMENT` error.
pub fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidArgument.error(message)
}
