//! The tags and properties that a node has, with those it gets from above.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::rc::Rc;

use regex::Regex;

use super::{Node, Note, Workspace};
use crate::editor::settings::TagOptions;
use crate::error::Result;
use crate::org::matcher::NamePattern;
use crate::org::regexp;
use crate::org::tag_groups::TagGroups;
use crate::text::{BLANKS, NodeIndex, names, strip_prefix_ignore_case};

pub struct Inheritance {
    options: TagOptions,
    groups: TagGroups,
    matching: Option<Regex>,
    /// Those of the properties asked about that are inherited.
    properties: Vec<String>,
}

impl Inheritance {
    /// Asks Emacs for the user's tag settings, and for which of these upper-case property `keys` are inherited.
    pub fn new(workspace: &Workspace, keys: &[&str]) -> Result<Self> {
        let (options, properties) = workspace.editor.inheritance(keys)?;
        let matching = options.inherit_matching.as_deref();
        let matching = matching.map(|pattern| regexp::compile(pattern, true)).transpose()?;
        Ok(Self { options, groups: workspace.settings.tag_groups.clone(), matching, properties })
    }

    /// Whether a node passes `tag` on to those below it.
    fn inherits(&self, tag: &str) -> bool {
        let TagOptions { inherit_all, inherit_listed, inherit_never, .. } = &self.options;
        let among = |tags: &[String]| tags.iter().any(|other| other == tag);
        let matches = self.matching.as_ref().is_some_and(|pattern| pattern.is_match(tag));
        (*inherit_all || matches || among(inherit_listed)) && !among(inherit_never)
    }

    /// A headline's own tags, and those that it inherits: in its file now, and where it was archived from.
    pub fn all_tags(&self, node: &Node) -> BTreeSet<String> {
        let document = node.document();
        let mut tags = BTreeSet::from_iter(document.tags(node.index).into_iter().map(Into::into));
        for index in document.outline.lineage(node.index) {
            let archived = document.property(index, "ARCHIVE_ITAGS").unwrap_or_default();
            let above = document.tags(document.heading(index).parent);
            let above = above.into_iter().chain(archived.split_whitespace());
            tags.extend(above.filter(|tag| self.inherits(tag)).map(Into::into));
        }
        tags
    }

    /// `tag` and, if it names a group in `note`, all that is in that group.
    fn members(&self, note: &Note, tag: &NamePattern) -> Vec<NamePattern> {
        let mut names = vec![tag.clone()];
        if let (NamePattern::Exact(tag), Some(org)) = (tag, note.document.org()) {
            names.extend(self.groups.members(&org.settings, tag).names);
        }
        names
    }

    /// For each node of `note`, whether it has `tag`.
    pub fn tagged(&self, note: &Note, tag: &NamePattern) -> Vec<bool> {
        let names = self.members(note, tag);
        let is_markdown = note.document.org().is_none();
        let fits = |tag: &str, name: &NamePattern| match name {
            NamePattern::Exact(name) if is_markdown => names::is_kind_of(tag, name),
            NamePattern::Exact(name) => names::plain(name) == names::plain(tag),
            pattern => pattern.matches(tag),
        };
        let tags = note.document.tag_index().iter();
        let found = tags.filter(|(tag, _)| names.iter().any(|name| fits(tag, name)));
        mark_nodes(note, found.map(|(tag, nodes)| (nodes, self.inherits(tag))))
    }

    /// For each node of `note`, whether it is in a tree with the archive tag.
    pub fn archived(&self, note: &Note) -> Vec<bool> {
        let tags = note.document.org().map(|_| note.document.tag_index()).into_iter().flatten();
        let found = tags.filter(|(tag, _)| **tag == *self.options.archive_tag);
        mark_nodes(note, found.map(|(_, nodes)| (nodes, true)))
    }

    /// Each node's value of the property with the upper-case `key`.
    /// An inherited value is shared, since a long one can be inherited by many nodes.
    pub fn values(&self, note: &Note, key: &str) -> Vec<Option<Rc<str>>> {
        let document = &note.document;
        let inherited = key == "CATEGORY" || self.properties.iter().any(|other| other == key);
        let mut values: Vec<Option<Rc<str>>> = Vec::new();
        for node in document.outline.nodes() {
            let above = || match node {
                NodeIndex::FILE => file_property(note, key).map(Rc::from),
                _ => values[document.heading(node).parent].clone(),
            };
            let value = document.property(node, key).map(Rc::from);
            values.push(value.or_else(|| (inherited || !node.is_heading()).then(above)?));
        }
        values
    }

    /// The priority of an entry of `note` that has no cookie.
    pub fn default_priority<'a>(&'a self, note: &'a Note) -> &'a str {
        let own = note.document.org().and_then(|org| org.settings.priorities());
        own.map_or(&self.options.default_priority, |(_, default)| default)
    }
}

/// For each node of `note`, whether it is in one of the `lists`. A list whose flag is set covers
/// the subtrees of its nodes too.
fn mark_nodes<'a>(
    note: &Note,
    lists: impl Iterator<Item = (&'a Vec<NodeIndex>, bool)>,
) -> Vec<bool> {
    let outline = &note.document.outline;
    let mut has = vec![false; outline.nodes().len()];
    for (nodes, inherited) in lists {
        let mut filled = NodeIndex::FILE;
        for &node in nodes {
            if node >= filled {
                filled = if inherited { outline[node].after } else { node + 1 };
                has[node.0..filled.0].fill(true);
            }
        }
    }
    has
}

/// The value that `#+property:` lines give `key`. For the category, a `#+category:` line comes
/// before those, and the file's name after them.
fn file_property<'a>(note: &'a Note, key: &str) -> Option<Cow<'a, str>> {
    let settings = &note.document.org()?.settings;
    let value = |line: &'a str| {
        let rest = strip_prefix_ignore_case(line, key).filter(|rest| rest.starts_with(BLANKS));
        rest.map(str::trim_start)
    };
    let set = settings.values("PROPERTY").filter_map(value).last();
    match key {
        "CATEGORY" => {
            Some(settings.values("CATEGORY").last().or(set).map_or(note.stem(), Cow::from))
        }
        _ => set.map(Cow::from),
    }
}

/// The name under which the agenda lists a node.
pub fn category(note: &Note, node: NodeIndex) -> Cow<'_, str> {
    let mut upwards = note.document.outline.lineage(node).chain([NodeIndex::FILE]);
    let set = upwards.find_map(|node| note.document.property(node, "CATEGORY"));
    set.or_else(|| file_property(note, "CATEGORY")).unwrap_or_default()
}
