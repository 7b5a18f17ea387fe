//! What Lisp sends with each request, and the text that only Emacs has.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::org;
use crate::text::{self, Edit, Position};

functions! {
    /// The text of the buffer that visits `file`.
    fn buffer_text(file: &Path) -> BufferText = "org-mcp--buffer-text";
    /// The text of a `file` that is not plain UTF-8, as a visit would decode it.
    fn decode_file(file: &Path) -> String = "org-mcp--decode-file";
    /// Where the headlines begin in `text` that org-crypt's matcher selects.
    fn encrypted_positions(text: &str, file_tags: &[&str], tag_lines: &[&str]) -> Vec<Position> = "org-mcp--encrypted-positions";
}

/// The state of Emacs at the start of a request.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Context {
    pub settings: Settings,
    pub unsaved_buffers: Vec<UnsavedBuffer>,
    /// The names of the tools that are registered.
    pub tools: Vec<String>,
    /// `org-mcp-read-only`.
    pub read_only: bool,
    /// `org-mcp-create-ids`.
    pub create_ids: bool,
    /// `org-mcp-protected`.
    pub protected: Vec<String>,
    /// The items of `org-mcp-confirm`.
    pub confirm: Vec<String>,
    /// `org-mcp-confirm` is t.
    pub confirm_all: bool,
    /// `org-mcp-attachments`.
    pub attachments: Vec<String>,
}

/// The settings that decide what is read, and how. Everything cached is dropped when they change.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub home: PathBuf,
    #[serde(default)]
    pub allowed_files: Vec<PathBuf>,
    /// `org-mcp-hidden`.
    #[serde(default)]
    pub hidden: Vec<String>,
    /// `org-mcp-watch-files`.
    #[serde(default)]
    pub watch_files: bool,
    pub org: org::Config,
    /// `org-attach-id-dir`.
    pub attach_directory: String,
    /// `org-journal-dir`, whose notes have no extension.
    pub journal_directory: Option<PathBuf>,
    /// `org-crypt-tag-matcher`.
    #[serde(default)]
    pub crypt_matcher: String,
    #[serde(default)]
    pub tag_groups: org::tag_groups::TagGroups,
    #[serde(default)]
    pub code: CodeSettings,
    /// Absent if search by meaning is off.
    pub model: Option<Model>,
}

/// An embedding model.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// `org-mcp-model`.
    pub folder: PathBuf,
    /// `org-mcp-embed`, which runs it.
    pub program: PathBuf,
}

/// The settings of the rule against writing code.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CodeSettings {
    /// `org-mcp-allow-code`.
    pub allow_code: bool,
    /// The files that capture templates are read from.
    pub template_files: Vec<PathBuf>,
}

impl Settings {
    /// The tag that marks encrypted entries, if the matcher is a single tag. Org applies any other matcher.
    pub fn crypt_tag(&self) -> Option<&str> {
        lone_tag(&self.crypt_matcher)
    }
}

/// The tag that Org's match string `matcher` asks for, if it asks for nothing else.
pub fn lone_tag(matcher: &str) -> Option<&str> {
    let tag = matcher.strip_prefix('+').unwrap_or(matcher);
    tag.chars().all(org::is_tag_char).then_some(tag)
}

/// A buffer with unsaved changes, which is read instead of its file.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnsavedBuffer {
    pub file: PathBuf,
    pub version: Version,
}

/// Identifies one state of one buffer's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Version {
    serial: u64,
    tick: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BufferText {
    pub version: Version,
    pub text: String,
    /// The start and end of each stretch that shows another file's text, and the line that it stands for.
    #[serde(default)]
    transclusions: Vec<(Position, Position, String)>,
}

impl BufferText {
    /// The edits that take the transcluded text out, as a save would.
    pub fn transclusion_removals(&self) -> Vec<Edit> {
        let offset = |position: &Position| text::offset_of_char(&self.text, position.0 - 1);
        let removal =
            |(start, end, line): &(_, _, String)| Edit::replace(offset(start)..offset(end), line);
        self.transclusions.iter().map(removal).collect()
    }

    /// The text that belongs to the file itself.
    pub fn into_own_text(self) -> String {
        if self.transclusions.is_empty() {
            return self.text;
        }
        text::apply(&self.text, &self.transclusion_removals())
    }
}
