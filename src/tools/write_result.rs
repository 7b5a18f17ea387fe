//! The keys that the result of every write has.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pager::is_default;
use crate::transaction::Outcome;
use crate::workspace::address::{Address, HEADLINE_SCHEME};

/// A Lisp handler's result is read back into this. Lisp drops null and false keys, so those have defaults.
#[derive(Serialize, Deserialize)]
pub struct WriteResult<T> {
    success: bool,
    #[serde(flatten)]
    own: T,
    diff: String,
    #[serde(default)]
    saved: bool,
    change: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    dry_run: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    warnings: Vec<String>,
}

/// The result of a write, with the tool's `own` keys.
pub fn new(own: impl Serialize, outcome: Outcome, dry_run: bool) -> Value {
    let (Outcome { diff, saved, change, renamed, warnings }, mut own) = (outcome, json!(own));
    for (old, new) in &renamed {
        follow_rename(&mut own, old, new);
    }
    let shared = WriteResult { success: true, own, diff, saved, change, dry_run, warnings: vec![] };
    let mut result = json!(shared);
    warnings.into_iter().for_each(|warning| warn(&mut result, warning));
    result
}

/// Adds `warning` to any that `result` has.
pub fn warn(result: &mut Value, warning: String) {
    let mut warnings = result["warnings"].as_array().cloned().unwrap_or_default();
    if !warnings.iter().any(|other| *other == warning) {
        warnings.push(warning.into());
    }
    result["warnings"] = warnings.into();
}

/// Rewrites the file names and addresses in `value`, after a save hook has renamed `old` to `new`.
fn follow_rename(value: &mut Value, old: &Path, new: &Path) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| follow_rename(item, old, new)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| follow_rename(field, old, new))
        }
        Value::String(text) if Path::new(text) == old => *text = new.to_string_lossy().into(),
        Value::String(text) => {
            if text.starts_with(HEADLINE_SCHEME)
                && let Ok(Address::Path { file, path, occurrence }) = Address::parse(text)
                && Path::new(&file) == old
            {
                *text = Address::Path { file: new.to_string_lossy().into(), path, occurrence }
                    .to_string();
            }
        }
        _ => {}
    }
}
