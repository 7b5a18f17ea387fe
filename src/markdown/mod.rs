//! Markdown text in, outline out, with no I/O.
//!
//! pulldown-cmark does the parsing. What Obsidian adds is kept from it: front
//! matter is cut off first, and `%%` comments and `$$` blocks are blanked.

pub mod blocks;
pub mod front_matter;
mod hidden;
pub mod links;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use serde_json::{Map, Value};

use crate::error::Result;
use crate::text::{BLANKS, Heading, NodeIndex, Outline, line_end, line_start, lines, range_in};

/// Each further parse sorts out one more comment that holds half a fence.
const MOST_PARSES: usize = 4;
const PIECE_BYTES: usize = 64 << 10;

/// What Markdown knows of a file beyond its outline.
#[derive(Debug)]
pub struct Details {
    titles: Vec<Range<usize>>,
    unclosed: Vec<Range<usize>>,
    opaque: Vec<Range<usize>>,
    /// The comments and formulas of several lines.
    hidden: Vec<Range<usize>>,
    yaml: Option<Range<usize>>,
    fields: OnceLock<Result<Map<String, Value>>>,
}

impl Details {
    /// Where the title of the heading at `index` is.
    pub fn title(&self, index: NodeIndex) -> Range<usize> {
        self.titles[index].clone()
    }

    /// The first lines of the fences, comments and formulas that nothing closes.
    pub fn unclosed(&self) -> &[Range<usize>] {
        &self.unclosed
    }

    /// The code blocks, code spans, comments and `$$` formulas, in order and disjoint.
    /// Nothing in them is a link, a tag or a block ID.
    pub fn opaque(&self) -> &[Range<usize>] {
        &self.opaque
    }

    /// The one of [`Self::opaque`] that holds `offset`.
    pub fn opaque_at(&self, offset: usize) -> Option<&Range<usize>> {
        holding(&self.opaque, offset)
    }

    /// The lines between the front matter's two `---`.
    pub fn yaml(&self) -> Option<Range<usize>> {
        self.yaml.clone()
    }

    /// The front matter of the parsed `text`, in order; `FRONTMATTER_ERROR` if it is broken.
    pub fn fields(&self, text: &str) -> Result<&Map<String, Value>> {
        let read = || front_matter::read(&text[self.yaml().unwrap_or_default()]);
        self.fields.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// The front matter's `title`.
    pub fn file_title(&self, text: &str) -> Option<String> {
        self.values(text, &["title"]).into_iter().find(|title| !title.is_empty())
    }

    /// The front matter's tags, without `#`.
    pub fn tags(&self, text: &str) -> Vec<String> {
        let values = self.values(text, &["tags", "tag"]);
        let words = values.iter().flat_map(|value| value.split([',', ' ']));
        let tags = words.map(|word| word.trim_start_matches('#')).filter(|tag| !tag.is_empty());
        tags.map(String::from).collect()
    }

    /// The scalars under any of `keys`, in any case. Broken front matter has none.
    pub fn values(&self, text: &str, keys: &[&str]) -> Vec<String> {
        let fields = self.fields(text).into_iter().flatten();
        fields
            .filter(|(name, _)| keys.iter().any(|key| key.eq_ignore_ascii_case(name)))
            .flat_map(|(_, value)| front_matter::items(value))
            .filter_map(front_matter::scalar_text)
            .collect()
    }
}

/// The one of the sorted, disjoint `ranges` that holds `offset`.
fn holding(ranges: &[Range<usize>], offset: usize) -> Option<&Range<usize>> {
    let next = ranges.partition_point(|range| range.end <= offset);
    ranges.get(next).filter(|range| range.start <= offset)
}

/// pulldown-cmark's events for `text` from `start` on, with ranges in all of it.
fn events(text: &str, start: usize) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    let parser = Parser::new_ext(&text[start..], Options::ENABLE_TABLES).into_offset_iter();
    parser.map(move |(event, range)| (event, start + range.start..start + range.end))
}

/// `text` with as many newlines as each of `ranges` has bytes in its place.
fn blanked<'a>(text: &'a str, ranges: &[Range<usize>]) -> Cow<'a, str> {
    let mut text = Cow::from(text);
    for range in ranges {
        text.to_mut().replace_range(range.clone(), &"\n".repeat(range.len()));
    }
    text
}

/// What one run of pulldown-cmark finds.
#[derive(Default)]
struct Scan {
    /// Those outside quotes, callouts and lists, with their levels.
    headings: Vec<(usize, Range<usize>)>,
    /// Code and HTML comments.
    code: Vec<Range<usize>>,
    html: Vec<Range<usize>>,
    unclosed: Vec<Range<usize>>,
}

impl Scan {
    /// Parses piece by piece, since pulldown-cmark's tree is several times the size of its text.
    /// Nothing is open at a `#` heading, so each piece begins at the last one of the piece before.
    fn of(text: &str, mut start: usize) -> Self {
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
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
    }

    /// Whether a heading was found in `hidden` text, or something that began there ran on past it.
    fn misled_by(&self, hidden: &[Range<usize>]) -> bool {
        let runs_on = |range: &Range<usize>| {
            holding(hidden, range.start).is_some_and(|around| around.end < range.end)
        };
        self.code.iter().chain(&self.html).any(runs_on)
            || self.headings.iter().any(|(_, range)| {
                holding(hidden, range.start).or(holding(hidden, range.end - 1)).is_some()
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

/// The title in the `source` of a heading.
fn title_in(source: &str) -> &str {
    let source = source.trim_ascii();
    if let Some((title, _underline)) = source.rsplit_once(['\n', '\r']) {
        return title.trim_ascii();
    }
    let title = source.trim_start_matches('#');
    let open = title.trim_end_matches('#');
    if open.ends_with(BLANKS) { open } else { title }.trim_ascii()
}

/// Where the first line in `range` that is not blank begins, or else its end.
fn first_text(text: &str, range: Range<usize>) -> usize {
    let mut filled = lines(text, range.clone()).filter(|(_, line)| !line.trim_ascii().is_empty());
    filled.next().map_or(range.end, |(span, _)| span.start)
}

pub fn parse(text: &str) -> (Outline, Details) {
    let (yaml, start) = front_matter::locate(text);
    let mut scan = Scan::of(text, start);
    let mut found = hidden::find(text, start, &scan.code);
    for _ in 1..MOST_PARSES {
        if !scan.misled_by(&found.tall) {
            break;
        }
        scan = Scan::of(&blanked(text, &found.tall), start);
        found = hidden::find(text, start, &scan.code);
    }

    let mut headings = vec![Heading { meta_end: start, ..Heading::default() }];
    let mut titles = vec![Range::default()];
    for (level, range) in scan.headings {
        // pulldown-cmark also begins a line after a lone CR, and where a comment was blanked.
        let before = text[start..range.start].trim_end_matches(BLANKS);
        if !before.is_empty() && !before.ends_with('\n')
            || holding(&found.tall, range.start).is_some()
        {
            continue;
        }
        // A comment that opens on the heading's line belongs to it.
        let last = holding(&found.tall, range.end - 1).map_or(range.end, |comment| comment.end);
        let (start, end) = (line_start(text, range.start).max(start), line_end(text, last - 1));
        headings.push(Heading { level, start, line_end: end, meta_end: end, ..Heading::default() });
        let comment = holding(&found.tall, range.end - 1);
        let source = range.start..comment.map_or(range.end, |comment| comment.start);
        titles.push(range_in(text, title_in(&text[source])));
    }
    let mut own_end = text.len();
    for heading in headings.iter_mut().rev() {
        heading.body = first_text(text, heading.meta_end..own_end.max(heading.meta_end));
        own_end = heading.start;
    }
    let outline = Outline::new(headings, text.len());

    scan.code.retain(|code| holding(&found.all, code.start).is_none());
    let (mut opaque, mut unclosed) = (scan.code, scan.unclosed);
    opaque.extend(found.all);
    opaque.sort_by_key(|range| range.start);
    opaque.shrink_to_fit();
    unclosed.extend(found.unclosed);
    let fields = OnceLock::new();
    (outline, Details { titles, unclosed, opaque, hidden: found.tall, yaml, fields })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn titles(text: &str) -> Vec<&str> {
        parse(text).1.titles.into_iter().skip(1).map(|title| &text[title]).collect()
    }

    fn unclosed(text: &str) -> Vec<&str> {
        parse(text).1.unclosed.into_iter().map(|line| text[line].trim()).collect()
    }

    #[test]
    fn titles_lose_their_marks_only() {
        let text = "\u{feff}# A #\n  ## [[B|b]] 🌱\nC#\n===\n\nD\n--\n### F#\n#\n#tag\n## ##\n";
        assert_eq!(titles(text), ["A", "[[B|b]] 🌱", "C#", "D", "F#", "", ""]);
    }

    #[test]
    fn only_the_notes_own_headings_count() {
        for hiding in [
            "```\n# no\n```",
            "~~~~\n~~~\n# no\n~~~~",
            "    # no",
            "> [!note]\n> # no",
            "- # no",
            "%%\n# no\n\n## no\n%%",
            "text %% from here\n\n# no\nto here %%",
            "%%\n```\n%%\n\n%%\n# no\n%%",
            "%%\nremark\n%%\n---",
            "$$\na\n=\nb\n$$",
            "<!--\n# no\n-->",
            "`%%` and 100%% and \\%% and $$",
            "a\r# no",
        ] {
            let text = format!("---\n# no\n---\n# A\n{hiding}\n\n# B\nalso $$ or 5%%\n");
            assert_eq!(titles(&text), ["A", "B"], "{hiding}");
            assert_eq!(unclosed(&text), [""; 0], "{hiding}");
        }
        assert_eq!(titles("text\n\n---\nkey: 1\n---\n"), ["key: 1"]);
        assert_eq!(titles("# A %% one\ntwo %%\n# B\n"), ["A", "B"]);
    }

    #[test]
    fn a_long_note_is_read_as_a_short_one_is() {
        let long = "# no\n".repeat(PIECE_BYTES / 4);
        let day = "# A\n```\n# no\n```\n%%\n# no\n%%\nB\n-\n".repeat(PIECE_BYTES / 10);
        let text = format!("{day}~~~\n{long}~~~\n{day}");
        assert_eq!(titles(&text), ["A", "B"].repeat(PIECE_BYTES / 10 * 2));
        assert_eq!(unclosed(&text), [""; 0]);
    }

    #[test]
    fn what_is_left_open_is_listed() {
        assert_eq!(unclosed("> ```\n> a\n> ```\n\n````sh\n```\n"), ["````sh"]);
        assert_eq!(unclosed("```"), ["```"]);
        assert_eq!(unclosed("%% a\n\n$$\n\n<!-- b\n"), ["<!-- b", "%% a", "$$"]);
    }

    #[test]
    fn code_and_comments_are_opaque() {
        let text = "a `b` %% `c` %% d <!-- e -->\n```\nf\n```\n$$g$$\n";
        let opaque: Vec<_> = parse(text).1.opaque.into_iter().map(|range| &text[range]).collect();
        assert_eq!(opaque, ["`b`", "%% `c` %%", "<!-- e -->", "```\nf\n```", "$$g$$"]);
    }

    #[test]
    fn well_known_fields_are_read_as_people_write_them() {
        let text = "---\nTitle: 1984\ntags: a, #b\ntag: ['#c/d']\naliases:\n- One, two\n-\n---\n";
        let details = parse(text).1;
        assert_eq!(details.file_title(text).unwrap(), "1984");
        assert_eq!(details.tags(text), ["a", "c/d"]);
        assert_eq!(details.values(text, &["aliases"]), ["One, two"]);
    }
}
