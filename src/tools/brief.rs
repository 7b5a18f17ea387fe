//! Making a result brief.
//!
//! Every tool builds its full result, and the brief one is derived from that here. So both forms
//! have the same pages and cursors. A node is any object that has a `uri`.

use std::path::Path;

use serde_json::{Map, Value};

use crate::workspace::address::{Address, HEADLINE_SCHEME, ID_SCHEME};
use crate::workspace::allowed::Allowed;

const ADDRESS_KEYS: [&str; 2] = ["uri", "target"];
const FILE_KEYS: [&str; 5] = ["file", "files", "source_file", "target_file", "archive_file"];
/// The user chooses the keys inside these, so they are left as they are.
const USERS_KEYS: [&str; 3] = ["properties", "fields", "tags_in_use"];
/// These stay when they are empty.
const ALWAYS_KEPT: [&str; 3] = ["items", "title", "content"];
/// A result may be a node and have keys of its own too. There, only these go when they are empty.
const NODE_KEYS: [&str; 7] =
    ["todo", "priority", "tags", "scheduled", "deadline", "properties", "children"];

type Object = Map<String, Value>;

/// Makes `result` brief. Its nodes do not lose the keys in `kept`.
pub fn shorten(result: &mut Value, allowed: &Allowed, kept: &[&str]) {
    let Value::Object(result) = result else { return };
    // An agenda's text repeats the items in its blocks.
    if result.contains_key("blocks") {
        result.shift_remove("agenda");
    }
    Shortener { allowed, kept }.object(result, Place::Result);
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The result of a call, or of one call in a batch.
    Result,
    /// Anywhere inside a result. In an outline, `below` is the level of the parent.
    Listing { below: Option<u64> },
}

struct Shortener<'a> {
    allowed: &'a Allowed,
    kept: &'a [&'a str],
}

impl Shortener<'_> {
    fn object(&self, object: &mut Object, place: Place) {
        let level = object.get("level").and_then(Value::as_u64);
        let address = object.get("uri").and_then(Value::as_str).and_then(parse_address);
        // The rules for nodes compare full names, so they come before the names are shortened.
        if object.contains_key("uri") {
            self.leave_out_keys(object, address.as_ref(), place);
        }
        for (key, value) in object.iter_mut().filter(|(key, _)| !USERS_KEYS.contains(&key.as_str()))
        {
            let place = match key.as_str() {
                "results" => Place::Result,
                _ => Place::Listing { below: level },
            };
            self.value(key, value, place);
        }
        if let Some(Address::Path { .. }) = address
            && object.get("headline_path").is_some_and(has_only_titles)
        {
            object.shift_remove("headline_path");
        }
    }

    fn value(&self, key: &str, value: &mut Value, place: Place) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(key, item, place)),
            Value::Object(object) => self.object(object, place),
            Value::String(text) if FILE_KEYS.contains(&key) => {
                *text = self.allowed.brief_file(Path::new(text)).into_owned();
            }
            Value::String(text) if key == "folder" => {
                *text = self.allowed.brief_folder(Path::new(text)).into_owned();
            }
            Value::String(text) if ADDRESS_KEYS.contains(&key) => {
                if let Some(address) = parse_address(text) {
                    *text = self.allowed.brief_address(address);
                }
            }
            _ => {}
        }
    }

    fn leave_out_keys(&self, node: &mut Object, address: Option<&Address>, place: Place) {
        if let Some(Address::Id { .. }) = address {
            replace_path_by_parent(node);
        }
        leave_out_repeated_date(node);
        let is_spelled = |key: &str, value: &Value| match (key, address) {
            ("file", Some(Address::Path { file, .. })) => value == file,
            ("path" | "headline_path", Some(Address::Path { path, .. })) => {
                value.as_array().is_some_and(|titles| titles == path)
            }
            _ => false,
        };
        let is_needless = |key: &str, value: &Value| match (key, place) {
            _ if is_spelled(key, value) => true,
            (_, Place::Result) => NODE_KEYS.contains(&key) && is_empty(value),
            ("rev", _) => true,
            ("level", Place::Listing { below: Some(parent) }) => *value == parent + 1,
            _ => is_empty(value),
        };
        node.retain(|key, value| {
            let key = key.as_str();
            ALWAYS_KEPT.contains(&key) || self.kept.contains(&key) || !is_needless(key, value)
        });
    }
}

/// The address in `text`, if that is of a kind which replies give.
fn parse_address(text: &str) -> Option<Address> {
    let is_uri = text.starts_with(HEADLINE_SCHEME) || text.starts_with(ID_SCHEME);
    is_uri.then(|| Address::parse(text).ok())?
}

/// An ID says nothing of where its node is. The file and the parent's title say enough, and the
/// whole `path` would repeat the node's own title.
fn replace_path_by_parent(node: &mut Object) {
    if node.contains_key("title")
        && let Some(Value::Array(path)) = node.shift_remove("path")
        && let [.., parent, _] = path.as_slice()
    {
        node.insert("parent".into(), parent.clone());
    }
}

/// An agenda's item has a `date`, and its `kind` names the stamp that put it there. That stamp is
/// needed only if it has more than the date and the name of the day.
fn leave_out_repeated_date(item: &mut Object) {
    let text = |key: &str| item.get(key).and_then(Value::as_str);
    if let (Some(kind), Some(date)) = (text("kind"), text("date"))
        && let Some(rest) = text(kind).and_then(|stamp| stamp.strip_prefix('<')?.strip_prefix(date))
        && !rest.contains(|c: char| c.is_ascii_digit())
    {
        let kind = kind.to_owned();
        item.shift_remove(&kind);
    }
}

/// Whether a list of brief nodes says no more than the titles in an address do.
fn has_only_titles(nodes: &Value) -> bool {
    let is_plain = |node: &Value| {
        let by_path = node["uri"].as_str().is_some_and(|uri| uri.starts_with(HEADLINE_SCHEME));
        // The title of a whole file is not in its address.
        let is_heading = node["uri"].as_str().is_some_and(|uri| uri.contains('#'));
        by_path && is_heading && node.as_object().is_some_and(|keys| keys.len() == 2)
    };
    nodes.as_array().is_some_and(|nodes| nodes.iter().all(is_plain))
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(keys) => keys.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
