//! Which headings of a note the agenda skips, and which only Org can read.

use crate::editor::agenda::Options;
use crate::workspace::{Note, Workspace};

/// For each node of `note`, whether it is in an ARCHIVE or COMMENT tree that the agenda skips.
pub(super) fn skipped_nodes(note: &Note, options: &Options) -> Vec<bool> {
    let (document, tag) = (&note.document, options.archive_tag.as_str());
    document.outline.within(|node| {
        // Looking at the raw line first spares parsing most headlines.
        let has = |word: &str| !node.is_heading() || document.heading_line(node).contains(word);
        (options.skip_archived && has(tag) && document.tags(node).contains(&tag))
            || (options.skip_commented && has("COMMENT") && document.headline(node).commented)
    })
}

pub(super) fn has_inline_tasks(workspace: &Workspace, note: &Note) -> bool {
    let stars = |level| format!("\n{}", "*".repeat(level));
    let level = workspace.settings.org.inline_task_level;
    level.is_some_and(|level| note.document.text.contains(&stars(level)))
}
