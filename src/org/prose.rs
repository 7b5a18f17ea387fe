//! Telling ordinary text, where links and time stamps count, from code, comments and keywords.
//!
//! orgize is not used, because it needs whole sections, and hostile text can stall it.

use std::collections::HashMap;
use std::ops::Range;

use super::blocks::SectionBlocks;
use super::blocks::elements::{ElementKind, kind_of};
use super::keywords::split_keyword;
use super::objects;
use crate::text::{
    BLANKS, LazyRegex, Outline, begins_with, end_of_run, is_blank, is_one_of, lazy_regex,
    line_above, line_end, line_start, range_at,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Context {
    #[default]
    Text,
    /// The value of a `#+key:` line. Org follows a link there, but lists no time stamp.
    Keyword,
    /// A comment line, or the inside of a source block.
    Hidden,
    /// Other text that is not Org, such as an example, a block's header, `~code~`, LaTeX or a macro.
    Literal,
}

/// Gives the context of offsets that are asked about in rising order. It reads each section and
/// each paragraph at most once.
pub struct Prose<'a> {
    text: &'a str,
    outline: &'a Outline,
    blocks: SectionBlocks<'a>,
    /// The end of the section last asked about, and its LaTeX environments.
    section: (usize, Vec<Range<usize>>),
    /// The end of the paragraph or other run of lines last asked about, and its context.
    run: (usize, Context),
    literals: Vec<Range<usize>>,
    table_end: usize,
}

impl<'a> Prose<'a> {
    pub fn new(text: &'a str, outline: &'a Outline) -> Self {
        let (section, run, literals) = Default::default();
        Self {
            text,
            outline,
            blocks: SectionBlocks::new(text, outline),
            section,
            run,
            literals,
            table_end: 0,
        }
    }

    pub fn context_at(&mut self, offset: usize) -> Context {
        if offset >= self.run.0 {
            let (span, context) = self.run_at(offset);
            self.run = (span.end, context);
            self.literals.clear();
            if matches!(context, Context::Text | Context::Keyword) {
                let run = &self.text[span.clone()];
                // No object reaches from one cell of a table into the next.
                let is_row = kind_of(run) == ElementKind::Table;
                let mut start = span.start;
                for part in run.split(|c| is_row && c == '|') {
                    self.literals.extend(objects::opaque(part, start));
                    start += part.len() + 1;
                }
            }
        }
        if range_at(&self.literals, offset).is_some() { Context::Literal } else { self.run.1 }
    }

    /// The lines around `offset` that share a context, and in which an object can go on.
    fn run_at(&mut self, offset: usize) -> (Range<usize>, Context) {
        let (text, heading) = (self.text, self.outline.heading_at(offset));
        let line = line_start(text, offset)..line_end(text, offset);
        if offset < heading.line_end {
            return (line, Context::Text);
        }
        if offset >= self.section.0 {
            self.section = (heading.own_end, latex_environments(text, heading.section()));
        }
        let blocks = self.blocks.at(offset);
        if blocks.closed.binary_search_by_key(&line.start, |block| block.start).is_ok() {
            return (line, Context::Literal);
        }
        if let Some(block) = range_at(&blocks.verbatim, offset) {
            let context = match &text[block.clone()] {
                block if begins_with(block, "#+begin_src") => Context::Hidden,
                block if begins_with(block, "#+begin_verse") => Context::Text,
                _ => Context::Literal,
            };
            return (line_end(text, block.start)..block.end, context);
        }
        if let Some(environment) = range_at(&self.section.1, offset) {
            return (environment.clone(), Context::Literal);
        }
        let own = &text[line.clone()];
        match kind_of(own) {
            // A planning line or a property is never continued.
            _ if offset < heading.meta_end
                && own.trim_start().starts_with([':', 'S', 'D', 'C']) =>
            {
                (line, line_context(own))
            }
            _ if is_diary(own) => (line, Context::Literal),
            ElementKind::Paragraph | ElementKind::List => {
                (self.paragraph(line, heading.section()), Context::Text)
            }
            ElementKind::Table => self.table_row(line, heading.section()),
            _ => (line, line_context(own)),
        }
    }

    /// A row of one of Org's tables, or the rest of a table.el table, whose cells are not Org.
    fn table_row(&mut self, line: Range<usize>, section: Range<usize>) -> (Range<usize>, Context) {
        let (text, mut start) = (&self.text[..section.end], line.start);
        let is_row = |line: &str| kind_of(line) == ElementKind::Table;
        if line.start < self.table_end {
            return (line, Context::Text);
        }
        while start > section.start && is_row(line_above(text, start)) {
            start = line_start(text, start - 1);
        }
        self.table_end = end_of_run(text, line.end, is_row);
        match begins_with(&text[start..], "+-") {
            true => (start..self.table_end, Context::Literal),
            false => (line, Context::Text),
        }
    }

    /// The paragraph of `section` that has `line`. An item's first line begins one.
    fn paragraph(&self, line: Range<usize>, section: Range<usize>) -> Range<usize> {
        let (text, mut start) = (&self.text[..section.end], line.start);
        let is_prose = |line: &str| {
            !is_blank(line) && !is_diary(line) && kind_of(line) == ElementKind::Paragraph
        };
        let mut goes_on = is_prose(&text[line.clone()]);
        while goes_on && start > section.start.max(self.run.0) {
            let above = line_above(text, start);
            goes_on = is_prose(above);
            if goes_on || kind_of(above) == ElementKind::List {
                start -= above.len();
            }
        }
        start..end_of_run(text, line.end, is_prose)
    }
}

fn is_diary(line: &str) -> bool {
    line.starts_with("%%(")
}

fn line_context(line: &str) -> Context {
    match (line.trim_start_matches(BLANKS).as_bytes(), split_keyword(line)) {
        ([b'#', b' ', ..], _) => Context::Hidden,
        ([b':', b' ', ..], _) => Context::Literal,
        (_, Some((key, _))) if is_one_of(key, &["CAPTION"]) => Context::Text,
        (_, Some((key, _))) if is_one_of(key, &["LINK", "CALL", "TBLFM", "NAME", "HEADER"]) => {
            Context::Literal
        }
        (_, Some((key, _))) if begins_with(key, "ATTR_") => Context::Literal,
        (_, Some(_)) => Context::Keyword,
        _ => Context::Text,
    }
}

/// Each `\begin{name}` … `\end{name}` in `section`, except those inside another.
fn latex_environments(text: &str, section: Range<usize>) -> Vec<Range<usize>> {
    static BEGIN: LazyRegex = lazy_regex!(r"(?m)^[ \t]*\\begin\{([A-Za-z0-9*]+)\}");
    static END: LazyRegex = lazy_regex!(r"(?m)\\end\{([A-Za-z0-9*]+)\}[ \t]*$");
    let (base, text) = (section.start, &text[section]);
    let mut ends: HashMap<&str, Vec<usize>> = HashMap::new();
    for end in END.captures_iter(text) {
        ends.entry(end.extract::<1>().1[0]).or_default().push(base + end.get_match().end());
    }
    let mut found: Vec<Range<usize>> = Vec::new();
    for begin in (!ends.is_empty()).then(|| BEGIN.captures_iter(text)).into_iter().flatten() {
        let start = base + begin.get_match().start();
        let end =
            ends.get(&begin[1]).and_then(|ends| ends.get(ends.partition_point(|&end| end < start)));
        if found.last().is_none_or(|last| last.end <= start) {
            found.extend(end.map(|&end| start..end));
        }
    }
    found
}
