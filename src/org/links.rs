//! Finding the links in an Org file that can lead to a note.

use std::collections::HashMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::FileSettings;
use super::prose::{Context, Prose};
use crate::text::link::{Anchor, Destination, Link, is_address};
use crate::text::{LazyRegex, Outline, lazy_regex};

/// A target or description is assumed to be no longer than this, which keeps unclosed links cheap.
const LINK_BYTES: usize = 2_000;

const COMPUTED: &str = "%(function)";

static START: LazyRegex = lazy_regex!(r"\[\[|id:|file:|denote:|org-(?:id|headline)://");

/// The bracket, angle and plain links of `text`, in order. Web links and the like are left out.
pub fn scan(text: &str, outline: &Outline, settings: &FileSettings) -> Vec<Link> {
    let abbreviations = settings.link_abbreviations();
    let (mut links, mut prose, mut from) = (Vec::new(), Prose::new(text, outline), 0);
    while let Some(found) = START.find_at(text, from) {
        let start = found.start();
        let rest = &text[start..text.floor_char_boundary(start + 2 * LINK_BYTES)];
        let read = match (found.as_str(), text[..start].chars().next_back()) {
            ("[[", _) => {
                bracketed(rest).map(|(target, len)| (expanded(target, &abbreviations), len))
            }
            (_, Some('<')) => angled(rest),
            // It is the first word of underlined or italic text.
            (_, Some('_' | '/')) if !text[..start - 1].ends_with(|c: char| !c.is_whitespace()) => {
                plain(rest, found.len())
            }
            // The match is in the middle of a word or a URL, so it begins no link.
            (_, Some(before)) if before.is_alphanumeric() || "/=?&_.".contains(before) => None,
            _ => plain(rest, found.len()),
        };
        from = start + read.as_ref().map_or(1, |(_, len)| *len);
        if let Some((destination, anchor)) = read.and_then(|(target, _)| destination(&target))
            && matches!(prose.context_at(start), Context::Text | Context::Keyword)
        {
            links.push(Link { span: start..from, destination, anchor });
        }
    }
    links.shrink_to_fit();
    links
}

/// The target and the length of the `[[target][description]]` with which `text` begins.
fn bracketed(text: &str) -> Option<(String, usize)> {
    let (mut target, mut chars) = (String::new(), text.char_indices().skip(2).peekable());
    let end = loop {
        match chars.next()? {
            (_, '[') => return None,
            (at, ']') => break at + 1,
            (_, '\\') => {
                target.push(chars.next_if(|(_, c)| "[]".contains(*c)).map_or('\\', |(_, c)| c));
            }
            (_, '\n') => {
                while chars.next_if(|(_, c)| " \t".contains(*c)).is_some() {}
                target.push(' ');
            }
            (_, c) => target.push(c),
        }
    };
    let rest = &text.as_bytes()[end..];
    match rest.first()? {
        b']' => Some((target, end + 1)),
        b'[' => Some((target, end + memchr::memmem::find(rest, b"]]")? + 2)),
        _ => None,
    }
}

/// `target` with its abbreviation replaced, as by `org-link-expand-abbrev`. It is [`COMPUTED`] if
/// only a Lisp function could say where it leads.
fn expanded(target: String, abbreviations: &HashMap<&str, &str>) -> String {
    let (key, tag) = target.split_once(':').unwrap_or((&target, ""));
    let tag = tag.strip_prefix(':').unwrap_or(tag);
    match abbreviations.get(key) {
        None => target,
        Some(template) if template.contains("%(") || template.len() > LINK_BYTES => COMPUTED.into(),
        Some(template) if template.contains("%s") => template.replacen("%s", tag, 1),
        Some(template) if template.contains("%h") => {
            template.replacen("%h", &utf8_percent_encode(tag, NON_ALPHANUMERIC).to_string(), 1)
        }
        Some(template) => [template, tag].concat(),
    }
}

fn angled(text: &str) -> Option<(String, usize)> {
    let end = memchr::memchr3(b'>', b'<', b'\n', text.as_bytes())?;
    text[end..].starts_with('>').then(|| (text[..end].into(), end + 1))
}

fn plain(text: &str, scheme: usize) -> Option<(String, usize)> {
    let word = text.split(|c: char| c.is_whitespace() || "[]()<>".contains(c)).next()?;
    let target = word.trim_end_matches(|c: char| c.is_ascii_punctuation() && c != '/');
    (target.len() > scheme + 1).then(|| (target.into(), target.len()))
}

fn destination(target: &str) -> Option<(Destination, Anchor)> {
    let (name, search) = target.split_once("::").unwrap_or((target, ""));
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| target.starts_with(start));
    // A word with one capital, as in `[[Chapter:One]]`, is a title. No type of link is named so.
    let is_scheme = |word: &str| {
        let mut letters = word.bytes().map(|byte| byte.is_ascii_uppercase());
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && (letters.next() == Some(false) || letters.next().unwrap_or(true))
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c))
    };
    Some(match target.split_once(':') {
        _ if is_address(target) => (Destination::Address, Anchor::Top),
        _ if target == COMPUTED => (Destination::Computed, Anchor::Top),
        _ if is_path => (Destination::Path(name.into()), anchor(search)),
        Some(("id", _)) => (Destination::Id(name.get(3..)?.trim().into()), anchor(search)),
        Some(("denote", _)) => (Destination::Denote(name.get(7..)?.into()), anchor(search)),
        Some(("attachment", _)) => (Destination::Attached(name.get(11..)?.into()), anchor(search)),
        Some(("roam", title)) => (Destination::Name(title.into()), Anchor::Top),
        Some((scheme @ ("file" | "file+emacs" | "file+sys"), _)) => {
            let path = name.get(scheme.len() + 1..).filter(|path| !path.is_empty());
            (path.map_or(Destination::Here, |path| Destination::Path(path.into())), anchor(search))
        }
        Some((scheme, rest)) if is_scheme(scheme) && !rest.starts_with(' ') => return None,
        // `[[(ref)]]` refers to a line of code, and `[[ -f x ]]` is a test in a shell script.
        _ if target.is_empty() || target.starts_with(['(', ' ']) => return None,
        _ if target.starts_with(['*', '#']) => (Destination::Here, anchor(target)),
        _ => (Destination::Here, Anchor::Fuzzy(target.into())),
    })
}

fn anchor(search: &str) -> Anchor {
    match search.as_bytes().first() {
        None | Some(b'/') => Anchor::Top,
        Some(b'*') => Anchor::Heading(search[1..].into()),
        Some(b'#') => Anchor::Label(search[1..].into()),
        _ => search.parse().map_or_else(|_| Anchor::Fuzzy(search.into()), Anchor::Line),
    }
}
