//! Org text in, outline out, with no I/O.
//!
//! A line scan cuts the file into sections and reads the lines between each
//! headline and its body. A headline itself is parsed when first asked for.

pub mod blocks;
pub mod checkbox;
pub mod clock;
pub mod code;
pub mod dates;
mod headline;
pub mod keywords;
pub mod links;
pub mod logbook;
pub mod matcher;
pub mod meta;
pub mod prose;
pub mod regexp;
pub mod tag_groups;
pub mod timestamp;

use std::sync::OnceLock;

pub use headline::{Headline, is_tag_char};
pub use keywords::{FileSettings, SetupReader, Todo};
use meta::Meta;
use serde::Deserialize;

use crate::text::{Heading, NodeIndex, Outline, line_end};

/// The user's settings that change how a file parses.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The words of each sequence in `org-todo-keywords`, as written there.
    #[serde(default)]
    pub todo_sequences: Vec<Vec<String>>,
    /// `org-inlinetask-min-level`, when inline tasks are loaded.
    pub inline_task_level: Option<usize>,
}

impl Default for Config {
    fn default() -> Self {
        Self { todo_sequences: vec![vec!["TODO".into(), "DONE".into()]], inline_task_level: None }
    }
}

/// What Org knows of a file beyond its outline.
#[derive(Debug)]
pub struct Details {
    pub settings: FileSettings,
    entries: Vec<(Meta, OnceLock<headline::Parts>)>,
}

impl Details {
    pub fn meta(&self, node: NodeIndex) -> &Meta {
        &self.entries[node].0
    }

    /// The headline at `index`, given its `line` without the newline.
    pub fn headline<'a>(&self, index: NodeIndex, line: &'a str) -> Headline<'a> {
        self.entries[index].1.get_or_init(|| headline::parse(line, &self.settings.todo)).of(line)
    }
}

/// The level of the headline that `line` begins, if it begins one.
pub fn headline_level(line: &str, config: &Config) -> Option<usize> {
    let level = line.bytes().take_while(|&byte| byte == b'*').count();
    let inline_task = config.inline_task_level.is_some_and(|least| level >= least);
    (level > 0 && line.as_bytes().get(level) == Some(&b' ') && !inline_task).then_some(level)
}

pub fn parse(text: &str, config: &Config, setup: &mut dyn SetupReader) -> (Outline, Details) {
    let after_newlines = memchr::memmem::find_iter(text.as_bytes(), b"\n*").map(|at| at + 1);
    let starts: Vec<(usize, usize)> = std::iter::once(0)
        .chain(after_newlines)
        .filter_map(|start| Some((start, headline_level(&text[start..], config)?)))
        .collect();
    let start_of = |index: usize| starts.get(index).map_or(text.len(), |&(start, _)| start);

    let mut headings = vec![Heading::default()];
    let mut entries =
        vec![(meta::read_file(&text[..start_of(0)], &mut headings[0]), OnceLock::new())];
    for (index, &(start, level)) in starts.iter().enumerate() {
        let mut heading =
            Heading { level, start, line_end: line_end(text, start), ..Heading::default() };
        let meta = meta::read_entry(&text[..start_of(index + 1)], &mut heading);
        headings.push(heading);
        entries.push((meta, OnceLock::new()));
    }
    entries.shrink_to_fit();
    let outline = Outline::new(headings, text.len());
    let settings = FileSettings::collect(text, &outline, config, setup);
    (outline, Details { settings, entries })
}
