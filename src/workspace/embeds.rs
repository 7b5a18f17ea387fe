//! A passage's text with what it embeds: Markdown's `![[Note]]`, and Org's `#+transclude:` lines.
//!
//! The link stays as it is written, and the embedded text follows it between `<embed>` and
//! `</embed>`. So a reader can tell which text is in which note.

use super::passage::Passage;
use super::resolver::{Resolution, Resolver};
use crate::document::Document;
use crate::text::link::Link;
use crate::text::{BLANKS, clip, is_blank, line_end};

/// How deep embeds nest, and how many one request follows.
const MOST_NESTED: usize = 8;
const MOST_EMBEDS: usize = 200;
const TRANSCLUDE: &[u8] = b"#+transclude:";

/// If `link` is an embed, where it starts, and where the embedded text goes.
fn as_embed(document: &Document, link: &Link) -> Option<(usize, usize)> {
    let (before, rest) = document.text.split_at(link.span.start);
    if document.markdown().is_some() {
        let has_mark = before.ends_with('!') && !before.ends_with("\\!");
        let in_body = link.span.start >= document.outline.root().meta_end;
        return (in_body && (has_mark || rest.starts_with('!')))
            .then(|| (link.span.start - usize::from(has_mark), link.span.end));
    }
    let before = before.trim_end_matches(BLANKS).as_bytes();
    let keyword = &before[before.len().checked_sub(TRANSCLUDE.len())?..];
    keyword.eq_ignore_ascii_case(TRANSCLUDE).then(|| {
        let line = &document.text[..line_end(&document.text, link.span.end)];
        (link.span.start, line.strip_suffix('\n').unwrap_or(line).len())
    })
}

/// Expands the embeds of one request.
pub struct Expander<'a> {
    resolver: &'a Resolver<'a>,
    /// A text may be left unfinished once it is longer than this.
    most_bytes: usize,
    followed: usize,
    /// One for each embed that is not shown as its author meant it.
    pub warnings: Vec<String>,
}

impl<'a> Expander<'a> {
    pub fn new(resolver: &'a Resolver<'a>, most_bytes: usize) -> Self {
        Self { resolver, most_bytes, followed: 0, warnings: Vec::new() }
    }

    pub fn expand(&mut self, passage: &Passage) -> String {
        let mut text = String::new();
        self.write(passage, &mut Vec::new(), &mut text);
        text
    }

    /// Adds `passage` to `out`. It is embedded in each of `outer`.
    fn write(&mut self, passage: &Passage, outer: &mut Vec<Passage>, out: &mut String) {
        let (document, mut done) = (passage.node.document(), passage.range.start);
        let (end, links) = (done + passage.text().len(), document.links());
        let first = links.partition_point(|link| link.span.start < done);
        outer.push(passage.clone());
        for link in links[first..].iter().take_while(|link| link.span.end <= end) {
            let Some((start, after)) =
                as_embed(document, link).filter(|it| (done..=end).contains(&it.1))
            else {
                continue;
            };
            self.push(out, &document.text[done..after]);
            done = after;
            if out.len() > self.most_bytes {
                break;
            }
            let shown = clip(&document.text[start..link.span.end], 100);
            match self.follow(passage, link, outer) {
                Ok(Some(inner)) => {
                    if document.org().is_some() && !is_blank(&document.text[link.span.end..after]) {
                        self.warn(format!("{shown} is shown whole, because options are ignored"));
                    }
                    out.push_str("\n<embed>\n");
                    self.write(&inner, outer, out);
                    out.push_str("\n</embed>");
                    if done < end && !document.text[done..].starts_with('\n') {
                        out.push('\n');
                    }
                }
                Ok(None) => {}
                Err(reason) => self.warn(format!("{shown} is not expanded, because {reason}")),
            }
        }
        self.push(out, &document.text[done..end]);
        outer.pop();
    }

    fn warn(&mut self, warning: String) {
        if self.warnings.len() <= MOST_EMBEDS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Adds `text` to `out`, or enough of it to make `out` too long.
    fn push(&self, out: &mut String, text: &str) {
        let room = (self.most_bytes + 1).saturating_sub(out.len());
        out.push_str(&text[..text.ceil_char_boundary(room)]);
    }

    /// What `link` in `source` embeds, or why that cannot be shown. An attachment has no passage.
    fn follow(
        &mut self,
        source: &Passage,
        link: &Link,
        outer: &[Passage],
    ) -> Result<Option<Passage>, String> {
        self.followed += 1;
        if self.followed > MOST_EMBEDS {
            return Err(format!("a call follows up to {MOST_EMBEDS} embeds"));
        }
        let node = match self.resolver.resolve(&source.node.note, link) {
            Resolution::Found(node) => node,
            Resolution::Attachment(_) => return Ok(None),
            Resolution::Broken | Resolution::MissingAnchor(_) => return Err("it is broken".into()),
            Resolution::OutOfReach => {
                return Err("it may lead to what is encrypted or not allowed".into());
            }
        };
        let mut passage = Passage::anchored(node, &link.anchor);
        let is_same = |other: &Passage| {
            passage.holds(other)
                && other.node.index == passage.node.index
                && other.block == passage.block
        };
        if outer.iter().any(is_same) {
            return Err("it is inside itself".into());
        }
        if outer.len() > MOST_NESTED {
            return Err(format!("embeds nest up to {MOST_NESTED} deep"));
        }
        // As in Obsidian, an embedded note shows no front matter.
        let document = passage.node.document();
        if document.markdown().is_some() {
            passage.range.start = passage.range.start.max(document.outline.root().meta_end);
        }
        Ok(Some(passage))
    }
}
