//! Changing a note's fields: YAML front matter in Markdown, `#+key:` lines in Org.

mod keywords;
mod render;
mod yaml;

pub use keywords::keywords;
use serde_json::{Map, Value};

use super::{Placement, Plan};
use crate::document::Document;
use crate::error::{Code, Result, invalid};
use crate::markdown::front_matter::{items, scalar_text};
use crate::text::clip;

const MOST_CHANGES: usize = 200;
/// The fields that are lists of distinct names, even when written as one word.
const LISTS: [&str; 6] = ["tags", "tag", "aliases", "alias", "cssclasses", "filetags"];

/// What to do to the fields, in the order in which it is done.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub set: Map<String, Value>,
    /// Items for the end of each list. A field that is no list becomes one.
    pub append: Map<String, Value>,
    /// Items for the start of each list.
    pub prepend: Map<String, Value>,
    pub remove: Vec<String>,
    /// As `set`, but objects are merged key by key, and lists gain what they lack.
    pub merge: Map<String, Value>,
}

/// A note's fields as values, and as the text that is being made of them.
trait Fields {
    fn get(&self, key: &str) -> Option<Value>;
    /// Gives `key` a value that differs from the one it has; `None` removes it.
    fn put(&mut self, key: &str, value: Option<Value>) -> Result<()>;
    fn plan(&self) -> Plan;
}

fn fields(document: &Document) -> Result<Box<dyn Fields + '_>> {
    Ok(match document.markdown() {
        Some(details) => Box::new(yaml::Yaml::new(document, details)?),
        None => Box::new(keywords::Keywords::new(document)),
    })
}

/// The names of the fields, in order. Org's are in lower case.
pub fn names(document: &Document) -> Result<Vec<String>> {
    Ok(match document.markdown() {
        Some(details) => details.fields(&document.text)?.keys().cloned().collect(),
        None => keywords::Keywords::new(document).names(),
    })
}

/// Makes `changes`, and the front matter itself if there is none.
pub fn plan(document: &Document, changes: &Changes) -> Result<Plan> {
    let Changes { set, append, prepend, remove, merge } = changes;
    match set.len() + append.len() + prepend.len() + remove.len() + merge.len() {
        0 => return Err(invalid("`changes` needs one of set, append, remove and merge")),
        1..=MOST_CHANGES => {}
        _ => {
            let message = format!("One call may change up to {MOST_CHANGES} fields");
            return Err(Code::LimitExceeded.error(message));
        }
    }
    let (mut fields, mut count, mut idle) = (fields(document)?, 0, Vec::new());
    let mut change = |key: &str, new: &dyn Fn(Option<&Value>) -> Option<Value>| {
        if key.trim().is_empty() {
            return Err(invalid("A field needs a name"));
        }
        let old = fields.get(key);
        let new = new(old.as_ref());
        if new != old {
            fields.put(key, new)?;
        }
        if fields.get(key) == old {
            idle.push(format!("`{}`", clip(key, 40)));
        } else {
            count += 1;
        }
        Ok(())
    };
    for (key, value) in set {
        change(key, &|_| Some(value.clone()))?;
    }
    for (more, first) in [(append, false), (prepend, true)] {
        for (key, value) in more {
            change(key, &|old| Some(extended(key, old, value, first, is_list(key))))?;
        }
    }
    for key in remove {
        change(key, &|_| None)?;
    }
    for (key, value) in merge {
        change(key, &|old| Some(merged(key, old, value)))?;
    }
    let warning = format!("Nothing had to change for {}", clip(&idle.join(", "), 1_000));
    let warnings = (!idle.is_empty()).then_some(warning).into_iter().collect();
    Ok(Plan { count, warnings, ..fields.plan() })
}

/// Replaces the field `key` with `content`, or adds `content` at the start or end of its list or text.
pub fn plan_field(
    document: &Document,
    key: &str,
    placement: Placement,
    content: &str,
) -> Result<Plan> {
    let (mut changes, mut value) = (Changes::default(), value_of(content));
    let first = matches!(placement, Placement::Before | Placement::Start);
    let mut adds = placement != Placement::Replace;
    if adds {
        super::place::ensure_content(content)?;
    }
    if adds && !is_list(key) && !value.is_array() {
        match fields(document)?.get(key) {
            None | Some(Value::Null) => adds = false,
            Some(Value::String(old)) => {
                value = if first { format!("{content}{old}") } else { old + content }.into();
                adds = false;
            }
            Some(_) => {}
        }
    }
    let change = match (adds, first) {
        (false, _) => &mut changes.set,
        (true, false) => &mut changes.append,
        (true, true) => &mut changes.prepend,
    };
    change.insert(key.into(), value);
    plan(document, &changes)
}

/// `content` as JSON if it is a list, number or boolean, and otherwise as text.
fn value_of(content: &str) -> Value {
    let text = content.strip_suffix('\n').filter(|line| !line.contains('\n')).unwrap_or(content);
    let is_meant = |value: &Value| match value {
        // `[[2031]]` is a link, and `1.10` would lose a digit.
        Value::Array(_) => !(text.starts_with("[[") && text.ends_with("]]")) || text.contains(','),
        Value::Number(number) => number.to_string() == text.trim(),
        other => other.is_boolean(),
    };
    serde_json::from_str(text).ok().filter(is_meant).unwrap_or_else(|| text.into())
}

fn is_list(key: &str) -> bool {
    LISTS.iter().any(|list| list.eq_ignore_ascii_case(key))
}

/// The list `old` with the items of `more`; with only those that it lacks, if `distinct`.
fn extended(key: &str, old: Option<&Value>, more: &Value, first: bool, distinct: bool) -> Value {
    let mut list = match old {
        // Older notes have `tags: a, b`.
        Some(Value::String(tags)) if key.eq_ignore_ascii_case("tags") => {
            tags.split([',', ' ']).filter(|tag| !tag.is_empty()).map(Value::from).collect()
        }
        old => old.map(items).unwrap_or_default().to_vec(),
    };
    let text = |item: &Value| scalar_text(item).unwrap_or_else(|| item.to_string());
    let mut seen: std::collections::HashSet<String> = list.iter().map(text).collect();
    let new: Vec<_> =
        items(more).iter().filter(|item| !distinct || seen.insert(text(item))).cloned().collect();
    if let Some(old) = old.filter(|_| new.is_empty()) {
        return old.clone();
    }
    let at = if first { 0 } else { list.len() };
    list.splice(at..at, new);
    list.into()
}

/// serde_json refuses deep nesting in a request, which bounds this recursion.
fn merged(key: &str, old: Option<&Value>, new: &Value) -> Value {
    match (old, new) {
        (Some(Value::Object(old)), Value::Object(new)) => {
            let mut both = old.clone();
            both.extend(new.iter().map(|(key, new)| (key.clone(), merged(key, old.get(key), new))));
            both.into()
        }
        (Some(old), Value::Array(_)) if !old.is_object() => {
            extended(key, Some(old), new, false, true)
        }
        _ => new.clone(),
    }
}
