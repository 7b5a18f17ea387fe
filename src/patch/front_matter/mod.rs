//! Changing a note's fields: YAML front matter in Markdown, `#+key:` lines in Org.

mod fields;
mod keywords;
mod render;
mod yaml;

use fields::Fields;
pub use keywords::keywords;
use serde_json::{Map, Value};

use super::{Placement, Plan};
use crate::document::Document;
use crate::error::{Result, ensure_at_most, invalid};
use crate::markdown::front_matter::{items, scalar_text};
use crate::text::{clip, is_one_of, names};

const MOST_CHANGES: usize = 200;
/// The fields that are lists of distinct names, even when written as one word.
const LISTS: [&str; 6] = ["tags", "tag", "aliases", "alias", "cssclasses", "filetags"];

/// What to do to the fields, in the order in which it is done.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub set: Map<String, Value>,
    /// Items to add at the end of each list. A field that is not a list becomes one.
    pub append: Map<String, Value>,
    /// Items for the start of each list.
    pub prepend: Map<String, Value>,
    pub remove: Vec<String>,
    /// Like `set`, but objects are merged key by key, and a list gains the items that it lacks.
    pub merge: Map<String, Value>,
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

/// The first `most` fields, with their values.
pub fn values(document: &Document, most: usize) -> Result<Vec<(String, Value)>> {
    if let Some(details) = document.markdown() {
        let fields = details.fields(&document.text)?.iter().take(most);
        return Ok(fields.map(|(name, value)| (name.clone(), value.clone())).collect());
    }
    let keywords = keywords::Keywords::new(document);
    let names = keywords.names().into_iter().take(most);
    Ok(names.filter_map(|name| keywords.get(&name).map(|value| (name, value))).collect())
}

/// Plans `changes`. If the note has no front matter, it gets some.
pub fn plan(document: &Document, changes: &Changes) -> Result<Plan> {
    let Changes { set, append, prepend, remove, merge } = changes;
    let total = set.len() + append.len() + prepend.len() + remove.len() + merge.len();
    if total == 0 {
        return Err(invalid("`changes` needs one of set, append, remove and merge"));
    }
    ensure_at_most(total, "One call may change", MOST_CHANGES, "fields")?;
    let (mut fields, mut count, mut unchanged) = (fields(document)?, 0, Vec::new());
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
            unchanged.push(format!("`{}`", clip(key, 40)));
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
            change(key, &|old| Some(extended(key, old, value, first, is_one_of(key, &LISTS))))?;
        }
    }
    for key in remove {
        change(key, &|_| None)?;
    }
    for (key, value) in merge {
        change(key, &|old| Some(merged(key, old, value)))?;
    }
    let mut plan = Plan { count, ..fields.plan() };
    if !unchanged.is_empty() {
        plan.warnings
            .push(format!("Nothing had to change for {}", clip(&unchanged.join(", "), 1_000)));
    }
    Ok(plan)
}

/// Sets the field `key` to `content`, or adds `content` at the start or end of its list or text.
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
        super::splice::ensure_content(content)?;
    }
    if adds && !is_one_of(key, &LISTS) && !value.is_array() {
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
        // Keep `[[2031]]` as text because it is a link, and `1.10` because it would lose a digit.
        Value::Array(_) => !(text.starts_with("[[") && text.ends_with("]]")) || text.contains(','),
        Value::Number(number) => number.to_string() == text.trim(),
        other => other.is_boolean(),
    };
    serde_json::from_str(text).ok().filter(is_meant).unwrap_or_else(|| text.into())
}

/// Adds the items of `more` to the list `old`, at its start if `first` is true. With `distinct`,
/// items that it has already are left out.
fn extended(key: &str, old: Option<&Value>, more: &Value, first: bool, distinct: bool) -> Value {
    let mut list = match old {
        // Older notes have `tags: a, b`.
        Some(Value::String(tags)) if key.eq_ignore_ascii_case("tags") => {
            tags.split([',', ' ']).filter(|tag| !tag.is_empty()).map(Value::from).collect()
        }
        old => old.map(items).unwrap_or_default().to_vec(),
    };
    let text = |item: &Value| match scalar_text(item) {
        Some(tag) if is_one_of(key, &["tags", "tag"]) => names::folded(tag.trim_start_matches('#')),
        text => text.unwrap_or_else(|| item.to_string()),
    };
    let mut seen: std::collections::HashSet<String> = list.iter().map(text).collect();
    let new: Vec<_> =
        items(more).iter().filter(|item| !distinct || seen.insert(text(item))).cloned().collect();
    if new.is_empty()
        && let Some(old) = old
    {
        return old.clone();
    }
    let at = if first { 0 } else { list.len() };
    list.splice(at..at, new);
    list.into()
}

/// Merges `new` into `old`. serde_json refuses deep nesting, which bounds this recursion.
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
