//! Treating an Org file's `#+key:` lines as fields. A list has one line for each item, except that
//! `#+filetags:` has all its tags on one line.

use std::collections::HashSet;

use serde_json::Value;

use super::fields::Fields;
use crate::document::Document;
use crate::error::{Code, Error, Result};
use crate::markdown::front_matter::{items, scalar_text};
use crate::org::keywords::{self, Keyword, is_affiliated};
use crate::org::{is_tag_char, split_tags};
use crate::patch::Plan;
use crate::patch::splice::{replace_lines, top};
use crate::text::{self, Edit, clip};

const FILE_TAGS: &str = "filetags";

/// Whether `key` describes the file, rather than a table or a block in it.
fn is_field(key: &str) -> bool {
    let closes = ["tblfm", "begin", "end"].iter().any(|word| {
        text::strip_prefix_ignore_case(key, word)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    });
    !is_affiliated(key) && !closes
}

/// The keyword lines above an Org file's first headline.
pub fn keywords(document: &Document) -> Vec<Keyword<'_>> {
    let end = document.org().map_or(0, |_| document.outline.root().own_end);
    keywords::find(&document.text[..end], &document.outline, is_field)
}

fn refusal(key: &str, problem: &str) -> Error {
    Code::FrontmatterError.error(format!("`#+{}:` cannot be written: {problem}", clip(key, 80)))
}

pub(super) struct Keywords<'a> {
    document: &'a Document,
    lines: Vec<Keyword<'a>>,
    /// Each changed key, with the value of each line that it is to have.
    changed: Vec<(String, Vec<String>)>,
}

impl<'a> Keywords<'a> {
    pub(super) fn new(document: &'a Document) -> Self {
        Self { document, lines: keywords(document), changed: Vec::new() }
    }

    pub(super) fn names(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let names = self.lines.iter().map(|line| line.key.to_lowercase());
        names.filter(|name| seen.insert(name.clone())).collect()
    }

    fn lines_of(&self, key: &str) -> impl Iterator<Item = &Keyword<'a>> {
        self.lines.iter().filter(move |line| line.key.eq_ignore_ascii_case(key))
    }
}

/// `key` without the `#+` and `:` around it.
fn bare(key: &str) -> &str {
    key.strip_prefix("#+").map_or(key, |key| key.trim_end_matches(':'))
}

/// The text after the colon on each of the lines that represent `value`.
fn line_values(key: &str, value: &Value) -> Result<Vec<String>> {
    let is_word = key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    if key.is_empty() || !is_word || !is_field(key) {
        return Err(refusal(key, "it is no keyword of a file"));
    }
    let values: Option<Vec<String>> = items(value).iter().map(scalar_text).collect();
    let values = values.ok_or_else(|| refusal(key, "Org's values are text, not objects"))?;
    if values.iter().any(|value| value.contains(['\n', '\r'])) {
        return Err(refusal(key, "a value is one line")
            .suggest(["Give a list, to have one line for each item"]));
    }
    if values.is_empty() {
        return Ok(vec![String::new()]);
    }
    if !key.eq_ignore_ascii_case(FILE_TAGS) {
        return Ok(values.iter().map(|value| value.trim_ascii().into()).collect());
    }
    let mut seen = HashSet::new();
    let tags: Vec<&str> =
        values.iter().flat_map(|v| split_tags(v)).filter(|t| seen.insert(*t)).collect();
    // Org allows a hyphen in a file tag, though not in a headline's tag.
    if let Some(tag) = tags.iter().find(|tag| !tag.chars().all(|c| is_tag_char(c) || c == '-')) {
        return Err(refusal(key, &format!("`{}` is no tag", clip(tag, 80))));
    }
    Ok(vec![if tags.is_empty() { String::new() } else { format!(":{}:", tags.join(":")) }])
}

impl Fields for Keywords<'_> {
    fn get(&self, key: &str) -> Option<Value> {
        let key = bare(key);
        let values: Vec<&str> = match self.changed.iter().find(|(k, _)| k.eq_ignore_ascii_case(key))
        {
            Some((_, values)) => values.iter().map(String::as_str).collect(),
            None => self.lines_of(key).map(|line| line.value).collect(),
        };
        match values[..] {
            [] => None,
            _ if key.eq_ignore_ascii_case(FILE_TAGS) => {
                Some(values.into_iter().flat_map(split_tags).collect())
            }
            [""] => Some(Value::Null),
            [only] => Some(only.into()),
            _ => Some(values.into()),
        }
    }

    fn put(&mut self, key: &str, value: Option<Value>) -> Result<()> {
        let key = bare(key);
        let values = value.map(|value| line_values(key, &value)).transpose()?.unwrap_or_default();
        match self.changed.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(key)) {
            Some((_, old)) => *old = values,
            None => self.changed.push((key.into(), values)),
        }
        Ok(())
    }

    fn plan(&self) -> Plan {
        let (text, top) = (&self.document.text, top(self.document));
        let line = |key: &str, value: &str| format!("{}\n", format!("#+{key}: {value}").trim_end());
        let (mut edits, mut added) = (Vec::new(), String::new());
        for (key, values) in &self.changed {
            let old: Vec<_> = self.lines_of(key).collect();
            let more = values.iter().skip(old.len());
            let more: String = more.map(|v| line(old.last().map_or(key, |l| l.key), v)).collect();
            for (index, old) in old.iter().enumerate() {
                edits.push(match values.get(index) {
                    None => Edit::replace(old.line.clone(), ""),
                    Some(value) if value.is_empty() || old.value.is_empty() => {
                        Edit::replace(old.line.clone(), line(old.key, value))
                    }
                    Some(value) => Edit::replace(text::range_in(text, old.value), value),
                });
            }
            match old.last() {
                Some(last) => edits.push(Edit::insert(last.line.end, more)),
                None => added += &more,
            }
        }
        edits.push(Edit::insert(top, added));
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));

        // The edits assume that every line ends in a newline. If the last one does not, they are
        // applied to a copy that has it, and `replace_lines` takes it off again.
        let end = self.lines.last().map_or(top, |last| last.line.end.max(top));
        let mut old = text[..end].to_owned();
        if !old.is_empty() && !old.ends_with('\n') {
            old.push('\n');
            for edit in edits.iter_mut().filter(|edit| edit.range.end == end) {
                let whole_lines = edit.text.is_empty() || edit.text.ends_with('\n');
                edit.range.start += usize::from(edit.range.is_empty());
                edit.range.end += usize::from(whole_lines);
            }
        }
        let plan = replace_lines(self.document, 0..end, &text::apply(&old, &edits));
        Plan::new(self.document, plan.edits.iter().map(|edit| edit.trimmed(text)).collect())
    }
}
