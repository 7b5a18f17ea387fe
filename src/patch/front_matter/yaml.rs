//! Changing one field of YAML front matter at a time, in the text as it is written.
//!
//! yaml-edit tells where each key and value is, and the edits are made here,
//! so nothing else can be reformatted. The result of each is parsed again and
//! must hold exactly the values intended.

use std::ops::Range;

use serde_json::{Map, Value};
use yaml_edit::{Mapping, Sequence, YamlNode};

use super::fields::Fields;
use super::render;
use crate::document::Document;
use crate::error::{Code, Result};
use crate::markdown::Details;
use crate::markdown::front_matter::{self, key_text, value_of};
use crate::patch::Plan;
use crate::text::{self, Edit, clip, line_end, line_start, names};

/// How much YAML one call may parse in all.
const WORK_BYTES: usize = 512 << 10;

pub(super) struct Yaml<'a> {
    document: &'a Document,
    /// Where the YAML was, if there was any.
    range: Option<Range<usize>>,
    text: String,
    mapping: Option<Mapping>,
    values: Map<String, Value>,
    parsed_bytes: usize,
}

impl<'a> Yaml<'a> {
    pub(super) fn new(document: &'a Document, details: &Details) -> Result<Self> {
        let (range, rest) = (details.yaml(), &document.text[document.outline.root().meta_end..]);
        if details.has_toml {
            return Err(front_matter::is_toml());
        }
        if range.is_none() && rest.lines().next().is_some_and(|line| line.trim_end() == "---") {
            return Err(Code::FrontmatterError
                .error("The `---` on line 1 opens front matter that nothing closes")
                .suggest(["Add the closing `---` below the last field first"]));
        }
        let text = document.text[range.clone().unwrap_or_default()].to_owned();
        let mapping = front_matter::tree(&text)?;
        let values = mapping.as_ref().map(front_matter::fields).unwrap_or_default();
        Ok(Self { document, range, text, mapping, values, parsed_bytes: 0 })
    }

    /// `key` as the note spells it. Obsidian takes keys in any case for one property.
    fn spelling(&self, key: &str) -> String {
        let keys = || self.values.keys();
        let own =
            keys().find(|own| *own == key).or_else(|| keys().find(|own| names::same(own, key)));
        own.map_or(key, String::as_str).into()
    }
}

impl Fields for Yaml<'_> {
    fn get(&self, key: &str) -> Option<Value> {
        self.values.get(&self.spelling(key)).cloned()
    }

    fn put(&mut self, key: &str, value: Option<Value>) -> Result<()> {
        if value.as_ref().is_some_and(|value| value.to_string().len() > front_matter::YAML_BYTES) {
            return Err(front_matter::too_large());
        }
        let key = &self.spelling(key);
        let mut writer = Writer { yaml: &self.text, edits: Vec::new() };
        match (&self.mapping, &value) {
            (Some(mapping), Some(value)) => writer.set(mapping, key, value),
            (Some(mapping), None) => writer.remove(mapping, key),
            (None, Some(value)) => {
                writer.insert(self.text.len(), render::field(key, value, 0) + "\n")
            }
            (None, None) => {}
        }
        writer.edits.sort_by_key(|edit| edit.range.start);
        let text = text::apply(&self.text, &writer.edits);
        self.parsed_bytes += text.len();
        if self.parsed_bytes > WORK_BYTES {
            return Err(Code::LimitExceeded
                .error("These are too many changes for one call to front matter of this size"));
        }
        match value {
            Some(value) => self.values.insert(key.into(), value),
            None => self.values.shift_remove(key),
        };
        let values = |tree: Option<&Mapping>| tree.map(front_matter::fields).unwrap_or_default();
        self.mapping = match front_matter::tree(&text) {
            Ok(mapping) if values(mapping.as_ref()) == self.values => mapping,
            Err(error) if error.code == Code::LimitExceeded => return Err(error),
            _ => {
                let problem =
                    "cannot be changed without breaking the YAML around it, such as an alias";
                let error = Code::FrontmatterError.error(format!("`{}` {problem}", clip(key, 80)));
                return Err(error.suggest(["Ask the user to change this field"]));
            }
        };
        self.text = text;
        Ok(())
    }

    fn plan(&self) -> Plan {
        let (text, start) = (&self.document.text, self.document.outline.root().meta_end);
        let edit = match self.range.clone() {
            Some(range) if text[range.clone()] != self.text => {
                Edit::replace(range, &self.text).trimmed(text)
            }
            None if !self.text.is_empty() => {
                Edit::insert(start, format!("---\n{}---\n", self.text))
            }
            _ => return Plan::new(self.document, Vec::new()),
        };
        Plan::new(self.document, vec![edit])
    }
}

struct Writer<'a> {
    yaml: &'a str,
    edits: Vec<Edit>,
}

fn start_of(node: &YamlNode) -> usize {
    node.byte_range().start as usize
}

impl Writer<'_> {
    fn insert(&mut self, offset: usize, text: String) {
        self.edits.push(Edit::insert(offset, text));
    }

    /// The offset after the last character of `node`. The range that yaml-edit gives for a block
    /// collection would include the comments after it.
    fn end_of(&self, node: &YamlNode) -> usize {
        let last = match node {
            YamlNode::Mapping(mapping) if !mapping.is_flow_style() => {
                mapping.iter().last().map(|(_, value)| value)
            }
            YamlNode::Sequence(list) if !list.is_flow_style() => list.last(),
            _ => None,
        };
        match last {
            Some(last) => self.end_of(&last),
            None => self.yaml[..node.byte_range().end as usize].trim_ascii_end().len(),
        }
    }

    /// The end of the line that holds `offset`, short of its newline.
    fn rest_of_line(&self, offset: usize) -> usize {
        self.yaml[..line_end(self.yaml, offset)].trim_end_matches(['\r', '\n']).len().max(offset)
    }

    /// The offset of the newline that ends `node`'s last line. Any CR before it stays on that line.
    fn newline_after(&self, node: &YamlNode) -> usize {
        line_end(self.yaml, self.end_of(node)) - 1
    }

    fn column(&self, offset: usize) -> usize {
        offset - line_start(self.yaml, offset)
    }

    fn quote_of(&self, node: &YamlNode) -> Option<char> {
        self.yaml[start_of(node)..].chars().next().filter(|c| matches!(c, '"' | '\''))
    }

    fn set(&mut self, mapping: &Mapping, key: &str, new: &Value) {
        let entries: Vec<_> = mapping.iter().collect();
        let flow = mapping.is_flow_style();
        if let Some((key, old)) = entries.iter().find(|(found, _)| key_text(found) == key) {
            return self.change(key, old, new, flow);
        }
        let last = entries.last();
        if !flow && let Some((last, value)) = last {
            let indent = self.column(start_of(last));
            let line = format!("\n{}{}", " ".repeat(indent), render::field(key, new, indent));
            return self.insert(self.newline_after(value), line);
        }
        let quote = last.and_then(|(last, _)| self.quote_of(last));
        let field = render::inline_field(key, new, quote);
        match last {
            Some((_, value)) => self.insert(self.end_of(value), format!(", {field}")),
            None => self.insert(mapping.byte_range().start as usize + 1, field),
        }
    }

    /// Turns `old`, the value of `key`, into `new`, keeping what they share as it is written.
    fn change(&mut self, key: &YamlNode, old: &YamlNode, new: &Value, in_flow: bool) {
        match (old, value_of(old), new) {
            (_, value, _) if value == *new => {}
            (YamlNode::Mapping(mapping), Value::Object(fields), Value::Object(wanted))
                if !fields.is_empty() && fields.keys().all(|key| wanted.contains_key(key)) =>
            {
                // New keys go last, so that they follow any text added to the last old key.
                let (known, added): (Vec<_>, Vec<_>) =
                    wanted.iter().partition(|(key, _)| fields.contains_key(*key));
                let changed = known.into_iter().filter(|(key, value)| fields[*key] != **value);
                changed.chain(added).for_each(|(key, value)| self.set(mapping, key, value));
            }
            (YamlNode::Sequence(list), Value::Array(items), Value::Array(wanted))
                if !items.is_empty()
                    && (wanted.starts_with(&items) || wanted.ends_with(&items)) =>
            {
                match wanted.strip_prefix(&items[..]) {
                    Some(more) => self.extend(list, more, false),
                    None => self.extend(list, &wanted[..wanted.len() - items.len()], true),
                }
            }
            _ => self.rewrite(key, old, new, in_flow),
        }
    }

    fn extend(&mut self, list: &Sequence, more: &[Value], first: bool) {
        let Some(next_to) = (if first { list.first() } else { list.last() }) else { return };
        let (quote, start) = (self.quote_of(&next_to), list.byte_range().start as usize);
        let dash = self.yaml.len() - self.yaml[start..].trim_ascii_start().len();
        let indent = self.column(dash);
        let (gap, ends) = match list.is_flow_style() {
            true => (", ".into(), [start_of(&next_to), self.end_of(&next_to)]),
            false => (format!("\n{}", " ".repeat(indent)), [dash, self.newline_after(&next_to)]),
        };
        let written = more.iter().map(|item| match list.is_flow_style() {
            true => render::inline(item, quote, true),
            false => render::item(item, quote, indent),
        });
        let text = written.map(|item| if first { item + &gap } else { format!("{gap}{item}") });
        self.insert(ends[usize::from(!first)], text.collect());
    }

    /// Writes `new` in place of all of `old`. A comment on the key's line stays.
    fn rewrite(&mut self, key: &YamlNode, old: &YamlNode, new: &Value, in_flow: bool) {
        let key_end = self.end_of(key);
        let colon = self.yaml[key_end..].find(':').map_or(key_end, |at| key_end + at + 1);
        let (start, end) = (start_of(old), self.end_of(old));
        let is_empty = end <= start;
        let (indent, line_rest) = (self.column(start_of(key)), self.rest_of_line(colon));
        let first_quote = |list: &Sequence| self.quote_of(&list.first()?);
        let (was_flow, quote) = match old {
            YamlNode::Sequence(list) => {
                (list.is_flow_style() && !list.is_empty(), first_quote(list))
            }
            YamlNode::Mapping(mapping) => (mapping.is_flow_style() && !mapping.is_empty(), None),
            _ => (false, self.quote_of(old).filter(|_| new.is_string())),
        };
        let written = match new {
            Value::Null if !in_flow => String::new(),
            _ if in_flow || was_flow || new.is_string() => {
                format!(" {}", render::inline(new, quote, in_flow))
            }
            _ => render::after_mark(new, indent),
        };
        let one_line = !written.is_empty() && !written.contains('\n');
        if in_flow || one_line && !is_empty && end <= line_rest {
            let range = if is_empty { colon..colon } else { start..end };
            return self.edits.push(Edit::replace(range, &written[usize::from(!is_empty)..]));
        }
        let comment = if is_empty || start >= line_rest { colon } else { end.min(line_rest) };
        let comment = &self.yaml[comment..line_rest];
        let comment = if comment.trim_ascii_start().starts_with('#') { comment } else { "" };
        let (first, others) = written.split_at(written.find('\n').unwrap_or(written.len()));
        let end = if is_empty { line_rest } else { self.rest_of_line(end) };
        self.edits.push(Edit::replace(colon..end, format!("{first}{comment}{others}")));
    }

    fn remove(&mut self, mapping: &Mapping, key: &str) {
        let entries: Vec<_> = mapping.iter().collect();
        let Some(index) = entries.iter().position(|(found, _)| key_text(found) == key) else {
            return;
        };
        let (start, end) = (start_of(&entries[index].0), self.end_of(&entries[index].1));
        let range = match (entries.get(index + 1), index.checked_sub(1)) {
            _ if !mapping.is_flow_style() => line_start(self.yaml, start)..line_end(self.yaml, end),
            (Some((next, _)), _) => start..start_of(next),
            (None, Some(previous)) => self.end_of(&entries[previous].1)..end,
            (None, None) => start..end,
        };
        self.edits.push(Edit::replace(range, ""));
    }
}
