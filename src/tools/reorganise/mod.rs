//! Tools that change the shape of the collection.

mod delete;
mod moving;
mod replace;

use super::Effect::Changes;
use super::Tool;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::writing(
            "org-move-note",
            Changes,
            "Rename, move or retitle a note or folder, make a note of a heading (to), or merge a note \
             into another (into). Mends every link.",
            moving::run,
        )
        .with_addresses(&["uri", "into"])
        .always_brief(&[]),
        Tool::writing(
            "org-delete-note",
            Changes,
            "Delete a whole note. Lists the links that this breaks.",
            delete::run,
        )
        .with_file("file")
        .always_brief(&[]),
        Tool::writing(
            "org-replace",
            Changes,
            "Replace text in all notes, except in link targets, front matter and drawers. Or rename a tag everywhere.",
            replace::run,
        )
        .with_regex_template(|arguments| (arguments["regex"] == true).then_some("/replacement"))
        .always_brief(&[]),
    ]
}
