//! Tools that query a note's structure and patch it, in Org and Markdown alike.

mod shorthand;
mod structure;
mod v1;
mod v2;

use super::{Effect, Tool};

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "query_structure",
            "An Org or Markdown file's headings (path, occurrence, line), blocks (^id, #+name:) and \
             front matter fields: the targets for patch_content_v2.",
            structure::run,
        )
        .also_called(&["obsidian_query_structure"])
        .with_shorthand(shorthand::query),
        Tool::writing(
            "patch_content",
            Effect::Changes,
            "Add to or replace a heading's section (subsections included), a block or a front \
             matter field (#+key: in Org) of an Org or Markdown file. Takes the first match.",
            v1::run,
        )
        .also_called(&["obsidian_patch_content"])
.with_file("filepath")
        .with_shorthand(shorthand::patch),
        Tool::writing(
            "patch_content_v2",
            Effect::Changes,
            "Exact edits to an Org or Markdown file; ambiguity is an error. Fill the key of \
             `operation`, and of `location`, that its `type` names.",
            v2::run,
        )
        .also_called(&["obsidian_patch_content_v2"])
.with_file("filepath")
        .with_regex_template(v2::regex_template)
        .with_shorthand(shorthand::patch_v2),
    ]
}
