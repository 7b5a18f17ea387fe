//! Planning changes to a document. Each function returns edits as values and
//! touches nothing; the write transaction applies and checks them.

pub mod block;
pub mod body;
pub mod formulas;
pub mod front_matter;
pub mod line;
pub mod pattern;
pub mod replace;
pub mod section;
mod splice;
mod surroundings;
pub mod target;

use crate::document::Document;
use crate::document::verify::Headings;
use crate::text::Edit;

// Where content goes, in relation to a heading, a block or a line. A doc comment here would
// become part of a tool's schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Before,
    After,
    // Inside it: at the start or end of its own text, which is above any subheadings.
    Start,
    End,
    Replace,
    // Inside it, below any subheadings.
    #[serde(skip)]
    Append,
}

/// A patch, ready to be applied.
#[derive(Clone, Debug)]
pub struct Plan {
    pub edits: Vec<Edit>,
    /// What [`crate::document::verify::check`] is to allow.
    pub headings: Headings,
    /// How many insertions, replacements or changed fields the edits amount to.
    pub count: usize,
    /// The line of the patched file, from 1, on which the first change begins.
    pub line: usize,
    pub warnings: Vec<String>,
}

impl Plan {
    /// A plan for `edits` that must leave the outline as it is.
    fn new(document: &Document, edits: Vec<Edit>) -> Self {
        let line = document.line(edits.first().map_or(0, |edit| edit.range.start));
        Self { count: edits.len(), edits, headings: Headings::Keep, line, warnings: Vec::new() }
    }

    /// Allows the edits to add the headings in their new text, and to remove those in the old.
    fn with_headings(self) -> Self {
        Self { headings: Headings::AsWritten, ..self }
    }
}

/// What it takes to give a block an ID.
enum Naming<'a> {
    New(Plan),
    /// It has this ID already.
    Exists(&'a str),
    Impossible,
}
