//! Keeping org-crypt's entries out of a document's text.
//!
//! An entry goes with its headline, drawers and subtree, whether it is
//! encrypted at the moment or not. Its title and IDs are kept only to answer
//! an address that leads to it with `ENCRYPTED`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::{Document, Format, Syntax};
use crate::error::{Code, Error, Result};
use crate::org;
use crate::org::matcher::Name;
use crate::org::tag_groups::Members;
use crate::text::{self, BLANKS, Edit, NodeIndex};

const PLACEHOLDER: &str = "(encrypted entry)";

#[derive(Debug)]
pub(super) struct Secret {
    /// The placeholder line in the document's text.
    pub(super) shown: Range<usize>,
    /// How much longer the file is than the text, up to and with this entry.
    pub(super) extra_chars: isize,
    pub(super) extra_lines: usize,
    pub(super) title: String,
    ids: Vec<String>,
    real: String,
}

pub(super) fn refusal() -> Error {
    Code::Encrypted
        .error("That would reach an entry which org-crypt protects")
        .suggest(["Ask the user to work on that entry in Emacs"])
}

/// What may be tags on `line`, if it is a headline. It may be an inline task's, and then the entry around it goes.
fn loose_tags(line: &str) -> impl Iterator<Item = &str> {
    let last_word = line.trim_end().rsplit(BLANKS).next().unwrap_or_default();
    let tags = org::headline_level(line, &org::Config::default()).and(last_word.strip_suffix(':'));
    tags.into_iter().flat_map(|tags| tags.split(':').skip(1)).filter(|tag| !tag.is_empty())
}

/// Whether `tag` has `name` in it as a whole word, in any case. That is how Org looks for a group's members.
fn has_word(tag: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let (tag, name) = (tag.to_lowercase(), name.to_lowercase());
    tag.match_indices(&name).any(|(at, _)| {
        !tag[..at].ends_with(is_word) && !tag[at + name.len()..].starts_with(is_word)
    })
}

impl Document {
    /// The headings that a match for `tag` selects, if that stands for these `members` too.
    /// If not all members are known, every tag counts as one.
    pub fn selected_by(&self, tag: &str, members: &Members) -> Vec<NodeIndex> {
        let Some(org) = self.org().filter(|_| members.incomplete || !members.names.is_empty())
        else {
            return self.tagged_loosely(tag);
        };
        let mut known = HashMap::new();
        let mut is_member = |found| {
            let fits = |name: &Name| match name {
                Name::Is(name) => has_word(found, name),
                pattern => pattern.fits(found),
            };
            *known.entry(found).or_insert_with(|| {
                members.incomplete || has_word(found, tag) || members.names.iter().any(fits)
            })
        };
        if org.settings.file_tags().any(&mut is_member) {
            return self.outline.children(NodeIndex::FILE).collect();
        }
        let after_newlines =
            memchr::memmem::find_iter(self.text.as_bytes(), b"\n*").map(|at| at + 1);
        let tagged = std::iter::once(0).chain(after_newlines).filter(|&start| {
            loose_tags(&self.text[start..text::line_end(&self.text, start)]).any(&mut is_member)
        });
        let mut found: Vec<NodeIndex> = tagged.map(|start| self.outline.node_at(start)).collect();
        found.dedup();
        found.retain(|node| node.is_heading());
        found
    }

    /// The headings that have `tag`, themselves or through `#+filetags:`.
    /// It errs towards yes: Org's versions differ on a tag with no space before it.
    pub fn tagged_loosely(&self, tag: &str) -> Vec<NodeIndex> {
        let Some(org) = self.org() else { return Vec::new() };
        if org.settings.file_tags().any(|file_tag| file_tag == tag) {
            return self.outline.children(NodeIndex::FILE).collect();
        }
        let marked = format!(":{tag}:");
        let is_tagged = |line: &str| loose_tags(line).any(|found| found == tag);
        let (mut found, mut from) = (Vec::new(), 0);
        while let Some(at) = memchr::memmem::find(&self.text.as_bytes()[from..], marked.as_bytes())
        {
            let start = text::line_start(&self.text, from + at);
            from = text::line_end(&self.text, start);
            found.extend(is_tagged(&self.text[start..from]).then(|| self.outline.node_at(start)));
        }
        found.dedup();
        found.retain(|node| node.is_heading());
        found
    }

    /// The document with the subtrees at `headings`, given in order, put out of sight.
    pub fn conceal(self, headings: &[NodeIndex], config: &org::Config) -> Self {
        let (Syntax::Org(details), false) = (&self.syntax, headings.is_empty()) else {
            return self;
        };
        let (mut text, mut secrets, mut done) = (String::new(), Vec::new(), 0);
        let (mut extra_chars, mut extra_lines) = (0, 0);
        for &index in headings {
            let heading = &self.outline[index];
            if heading.start < done {
                continue;
            }
            text.push_str(&self.text[done..heading.start]);
            done = heading.end;
            let real = &self.text[heading.start..heading.end];
            let newline = if real.ends_with('\n') { "\n" } else { "" };
            let line = format!("{} {PLACEHOLDER}{newline}", "*".repeat(heading.level));
            extra_chars += real.chars().count() as isize - line.len() as isize;
            extra_lines += real.matches('\n').count() - newline.len();
            secrets.push(Secret {
                shown: text.len()..text.len() + line.len(),
                extra_chars,
                extra_lines,
                title: self.title(index).into_owned(),
                ids: self
                    .outline
                    .subtree(index)
                    .filter_map(|index| Some(self.id(index)?.into_owned()))
                    .collect(),
                real: real.to_owned(),
            });
            text.push_str(&line);
        }
        text.push_str(&self.text[done..]);
        let mut concealed = Self { secrets, ..Self::parse(text, Format::Org, config, &mut ()) };
        if let Syntax::Org(shown) = &mut concealed.syntax {
            shown.settings = details.settings.clone();
        }
        concealed
    }

    /// The file's real text. It is for comparing with and saving to the file, never for a reply.
    pub fn real_text(&self) -> Cow<'_, str> {
        if self.secrets.is_empty() {
            return self.text.as_str().into();
        }
        self.real_text_after(&[]).into()
    }

    /// The file's real text once `edits`, none of which touches a placeholder, are made.
    pub fn real_text_after(&self, edits: &[Edit]) -> String {
        let reveal = |secret: &Secret| Edit::replace(secret.shown.clone(), &secret.real);
        let mut all: Vec<Edit> =
            edits.iter().cloned().chain(self.secrets.iter().map(reveal)).collect();
        all.sort_by_key(|edit| (edit.range.start, edit.range.end));
        text::apply(&self.text, &all)
    }

    /// The real text that [`Self::own_text`] stands for. Like [`Self::real_text`], it is never for a reply.
    pub fn real_own_text(&self, node: NodeIndex) -> &str {
        match self.secret(node) {
            Some(secret) => &secret.real,
            None => self.own_text(node),
        }
    }

    pub(super) fn secret(&self, index: NodeIndex) -> Option<&Secret> {
        let start = self.outline[index].start;
        let found = self.secrets.binary_search_by_key(&start, |secret| secret.shown.start);
        found.ok().filter(|_| index.is_heading()).map(|at| &self.secrets[at])
    }

    /// Where the placeholder lines are.
    pub fn placeholders(&self) -> impl Iterator<Item = Range<usize>> {
        self.secrets.iter().map(|secret| secret.shown.clone())
    }

    /// Whether the heading at `index` is a placeholder.
    pub fn is_encrypted(&self, index: NodeIndex) -> bool {
        self.secret(index).is_some()
    }

    /// Each ID within an encrypted entry, with the index of that entry's placeholder.
    pub fn encrypted_ids(&self) -> impl Iterator<Item = (&str, NodeIndex)> {
        self.secrets.iter().flat_map(|secret| {
            secret.ids.iter().map(|id| (id.as_str(), self.outline.node_at(secret.shown.start)))
        })
    }

    /// Fails with `ENCRYPTED` if `range`, or a place strictly inside it, is in a placeholder.
    pub fn ensure_clear(&self, range: Range<usize>) -> Result<()> {
        let next = self.secrets.partition_point(|secret| secret.shown.end <= range.start);
        match self.secrets.get(next) {
            Some(secret) if secret.shown.start < range.end => Err(refusal()),
            _ => Ok(()),
        }
    }

    /// Fails with `ENCRYPTED` unless `after` has exactly this document's encrypted entries.
    pub fn ensure_same_secrets(&self, after: &Self) -> Result<()> {
        fn texts(document: &Document) -> impl Iterator<Item = &str> {
            document.secrets.iter().map(|secret| secret.real.trim_end_matches('\n'))
        }
        if texts(self).eq(texts(after)) { Ok(()) } else { Err(refusal()) }
    }
}
