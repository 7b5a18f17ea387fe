//! The shorter ways in which callers write these tools' arguments. Each is
//! rewritten to the schema's shape; what is still wrong is left for its check.

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

const OPERATIONS: [&str; 4] = ["replace", "insert", "update_frontmatter", "create_block_reference"];
const LOCATIONS: [&str; 4] = ["heading", "block", "pattern", "document"];

type Object = Map<String, Value>;

/// `value` as an object, parsed first if it is JSON text. Its keys become snake case, and nulls are dropped.
fn object(value: &mut Value) -> Option<&mut Object> {
    let parsed = value.as_str().and_then(|text| serde_json::from_str::<Object>(text).ok());
    if let Some(parsed) = parsed {
        *value = parsed.into();
    }
    let object = value.as_object_mut()?;
    object.retain(|_, value| !value.is_null());
    for key in object.keys().cloned().collect::<Vec<_>>() {
        if !object.contains_key(&key.to_snake_case()) {
            let value = object.swap_remove(&key)?;
            object.insert(key.to_snake_case(), value);
        }
    }
    Some(object)
}

/// If the value at `key` is not an object, replaces it with `{inner: value}`.
fn wrap(outer: &mut Object, key: &str, inner: &str) {
    if let Some(value) = outer.get_mut(key)
        && object(value).is_none()
    {
        *value = json!({inner: value.take()});
    }
}

/// Returns the object's `type`. If that is missing, it is the only one of `choices` that is a key.
fn kind(object: &mut Object, choices: [&'static str; 4]) -> Option<&'static str> {
    let mut given = choices.into_iter().filter(|choice| object.contains_key(*choice));
    let kind = match object.get("type") {
        Some(kind) => {
            let kind = kind.as_str()?.to_snake_case();
            choices.into_iter().find(|choice| *choice == kind)?
        }
        None => given.next().filter(|_| given.next().is_none())?,
    };
    object.insert("type".into(), kind.into());
    Some(kind)
}

/// Accepts `"query": "headings"` for `"query": {"type": "headings"}`.
pub(super) fn query(arguments: &mut Value) {
    if let Some(arguments) = object(arguments) {
        wrap(arguments, "query", "type");
    }
}

/// Accepts a front matter field's list as a JSON array, where the schema asks for text.
pub(super) fn patch(arguments: &mut Value) {
    if let Some(arguments) = object(arguments)
        && arguments.get("target_type").is_some_and(|kind| kind == "frontmatter")
        && let Some(content) = arguments.get_mut("content").filter(|content| content.is_array())
    {
        *content = content.to_string().into();
    }
}

pub(super) fn patch_v2(arguments: &mut Value) {
    object(arguments)
        .and_then(|arguments| object(arguments.get_mut("operation")?))
        .and_then(operation);
}

fn operation(operation: &mut Object) -> Option<()> {
    let kind = kind(operation, OPERATIONS)?;
    // The operation's own keys may stand beside its type.
    if !OPERATIONS.iter().any(|name| operation.contains_key(*name)) {
        let mut own = std::mem::take(operation);
        operation.extend([("type".into(), own.shift_remove("type")?), (kind.into(), own.into())]);
    }
    let own = object(operation.get_mut(kind)?)?;
    match kind {
        "insert" => return location(object(own.get_mut("location")?)?),
        "create_block_reference" => wrap(own, "pattern", "text"),
        "update_frontmatter" if !own.is_empty() && !own.contains_key("changes") => {
            let changes = std::mem::take(own);
            own.insert("changes".into(), changes.into());
        }
        _ => {}
    }
    Some(())
}

fn location(location: &mut Object) -> Option<()> {
    for (key, inner) in LOCATIONS.into_iter().zip(["path", "id", "text", "position"]) {
        wrap(location, key, inner);
    }
    let kind = kind(location, LOCATIONS)?;
    if kind != "document" {
        if !location.contains_key("position") {
            let position = object(location.get_mut(kind)?)?.shift_remove("position")?;
            location.insert("position".into(), position);
        }
        return Some(());
    }
    // A document's position may be given in either place.
    let outer = location.get("position")?.clone();
    let edge = match outer.as_str()? {
        "before" => "start".into(),
        "after" => "end".into(),
        _ => outer.clone(),
    };
    let document = object(location.entry("document").or_insert(json!({})))?;
    if *document.entry("position").or_insert(edge) == outer {
        location.shift_remove("position");
    }
    Some(())
}
