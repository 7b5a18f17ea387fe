//! Finding the links and `#tags` in the text of a Markdown note.
//!
//! pulldown-cmark finds CommonMark's links, and the HTML and mathematics in which nothing counts.
//! Wikilinks and tags are Obsidian's own, and are found here.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use super::Details;
use super::commonmark::{PIECE_BYTES, blanked};
use crate::text::link::{Anchor, Destination, Link, is_address, percent_decode};
use crate::text::{NodeIndex, Outline, names, range_at, range_in};

/// A wikilink or tag is assumed to be no longer than this, which keeps unclosed links cheap.
const LINK_BYTES: usize = 1_000;

#[derive(Debug)]
pub struct Inline {
    pub links: Vec<Link>,
    /// Each tag with the node that it is in, in order. Those of the front matter are the file's.
    pub tags: Vec<(NodeIndex, String)>,
}

pub fn scan(text: &str, outline: &Outline, details: &Details) -> Inline {
    let (links, spans) = links_and_tags(text, outline, details);
    let fields = details.tags(text).into_iter().map(|tag| (NodeIndex::FILE, tag));
    let inline = spans.into_iter().map(|span| (outline.node_at(span.start), text[span].to_owned()));
    let (mut tags, mut seen) = (Vec::from_iter(fields.chain(inline)), HashSet::new());
    tags.retain(|tag| seen.insert(tag.clone()));
    Inline { links, tags }
}

/// Where each tag in the text is, without its `#`.
pub fn tag_spans(text: &str, outline: &Outline, details: &Details) -> Vec<Range<usize>> {
    links_and_tags(text, outline, details).1
}

/// Whether Obsidian would read all of `name` as a tag.
pub fn is_tag(name: &str) -> bool {
    tag(&format!("#{name}"), 0) == Some(name)
}

fn links_and_tags(
    text: &str,
    outline: &Outline,
    details: &Details,
) -> (Vec<Link>, Vec<Range<usize>>) {
    let CommonMark { mut links, literals, untagged, text_starts, .. } =
        CommonMark::of(text, outline, details);
    let (mut tags, mut done) = (Vec::new(), 0);
    // The scan includes the front matter, because wikilinks count there too.
    for at in memchr::memchr2_iter(b'[', b'#', text.as_bytes()) {
        let is_hidden = || details.opaque_at(at).or(range_at(&literals, at)).is_some();
        if at < done || text[..at].ends_with('\\') || is_hidden() {
            continue;
        }
        if let Some(link) = wikilink(text, at) {
            done = link.span.end;
            links.push(link);
        } else if at >= outline.root().meta_end && range_at(&untagged, at).is_none() {
            let start = word_start(text, at);
            let begins_word = text[..start].chars().next_back().is_none_or(char::is_whitespace)
                || text_starts.binary_search(&start).is_ok();
            if begins_word {
                tags.extend(tag(text, at).map(|tag| range_in(text, tag)));
            }
        }
    }
    links.sort_by_key(|link| link.span.start);
    links.shrink_to_fit();
    (links, tags)
}

/// What pulldown-cmark finds inside the blocks of a note.
#[derive(Default)]
struct CommonMark {
    links: Vec<Link>,
    /// HTML and mathematics.
    literals: Vec<Range<usize>>,
    /// Where a `#` begins no tag: in any link, image or link definition, and between the opening
    /// and closing tags of inline HTML.
    untagged: Vec<Range<usize>>,
    /// Where the text of a cell or a quoted line begins, if it directly follows the `|` or `>`.
    text_starts: Vec<usize>,
}

impl CommonMark {
    /// Parses the front matter, and then a few sections at a time, which bounds the memory used.
    fn of(text: &str, outline: &Outline, details: &Details) -> Self {
        let (mut found, source) = (Self::default(), blanked(text, &details.hidden));
        found.add(&source, details.yaml().unwrap_or_default());
        found.literals.clear();
        let mut start = outline.root().meta_end;
        while start < text.len() {
            let end = outline.heading_at(start + PIECE_BYTES).own_end;
            found.add(&source, start..end);
            start = end;
        }
        found.links.retain(|link| details.opaque_at(link.span.start).is_none());
        found.untagged.sort_by_key(|range| range.start);
        found.untagged.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        found
    }

    fn add(&mut self, text: &str, piece: Range<usize>) {
        let source = &text[piece.clone()];
        let follows_mark = |at: usize| source[..at].ends_with(['|', '>']);
        let mut hashes = memchr::memchr_iter(b'#', source.as_bytes());
        if !["](", "]:", "$", "<"].iter().any(|mark| source.contains(mark))
            && !hashes.any(|at| follows_mark(word_start(source, at)))
        {
            return;
        }
        let placed = |range: &Range<usize>| piece.start + range.start..piece.start + range.end;
        let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_MATH;
        let (mut events, mut used) =
            (Parser::new_ext(source, options).into_offset_iter(), HashSet::new());
        let (mut elements, mut link_end, mut begins_text) = (OpenElements::default(), 0, false);
        for (event, range) in &mut events {
            let span = placed(&range);
            if begins_text && follows_mark(range.start) {
                self.text_starts.push(span.start);
            }
            begins_text = matches!(
                event,
                Event::Start(Tag::Paragraph | Tag::TableCell) | Event::SoftBreak | Event::HardBreak
            );
            match event {
                Event::Start(
                    Tag::Link { link_type, dest_url, id, .. }
                    | Tag::Image { link_type, dest_url, id, .. },
                ) => {
                    // An image inside a link is that link's label. `[[a]](b)` is a wikilink and a remark.
                    let is_label = span.start < link_end;
                    if is_label || wikilink(text, span.start).is_some() {
                        continue;
                    }
                    used.insert(names::folded(&id));
                    if link_type != LinkType::Email {
                        self.links.extend(url_link(&dest_url, span.clone()));
                    }
                    link_end = span.end;
                    self.untagged.push(span);
                }
                // Prices such as `$5-$6` are not mathematics.
                Event::InlineMath(_) if source[range.end..].starts_with(char::is_numeric) => {}
                Event::Start(Tag::HtmlBlock) | Event::InlineMath(_) => self.literals.push(span),
                Event::InlineHtml(html) => {
                    self.untagged.extend(elements.read(&html, span.clone()));
                    self.literals.push(span);
                }
                Event::End(
                    TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::TableCell,
                ) => {
                    elements = OpenElements::default();
                }
                _ => {}
            }
        }
        // A link may use a definition that is in another piece, and the parser then misses that
        // link. So a definition that nothing in this piece uses is counted as a link.
        for (label, definition) in events.reference_definitions().iter() {
            self.untagged.push(placed(&definition.span));
            if !used.contains(&names::folded(label)) {
                self.links.extend(url_link(&definition.dest, placed(&definition.span)));
            }
        }
    }
}

/// Where the inline HTML elements that are not yet closed begin, by name.
#[derive(Default)]
struct OpenElements(HashMap<String, Vec<usize>>);

impl OpenElements {
    /// Notes the HTML tag `html` at `span`. If it closes an element, gives that element's range.
    fn read(&mut self, html: &str, span: Range<usize>) -> Option<Range<usize>> {
        let name = html.trim_start_matches(['<', '/']).split([' ', '\t', '\n', '/', '>']).next()?;
        let starts = self.0.entry(name.to_ascii_lowercase()).or_default();
        if html.starts_with("</") {
            return Some(starts.pop()?..span.end);
        }
        starts.push(span.start);
        None
    }
}

/// Where the word at `at` begins, with any marks of bold, highlighted or struck-out text before it.
fn word_start(text: &str, at: usize) -> usize {
    at - text[..at].bytes().rev().take(4).take_while(|byte| b"*=~".contains(byte)).count()
}

/// Whether Obsidian allows `c` in a tag. It allows anything but spaces and punctuation.
fn is_tag_char(c: char) -> bool {
    match u32::from(c) {
        0..0x80 => c.is_ascii_alphanumeric() || "_-/".contains(c),
        // The joiners are part of some emoji and some Persian words.
        0x200c | 0x200d | 0x3005..=0x3007 => true,
        0xab | 0xbb | 0x2000..=0x206f | 0x2e00..=0x2e7f | 0x3000..=0x301f => false,
        0xff01..=0xff0f | 0xff1a..=0xff1f => false,
        _ => !c.is_whitespace(),
    }
}

/// The tag that begins with a `#` at `at`, if there is one.
pub(super) fn tag(text: &str, at: usize) -> Option<&str> {
    let rest = text[at..text.floor_char_boundary(at + LINK_BYTES)].strip_prefix('#')?;
    let name = rest.split(|c| !is_tag_char(c)).next()?;
    name.contains(|c: char| !c.is_numeric()).then_some(name)
}

/// The `[[note#heading|text]]` at `start`, if there is one.
fn wikilink(text: &str, start: usize) -> Option<Link> {
    let rest = text[start..text.floor_char_boundary(start + LINK_BYTES)].strip_prefix("[[")?;
    let stop = memchr::memchr3(b'[', b']', b'|', rest.as_bytes())?;
    // Only the text after the bar may have brackets.
    let len = stop + if rest[stop..].starts_with('|') { rest[stop..].find("]]")? } else { 0 };
    // In a table the bar has a backslash before it.
    let target = rest[..stop].trim_end_matches('\\').trim();
    let inside = &rest[..len];
    if target.is_empty()
        || !rest[len..].starts_with("]]")
        || inside.contains('\n')
        || inside.contains("[[")
    {
        return None;
    }
    let (name, fragment) = target.split_once('#').unwrap_or((target, ""));
    let destination = match name {
        "" => Destination::Here,
        _ if is_address(name) => Destination::Address,
        _ => Destination::Name(name.trim_end().into()),
    };
    Some(Link { span: start..start + len + 4, destination, anchor: anchor(fragment) })
}

/// The link to `url` at `span`. Links to the web and the like give `None`.
fn url_link(url: &str, span: Range<usize>) -> Option<Link> {
    let (path, fragment) = url.split_once('#').unwrap_or((url, ""));
    let is_outside = path.split('/').next()?.contains(':') || path.starts_with("//");
    let destination = match path.split_once(':') {
        Some(("denote", id)) => Destination::Denote(id.trim_end_matches(':').into()),
        Some(("id", id)) => Destination::Id(id.into()),
        _ if is_address(url) => Destination::Address,
        _ if is_outside || url.is_empty() => return None,
        _ if path.is_empty() => Destination::Here,
        _ => Destination::Path(percent_decode(path).into()),
    };
    Some(Link { span, destination, anchor: anchor(&percent_decode(fragment)) })
}

fn anchor(fragment: &str) -> Anchor {
    let fragment = fragment.trim_matches('#');
    match fragment.rsplit('#').next().unwrap_or_default() {
        "" => Anchor::Top,
        block if block.starts_with('^') => Anchor::Label(block.into()),
        title if title == fragment => Anchor::Heading(title.into()),
        _ => Anchor::Nested(fragment.into()),
    }
}
