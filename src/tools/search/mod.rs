//! Tools that search all allowed notes.

mod agenda;
mod ask;
mod comparisons;
mod filters;
mod grep;
mod links;
mod query;

pub(super) use filters::Folders;

use super::Tool;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "org-search",
            "Ask the notes a question in your own words. Gives the best sections first.",
            ask::run,
        )
        .always_brief(&["file", "snippet"]),
        Tool::reading(
            "org-query",
            "Filter headings, notes and checkbox tasks by exact words, state, tags and dates; all filters must hold. \
             Dates are YYYY-MM-DD, today, fri, -7d or +2w, and ranges are inclusive.",
            query::run,
        ),
        Tool::reading(
            "org-grep",
            "The lines of Org and Markdown notes that hold exact text, grouped by heading.",
            grep::run,
        ),
        Tool::reading(
            "org-get-agenda",
            "What is scheduled, due or overdue: Org's agenda, with Markdown's dated checkbox tasks.",
            agenda::run,
        ),
        Tool::reading(
            "org-get-agenda-config",
            "The user's custom agenda commands. Org only.",
            agenda::commands,
        ),
        Tool::reading(
            "org-get-links",
            "The backlinks, outgoing links and broken links of a note or subtree. \
             Without uri, all dead links, orphan notes and repeated IDs.",
            links::run,
        ),
        Tool::reading(
            "org-find-tagged-ancestor",
            "The nearest Org or Markdown heading above this one that has the tag itself.",
            query::tagged_ancestor,
        ),
    ]
}
