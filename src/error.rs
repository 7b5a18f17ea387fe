//! The one error type: a stable code, a message, and what to try next.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Result<T> = std::result::Result<T, Error>;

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
    AwaitingApproval,
    NotConfigured,
    NeedsInput,
    LimitExceeded,
    WriteFailed,
    EmacsUnavailable,
    InternalError,
}

impl Code {
    /// An error of this kind.
    pub fn error(self, message: impl Into<String>) -> Error {
        let (suggestions, advice, details) = Default::default();
        Error { code: self, message: message.into(), suggestions, advice, details }
    }
}

/// What the caller should do instead. The text core knows no tools, so `tools::reply` has the words.
#[derive(Clone, Copy, Debug)]
pub enum Advice {
    SetPlanningOrProperties,
    ChangeMetadata,
    MatchIsInMetadata,
    AddToBody,
    AddHeadline,
    AddSibling,
    ReplaceOwnText,
    CloseFence,
    NameBlock,
    RemoveBlock,
    LinkToHeading,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub suggestions: Vec<String>,
    pub advice: Option<Advice>,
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

    pub fn advise(self, advice: impl Into<Option<Advice>>) -> Self {
        Self { advice: advice.into(), ..self }
    }
}

/// An `INVALID_ARGUMENT` error.
pub fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidArgument.error(message)
}

/// Fails with `LIMIT_EXCEEDED` if `count` is over `most`. It reads "`what` up to `most` `unit`".
pub fn ensure_at_most(count: usize, what: &str, most: usize, unit: &str) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(Code::LimitExceeded.error(format!("{what} up to {most} {unit}")))
}
