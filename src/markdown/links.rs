//! Finding the links and `#tags` in the text of a Markdown note.

use super::Details;
use crate::text::link::{Anchor, Destination, Link, is_address, percent_decode};
use crate::text::{NodeIndex, Outline};

/// A link or tag is assumed to be no longer than this, which keeps unclosed links cheap.
const LINK_BYTES: usize = 1_000;

#[derive(Debug)]
pub struct Inline {
    pub links: Vec<Link>,
    /// Each tag with the node that it is in, in order. Those of the front matter are the file's.
    pub tags: Vec<(NodeIndex, String)>,
}

pub fn scan(text: &str, outline: &Outline, details: &Details) -> Inline {
    let tags = details.tags(text).into_iter().map(|tag| (NodeIndex::FILE, tag)).collect();
    let mut found = Inline { links: Vec::new(), tags };
    // The last `[`, which may begin a link's text. The scan includes the front matter, because
    // wikilinks count there too.
    let mut opened = None;
    for at in memchr::memchr3_iter(b'[', b']', b'#', text.as_bytes()) {
        if details.opaque_at(at).is_some() || text[..at].ends_with('\\') {
            continue;
        }
        match text.as_bytes()[at..] {
            [b'[', b'[', ..] => found.links.extend(wikilink(text, at)),
            [b'[', ..] => opened = Some(at),
            [b']', b'(' | b':', ..] => {
                found.links.extend(opened.take().and_then(|start| plain_link(text, start, at)));
            }
            [b'#', ..] if at >= outline.root().meta_end => {
                found.tags.extend(tag(text, at).map(|tag| (outline.node_at(at), tag.to_owned())));
            }
            _ => {}
        }
    }
    found.links.shrink_to_fit();
    let mut seen = std::collections::HashSet::new();
    found.tags.retain(|tag| seen.insert(tag.clone()));
    found
}

/// The tag whose `#` is `at`.
fn tag(text: &str, at: usize) -> Option<&str> {
    let rest = &text[at + 1..text.floor_char_boundary(at + LINK_BYTES)];
    let is_part = |c: char| crate::org::is_tag_char(c) && !"@#%".contains(c) || "-/".contains(c);
    if text[..at].ends_with(|c: char| !c.is_whitespace()) {
        return None;
    }
    rest.split(|c| !is_part(c)).next().filter(|name| name.contains(|c: char| !c.is_numeric()))
}

/// `[[note#heading|text]]`, at `start`.
fn wikilink(text: &str, start: usize) -> Option<Link> {
    let rest = &text[start + 2..text.floor_char_boundary(start + LINK_BYTES)];
    let len = memchr::memchr3(b'[', b']', b'\n', rest.as_bytes())?;
    // In a table the bar has a backslash before it.
    let target = rest[..len].split('|').next()?.trim_end_matches('\\').trim();
    if target.is_empty() || !rest[len..].starts_with("]]") {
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

/// Reads `[text](note.md#heading)` or the definition `[text]: note.md`, whose square brackets are
/// at `start` and `close`. Links to the web and the like give `None`.
fn plain_link(text: &str, start: usize, close: usize) -> Option<Link> {
    let is_inline = text[close..].starts_with("](");
    let begins_line = start == 0 || text[..start].ends_with('\n');
    let is_definition = begins_line && !text[start..].starts_with("[^");
    if !is_inline && !is_definition {
        return None;
    }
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
        return Some(Link { span, destination: Destination::Address, anchor: Anchor::Top });
    }
    let (path, fragment) = url.split_once('#').unwrap_or((url, ""));
    let is_outside = path.split('/').next()?.contains(':') || path.starts_with("//");
    let destination = match path {
        _ if is_outside || url.is_empty() => return None,
        "" => Destination::Here,
        _ => Destination::Path(percent_decode(path).into()),
    };
    Some(Link { span, destination, anchor: anchor(&percent_decode(fragment)) })
}

/// `A#B` names the heading B inside the heading A. Only the last title is used.
fn anchor(fragment: &str) -> Anchor {
    match fragment.rsplit('#').next().unwrap_or_default() {
        "" => Anchor::Top,
        block if block.starts_with('^') => Anchor::Label(block.into()),
        title => Anchor::Heading(title.into()),
    }
}
