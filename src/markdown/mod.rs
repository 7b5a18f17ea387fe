//! Markdown text in, outline out, with no I/O.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::text::{Heading, Outline, line_end, line_start, range_in};

/// What Markdown knows of a file beyond its outline.
#[derive(Debug)]
pub struct Details {
    titles: Vec<Range<usize>>,
    unclosed: Vec<Range<usize>>,
}

impl Details {
    /// Where the title of the heading at `index` is.
    pub fn title(&self, index: usize) -> Range<usize> {
        self.titles[index].clone()
    }

    /// The first lines of the fences that nothing closes.
    pub fn unclosed(&self) -> &[Range<usize>] {
        &self.unclosed
    }
}

pub fn parse(text: &str) -> (Outline, Details) {
    let (mut headings, mut titles) = (Vec::new(), Vec::new());
    for (event, range) in Parser::new(text).into_offset_iter() {
        if let Event::Start(Tag::Heading { level, .. }) = event {
            let (start, end) = (line_start(text, range.start), line_end(text, range.end - 1));
            let level = level as usize;
            headings.push(Heading {
                level,
                start,
                line_end: end,
                meta_end: end,
                body: end,
                ..Heading::default()
            });
            titles.push(range_in(
                text,
                text[range.start..line_end(text, start)].trim_start_matches('#').trim(),
            ));
        }
    }
    (
        Outline::new(Heading::default(), headings, text.len()),
        Details { titles, unclosed: Vec::new() },
    )
}
