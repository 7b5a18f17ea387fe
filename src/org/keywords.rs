//! A file's `#+key: value` lines, and the settings that they and its setup files make.

use std::ops::Range;

use super::Config;
use super::blocks::{self, Blocks};
use crate::text::{BLANKS, Outline, line_end, strip_prefix_ignore_case};

/// The keys that are settings. Nothing else is taken from a setup file.
const SETTINGS: [&str; 10] = [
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
];

/// Supplies the files that `#+setupfile:` lines name.
pub trait SetupReader {
    /// Calls `visit` with the text of the file `name`, unless it is remote, missing or read already.
    fn read(&mut self, name: &str, visit: &mut dyn FnMut(&str, &mut dyn SetupReader));
}

/// Follows no setup file.
impl SetupReader for () {
    fn read(&mut self, _: &str, _: &mut dyn FnMut(&str, &mut dyn SetupReader)) {}
}

/// The TODO keywords in force in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Todo {
    /// In Org's order, as `org-todo-keywords-1` has them.
    pub all: Vec<String>,
    /// Sorted, since every headline is looked up and a file may set thousands.
    done: Vec<String>,
    /// The indices of `all`, sorted by keyword.
    by_name: Vec<usize>,
}

impl Todo {
    fn new<'a>(sequences: impl Iterator<Item = Vec<&'a str>>) -> Self {
        let name = |word: &&str| match word.split_once('(') {
            Some((name, _)) if word.ends_with(')') => name.to_owned(),
            _ => (*word).to_owned(),
        };
        let mut todo = Self::default();
        for words in sequences {
            let first_done =
                words.iter().position(|word| *word == "|").unwrap_or(words.len().saturating_sub(1));
            todo.all.extend(words.iter().filter(|word| **word != "|").map(name));
            todo.done.extend(words[first_done..].iter().filter(|word| **word != "|").map(name));
        }
        if todo.done.is_empty() {
            todo.done.extend(todo.all.last().cloned());
        }
        todo.done.sort_unstable();
        todo.by_name = (0..todo.all.len()).collect();
        todo.by_name.sort_unstable_by_key(|&index| &todo.all[index]);
        todo
    }

    pub fn contains(&self, word: &str) -> bool {
        !word.is_empty()
            && self.by_name.binary_search_by_key(&word, |&index| &self.all[index]).is_ok()
    }

    pub fn is_done(&self, word: &str) -> bool {
        self.done.binary_search_by_key(&word, |keyword| keyword).is_ok()
    }
}

/// What a file's own lines and its setup files set.
#[derive(Clone, Debug, Default)]
pub struct FileSettings {
    pub todo: Todo,
    lines: Vec<(&'static str, String)>,
}

impl FileSettings {
    pub(super) fn collect(
        text: &str,
        outline: &Outline,
        config: &Config,
        setup: &mut dyn SetupReader,
    ) -> Self {
        let mut settings = Self::default();
        settings.gather(text, outline, setup);
        let own = ["TYP_TODO", "TODO", "SEQ_TODO"].into_iter().flat_map(|key| settings.values(key));
        let own: Vec<Vec<&str>> =
            own.map(|value| value.split_ascii_whitespace().collect()).collect();
        settings.todo = if own.is_empty() {
            Todo::new(
                config
                    .todo_sequences
                    .iter()
                    .map(|words| words.iter().map(String::as_str).collect()),
            )
        } else {
            Todo::new(own.into_iter())
        };
        settings
    }

    fn gather(&mut self, text: &str, outline: &Outline, setup: &mut dyn SetupReader) {
        let wanted = |key: &str| setting(key).is_some() || key.eq_ignore_ascii_case("SETUPFILE");
        for Keyword { key, value, .. } in find(text, outline, wanted) {
            match setting(key) {
                Some(key) => self.lines.push((key, value.to_owned())),
                None => setup.read(value.trim_matches('"'), &mut |text, setup| {
                    self.lines
                        .extend(super::parse(text, &Config::default(), setup).1.settings.lines);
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

    pub fn file_tags(&self) -> impl Iterator<Item = &str> {
        self.values("FILETAGS")
            .flat_map(|value| value.split([' ', '\t', ':']))
            .filter(|tag| !tag.is_empty())
    }
}

fn setting(key: &str) -> Option<&'static str> {
    SETTINGS.into_iter().find(|name| name.eq_ignore_ascii_case(key))
}

#[derive(Clone, Debug)]
pub struct Keyword<'a> {
    /// The whole line, with its newline.
    pub line: Range<usize>,
    pub key: &'a str,
    pub value: &'a str,
}

/// The key and value of a `#+key: value` line.
pub fn split_keyword(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.trim_start_matches(BLANKS).strip_prefix("#+")?.split_once(':')?;
    let plain = !key.is_empty() && !key.contains(BLANKS) && !key.eq_ignore_ascii_case("begin");
    plain.then(|| (key, value.trim_ascii()))
}

/// Whether `key` belongs to an element of the text, not to the file.
pub fn is_affiliated(key: &str) -> bool {
    let key = key.split('[').next().unwrap_or(key);
    ["NAME", "CAPTION", "HEADER", "PLOT", "RESULTS", "CALL"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(key))
        || strip_prefix_ignore_case(key, "ATTR_").is_some()
}

/// The keyword lines with a `wanted` key, anywhere in `text` but in verbatim blocks.
pub fn find<'a>(
    text: &'a str,
    outline: &Outline,
    wanted: impl Fn(&str) -> bool,
) -> Vec<Keyword<'a>> {
    let mut found = Vec::new();
    let mut scanned: (usize, Blocks) = Default::default();
    for at in memchr::memmem::find_iter(text.as_bytes(), b"#+") {
        let before = text[..at].trim_end_matches(BLANKS);
        if !before.is_empty() && !before.ends_with('\n') {
            continue;
        }
        let line = before.len()..line_end(text, at);
        let Some((key, value)) = split_keyword(&text[line.clone()]).filter(|(key, _)| wanted(key))
        else {
            continue;
        };
        if at >= scanned.0 {
            let section = &outline[outline.node_at(at)];
            scanned = (section.own_end, blocks::scan(text, section.line_end..section.own_end));
        }
        if !scanned.1.is_verbatim(at) {
            found.push(Keyword { line, key, value });
        }
    }
    found
}
