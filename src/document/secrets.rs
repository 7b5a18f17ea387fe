//! Keeping org-crypt's entries, and those that the user has hidden, out of a document's text.
//!
//! An entry is removed with its headline, drawers and subtree, whether or not it is encrypted at
//! the moment. Its title and IDs are kept only so that an address which leads to it can be answered
//! with `ENCRYPTED`. Apart from its placeholder, a hidden entry counts as an encrypted one.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::{Document, Secret, Syntax};
use crate::error::{Code, Error, Result};
use crate::org;
use crate::org::matcher::NamePattern;
use crate::org::tag_groups::Members;
use crate::text::{self, BLANKS, Edit, NodeIndex};

const ENCRYPTED: &str = "(encrypted entry)";
const HIDDEN: &str = "(hidden entry)";

pub(super) fn refusal() -> Error {
    Code::Encrypted
        .error("That would reach an entry which org-crypt protects, or which the user has hidden")
        .suggest(["Ask the user to work on that entry in Emacs"])
}

/// The possible tags on `line`, if it looks like a headline. An inline task's line counts too, so
/// that its tag conceals the entry around it.
fn loose_tags(line: &str) -> impl Iterator<Item = &str> {
    let last_word = line.trim_end().rsplit(BLANKS).next().unwrap_or_default();
    let tags = org::headline_level(line, &org::Config::default()).and(last_word.strip_suffix(':'));
    tags.into_iter().flat_map(|tags| tags.split(':').skip(1)).filter(|tag| !tag.is_empty())
}

/// Whether `tag` has `name` in it as a whole word, in any case. That is how Org looks for the
/// members of a group.
pub fn has_word(tag: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let (tag, name) = (tag.to_lowercase(), name.to_lowercase());
    tag.match_indices(&name).any(|(at, _)| {
        !tag[..at].ends_with(is_word) && !tag[at + name.len()..].starts_with(is_word)
    })
}

impl Document {
    /// The headings that have `tag`, or one of the `members` of the group that it names. If the
    /// list of members is incomplete, every tag counts as a member.
    pub fn selected_by(&self, tag: &str, members: &Members) -> Vec<NodeIndex> {
        if !members.incomplete && members.names.is_empty() {
            return self.tagged_loosely(tag);
        }
        let mut known = HashMap::new();
        let is_member = |found| {
            let fits = |name: &NamePattern| match name {
                NamePattern::Exact(name) => has_word(found, name),
                pattern => pattern.matches(found),
            };
            *known.entry(found).or_insert_with(|| {
                members.incomplete || has_word(found, tag) || members.names.iter().any(fits)
            })
        };
        self.tagged(org::headline_candidates(&self.text), is_member)
    }

    /// The headings that have `tag`, themselves or through `#+filetags:`. In doubt a heading is
    /// included, because Org's versions disagree about a tag with no space before it.
    pub fn tagged_loosely(&self, tag: &str) -> Vec<NodeIndex> {
        let (text, marked, mut from) = (&self.text, format!(":{tag}:"), 0);
        let lines_with_tag = std::iter::from_fn(|| {
            let at = from + memchr::memmem::find(&text.as_bytes()[from..], marked.as_bytes())?;
            from = text::line_end(text, at);
            Some(text::line_start(text, at))
        });
        self.tagged(lines_with_tag, |found| found == tag)
    }

    /// The nodes that have a `wanted` tag of their own, in either format. In doubt a node is included.
    pub fn nodes_tagged(&self, wanted: impl Fn(&str) -> bool) -> Vec<NodeIndex> {
        let Some(org) = self.org() else {
            let tags = self.tag_index().iter().filter(|(tag, _)| wanted(tag));
            return tags.flat_map(|(_, nodes)| nodes).copied().collect();
        };
        if org.settings.file_tags().any(&wanted) {
            return vec![NodeIndex::FILE];
        }
        let line = |start| &self.text[start..text::line_end(&self.text, start)];
        let starts = org::headline_candidates(&self.text);
        let tagged = starts.filter(|&start| loose_tags(line(start)).any(&wanted));
        tagged.map(|start| self.outline.node_at(start)).collect()
    }

    /// The headings with a `wanted` tag on one of the lines that begin at `starts`. If the file
    /// itself has such a tag, they are all the top-level headings.
    fn tagged<'a>(
        &'a self,
        starts: impl Iterator<Item = usize>,
        mut wanted: impl FnMut(&'a str) -> bool,
    ) -> Vec<NodeIndex> {
        let Some(org) = self.org() else { return Vec::new() };
        if org.settings.file_tags().any(&mut wanted) {
            return self.outline.children(NodeIndex::FILE).collect();
        }
        let line = |start| &self.text[start..text::line_end(&self.text, start)];
        let tagged = starts.filter(|&start| loose_tags(line(start)).any(&mut wanted));
        let mut found: Vec<NodeIndex> = tagged.map(|start| self.outline.node_at(start)).collect();
        found.dedup();
        found.retain(|node| node.is_heading());
        found
    }

    /// Replaces the `encrypted` and the `hidden` subtrees with placeholders. The file itself may be one.
    pub fn conceal(
        self,
        encrypted: &[NodeIndex],
        hidden: &[NodeIndex],
        config: &org::Config,
    ) -> Self {
        let encrypted = encrypted.iter().map(|&index| (index, ENCRYPTED));
        let mut nodes =
            Vec::from_iter(encrypted.chain(hidden.iter().map(|&index| (index, HIDDEN))));
        if nodes.is_empty() {
            return self;
        }
        nodes.sort_unstable();
        let mark = if self.org().is_some() { "*" } else { "#" };
        let (mut text, mut secrets, mut done) = (String::new(), Vec::new(), 0);
        let (mut extra_chars, mut extra_lines) = (0, 0);
        for (index, placeholder) in nodes {
            let heading = &self.outline[index];
            if heading.start < done {
                continue;
            }
            text.push_str(&self.text[done..heading.start]);
            done = heading.end;
            let real = &self.text[heading.start..heading.end];
            let newline = if real.ends_with('\n') { "\n" } else { "" };
            let line = format!("{} {placeholder}{newline}", mark.repeat(heading.level));
            extra_chars += real.chars().count() as isize - line.len() as isize;
            extra_lines += real.matches('\n').count() - newline.len();
            let ids = self.outline.subtree(index).filter_map(|index| self.id(index));
            secrets.push(Secret {
                placeholder: text.len()..text.len() + line.len(),
                extra_chars,
                extra_lines,
                title: self.title(index).into_owned(),
                ids: ids.map(Cow::into_owned).collect(),
                real: real.to_owned(),
            });
            text.push_str(&line);
        }
        text.push_str(&self.text[done..]);
        let mut concealed = Self { secrets, ..Self::parse(text, self.format(), config, &mut ()) };
        if let (Syntax::Org(shown), Some(details)) = (&mut concealed.syntax, self.org()) {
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

    /// The file's real text after `edits`, none of which may touch a placeholder.
    pub fn real_text_after(&self, edits: &[Edit]) -> String {
        let reveal = |secret: &Secret| Edit::replace(secret.placeholder.clone(), &secret.real);
        let mut all: Vec<Edit> =
            edits.iter().cloned().chain(self.secrets.iter().map(reveal)).collect();
        all.sort_by_key(|edit| (edit.range.start, edit.range.end));
        text::apply(&self.text, &all)
    }

    /// The real text behind [`Self::own_text`]. It must never go into a reply.
    pub fn real_own_text(&self, node: NodeIndex) -> &str {
        self.secret(node).map_or(self.own_text(node), |secret| &secret.real)
    }

    pub(super) fn secret(&self, index: NodeIndex) -> Option<&Secret> {
        if !index.is_heading() {
            return None;
        }
        let start = self.outline[index].start;
        let at =
            self.secrets.binary_search_by_key(&start, |secret| secret.placeholder.start).ok()?;
        Some(&self.secrets[at])
    }

    /// Where the placeholder lines are.
    pub fn placeholders(&self) -> impl Iterator<Item = Range<usize>> {
        self.secrets.iter().map(|secret| secret.placeholder.clone())
    }

    /// Where the entries that were taken out are in the real text.
    pub fn real_secret_ranges(&self) -> Vec<Range<usize>> {
        let (mut removed, mut added) = (0, 0);
        let range = |secret: &Secret| {
            let start = secret.placeholder.start + added - removed;
            (removed, added) = (removed + secret.placeholder.len(), added + secret.real.len());
            start..start + secret.real.len()
        };
        self.secrets.iter().map(range).collect()
    }

    /// Whether the heading at `index` is a placeholder.
    pub fn is_encrypted(&self, index: NodeIndex) -> bool {
        self.secret(index).is_some()
    }

    /// Each ID within an encrypted entry, with the index of that entry's placeholder.
    pub fn encrypted_ids(&self) -> impl Iterator<Item = (&str, NodeIndex)> {
        self.secrets.iter().flat_map(|secret| {
            let node = self.outline.node_at(secret.placeholder.start);
            secret.ids.iter().map(move |id| (id.as_str(), node))
        })
    }

    /// Fails with `ENCRYPTED` if `range` overlaps a placeholder, or lies inside one.
    pub fn ensure_clear(&self, range: Range<usize>) -> Result<()> {
        let next = self.secrets.partition_point(|secret| secret.placeholder.end <= range.start);
        match self.secrets.get(next) {
            Some(secret) if secret.placeholder.start < range.end => Err(refusal()),
            _ => Ok(()),
        }
    }

    /// Fails with `ENCRYPTED` unless `after` has exactly this document's encrypted entries.
    pub fn ensure_same_secrets(&self, after: &Self) -> Result<()> {
        fn texts(document: &Document) -> impl Iterator<Item = &str> {
            document.secrets.iter().map(|secret| secret.real.trim_end_matches('\n'))
        }
        if after.secrets.len() > self.secrets.len() {
            return Err(Code::Encrypted
                .error("A client may not give an entry a tag by which the user hides or encrypts entries")
                .suggest(["Leave that tag out, and ask the user to add it in Emacs"]));
        }
        if texts(self).eq(texts(after)) { Ok(()) } else { Err(refusal()) }
    }
}
