//! What a search needs of a Markdown note: its links, its tags and its front matter.

use crate::document::{Document, Syntax};
use crate::index::address::decode;
use crate::markdown::front_matter::{items, scalar_text};
use crate::org::links::{Anchor, Destination, Link, is_address};

/// No link or tag is longer, and the bound keeps unclosed links cheap.
const LINK_BYTES: usize = 1_000;

#[derive(Debug, Default)]
pub struct Marks {
    pub links: Vec<Link>,
    /// Each `#tag` with the node that it is in, after the front matter's, which are the file's.
    tags: Vec<(Option<usize>, String)>,
    /// The front matter's keys, each with its value or the items of its list.
    pub fields: Vec<(String, Vec<String>)>,
}

impl Marks {
    pub fn tags(&self, node: Option<usize>) -> impl Iterator<Item = &str> {
        let rest = &self.tags[self.tags.partition_point(|(other, _)| *other < node)..];
        rest.iter().take_while(move |(other, _)| *other == node).map(|(_, tag)| tag.as_str())
    }

    /// The values of the front matter's `key`, in any case.
    pub fn values<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let field = self.fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        field.into_iter().flat_map(|(_, values)| values).map(String::as_str)
    }
}

pub fn scan(document: &Document) -> Marks {
    let Syntax::Markdown(details) = &document.syntax else { return Marks::default() };
    let (text, body) = (document.text.as_str(), document.outline.root.meta_end);
    let fields = details.fields(text).into_iter().flatten();
    let field = |(key, value): (&String, _)| {
        (key.clone(), items(value).iter().filter_map(scalar_text).collect())
    };
    let mut marks = Marks {
        links: Vec::new(),
        tags: details.tags(text).into_iter().map(|tag| (None, tag)).collect(),
        fields: fields.map(field).collect(),
    };
    // Where the text of a link could have begun. Wikilinks count in front matter too.
    let mut opened = None;
    for at in memchr::memchr3_iter(b'[', b']', b'#', text.as_bytes()) {
        if details.opaque_at(at).is_some() || text[..at].ends_with('\\') {
            continue;
        }
        match text.as_bytes()[at..] {
            [b'[', b'[', ..] => marks.links.extend(wikilink(text, at)),
            [b'[', ..] => opened = Some(at),
            [b']', b'(' | b':', ..] => {
                marks.links.extend(opened.take().and_then(|start| plain_link(text, start, at)));
            }
            [b'#', ..] if at >= body => {
                let node = || document.outline.node_at(at);
                marks.tags.extend(tag(text, at).map(|tag| (node(), tag.to_owned())));
            }
            _ => {}
        }
    }
    marks.links.shrink_to_fit();
    let mut seen = std::collections::HashSet::new();
    marks.tags.retain(|tag| seen.insert(tag.clone()));
    marks
}

/// The tag whose `#` is `at`.
fn tag(text: &str, at: usize) -> Option<&str> {
    let rest = &text[at + 1..text.floor_char_boundary(at + LINK_BYTES)];
    let is_part = |c: char| crate::org::is_tag_char(c) && !"@#%".contains(c) || "-/".contains(c);
    let begins_word = text[..at].chars().next_back().is_none_or(char::is_whitespace);
    let name = begins_word.then(|| rest.split(|c| !is_part(c)).next())?;
    name.filter(|name| name.contains(|c: char| !c.is_numeric()))
}

/// `[[note#heading|text]]`, at `start`.
fn wikilink(text: &str, start: usize) -> Option<Link> {
    let rest = &text[start + 2..text.floor_char_boundary(start + LINK_BYTES)];
    let len = memchr::memchr3(b'[', b']', b'\n', rest.as_bytes())?;
    // In a table the bar has a backslash before it.
    let target = rest[..len].split('|').next()?.trim_end_matches('\\').trim();
    let (name, fragment) = target.split_once('#').unwrap_or((target, ""));
    let place = match name {
        "" => Destination::Here,
        _ if is_address(name) => Destination::Address,
        _ => Destination::Name(name.trim_end().into()),
    };
    (rest[len..].starts_with("]]") && !target.is_empty()).then(|| Link {
        span: start..start + len + 4,
        place,
        anchor: anchor(fragment),
    })
}

/// `[text](note.md#heading)` or the definition `[text]: note.md`, with its brackets at `start`
/// and `close`, unless it leads to the web or the like.
fn plain_link(text: &str, start: usize, close: usize) -> Option<Link> {
    let is_inline = text[close..].starts_with("](");
    let begins_line = start == 0 || text[..start].ends_with('\n');
    (is_inline || begins_line && !text[start..].starts_with("[^")).then_some(())?;
    let rest =
        text[close + 2..text.floor_char_boundary(close + LINK_BYTES)].trim_start_matches(' ');
    let mut depth = 0;
    let ends = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0 || c.is_whitespace() || c == '['
    };
    let url = match rest.strip_prefix('<') {
        Some(rest) => rest.split(['>', '<', '\n']).next()?,
        None => rest.split(ends).next()?,
    };
    let end = crate::text::range_in(text, url).end;
    let end = end + text[end..].bytes().take(2).take_while(|byte| b">)".contains(byte)).count();
    let span = start..end;
    if is_address(url) {
        return Some(Link { span, place: Destination::Address, anchor: Anchor::Top });
    }
    let (path, fragment) = url.split_once('#').unwrap_or((url, ""));
    let is_outside = path.split('/').next()?.contains(':') || path.starts_with("//");
    let place =
        if path.is_empty() { Destination::Here } else { Destination::Path(decode(path).into()) };
    (!is_outside && !url.is_empty()).then(|| Link {
        span,
        place,
        anchor: anchor(&decode(fragment)),
    })
}

/// Of `A#B`, a heading within another, the last is enough.
fn anchor(fragment: &str) -> Anchor {
    match fragment.rsplit('#').next().unwrap_or_default() {
        "" => Anchor::Top,
        block if block.starts_with('^') => Anchor::Label(block.into()),
        title => Anchor::Heading(title.into()),
    }
}
