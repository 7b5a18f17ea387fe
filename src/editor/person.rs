//! Where the user is in Emacs, and what they are shown there.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::text::Position;

functions! {
    /// What the user's windows show, and which files they have looked at.
    fn whereabouts() -> Whereabouts = "org-mcp--whereabouts";
    /// Shows `file` at `position`, with the text up to `end` unfolded. It may give a warning.
    fn show(file: &Path, position: Position, end: Position) -> Option<String> = "org-mcp--show";
    /// Tells the user that `waiting` proposals are there, the latest from `tool` and for `files`.
    fn announce_proposal(waiting: usize, tool: &str, files: &[&Path]) -> () = "org-mcp--announce-proposal";
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Whereabouts {
    /// The windows that show a file or an agenda, the one that was used last first. The buffers
    /// that are in no window follow, in the same order.
    pub views: Vec<View>,
    /// The files that recentf remembers.
    pub remembered: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct View {
    /// In an agenda this is the file of the entry on point's line, if there is one.
    pub file: Option<PathBuf>,
    /// Point in that file. It is absent if the buffer has not caught up with a change on disk.
    pub position: Option<Position>,
    /// The start and the end of an active region.
    pub selection: Option<(Position, Position)>,
    pub agenda: bool,
    /// The user can see it now.
    pub visible: bool,
}
