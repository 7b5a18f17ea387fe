//! What Rust needs of Emacs, without knowing how to reach it.

use serde::Deserialize;
use serde_json::Value;

use crate::error::Result;
use crate::org;

/// Calls Lisp functions. Objects cross as plists (`a_b` is `:a-b`), arrays as
/// lists, null and false as nil. On the way back a key whose value is nil is
/// left out, `:false` is false, and a vector is an array even when empty.
pub trait Editor {
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value>;

    /// Calls a function that returns a unibyte string.
    fn call_for_bytes(&self, function: &str, arguments: &[Value]) -> Result<Vec<u8>>;
}

/// The snapshot of the user's settings that Lisp sends with each request.
/// Everything cached is dropped when it changes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Settings {
    pub home: std::path::PathBuf,
    #[serde(default)]
    pub allowed_files: Vec<std::path::PathBuf>,
    pub org: org::Config,
    /// `org-crypt-tag-matcher`.
    #[serde(default)]
    pub crypt_matcher: String,
    #[serde(default)]
    pub tag_groups: org::tag_groups::TagGroups,
    #[serde(default)]
    pub code: CodeSettings,
}

/// The settings of the rule against writing code.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CodeSettings {
    /// `org-mcp-allow-code`.
    pub allow_code: bool,
    /// The files that capture templates are read from.
    pub template_files: Vec<std::path::PathBuf>,
}

impl Settings {
    /// The crypt matcher's tag, if it is no more than a tag. Any other matcher is Org's to apply.
    pub fn crypt_tag(&self) -> Option<&str> {
        let tag = self.crypt_matcher.strip_prefix('+').unwrap_or(&self.crypt_matcher);
        tag.chars().all(org::is_tag_char).then_some(tag)
    }
}
