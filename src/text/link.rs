//! A link from one note to another, as both formats' scanners report it.

use std::ops::Range;

use percent_encoding::percent_decode_str;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub span: Range<usize>,
    pub destination: Destination,
    pub anchor: Anchor,
}

/// The note or entry that a link leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Id(Box<str>),
    Path(Box<str>),
    /// A note's name or title, wherever its file is.
    Name(Box<str>),
    /// The identifier with which Denote begins a file's name.
    Denote(Box<str>),
    /// A file in the folder that org-attach keeps for the link's entry.
    Attached(Box<str>),
    /// Only a Lisp function could say where the link leads.
    Computed,
    /// The link's own file.
    Here,
    /// An address such as `org-id://…`, which the tools understand but no editor can follow.
    Address,
}

/// Whether `target` is an address for the tools, written where a link should be.
pub fn is_address(target: &str) -> bool {
    target.starts_with("org-id://") || target.starts_with("org-headline://")
}

/// Where a link leads within its destination.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Anchor {
    Top,
    Heading(Box<str>),
    /// Markdown's `A#B`: the heading B inside the heading A.
    Nested(Box<str>),
    /// A `CUSTOM_ID`, or Markdown's `^block`.
    Label(Box<str>),
    Line(usize),
    /// A `<<target>>`, a `#+name:` or a heading.
    Fuzzy(Box<str>),
}

/// Decodes the percent escapes in `text`. A `%` that begins no escape stays as it is.
pub fn percent_decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), Into::into)
}
