//! Running pulldown-cmark over a note, to find its headings, code and HTML.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::text::{line_end, range_at, range_in};

pub(super) const PIECE_BYTES: usize = 64 << 10;

/// pulldown-cmark's events for `text` from `start` on. Their ranges refer to the whole text.
pub(super) fn events(text: &str, start: usize) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    let parser = Parser::new_ext(&text[start..], Options::ENABLE_TABLES).into_offset_iter();
    parser.map(move |(event, range)| (event, start + range.start..start + range.end))
}

/// `text` with every byte in `ranges` replaced by a newline, so that all offsets stay the same.
pub(super) fn blanked<'a>(text: &'a str, ranges: &[Range<usize>]) -> Cow<'a, str> {
    let mut text = Cow::from(text);
    for range in ranges {
        text.to_mut().replace_range(range.clone(), &"\n".repeat(range.len()));
    }
    text
}

/// What one run of pulldown-cmark finds.
#[derive(Default)]
pub(super) struct Scan {
    /// The level and range of each heading that is not in a quote, a callout or a list.
    pub headings: Vec<(usize, Range<usize>)>,
    /// Code blocks, code spans and HTML comments.
    pub code: Vec<Range<usize>>,
    html: Vec<Range<usize>>,
    pub unclosed: Vec<Range<usize>>,
}

impl Scan {
    /// Parses piece by piece, because pulldown-cmark's tree is several times the size of its text.
    /// No block is open at a `#` heading, so each piece begins at the last such heading of the
    /// piece before. A piece without one is parsed again at a larger size.
    pub fn of(text: &str, mut start: usize) -> Self {
        let (mut scan, mut size) = (Self::default(), PIECE_BYTES);
        loop {
            let end = line_end(text, text.len().min(start + size));
            scan.add(&text[..end], start);
            if end == text.len() {
                return scan;
            }
            let starts = scan.headings.iter().rev().map(|(_, range)| range.start);
            let last = starts
                .take_while(|&at| at > start)
                .find(|&at| text.as_bytes()[at - 1..].starts_with(b"\n#"));
            (start, size) = last.map_or((start, size * 8), |last| (last, PIECE_BYTES));
            while scan.headings.pop_if(|(_, range)| range.start >= start).is_some() {}
            for ranges in [&mut scan.code, &mut scan.html, &mut scan.unclosed] {
                while ranges.pop_if(|range| range.start >= start).is_some() {}
            }
        }
    }

    fn add(&mut self, text: &str, start: usize) {
        let mut depth = 0;
        for (event, range) in events(text, start) {
            match &event {
                Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                    self.headings.push((*level as usize, range));
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    if matches!(kind, CodeBlockKind::Fenced(_)) && !is_closed(&text[range.clone()])
                    {
                        self.unclosed.push(range.start..line_end(text, range.start));
                    }
                    self.code.push(range);
                }
                Event::Start(Tag::HtmlBlock) => {
                    let html = text[range.clone()].trim_start();
                    if html.starts_with("<!--") {
                        let start = range_in(text, html).start;
                        let end = html.find("-->").map(|at| start + at + 3);
                        self.unclosed.extend(end.is_none().then(|| start..line_end(text, start)));
                        self.code.push(start..end.unwrap_or(range.end));
                    }
                    self.html.push(range);
                }
                Event::InlineHtml(html) if html.starts_with("<!--") => self.code.push(range),
                Event::Code(_) => self.code.push(range),
                _ => {}
            }
            depth += i32::from(matches!(event, Event::Start(_)));
            depth -= i32::from(matches!(event, Event::End(_)));
        }
    }

    /// Whether the `hidden` ranges misled the parser: it found a heading in one, or code or HTML
    /// that begins in one and runs past its end.
    pub fn misled_by(&self, hidden: &[Range<usize>]) -> bool {
        let runs_on = |range: &Range<usize>| {
            range_at(hidden, range.start).is_some_and(|around| around.end < range.end)
        };
        self.code.iter().chain(&self.html).any(runs_on)
            || self.headings.iter().any(|(_, range)| {
                range_at(hidden, range.start).or(range_at(hidden, range.end - 1)).is_some()
            })
    }
}

/// Whether a fenced `block` ends with its closing fence.
fn is_closed(block: &str) -> bool {
    let block = block.trim_ascii();
    let mark = if block.starts_with('~') { '~' } else { '`' };
    let length = block.len() - block.trim_start_matches(mark).len();
    block.rsplit_once('\n').is_some_and(|(_, last)| {
        let last = last.trim_start_matches([' ', '\t', '>']);
        last.len() >= length && last.chars().all(|c| c == mark)
    })
}
