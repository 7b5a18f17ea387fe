//! The tags and properties that a node has, with those it gets from above.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use regex::Regex;

use super::slot;
use crate::editor::settings::TagOptions;
use crate::error::Result;
use crate::index::{Note, Workspace};
use crate::org::matcher::Name;
use crate::org::regexp;
use crate::org::tag_groups::TagGroups;
use crate::text::{BLANKS, strip_prefix_ignore_case};

/// Each tag of a note, with the slots of the nodes that have it as their own.
pub(super) type Bearers = Box<[(Box<str>, Vec<u32>)]>;

pub(super) struct Inheritance {
    options: TagOptions,
    groups: TagGroups,
    matching: Option<Regex>,
    /// Those of the properties asked about that are inherited.
    properties: Vec<String>,
}

impl Inheritance {
    /// The settings, as they bear on the properties with these upper-case `keys`.
    pub fn new(workspace: &Workspace, keys: &[&str]) -> Result<Self> {
        let (options, properties) = workspace.editor.inheritance(keys)?;
        let matching = options.inherit_matching.as_deref();
        let matching = matching.map(|pattern| regexp::compile(pattern, true)).transpose()?;
        Ok(Self { options, groups: workspace.settings.tag_groups.clone(), matching, properties })
    }

    fn inherits(&self, tag: &str) -> bool {
        let TagOptions { inherit_all, inherit_listed, inherit_never, .. } = &self.options;
        let among = |tags: &[String]| tags.iter().any(|other| other == tag);
        let matches = self.matching.as_ref().is_some_and(|pattern| pattern.is_match(tag));
        (*inherit_all || matches || among(inherit_listed)) && !among(inherit_never)
    }

    /// `tag` and, if it names a group in `note`, all that is in that group.
    fn members(&self, note: &Note, tag: &Name) -> Vec<Name> {
        let mut names = vec![tag.clone()];
        if let (Name::Is(tag), Some(org)) = (tag, note.document.org()) {
            names.extend(self.groups.members(&org.settings, tag).names);
        }
        names
    }

    /// By slot, whether each node of `note` has `tag`.
    pub fn tagged(&self, note: &Note, tag: &Name) -> Vec<bool> {
        let names = self.members(note, tag);
        let is_markdown = note.document.org().is_none();
        // In Markdown tags have no case, and `a/b` is a kind of `a`.
        let fits = |tag: &str, name: &Name| match name {
            Name::Is(name) if is_markdown => {
                let tag = tag.to_lowercase();
                let rest = tag.strip_prefix(&name.trim_start_matches('#').to_lowercase());
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            name => name.fits(tag),
        };
        let bearers = note.bearers().iter();
        let found = bearers.filter(|(tag, _)| names.iter().any(|name| fits(tag, name)));
        spread(note, found.map(|(tag, slots)| (slots.as_slice(), self.inherits(tag))))
    }

    /// By slot, whether each node of `note` is in a tree with the archive tag.
    pub fn archived(&self, note: &Note) -> Vec<bool> {
        let bearers = note.document.org().map(|_| note.bearers()).into_iter().flatten();
        let found = bearers.filter(|(tag, _)| **tag == *self.options.archive_tag);
        spread(note, found.map(|(_, slots)| (slots.as_slice(), true)))
    }

    /// By slot, each node's value of the property with the upper-case `key`.
    /// An inherited value is shared, since a long one can have many heirs.
    pub fn values(&self, note: &Note, key: &str) -> Vec<Option<Rc<str>>> {
        let document = &note.document;
        let inherited = key == "CATEGORY" || self.properties.iter().any(|other| other == key);
        let mut values: Vec<Option<Rc<str>>> = Vec::new();
        for node in document.nodes() {
            let above = || match node {
                Some(_) => values[slot(document.heading(node).parent)].clone(),
                None => file_property(note, key).map(Rc::from),
            };
            let value = document.property(node, key).map(Rc::from);
            values.push(value.or_else(|| (inherited || node.is_none()).then(above)?));
        }
        values
    }

    /// The priority of an entry of `note` that has no cookie.
    pub fn default_priority<'a>(&'a self, note: &'a Note) -> &'a str {
        let line = note.document.org().and_then(|org| org.settings.values("PRIORITIES").next());
        let own = line.and_then(|line| line.split_whitespace().nth(2));
        own.unwrap_or(&self.options.default_priority)
    }
}

/// By slot, whether each node of `note` is in one of these lists, or is below one whose flag is set.
fn spread<'a>(note: &Note, lists: impl Iterator<Item = (&'a [u32], bool)>) -> Vec<bool> {
    let outline = &note.document.outline;
    let mut has = vec![false; outline.headings.len() + 1];
    for (slots, inherited) in lists {
        let mut filled = 0;
        for slot in slots.iter().map(|&slot| slot as usize) {
            let last = if inherited { outline.get(slot.checked_sub(1)).after } else { slot };
            if slot >= filled {
                filled = last + 1;
                has[slot..filled].fill(true);
            }
        }
    }
    has
}

/// By slot, whether each node of `note` is `marked` or is below one that is.
pub(super) fn within(note: &Note, marked: impl Fn(Option<usize>) -> bool) -> Vec<bool> {
    let mut inside = vec![marked(None)];
    for (index, heading) in note.document.outline.headings.iter().enumerate() {
        inside.push(inside[slot(heading.parent)] || marked(Some(index)));
    }
    inside
}

/// What `#+property:` lines, or for the category `#+category:` and the file's name, make `key`.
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

impl Note {
    fn bearers(&self) -> &Bearers {
        self.derived.tags.get_or_init(|| {
            self.parse_headlines();
            let mut bearers: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
            for node in self.document.nodes() {
                self.tags(node)
                    .for_each(|tag| bearers.entry(tag).or_default().push(slot(node) as u32));
            }
            bearers.into_iter().map(|(tag, slots)| (tag.into(), slots)).collect()
        })
    }

    /// A node's own tags.
    pub fn tags(&self, node: Option<usize>) -> impl Iterator<Item = &str> {
        let org = self.document.org();
        let of_file = org.filter(|_| node.is_none()).map(|org| org.settings.file_tags());
        let of_headline = org.and(node).map(|index| self.document.headline(index).tags());
        let of_markdown = self.marks().map(|marks| marks.tags(node));
        let of_org = of_headline.into_iter().flatten().chain(of_file.into_iter().flatten());
        of_org.chain(of_markdown.into_iter().flatten())
    }

    /// A node's own properties; for a Markdown file, its front matter.
    pub fn properties(&self, node: Option<usize>) -> Vec<(String, String)> {
        match (node, self.marks()) {
            (None, Some(marks)) => {
                marks.fields.iter().map(|(key, values)| (key.clone(), values.join(", "))).collect()
            }
            _ => self.document.properties(node),
        }
    }

    /// The name under which the agenda lists a node.
    pub fn category(&self, node: Option<usize>) -> Cow<'_, str> {
        let lineage = node.into_iter().flat_map(|index| self.document.outline.lineage(index));
        let mut nodes = lineage.map(Some).chain([None]);
        let set = nodes.find_map(|node| self.document.property(node, "CATEGORY"));
        set.or_else(|| file_property(self, "CATEGORY")).unwrap_or_default()
    }
}
