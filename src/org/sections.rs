//! Cutting an Org text into sections at its headlines, without parsing the headlines themselves.

use std::sync::Arc;

use serde::Deserialize;

use super::Earlier;
use super::meta::{self, Meta};
use crate::text::{Heading, Outline, line_end};

/// The user's settings that change how a file parses.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The words of each sequence in `org-todo-keywords`, as written there.
    #[serde(default)]
    pub todo_sequences: Vec<Vec<String>>,
    /// `org-inlinetask-min-level`, when inline tasks are loaded.
    pub inline_task_level: Option<usize>,
    /// Each key of `org-link-abbrev-alist`, with its replacement.
    #[serde(default)]
    pub link_abbreviations: Arc<[(String, String)]>,
}

impl Default for Config {
    fn default() -> Self {
        let todo_sequences = vec![vec!["TODO".into(), "DONE".into()]];
        Self { todo_sequences, inline_task_level: None, link_abbreviations: Arc::default() }
    }
}

/// The level of the headline that `line` begins, if it begins one.
pub fn headline_level(line: &str, config: &Config) -> Option<usize> {
    let level = line.bytes().take_while(|&byte| byte == b'*').count();
    let inline_task = config.inline_task_level.is_some_and(|least| level >= least);
    (level > 0 && line.as_bytes().get(level) == Some(&b' ') && !inline_task).then_some(level)
}

/// The offsets at which a headline may begin: 0, and the start of each line that begins with `*`.
pub fn headline_candidates(text: &str) -> impl Iterator<Item = usize> {
    let after_newlines = memchr::memmem::find_iter(text.as_bytes(), b"\n*").map(|at| at + 1);
    std::iter::once(0).chain(after_newlines)
}

/// The start of the last headline that begins at or before `offset`, or else 0.
pub(super) fn section_start(text: &str, offset: usize, config: &Config) -> usize {
    let before = &text.as_bytes()[..(offset + 1).min(text.len())];
    let mut starts = memchr::memmem::rfind_iter(before, b"\n*").map(|at| at + 1);
    starts.find(|&start| headline_level(&text[start..], config).is_some()).unwrap_or(0)
}

/// The start of the first headline that begins after `offset`, or else the end of `text`.
pub(super) fn section_end(text: &str, offset: usize, config: &Config) -> usize {
    let after = &text.as_bytes()[offset..];
    let mut starts = memchr::memmem::find_iter(after, b"\n*").map(|at| offset + at + 1);
    starts.find(|&start| headline_level(&text[start..], config).is_some()).unwrap_or(text.len())
}

/// The outline of `text`, and where each node's planning line and property drawer are.
pub(super) fn outline(
    text: &str,
    config: &Config,
    mut earlier: Option<Earlier>,
) -> (Outline, Vec<Meta>) {
    let candidates = match &earlier {
        Some(earlier) => earlier.headline_candidates(text),
        None => headline_candidates(text).collect(),
    };
    let mut starts = (candidates.into_iter())
        .filter_map(|start| Some((start, headline_level(&text[start..], config)?)))
        .peekable();
    let up_to = |next: Option<&(usize, usize)>| next.map_or(text, |&(start, _)| &text[..start]);
    let mut headings = vec![Heading::default()];
    let mut metas = vec![meta::read_file(up_to(starts.peek()), &mut headings[0])];
    while let Some((start, level)) = starts.next() {
        let text = up_to(starts.peek());
        let known = earlier.as_mut().and_then(|earlier| earlier.entry(start..text.len()));
        let (heading, meta) = known.unwrap_or_else(|| {
            let line_end = line_end(text, start);
            let mut heading = Heading { level, start, line_end, ..Heading::default() };
            let meta = meta::read_entry(text, &mut heading);
            (heading, meta)
        });
        metas.push(meta);
        headings.push(heading);
    }
    metas.shrink_to_fit();
    (Outline::new(headings, text.len()), metas)
}
