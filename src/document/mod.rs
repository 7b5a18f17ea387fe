//! A note's text with its outline, behind one interface for Org and Markdown.
//!
//! `text` never holds an encrypted or hidden entry. Each is replaced by one placeholder line, so no
//! reader, search, diff or journal can reveal one. Positions and line numbers are those of the real file.

mod contents;
mod resolve;
mod secrets;
pub mod verify;

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

pub use contents::{EXCERPT_BYTES, NODES_PER_TASK};
pub use resolve::{Nesting, loose_title, without_link_markup};
pub use secrets::has_word;

use crate::markdown;
use crate::org::dates::Dated;
use crate::org::meta::Planning;
use crate::org::{self, Headline, SetupReader};
use crate::text::link::Link;
use crate::text::{self, Heading, NodeIndex, Outline, Position, PositionIndex};

/// A title longer than this is shortened, and gets a hash that keeps its address unique.
const TITLE_BYTES: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Org,
    Markdown,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        let extension = path.extension().and_then(|extension| extension.to_str());
        let is_markdown = text::is_one_of(extension.unwrap_or_default(), &["md", "markdown"]);
        if is_markdown { Self::Markdown } else { Self::Org }
    }
}

#[derive(Debug)]
enum Syntax {
    Org(org::Details),
    Markdown(markdown::Details),
}

#[derive(Debug)]
pub struct Document {
    pub text: String,
    pub outline: Outline,
    syntax: Syntax,
    secrets: Vec<Secret>,
    scans: Scans,
}

/// An encrypted or hidden entry that has been taken out of the text.
#[derive(Debug)]
struct Secret {
    /// The placeholder line in the document's text.
    placeholder: Range<usize>,
    /// How much longer the file is than the text, up to the end of this entry.
    extra_chars: isize,
    extra_lines: usize,
    title: String,
    ids: Vec<String>,
    real: String,
}

/// What is derived from the text. Each part is computed when it is first needed.
#[derive(Debug, Default)]
struct Scans {
    text_hash: OnceLock<Box<str>>,
    positions: OnceLock<PositionIndex>,
    /// [`Document::occurrence`] for every heading, and how often that has been called.
    occurrences: OnceLock<Vec<(u32, u32)>>,
    occurrence_calls: AtomicUsize,
    org_links: OnceLock<Vec<Link>>,
    markdown: OnceLock<Box<markdown::links::Inline>>,
    dates: OnceLock<Vec<Dated>>,
    tags: OnceLock<TagIndex>,
}

/// Each tag of a document, with the nodes that have it as their own.
pub type TagIndex = Box<[(Box<str>, Vec<NodeIndex>)]>;

impl Document {
    /// Parses `text` with Org's default settings.
    pub fn new(text: impl Into<String>, format: Format) -> Self {
        Self::parse(text.into(), format, &org::Config::default(), &mut ())
    }

    pub fn parse(
        text: String,
        format: Format,
        config: &org::Config,
        setup: &mut dyn SetupReader,
    ) -> Self {
        Self::parse_edited(None, text, format, config, setup)
    }

    /// Gives what [`Self::parse`] does, and sooner if `text` differs little from the `earlier` one.
    pub fn parse_edited(
        earlier: Option<&Self>,
        text: String,
        format: Format,
        config: &org::Config,
        setup: &mut dyn SetupReader,
    ) -> Self {
        let (outline, syntax) = match format {
            Format::Org => {
                let earlier = earlier
                    .and_then(|old| Some(old.org()?.as_earlier(&old.text, &old.outline, &text)));
                let (outline, details) = org::parse(&text, config, setup, earlier);
                (outline, Syntax::Org(details))
            }
            Format::Markdown => {
                let (outline, details) = markdown::parse(&text);
                (outline, Syntax::Markdown(details))
            }
        };
        Self { text, outline, syntax, secrets: Vec::new(), scans: Scans::default() }
    }

    pub fn format(&self) -> Format {
        if self.org().is_some() { Format::Org } else { Format::Markdown }
    }

    pub fn org(&self) -> Option<&org::Details> {
        match &self.syntax {
            Syntax::Org(details) => Some(details),
            Syntax::Markdown(_) => None,
        }
    }

    pub fn markdown(&self) -> Option<&markdown::Details> {
        match &self.syntax {
            Syntax::Org(_) => None,
            Syntax::Markdown(details) => Some(details),
        }
    }

    pub fn heading(&self, node: NodeIndex) -> &Heading {
        &self.outline[node]
    }

    /// The line of the heading at `index`, without its newline.
    pub fn heading_line(&self, index: NodeIndex) -> &str {
        let heading = &self.outline[index];
        self.text[heading.start..heading.line_end].trim_end_matches('\n')
    }

    pub fn headline(&self, index: NodeIndex) -> Headline<'_> {
        match &self.syntax {
            _ if !index.is_heading() => Headline::default(),
            Syntax::Org(details) => details.headline(index, self.heading_line(index)),
            Syntax::Markdown(details) => Headline::titled(&self.text[details.title(index)]),
        }
    }

    /// The title as it appears in replies and addresses. A very long one is shortened.
    pub fn title(&self, index: NodeIndex) -> Cow<'_, str> {
        shown_title(self.headline(index).title)
    }

    /// The titles from the top level down to the heading at `index`.
    pub fn path(&self, index: NodeIndex) -> Vec<Cow<'_, str>> {
        let mut path: Vec<_> = self.outline.lineage(index).map(|index| self.title(index)).collect();
        path.reverse();
        path
    }

    /// The file's `#+title:`, or the `title` in its front matter.
    pub fn file_title(&self) -> Option<Cow<'_, str>> {
        if let Some(details) = self.markdown() {
            return Some(shown_title(&details.file_title(&self.text)?).into_owned().into());
        }
        let preamble = &self.text[..self.outline.root().own_end];
        let titles =
            org::keywords::find(preamble, &self.outline, |key| key.eq_ignore_ascii_case("title"));
        titles.first().map(|keyword| shown_title(keyword.value))
    }

    pub fn planning(&self, node: NodeIndex) -> Planning<'_> {
        self.org().map(|org| org.meta(node).planning(&self.text)).unwrap_or_default()
    }

    /// The node's own value of the property `key`.
    pub fn property(&self, node: NodeIndex, key: &str) -> Option<Cow<'_, str>> {
        self.org()?.meta(node).property(&self.text, key)
    }

    pub fn id(&self, node: NodeIndex) -> Option<Cow<'_, str>> {
        self.org()?.meta(node).id(&self.text)
    }

    /// [`text::short_hash`] of the text.
    pub fn text_hash(&self) -> &str {
        self.scans.text_hash.get_or_init(|| text::short_hash(&self.text).into())
    }

    /// [`text::short_hash`] of the real text, with its encrypted and hidden entries.
    pub fn real_hash(&self) -> String {
        match self.real_text() {
            Cow::Borrowed(_) => self.text_hash().into(),
            Cow::Owned(real) => text::short_hash(&real),
        }
    }

    /// The node's heading and everything up to the next heading.
    pub fn own_text(&self, node: NodeIndex) -> &str {
        let heading = self.heading(node);
        &self.text[heading.start..heading.own_end]
    }

    pub fn body(&self, node: NodeIndex) -> &str {
        let heading = self.heading(node);
        &self.text[heading.body..heading.own_end]
    }

    /// A short hash of the node's own text. Blank lines before the next heading do not count.
    pub fn rev(&self, node: NodeIndex) -> String {
        text::short_hash(self.own_text(node).trim_end_matches('\n'))
    }

    /// Like [`Self::rev`], but of the whole subtree. Its prefix makes it differ from the `rev` even
    /// for a node without children.
    pub fn subtree_rev(&self, node: NodeIndex) -> String {
        let subtree = &self.text[self.heading(node).start..self.heading(node).end];
        format!("s{}", text::short_hash(subtree.trim_end_matches('\n')))
    }

    /// Converts CRLF to LF in a caller's `text`. A file with mixed line ends has its CRs as
    /// ordinary text, so for such a file nothing is converted.
    pub fn with_own_line_ends<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.contains("\r\n") && !self.text.contains("\r\n") {
            text.replace("\r\n", "\n").into()
        } else {
            text.into()
        }
    }

    /// A caller's `content` as lines that each end in a newline.
    pub fn as_whole_lines<'a>(&self, content: &'a str) -> Cow<'a, str> {
        let mut content = self.with_own_line_ends(content);
        if !content.is_empty() && !content.ends_with('\n') {
            content.to_mut().push('\n');
        }
        content
    }

    /// Where `offset` is in a buffer that holds the file.
    pub fn position(&self, offset: usize) -> Position {
        Position(self.before(offset).0 + 1)
    }

    /// The file's line, from 1, that holds `offset`.
    pub fn line(&self, offset: usize) -> usize {
        self.before(offset).1 + 1
    }

    pub fn last_line(&self) -> usize {
        self.line(self.text.len()) - usize::from(self.text.ends_with('\n'))
    }

    /// The first offset that is on or after the file's `line`, or the end of the text.
    pub fn start_of_line(&self, line: usize) -> usize {
        let (mut low, mut high) = (0, self.text.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.line(middle) < line { (middle + 1, high) } else { (low, middle) };
        }
        low
    }

    /// The offset of a buffer's `position`. One inside an encrypted entry maps to its placeholder.
    pub fn offset(&self, position: Position) -> usize {
        let is_passed = |secret: &Secret| self.position(secret.placeholder.end).0 <= position.0;
        let passed = self.secrets.partition_point(is_passed);
        let hidden = self.secrets[..passed].last().map_or(0, |last| last.extra_chars);
        let chars = position.0.saturating_sub(1).saturating_add_signed(-hidden);
        let offset = self.positions().offset(&self.text, chars);
        self.secrets.get(passed).map_or(offset, |next| offset.min(next.placeholder.start))
    }

    fn positions(&self) -> &PositionIndex {
        self.scans.positions.get_or_init(|| PositionIndex::new(&self.text))
    }

    /// The characters and the newlines of the real file before `offset`.
    fn before(&self, offset: usize) -> (usize, usize) {
        let (chars, newlines) = self.positions().before(&self.text, offset);
        let passed = self.secrets.partition_point(|secret| secret.placeholder.end <= offset);
        let Some(last) = self.secrets[..passed].last() else { return (chars, newlines) };
        (chars.wrapping_add_signed(last.extra_chars), newlines + last.extra_lines)
    }
}

fn shown_title(title: &str) -> Cow<'_, str> {
    if title.len() <= TITLE_BYTES {
        return title.into();
    }
    format!("{}{}", text::clip(title, TITLE_BYTES / 10), text::short_hash(title)).into()
}
