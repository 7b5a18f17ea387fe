//! Parsing Markdown text into an outline, with no I/O.
//!
//! pulldown-cmark does the parsing, but it does not know Obsidian's additions. So front matter is
//! cut off first, and `%%` comments and `$$` blocks are blanked out.

pub mod blocks;
mod commonmark;
pub mod front_matter;
mod hidden;
pub mod links;
pub mod moment;
pub mod neighbours;
pub mod spacing;
pub mod tasks;

use std::ops::Range;
use std::sync::OnceLock;

use serde_json::{Map, Value};

use crate::error::Result;
use crate::text::{
    BLANKS, Heading, NodeIndex, Outline, end_of_run, is_blank, line_end, line_start, names,
    range_at, range_in,
};
use commonmark::{Scan, blanked};

/// A comment that holds half a fence misleads the parser, and each further parse corrects one such
/// comment. This bounds the number of parses.
const MOST_PARSES: usize = 4;

/// What Markdown knows of a file beyond its outline.
#[derive(Debug)]
pub struct Details {
    titles: Vec<Range<usize>>,
    unclosed: Vec<Range<usize>>,
    /// The code blocks, code spans, comments and `$$` formulas, in order and disjoint.
    /// Nothing in them is a link, a tag or a block ID.
    opaque: Vec<Range<usize>>,
    /// The comments and formulas that span several lines.
    hidden: Vec<Range<usize>>,
    yaml: Option<Range<usize>>,
    /// The note begins with TOML between two `+++` lines, which is left as it is.
    pub has_toml: bool,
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

    /// The code block, code span, comment or formula that holds `offset`.
    pub fn opaque_at(&self, offset: usize) -> Option<&Range<usize>> {
        range_at(&self.opaque, offset)
    }

    /// The lines between the front matter's two `---`.
    pub fn yaml(&self) -> Option<Range<usize>> {
        self.yaml.clone()
    }

    /// The front matter of the parsed `text`, in order; `FRONTMATTER_ERROR` if it is broken.
    pub fn fields(&self, text: &str) -> Result<&Map<String, Value>> {
        let read = || match self.has_toml {
            true => Err(front_matter::is_toml()),
            false => front_matter::read(&text[self.yaml().unwrap_or_default()]),
        };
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

    /// The scalars under any of `keys`, as text.
    pub fn values(&self, text: &str, keys: &[&str]) -> Vec<String> {
        self.items(text, keys).filter_map(front_matter::scalar_text).collect()
    }

    /// The values and list items under any of `keys`, in any case. Broken front matter has none.
    pub fn items(&self, text: &str, keys: &[&str]) -> impl Iterator<Item = &Value> {
        let fields = self.fields(text).into_iter().flatten();
        let wanted = fields.filter(|(name, _)| keys.iter().any(|key| names::same(key, name)));
        wanted.flat_map(|(_, value)| front_matter::items(value))
    }
}

/// The title of a heading whose text is `source`, without its `#` marks or its underline.
fn title_in(source: &str) -> &str {
    let source = source.trim_ascii();
    if let Some((title, _underline)) = source.rsplit_once(['\n', '\r']) {
        return title.trim_ascii();
    }
    let title = source.trim_start_matches('#');
    let open = title.trim_end_matches('#');
    if open.ends_with(BLANKS) { open } else { title }.trim_ascii()
}

pub fn parse(text: &str) -> (Outline, Details) {
    let (yaml, start) = front_matter::locate(text);
    let mut scan = Scan::of(text, start);
    let mut hidden = hidden::find(text, start, &scan.code);
    for _ in 1..MOST_PARSES {
        if !scan.misled_by(&hidden.multiline) {
            break;
        }
        scan = Scan::of(&blanked(text, &hidden.multiline), start);
        hidden = hidden::find(text, start, &scan.code);
    }

    let mut headings = vec![Heading { meta_end: start, ..Heading::default() }];
    let mut titles = vec![Range::default()];
    for (level, range) in scan.headings {
        // Skip a heading that is not at the start of a real line. pulldown-cmark also starts a line
        // after a lone CR, and wherever a comment was blanked out.
        let before = text[start..range.start].trim_end_matches(BLANKS);
        if !before.is_empty() && !before.ends_with('\n')
            || range_at(&hidden.multiline, range.start).is_some()
        {
            continue;
        }
        // A comment that opens on the heading's line belongs to it.
        let comment = range_at(&hidden.multiline, range.end - 1);
        let last = comment.map_or(range.end, |comment| comment.end);
        let (start, end) = (line_start(text, range.start).max(start), line_end(text, last - 1));
        headings.push(Heading { level, start, line_end: end, meta_end: end, ..Heading::default() });
        let source = range.start..comment.map_or(range.end, |comment| comment.start);
        titles.push(range_in(text, title_in(&text[source])));
    }
    let mut own_end = text.len();
    for heading in headings.iter_mut().rev() {
        heading.body = end_of_run(&text[..own_end], heading.meta_end, is_blank);
        own_end = heading.start;
    }
    let outline = Outline::new(headings, text.len());

    scan.code.retain(|code| range_at(&hidden.all, code.start).is_none());
    let (mut opaque, mut unclosed) = (scan.code, scan.unclosed);
    opaque.extend(hidden.all);
    opaque.sort_by_key(|range| range.start);
    opaque.shrink_to_fit();
    unclosed.extend(hidden.unclosed);
    let (has_toml, fields) = (yaml.is_none() && text[..start].contains("+++"), OnceLock::new());
    (
        outline,
        Details { titles, unclosed, opaque, hidden: hidden.multiline, yaml, has_toml, fields },
    )
}
