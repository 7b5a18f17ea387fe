//! Parsing Org text into an outline, with no I/O.
//!
//! A line scan cuts the file into sections and reads the lines between each
//! headline and its body. A headline itself is parsed when first asked for.

pub mod blocks;
pub mod checkbox;
pub mod clock;
pub mod code;
pub mod dates;
mod earlier;
mod headline;
pub mod keywords;
pub mod links;
pub mod logbook;
pub mod matcher;
pub mod meta;
mod objects;
pub mod prose;
pub mod regexp;
mod sections;
mod settings;
pub mod tag_groups;
pub mod timestamp;

use std::sync::OnceLock;

pub use earlier::Earlier;
pub use headline::{Headline, is_tag_char};
use meta::Meta;
pub use sections::{Config, headline_candidates, headline_level};
pub use settings::{FileSettings, SetupReader, Todo, split_tags};

use crate::text::{NodeIndex, Outline};

/// What Org knows of a file beyond its outline.
#[derive(Debug)]
pub struct Details {
    pub settings: FileSettings,
    metas: Vec<Meta>,
    headlines: Vec<OnceLock<headline::HeadlineRanges>>,
}

impl Details {
    pub fn meta(&self, node: NodeIndex) -> &Meta {
        &self.metas[node]
    }

    /// This parse of the text `old`, which has `outline`, as a help in parsing the text `new`.
    pub fn as_earlier<'a>(&'a self, old: &str, outline: &'a Outline, new: &str) -> Earlier<'a> {
        Earlier::new(old, outline, &self.metas, new)
    }

    /// The headline at `index`, given its `line` without the newline.
    pub fn headline<'a>(&self, index: NodeIndex, line: &'a str) -> Headline<'a> {
        let parse = || headline::parse(line, |word| self.settings.todo.contains(word));
        self.headlines[index].get_or_init(parse).of(line)
    }
}

/// Parses `text`. The parse of an `earlier` version saves time, and does not change the result.
pub fn parse(
    text: &str,
    config: &Config,
    setup: &mut dyn SetupReader,
    earlier: Option<Earlier>,
) -> (Outline, Details) {
    let (outline, metas) = sections::outline(text, config, earlier);
    let settings = FileSettings::collect(text, &outline, config, setup);
    let headlines = metas.iter().map(|_| OnceLock::new()).collect();
    (outline, Details { settings, metas, headlines })
}
