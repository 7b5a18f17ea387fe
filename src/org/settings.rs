//! The settings that a file's `#+key:` lines and its setup files make, such as its TODO keywords.

use std::collections::HashMap;
use std::sync::Arc;

use super::keywords::{self, Keyword};
use super::sections::{self, Config};
use crate::text::{BLANKS, Outline};

/// The keys that are settings. Nothing else is taken from a setup file.
const SETTINGS: [&str; 11] = [
    "TODO",
    "SEQ_TODO",
    "TYP_TODO",
    "FILETAGS",
    "TAGS",
    "CATEGORY",
    "PRIORITIES",
    "PROPERTY",
    "STARTUP",
    "ARCHIVE",
    "LINK",
];

/// Supplies the files that `#+setupfile:` lines name.
pub trait SetupReader {
    /// Calls `visit` with the text of the file `name`, unless that file is remote, is missing or
    /// has been read already.
    fn read(&mut self, name: &str, visit: &mut dyn FnMut(&str, &mut dyn SetupReader));
}

/// A reader that ignores all setup files.
impl SetupReader for () {
    fn read(&mut self, _: &str, _: &mut dyn FnMut(&str, &mut dyn SetupReader)) {}
}

/// The TODO keywords in force in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Todo {
    /// In Org's order, as `org-todo-keywords-1` has them.
    pub all: Vec<String>,
    /// Each keyword and whether it is a done one. They are sorted for a binary search, because a
    /// file may set thousands and each headline needs a look-up.
    sorted: Vec<(String, bool)>,
}

impl Todo {
    fn new(sequences: Vec<Vec<&str>>) -> Self {
        let mut sorted = Vec::new();
        for words in sequences {
            let bar = words.iter().position(|word| *word == "|");
            for (index, word) in words.iter().enumerate().filter(|(_, word)| **word != "|") {
                let keyed = word.split_once('(').filter(|_| word.ends_with(')'));
                let name = keyed.map_or(*word, |(name, _)| name);
                sorted.push((name.to_owned(), index >= bar.unwrap_or(words.len() - 1)));
            }
        }
        // If no keyword is marked as done, the last one is.
        let has_done = sorted.iter().any(|(_, done)| *done);
        if !has_done && let Some((_, done)) = sorted.last_mut() {
            *done = true;
        }
        let all = sorted.iter().map(|(name, _)| name.clone()).collect();
        sorted.sort_unstable();
        Self { all, sorted }
    }

    pub fn contains(&self, word: &str) -> bool {
        !word.is_empty() && self.sorted.binary_search_by_key(&word, |(name, _)| name).is_ok()
    }

    pub fn is_done(&self, word: &str) -> bool {
        self.sorted.binary_search_by_key(&(word, true), |(name, done)| (name, *done)).is_ok()
    }
}

/// What a file's own lines and its setup files set.
#[derive(Clone, Debug, Default)]
pub struct FileSettings {
    pub todo: Todo,
    lines: Vec<(&'static str, String)>,
    global_abbreviations: Arc<[(String, String)]>,
}

impl FileSettings {
    pub(super) fn collect(
        text: &str,
        outline: &Outline,
        config: &Config,
        setup: &mut dyn SetupReader,
    ) -> Self {
        let global_abbreviations = config.link_abbreviations.clone();
        let mut settings = Self { global_abbreviations, ..Self::default() };
        settings.gather(text, outline, setup);
        let own = ["TYP_TODO", "TODO", "SEQ_TODO"].into_iter().flat_map(|key| settings.values(key));
        let mut sequences: Vec<Vec<&str>> =
            own.map(|value| value.split_ascii_whitespace().collect()).collect();
        if sequences.is_empty() {
            let global = config.todo_sequences.iter();
            sequences.extend(global.map(|words| words.iter().map(String::as_str).collect()));
        }
        settings.todo = Todo::new(sequences);
        settings
    }

    fn gather(&mut self, text: &str, outline: &Outline, setup: &mut dyn SetupReader) {
        let wanted = |key: &str| setting(key).is_some() || key.eq_ignore_ascii_case("SETUPFILE");
        for Keyword { key, value, .. } in keywords::find(text, outline, wanted) {
            match setting(key) {
                Some(key) => self.lines.push((key, value.to_owned())),
                None => setup.read(value.trim_matches('"'), &mut |text, setup| {
                    self.gather(text, &sections::outline(text, &Config::default(), None).0, setup);
                }),
            }
        }
    }

    /// The key and value of every setting, in order.
    pub fn lines(&self) -> &[(&'static str, String)] {
        &self.lines
    }

    /// The values of the setting `key`, given in upper case, in order.
    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter(move |(name, _)| *name == key).map(|(_, value)| value.as_str())
    }

    /// The lowest and the default priority, if the file sets them.
    pub fn priorities(&self) -> Option<(&str, &str)> {
        let mut words = self.values("PRIORITIES").next()?.split_whitespace().skip(1);
        words.next().zip(words.next())
    }

    /// The replacement of each link abbreviation. The file's first one for a key counts.
    pub fn link_abbreviations(&self) -> HashMap<&str, &str> {
        let own = self.values("LINK").filter_map(|line| match line.strip_prefix('"') {
            Some(rest) => rest.split_once('"'),
            None => line.split_once(BLANKS),
        });
        let global = self.global_abbreviations.iter().map(|(key, value)| (&**key, &**value));
        let all: Vec<_> = own.map(|(key, value)| (key, value.trim())).chain(global).collect();
        all.into_iter().rev().collect()
    }

    pub fn file_tags(&self) -> impl Iterator<Item = &str> {
        self.values("FILETAGS").flat_map(split_tags)
    }
}

fn setting(key: &str) -> Option<&'static str> {
    SETTINGS.into_iter().find(|name| name.eq_ignore_ascii_case(key))
}

/// The tags in the value of a `#+filetags:` line.
pub fn split_tags(value: &str) -> impl Iterator<Item = &str> {
    value.split([' ', '\t', ':']).filter(|tag| !tag.is_empty())
}
