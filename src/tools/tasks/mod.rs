//! Tools that run Org's own task commands.

mod capture;
mod clock;
mod config;
mod daily;
mod headline;
mod moving;
mod note;
mod state;

use super::Effect::{Adds, Changes};
use super::Tool;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "org-get-todo-config",
            "Org's TODO keywords, the user's or one file's. A Markdown checkbox has TODO, DONE and CANCELLED.",
            config::todo,
        ),
        Tool::reading(
            "org-get-tag-config",
            "Org's tag settings, and how many Org and Markdown headings and notes have each tag.",
            config::tags,
        ),
        Tool::writing(
            "org-update-todo-state",
            Changes,
            "Change the state of an Org headline or Markdown checkbox task: logs it, repeats it, obeys blockers.",
            state::update,
        )
        .with_addresses(&["uri"]),
        Tool::writing("org-add-todo", Adds, "Add an Org task or heading, with an ID; in Markdown, a checkbox task.", headline::add)
            .with_addresses(&["parent_uri", "after_uri"]),
        Tool::writing(
            "org-edit-headline",
            Changes,
            "Change a heading's title; of an Org entry or a checkbox task, also tags, priority and properties (a checkbox has start, repeat).",
            headline::edit,
        )
        .with_addresses(&["uri"])
        .also_called(&["org-rename-headline"]),
        Tool::writing(
            "org-set-planning",
            Changes,
            "Set or clear a task's scheduled date and deadline (due date). An old repeater or warning stays unless replaced.",
            state::plan,
        )
        .with_addresses(&["uri"]),
        Tool::writing(
            "org-refile-headline",
            Changes,
            "Move a subtree or checkbox task under another parent, in any file, or reorder it under its own.",
            moving::refile,
        )
        .with_addresses(&["uri", "target_parent_uri", "after_uri"]),
        Tool::writing(
            "org-archive-subtree",
            Changes,
            "Move a subtree to its archive. Org only.",
            moving::archive,
        )
        .with_addresses(&["uri"]),
        Tool::writing(
            "org-delete-subtree",
            Changes,
            "Delete an Org or Markdown heading and all below it. Lists the links that this breaks.",
            moving::delete,
        )
        .with_addresses(&["uri"]),
        Tool::writing(
            "org-create-note",
            Changes,
            "Create an .org or .md file. An Org note gets an ID, as in org-roam. \
             To link to it, write the returned link: a uri is not a link.",
            note::create,
        ),
        Tool::writing(
            "org-daily",
            Adds,
            "Read a day's note or journal, by the user's own set-up. With text, append to it, making it if needed.",
            daily::add,
        )
        .reading_when(daily::only_reads, daily::read)
        .always_brief(&[]),
        Tool::writing(
            "org-capture",
            Adds,
            "Fill one of the user's Org capture templates. Without template, list them and their fields.",
            capture::capture,
        )
        .reading_when(capture::only_lists, capture::list),
        Tool::writing(
            "org-clock",
            Changes,
            "The clock, Org only. log adds start..end to uri, or corrects the interval with that start. \
             report totals the days start..end, archives included.",
            clock::write,
        )
        .with_addresses(&["uri"])
        .reading_when(clock::only_reads, clock::read),
    ]
}
