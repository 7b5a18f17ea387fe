//! The keys that the result of every write has.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pager::{PAGE_BYTES, Pager, fitting, is_default, json_bytes};
use crate::error::Result;
use crate::text::line_start;
use crate::transaction::links::BrokenLink;
use crate::transaction::{DIFF_BYTES, Outcome};
use crate::workspace::address::{Address, HEADLINE_SCHEME};
use crate::workspace::moves::{self, Move};

/// The most bytes of a reply that list the broken links. A warning counts them all.
const BROKEN_LINKS_BYTES: usize = 3_000;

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
    /// It continues the diff of a dry run.
    #[serde(default, skip_serializing_if = "is_default")]
    next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    broken_links: Vec<BrokenLink>,
    #[serde(default, skip_serializing_if = "is_default")]
    warnings: Vec<String>,
}

/// The result of a write, with the tool's `own` keys. With a `cursor`, it has a later page of the diff.
pub fn new(
    own: impl Serialize,
    outcome: Outcome,
    dry_run: bool,
    cursor: Option<&str>,
) -> Result<Value> {
    let Outcome { diff, saved, change, renamed, broken_links, warnings } = outcome;
    let (mut own, broken_links) = (json!(own), fitting(broken_links, BROKEN_LINKS_BYTES));
    follow_renames(&mut own, &renamed);
    // New IDs and times differ from one dry run to the next, so the added lines are left out.
    let old_lines = Vec::from_iter(diff.lines().filter(|line| dry_run && !line.starts_with('+')));
    let mut pager = Pager::new(cursor, (diff.len(), old_lines))?;
    let taken = json_bytes(&(&own, &broken_links, &warnings));
    pager.budget = PAGE_BYTES.saturating_sub(taken).max(DIFF_BYTES);
    let (page, end) = match cursor {
        Some(_) => pager.text(&diff).map(|page| (page.into(), pager.from + page.len()))?,
        None => shortened(&diff),
    };
    let next_cursor = pager.finish(end, dry_run && end < diff.len()).next_cursor;
    let (success, diff) = (true, page);
    let shared = WriteResult {
        success,
        own,
        diff,
        saved,
        change,
        dry_run,
        next_cursor,
        broken_links,
        warnings: vec![],
    };
    let mut result = json!(shared);
    warnings.into_iter().for_each(|warning| warn(&mut result, warning));
    Ok(result)
}

/// The start of `diff`, with a mark if that is not all, and how many of its bytes that shows.
pub(super) fn shortened(diff: &str) -> (String, usize) {
    if diff.len() <= DIFF_BYTES {
        return (diff.into(), diff.len());
    }
    let cut = diff.floor_char_boundary(DIFF_BYTES);
    let kept = Some(line_start(diff, cut)).filter(|&start| start > DIFF_BYTES / 2).unwrap_or(cut);
    let (shown, more) = (diff[..kept].trim_end_matches('\n'), diff.len() - kept);
    (format!("{shown}\n[… diff shortened: {more} more bytes]\n"), kept)
}

/// Adds `warning` to any that `result` has.
pub fn warn(result: &mut Value, warning: String) {
    let mut warnings = result["warnings"].as_array().cloned().unwrap_or_default();
    if !warnings.iter().any(|other| *other == warning) {
        warnings.push(warning.into());
    }
    result["warnings"] = warnings.into();
}

/// Rewrites the file names and addresses in `value` that `moves` have outdated.
fn follow_renames(value: &mut Value, moves: &[Move]) {
    let new_name =
        |file: &str| moves::new_name(moves, Path::new(file)).to_string_lossy().into_owned();
    match value {
        _ if moves.is_empty() => {}
        Value::Array(items) => items.iter_mut().for_each(|item| follow_renames(item, moves)),
        Value::Object(fields) => fields.values_mut().for_each(|field| follow_renames(field, moves)),
        Value::String(text) if text.starts_with(HEADLINE_SCHEME) => {
            if let Ok(Address::Path { file, path, occurrence }) = Address::parse(text) {
                *text = Address::Path { file: new_name(&file), path, occurrence }.to_string();
            }
        }
        Value::String(text) if text.starts_with('/') => *text = new_name(text),
        _ => {}
    }
}
