//! What the items of `org-mcp-hidden`, `org-mcp-protected` or `org-mcp-confirm` cover.
//!
//! An item is a file, a folder, a glob, or a tag written `:tag:`. This file only says what they
//! cover. Hiding is done when a note is parsed, and the other two are checks of the transaction.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::file_names::Spellings;
use super::leftovers;
use super::true_name::true_name;
use crate::document::{Document, has_word};
use crate::error::{Code, Result};
use crate::org::FileSettings;
use crate::org::matcher::NamePattern;
use crate::org::tag_groups::TagGroups;
use crate::text::{NodeIndex, names};

const WILDCARDS: [char; 3] = ['*', '?', '['];
/// Only `**` reaches across folders.
const MATCHING: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    home: PathBuf,
    /// The true names of files and folders, in their [`names::plain`] form.
    places: Vec<PathBuf>,
    globs: Vec<Pattern>,
    tags: Vec<String>,
    /// An item has wildcards, but is neither a glob nor the name of a file.
    has_bad_glob: bool,
}

/// A tag in the form in which tags are compared. An emoji is the same without its variation selector.
fn folded(tag: &str) -> String {
    names::folded(tag.trim_start_matches('#')).replace('\u{fe0f}', "")
}

/// The true name of `path`, in its plain form.
fn place(path: &Path) -> String {
    let name = true_name(&Spellings::default().as_on_disk(path)).unwrap_or_else(|| path.into());
    names::plain(&name.to_string_lossy()).into_owned()
}

impl Rules {
    /// Reads `items`. A relative one counts from each of `tops`.
    pub(super) fn new(items: &[String], home: &Path, tops: &BTreeSet<&Path>) -> Self {
        let mut rules = Self { home: home.into(), ..Self::default() };
        for item in items {
            // `#tag`, `:tag` and `tag:` may be names, but are more likely tags. They count as both.
            if item.starts_with([':', '#']) || item.ends_with(':') {
                let tags = item.split(':').map(|tag| tag.trim().trim_start_matches('#'));
                rules.tags.extend(tags.filter(|tag| !tag.is_empty()).map(String::from));
            }
            if item.starts_with(':') && item.ends_with(':') {
                continue;
            }
            if let Ok(rest) = Path::new(item).strip_prefix("~") {
                rules.add_path(&[home], rest, false);
            } else {
                // As in .gitignore, a glob that names no folder counts in every folder.
                let at_any_depth = !item.trim_end_matches('/').contains('/');
                rules.add_path(&Vec::from_iter(tops.iter().copied()), item.as_ref(), at_any_depth);
            }
        }
        rules.places.sort_unstable();
        rules.places.dedup();
        rules
    }

    /// Adds `path` below each of `tops`. It is taken both as a name and as a glob, since a name may have brackets.
    fn add_path(&mut self, tops: &[&Path], path: &Path, at_any_depth: bool) {
        let is_literal = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(WILDCARDS);
        let literal = PathBuf::from_iter(path.iter().take_while(is_literal));
        let wild = PathBuf::from_iter(path.iter().skip_while(is_literal));
        self.places.extend(tops.iter().map(|top| place(&top.join(path)).into()));
        for top in tops.iter().filter(|_| literal != path) {
            let start = Pattern::escape(place(&top.join(&literal)).trim_end_matches('/'));
            let depth = if at_any_depth { "**/" } else { "" };
            match Pattern::new(&format!("{start}/{depth}{}", names::plain(&wild.to_string_lossy())))
            {
                Ok(glob) => self.globs.push(glob),
                Err(_) => self.has_bad_glob |= !tops.iter().any(|top| top.join(path).exists()),
            }
        }
    }

    /// Fails if an item of `option` cannot be read, since it would otherwise cover nothing. The item
    /// may be a secret, so it is not quoted.
    pub fn checked(self, option: &str) -> Result<Self> {
        if !self.has_bad_glob {
            return Ok(self);
        }
        Err(Code::NotConfigured
            .error(format!(
                "{option} has a malformed glob, such as one with `**` inside a name or an open `[`"
            ))
            .suggest(["Ask the user to correct it; `org-mcp doctor` shows which it is"]))
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty() && self.tags.is_empty()
    }

    pub fn has_tags(&self) -> bool {
        !self.tags.is_empty()
    }

    pub fn has_paths(&self) -> bool {
        !self.places.is_empty()
    }

    /// Whether they cover the file or folder with the true name `path`, whatever it holds. The rule
    /// of a file also covers its archive, conflict copies and backups.
    pub fn names(&self, path: &Path) -> bool {
        if self.places.is_empty() {
            return false;
        }
        let is_covered = |name: &str| {
            let (path, is_match) = (Path::new(name), Pattern::matches_path_with);
            self.places.iter().any(|place| path.starts_with(place))
                || (self.globs.iter())
                    .any(|glob| path.ancestors().any(|above| is_match(glob, above, MATCHING)))
        };
        let name = path.to_string_lossy();
        let name = names::plain(&name);
        is_covered(&name) || leftovers::original(&name).is_some_and(|name| is_covered(&name))
    }

    /// The nodes of `document`, the text of `path`, whose subtrees they cover. These are in order,
    /// and none is inside another. `settings` are those that Org has for the file.
    pub fn cover(
        &self,
        path: &Path,
        document: &Document,
        settings: &FileSettings,
        groups: &TagGroups,
    ) -> Vec<NodeIndex> {
        if self.is_empty() {
            return Vec::new();
        }
        let test = TagTest::new(&self.tags, settings, groups);
        if self.names(path)
            || settings.file_tags().any(|tag| test.passes(tag))
            || self.may_be_in_broken_front_matter(document)
        {
            return vec![NodeIndex::FILE];
        }
        let mut nodes = self.archived_from_covered(document, &test);
        if self.has_tags() {
            nodes.extend(document.nodes_tagged(|tag| test.passes(tag)));
        }
        nodes.sort_unstable();
        nodes.dedup_by(|next, kept| document.outline.subtree(*kept).contains(*next));
        nodes
    }

    /// Front matter that cannot be read has no tags, but a typing error must not uncover a note.
    fn may_be_in_broken_front_matter(&self, document: &Document) -> bool {
        let front_matter = &document.text[..document.outline.root().meta_end];
        self.tags.iter().any(|tag| has_word(front_matter, tag))
            && document.markdown().is_some_and(|details| details.fields(&document.text).is_err())
    }

    /// The entries that had a covered tag above them, or were in a covered file, when Org archived them.
    fn archived_from_covered(&self, document: &Document, test: &TagTest) -> Vec<NodeIndex> {
        if !document.text.contains(":ARCHIVE_") && !document.text.contains(":archive_") {
            return Vec::new();
        }
        let mut known = HashMap::new();
        let is_covered = |&node: &NodeIndex| {
            let tags = document.property(node, "ARCHIVE_ITAGS").unwrap_or_default();
            let file = document.property(node, "ARCHIVE_FILE").filter(|_| self.has_paths());
            tags.split_whitespace().any(|tag| test.passes(tag))
                || file.is_some_and(|file| {
                    *known.entry(file).or_insert_with_key(|file| {
                        let path = self.home.join(file.strip_prefix("~/").unwrap_or(file));
                        self.names(place(&path).as_ref())
                    })
                })
        };
        document.outline.headings().filter(is_covered).collect()
    }
}

/// The tags of some rules, with the members of the groups that they name in one file.
#[derive(Default)]
struct TagTest {
    names: Vec<String>,
    patterns: Vec<NamePattern>,
    /// A group cannot be expanded in full, so any tag may be in it.
    passes_all: bool,
}

impl TagTest {
    fn new(tags: &[String], settings: &FileSettings, groups: &TagGroups) -> Self {
        let mut test =
            Self { names: tags.iter().map(|tag| folded(tag)).collect(), ..Self::default() };
        // Org finds a group only by its exact spelling.
        let mut spellings = if tags.is_empty() { Vec::new() } else { groups.listed(settings) };
        spellings.retain(|tag| test.passes(tag));
        for group in BTreeSet::from_iter(spellings) {
            let members = groups.members(settings, group);
            test.passes_all |= members.incomplete;
            for member in members.names {
                match member {
                    NamePattern::Exact(name) => test.names.push(folded(&name)),
                    pattern => test.patterns.push(pattern),
                }
            }
        }
        test
    }

    /// Case does not matter, and `a/b` is a kind of `a`.
    fn passes(&self, tag: &str) -> bool {
        let own = folded(tag);
        let is_kind_of = |name: &String| {
            own.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.passes_all
            || self.names.iter().any(is_kind_of)
            || self.patterns.iter().any(|pattern| pattern.matches(tag))
    }
}
