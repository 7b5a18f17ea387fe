//! The two kinds of address, as text and as values.

use std::fmt;

use percent_encoding::percent_encode_byte;
use serde::{Deserialize, Serialize};

use crate::error::{Result, invalid};
use crate::text::link::percent_decode;

pub const ID_SCHEME: &str = "org-id://";
pub const HEADLINE_SCHEME: &str = "org-headline://";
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
}

/// Percent-encodes the characters that would end or split a part of an address. Other scripts stay readable.
fn encode(text: &str, also: Option<char>) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || c.is_whitespace() || "%#?\"<>\\".contains(c) || Some(c) == also {
            out.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
        } else {
            out.push(c);
        }
    }
    out
}

impl Address {
    pub fn parse(uri: &str) -> Result<Self> {
        if let Some(id) = uri.strip_prefix(ID_SCHEME).filter(|id| !id.is_empty()) {
            return Ok(Self::Id { id: percent_decode(id) });
        }
        let Some(rest) = uri.strip_prefix(HEADLINE_SCHEME) else {
            return Err(invalid(format!("{uri} is not an address")).suggest([
                "org-id://ID",
                "org-headline://FILE#Title/Child",
                "org-headline://FILE for the file itself",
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

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (file, path, occurrence) = match self {
            Self::Id { id } => return write!(out, "{ID_SCHEME}{}", encode(id, None)),
            Self::Path { file, path, occurrence } => (file, path, occurrence),
        };
        write!(out, "{HEADLINE_SCHEME}{}", encode(file, None))?;
        for (nth, title) in path.iter().enumerate() {
            write!(out, "{}{}", if nth == 0 { '#' } else { '/' }, encode(title, Some('/')))?;
        }
        // A lone empty title would read as the file itself.
        match occurrence.or((*path == [""]).then_some(1)) {
            Some(number) => write!(out, "{OCCURRENCE}{number}"),
            None => Ok(()),
        }
    }
}
