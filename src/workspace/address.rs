//! The kinds of address, as text and as values.

use std::fmt;
use std::path::Path;

use percent_encoding::percent_encode_byte;
use serde::{Deserialize, Serialize};

use super::allowed;
use crate::error::{Result, invalid};
use crate::text::link::percent_decode;

pub const ID_SCHEME: &str = "org-id://";
pub const HEADLINE_SCHEME: &str = "org-headline://";
pub const FILE_SCHEME: &str = "org://";
const OCCURRENCE: &str = "?occurrence=";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Address {
    Id {
        id: String,
    },
    /// An empty `path` is the file itself.
    Path {
        file: String,
        #[serde(default)]
        path: Vec<String>,
        occurrence: Option<usize>,
    },
    /// A link as it is written in a note, such as `[[Note#Heading]]`.
    Link {
        link: String,
    },
}

/// Percent-encodes the characters that would end or split a part of an address, such as its
/// `separator`. Other scripts stay readable. The `brief` form encodes only what would be misread.
fn encode(text: &str, separator: Option<char>, brief: bool) -> String {
    let (mut out, last_equals) = (String::with_capacity(text.len()), text.rfind('='));
    for (at, c) in text.char_indices() {
        let begins_escape = || {
            let digits = text.as_bytes().get(at + 1..at + 3);
            digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
        };
        let is_encoded = match c {
            _ if Some(c) == separator => true,
            ' ' | '#' | '"' | '<' | '>' | '\\' => !brief,
            '%' => !brief || begins_escape(),
            // It could be taken for the start of `?occurrence=` or `?cursor=`.
            '?' => !brief || last_equals > Some(at),
            _ => c.is_control() || c.is_whitespace(),
        };
        if is_encoded {
            out.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
        } else {
            out.push(c);
        }
    }
    out
}

fn is_link(text: &str) -> bool {
    let is_bracketed = text.trim_start_matches('!').starts_with('[')
        && (text.ends_with("]]") || text.contains("](") && text.ends_with(')'));
    let plain = text.strip_prefix('<').unwrap_or(text);
    is_bracketed || ["id:", "denote:", "file:"].iter().any(|scheme| plain.starts_with(scheme))
}

/// Splits `path` into a note's name and what follows its `#`. The name may have a `#` of its own.
pub fn split_fragment(path: &str) -> (&str, &str) {
    let mut parts = path.match_indices('#').take(64).map(|(at, _)| (&path[..at], &path[at + 1..]));
    parts.find(|(file, _)| allowed::is_note(file.as_ref())).unwrap_or((path, ""))
}

impl Address {
    /// Whether `text` is more than a plain path: a URI, a link, or a path with a heading.
    pub fn is_spelled_out(text: &str) -> bool {
        is_link(text)
            || (!allowed::is_note(text.as_ref()) && !split_fragment(text).1.is_empty())
            || [ID_SCHEME, HEADLINE_SCHEME, FILE_SCHEME]
                .iter()
                .any(|scheme| text.starts_with(scheme))
    }

    pub fn parse(uri: &str) -> Result<Self> {
        if is_link(uri) {
            return Ok(Self::Link { link: uri.into() });
        }
        let (file, fragment) = split_fragment(uri);
        if !file.contains("://") && Path::new(file).extension().is_some() {
            return Self::in_file(file.into(), fragment);
        }
        if let Some(id) = uri.strip_prefix(ID_SCHEME).filter(|id| !id.is_empty()) {
            return Ok(Self::Id { id: percent_decode(id) });
        }
        let Some(rest) = uri.strip_prefix(HEADLINE_SCHEME).or(uri.strip_prefix(FILE_SCHEME)) else {
            return Err(invalid(format!("{uri} is not an address")).suggest([
                "org-id://ID",
                "org-headline://FILE#Title/Child",
                "org-headline://FILE, or only the path, for the file itself",
                "A link, such as [[Note#Heading]]",
            ]));
        };
        let (file, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        Self::in_file(percent_decode(file), fragment)
    }

    /// The address of `fragment`, the part after `#`, in `file`.
    pub fn in_file(file: String, fragment: &str) -> Result<Self> {
        let (titles, occurrence) = match fragment.rsplit_once(OCCURRENCE) {
            None => (fragment, None),
            Some((titles, number)) => {
                let refusal =
                    || invalid(format!("An occurrence is a number from 1, not `{number}`"));
                (titles, Some(number.parse().ok().filter(|&nth| nth > 0).ok_or_else(refusal)?))
            }
        };
        let path = titles.split('/').filter(|_| !fragment.is_empty()).map(percent_decode).collect();
        Ok(Self::Path { file, path, occurrence })
    }
}

/// The alternate form, `{:#}`, has only the percent-encoding that [`Address::parse`] needs.
impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let brief = out.alternate();
        let (file, path, occurrence) = match self {
            Self::Id { id } => return write!(out, "{ID_SCHEME}{}", encode(id, None, brief)),
            Self::Link { link } => return out.write_str(link),
            Self::Path { file, path, occurrence } => (file, path, occurrence),
        };
        write!(out, "{HEADLINE_SCHEME}{}", encode(file, Some('#'), brief))?;
        for (nth, title) in path.iter().enumerate() {
            write!(out, "{}{}", if nth == 0 { '#' } else { '/' }, encode(title, Some('/'), brief))?;
        }
        // A lone empty title would read as the file itself.
        match occurrence.or((*path == [""]).then_some(1)) {
            Some(number) => write!(out, "{OCCURRENCE}{number}"),
            None => Ok(()),
        }
    }
}
