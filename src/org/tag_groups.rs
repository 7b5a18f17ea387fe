//! Expanding a group tag into its members, by a file's `#+tags:` lines and the user's settings.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::FileSettings;
use super::matcher::NamePattern;

/// A group tag stands for at most so many others.
const MOST_MEMBERS: usize = 500;
/// At most so many of those are `{regexp}`s, each of which has to be compiled.
const MOST_PATTERNS: usize = 16;

/// The user's settings. Each group is its tag followed by its members.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TagGroups {
    /// `org-group-tags`.
    enabled: bool,
    /// Those of `org-tag-alist`, which a file's own `#+tags:` lines replace.
    global: Vec<Vec<String>>,
    /// Those of `org-tag-persistent-alist`.
    persistent: Vec<Vec<String>>,
    /// All the tags of those two options.
    global_tags: Vec<String>,
    persistent_tags: Vec<String>,
}

/// The tags and patterns in a group and in the groups within it.
#[derive(Debug, Default)]
pub struct Members {
    pub names: Vec<NamePattern>,
    /// Whether members are missing, because there are too many or only Emacs can run their pattern.
    pub incomplete: bool,
}

impl TagGroups {
    /// The tags that the user has listed for `file`, and any `{regexp}`s among them.
    pub fn listed<'a>(&'a self, file: &'a FileSettings) -> Vec<&'a str> {
        let mut listed: Vec<&str> =
            file.values("TAGS").flat_map(str::split_whitespace).map(without_key).collect();
        if file.values("TAGS").next().is_none() {
            listed.extend(self.global_tags.iter().map(String::as_str));
        }
        listed.retain(|word| !["[", "]", "{", "}", ":", "\\n"].contains(word));
        listed.extend(self.persistent_tags.iter().map(String::as_str));
        listed
    }

    /// What `tag` stands for in `file`, apart from itself.
    pub fn members(&self, file: &FileSettings, tag: &str) -> Members {
        let mut members = Members::default();
        if !self.enabled {
            return members;
        }
        let mut groups = written_groups(file);
        let global = file.values("TAGS").next().is_none().then_some(&self.global);
        for group in self.persistent.iter().chain(global.into_iter().flatten()) {
            if let Some((name, tags)) = group.split_first() {
                groups.entry(name).or_default().extend(tags.iter().map(String::as_str));
            }
        }
        let (mut waiting, mut seen) = (vec![tag], HashSet::from([tag]));
        let mut patterns = 0;
        while let Some(group) = waiting.pop() {
            for member in
                groups.remove(group).into_iter().flatten().filter(|member| seen.insert(member))
            {
                if members.names.len() == MOST_MEMBERS {
                    return Members { incomplete: true, ..members };
                }
                let is_pattern = member.starts_with('{');
                patterns += usize::from(is_pattern);
                if (!is_pattern || patterns <= MOST_PATTERNS)
                    && let Ok(name) = NamePattern::parse(member)
                {
                    members.names.push(name);
                } else {
                    members.incomplete = true;
                }
                waiting.push(member);
            }
        }
        members
    }
}

/// The groups on the `#+tags:` lines of `file`.
fn written_groups(file: &FileSettings) -> HashMap<&str, Vec<&str>> {
    let mut groups: HashMap<&str, Vec<&str>> = HashMap::new();
    let (mut last, mut group) = (None, None);
    for word in file.values("TAGS").flat_map(str::split_whitespace).map(without_key) {
        match (word, group) {
            ("[" | "{" | "]" | "}", _) => (last, group) = (None, None),
            (":", _) => group = group.or(last),
            (_, Some(group)) => groups.entry(group).or_default().push(word),
            (_, None) => last = Some(word),
        }
    }
    groups
}

/// A word of a `#+tags:` line without its selection key, such as the `(w)` of `work(w)`.
fn without_key(word: &str) -> &str {
    word.strip_suffix(')').and_then(|word| word.rsplit_once('(')).map_or(word, |(tag, _)| tag)
}
