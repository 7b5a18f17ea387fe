//! Where a link's target and description are written, and the paths that are written like no link.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use crate::document::Document;
use crate::org::keywords::{self, Keyword};
use crate::text::link::{Anchor, Destination, Link, percent_decode};
use crate::text::{LazyRegex, is_one_of, lazy_regex, names, range_in};
use crate::workspace::Note;

/// An image that is a link's label, or a file in an HTML attribute.
static INNER_URL: LazyRegex = lazy_regex!(
    r#"\[!\[[^\[\]\n]*\]\(([^()\s<>]+)[^()\n]*\)\]|<[a-zA-Z][^<>]*?\s(?:src|href)=["']([^"'<>\n]+)["']"#
);
/// An image that is the description of an Org link.
static INNER_FILE: LazyRegex = lazy_regex!(r"\]\[(?:file:([^\[\]\n]+)|(\.\.?/[^\[\]\n]+))\]\]");
static PATH_PROPERTY: LazyRegex =
    lazy_regex!(r"(?m)^[ \t]*:(?:DIR|ATTACH_DIR|ARCHIVE):[ \t]+(\S(?:.*\S)?)");
/// The list of files that a clock table sums up.
static SCOPE: LazyRegex =
    lazy_regex!(r#"(?im)^[ \t]*#\+begin: +clocktable\b.*:scope +\(((?: *"[^"\n]*")+) *\)"#);
/// The definition of a Markdown link, with its label and what follows.
pub(super) static DEFINITION: LazyRegex = lazy_regex!(r"(?m)^ {0,3}\[([^\[\]\n]+)\]:");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Org's `[[target][description]]`.
    Brackets,
    /// Org's `file:a.org`, with or without `<` and `>` around it.
    Plain,
    /// A path that is no link, as in `#+setupfile:`.
    Path,
    Wikilink,
    Url,
    /// A URL between `<` and `>`, where it may have spaces.
    AngledUrl,
}

pub struct Written {
    pub form: Form,
    /// In a Markdown reference link, this is in the definition.
    pub target: Range<usize>,
    pub description: Option<Range<usize>>,
}

/// The links of `note`, and the other paths in it that start at its folder, in order.
pub fn references(note: &Note) -> Cow<'_, [Link]> {
    let (document, text) = (&note.document, note.document.text.as_str());
    let found = |regex: &LazyRegex| {
        let paths = regex.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
        Vec::from_iter(paths.map(|path| path.as_str()))
    };
    let paths = match document.markdown() {
        Some(details) => {
            let mut urls = found(&INNER_URL);
            urls.retain(|url| details.opaque_at(range_in(text, url).start).is_none());
            urls.retain(|url| !url.contains(['#', '?']));
            urls
        }
        None => {
            let names_file =
                |key: &str| is_one_of(key, &["setupfile", "include", "bibliography", "archive"]);
            let lines = keywords::find(text, &document.outline, names_file);
            let properties = if text.contains("DIR:") || text.contains(":ARCHIVE:") {
                found(&PATH_PROPERTY)
            } else {
                Vec::new()
            };
            let scopes = if text.contains(":scope") { found(&SCOPE) } else { Vec::new() };
            let scopes = scopes.into_iter().flat_map(|list| list.split('"').skip(1).step_by(2));
            let named = lines.iter().filter_map(file_named_by).chain(properties).chain(scopes);
            let named = named.filter_map(|name| name.split("::").next());
            // In the name of an archive, `%s` stands for that of the note.
            named.filter(|name| !name.contains("%s")).chain(found(&INNER_FILE)).collect()
        }
    };
    let mut links = Cow::from(document.links());
    for path in paths.into_iter().filter(|it| !it.is_empty() && !it.contains(':')) {
        let name = if document.markdown().is_some() { percent_decode(path) } else { path.into() };
        let (span, destination) = (range_in(text, path), Destination::Path(name.into()));
        links.to_mut().push(Link { span, destination, anchor: Anchor::Top });
    }
    if let Cow::Owned(links) = &mut links {
        links.sort_by_key(|link| link.span.start);
    }
    links
}

fn file_named_by<'a>(line: &Keyword<'a>) -> Option<&'a str> {
    match line.value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None if line.key.eq_ignore_ascii_case("include") => line.value.split(' ').next(),
        None => Some(line.value),
    }
}

/// The parts of `link`, which is one of the [`references`] of `note`.
pub fn written(note: &Note, link: &Link) -> Option<Written> {
    let document = &note.document;
    let (text, source) = (document.text.as_str(), &document.text[link.span.clone()]);
    let links = document.links();
    let is_link = links.binary_search_by_key(&link.span.start, |link| link.span.start).is_ok();
    let (form, target, description) = match (document.markdown(), source.strip_prefix("[[")) {
        (Some(_), _) if !is_link => (Form::Url, source, None),
        (None, _) if !is_link => (Form::Path, source, None),
        (None, None) => (Form::Plain, source.trim_end_matches('>'), None),
        (None, Some(inside)) => {
            let end = unescaped(inside).find(|&(_, c)| c == ']')?.0;
            (Form::Brackets, &inside[..end], inside.get(end + 2..inside.len() - 2))
        }
        (Some(_), Some(inside)) if source.ends_with("]]") => {
            let inside = &inside[..inside.len() - 2];
            let (target, description) = inside.split_once('|').unzip();
            (Form::Wikilink, target.unwrap_or(inside).trim_end_matches('\\').trim(), description)
        }
        (Some(_), _) => commonmark(note, source)?,
    };
    let description = description.map(|description| range_in(text, description));
    Some(Written { form, target: range_in(text, target), description })
}

/// The characters of `text` that no backslash escapes, with their offsets.
fn unescaped(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut is_escaped = false;
    text.char_indices().filter(move |&(_, c)| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        !was_escaped
    })
}

/// The offset of the first `close` in `text` that no `open` before it is waiting for.
fn closing(text: &str, [open, close]: [char; 2]) -> Option<usize> {
    let mut depth = 0;
    let is_last = |&(_, c): &(usize, char)| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth < 0
    };
    unescaped(text).find(is_last).map(|(at, _)| at)
}

/// For each folded label in a Markdown note, the offset after the colon of its first definition.
struct Definitions(HashMap<String, usize>);

impl Definitions {
    fn of(document: &Document) -> Self {
        let mut offsets = HashMap::new();
        for found in DEFINITION.captures_iter(&document.text) {
            let span = found.get_match().range();
            if document.markdown().and_then(|details| details.opaque_at(span.start)).is_none() {
                offsets.entry(names::folded(&found[1])).or_insert(span.end);
            }
        }
        Self(offsets)
    }
}

/// The form, URL and text of the inline link, reference link or definition `source`.
fn commonmark<'a>(note: &'a Note, source: &'a str) -> Option<(Form, &'a str, Option<&'a str>)> {
    let inside = source.trim_start_matches('!').strip_prefix('[')?;
    let (label, rest) = inside.split_at(closing(inside, ['[', ']'])?);
    let (url, description) = match rest.as_bytes().get(1) {
        Some(b'(') => (&rest[2..rest.len() - 1], Some(label)),
        Some(b':') => (&rest[2..], None),
        _ => {
            let own = Some(rest.trim_matches(['[', ']'])).filter(|own| !own.is_empty());
            let Definitions(offsets) = note.search_index(|| Definitions::of(&note.document));
            let offset = *offsets.get(&names::folded(own.unwrap_or(label)))?;
            // A text that is also the label must stay.
            (&note.document.text[offset..], own.map(|_| label))
        }
    };
    let url = url.trim_start();
    Some(match url.strip_prefix('<') {
        Some(angled) => (Form::AngledUrl, angled.split('>').next()?, description),
        None => (Form::Url, url.split(|c: char| c.is_ascii_whitespace()).next()?, description),
    })
}
