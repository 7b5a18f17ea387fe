//! Search, queries, the agenda and links, over all allowed notes.
//!
//! There is no index across notes to keep up to date. What a search derives from a
//! note is kept with that note, so it goes when the note changes, and a search is
//! one pass over the notes on all cores.

pub mod agenda;
pub mod fold;
pub mod grep;
mod inheritance;
mod links;
pub mod markdown;
pub mod query;
mod resolver;
mod stuck;
mod words;

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub use links::{Backlink, Outgoing};
use rayon::prelude::*;

use super::Note;
use crate::org::dates::{self, Dated};
use crate::org::links::Link;
use crate::{org, text};

/// How much of a line a reply quotes, and how much of that comes before the place of interest.
const EXCERPT_BYTES: usize = 240;
const LEAD_BYTES: usize = 80;

/// A note with more headings is shared among the cores.
const NODES_PER_TASK: usize = 256;

/// What searches have derived from one note, each part when it was first needed.
#[derive(Debug, Default)]
pub(super) struct Derived {
    words: OnceLock<words::Words>,
    links: OnceLock<Vec<Link>>,
    tags: OnceLock<inheritance::Bearers>,
    headlines: OnceLock<()>,
    dates: OnceLock<Vec<Dated>>,
    markdown: OnceLock<Box<markdown::Marks>>,
    fingerprint: OnceLock<u64>,
}

impl Note {
    fn links(&self) -> &[Link] {
        let scan = || org::links::scan(&self.document.text, &self.document.outline);
        self.marks().map_or_else(|| self.derived.links.get_or_init(scan), |marks| &marks.links)
    }

    fn dates(&self) -> &[Dated] {
        let document = &self.document;
        let scan = |org| dates::scan(&document.text, &document.outline, org);
        self.derived.dates.get_or_init(|| document.org().map(scan).unwrap_or_default())
    }

    /// Has the headlines of a large note parsed on all cores, ahead of a pass over them.
    fn parse_headlines(&self) {
        let headings = 0..self.document.outline.headings.len();
        if headings.len() > NODES_PER_TASK {
            let parse = |index| _ = self.document.headline(index);
            let all = || headings.into_par_iter().with_min_len(NODES_PER_TASK).for_each(parse);
            self.derived.headlines.get_or_init(all);
        }
    }

    /// A Markdown note's links, tags and front matter.
    fn marks(&self) -> Option<&markdown::Marks> {
        let scan = || markdown::scan(&self.document).into();
        self.document.org().is_none().then(|| &**self.derived.markdown.get_or_init(scan))
    }

    /// A hash of its name and text, by which a cursor notices a change.
    pub fn fingerprint(&self) -> u64 {
        let hash = || text::hash(&self.document.text) ^ text::hash(&self.file());
        *self.derived.fingerprint.get_or_init(hash)
    }

    fn stem(&self) -> Cow<'_, str> {
        self.path.file_stem().unwrap_or_default().to_string_lossy()
    }

    /// Whether it is a file that Org archives to.
    pub fn is_archive(&self) -> bool {
        self.path.as_os_str().as_encoded_bytes().ends_with(b"_archive")
    }

    /// A node's title, and its `ROAM_ALIASES` or the aliases in its front matter.
    fn names(&self, node: Option<usize>) -> Vec<Cow<'_, str>> {
        let document = &self.document;
        let mut names = match (node, self.marks()) {
            (Some(index), _) => vec![document.headline(index).title.into()],
            (None, None) => vec![document.file_title().unwrap_or_else(|| self.stem())],
            (None, Some(marks)) => {
                let given =
                    ["title", "aliases", "alias"].into_iter().flat_map(|key| marks.values(key));
                std::iter::once(self.stem()).chain(given.map(Cow::from)).collect()
            }
        };
        if let Some(aliases) = document.property(node, "ROAM_ALIASES") {
            let parts = aliases.split('"').enumerate();
            let aliases =
                parts.flat_map(|(nth, part)| part.split(move |c| nth % 2 == 0 && c == ' '));
            names.extend(
                aliases.filter(|alias| !alias.is_empty()).map(|alias| alias.to_owned().into()),
            );
        }
        names
    }

    /// The line that holds `offset` or, of a long one, the part around it.
    pub fn excerpt(&self, offset: usize) -> String {
        let text = &self.document.text;
        let near = text.floor_char_boundary(offset.saturating_sub(EXCERPT_BYTES));
        let far = text.floor_char_boundary(offset + EXCERPT_BYTES + 4);
        let start = near + text::line_start(&text[near..], offset - near);
        let line = text[start..text::line_end(&text[..far], offset)].trim_end_matches('\n');
        let cut = match line.len() < EXCERPT_BYTES {
            true => 0,
            false => line.floor_char_boundary((offset - start).saturating_sub(LEAD_BYTES)),
        };
        format!("{}{}", if cut > 0 { "…" } else { "" }, text::clip(&line[cut..], EXCERPT_BYTES))
    }
}

/// Where a node is in a list that has the file first and then each heading.
fn slot(node: Option<usize>) -> usize {
    node.map_or(0, |index| index + 1)
}

/// The note with the true name `path` among a survey's `notes`.
fn note_at<'a>(notes: &'a [Arc<Note>], path: &Path) -> Option<&'a Arc<Note>> {
    let at = notes.binary_search_by(|note| note.path.as_os_str().cmp(path.as_os_str()));
    at.ok().map(|at| &notes[at])
}
