//! `org-batch`: several writes in the one transaction that the batch itself is in.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::pins::{Pin, Pins};
use crate::change;
use crate::error::{Code, Error, Result, invalid};
use crate::index::Workspace;
use crate::text::page::PAGE_BYTES;
use crate::tools::{self, Reply, Tool, dispatch};

pub const NAME: &str = "org-batch";
const MOST_CALLS: usize = 200;
/// The tool that cuts a subtree and pastes it, which no marker follows.
const MOVER: &str = "org-refile-headline";

/// `$0.uri`, and not a price such as `$5.00`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\$([0-9]{1,6})\.([a-z_]+(?:\.[a-z_0-9]+)*)$").expect("a valid pattern")
});

#[derive(Deserialize, JsonSchema)]
pub struct Batch {
    calls: Vec<Call>,
}

#[derive(Deserialize, JsonSchema)]
struct Call {
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

struct Prepared {
    tool: &'static Tool,
    arguments: Value,
    /// The arguments that are addresses of headings.
    pinned: Vec<(String, Pin)>,
}

/// A call's result, and a pin on the heading that its `uri` names.
type Done = (Value, Option<Pin>);

pub fn run(workspace: &Workspace, Batch { calls }: Batch) -> Result<Value> {
    if calls.is_empty() {
        return Err(invalid("`calls` is empty"));
    }
    if calls.len() > MOST_CALLS {
        return Err(Code::LimitExceeded.error(format!(
            "A batch may have up to {MOST_CALLS} calls, and this one has {}",
            calls.len()
        )));
    }
    let failed_at = |index: usize| move |error: Error| error.detail("index", index);
    let mut pins = Pins::new(workspace);
    let mut prepared = Vec::new();
    for (index, call) in calls.into_iter().enumerate() {
        prepared.push(prepare(workspace, &mut pins, call).map_err(failed_at(index))?);
    }
    let mut done: Vec<Done> = Vec::new();
    for (index, call) in prepared.into_iter().enumerate() {
        done.push(perform(workspace, &mut pins, call, &done).map_err(failed_at(index))?);
    }
    for (result, pin) in &mut done {
        if let Some(pin) = pin {
            result["uri"] = json!(pins.node(*pin)?.map(|node| workspace.uri(&node)));
        }
    }
    Ok(summary(done.into_iter().map(|(result, _)| result).collect()))
}

/// Checks a call, and fixes what its addresses and `if_rev` refer to before anything is written.
fn prepare(workspace: &Workspace, pins: &mut Pins, call: Call) -> Result<Prepared> {
    let tool = tools::named(&call.tool)?;
    let mut arguments = tool.check(call.arguments.into())?;
    if tool.name == NAME || !tool.writes(&arguments) {
        return Err(invalid(format!(
            "A batch holds writes only, and this call of {} is none",
            tool.name
        )));
    }
    if dispatch::is_dry_run(&arguments) {
        return Err(invalid("One call of a batch cannot be a dry run")
            .suggest(["Give dry_run to org-batch itself"]));
    }
    let mut pinned = Vec::new();
    for (key, value) in arguments
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| key.to_lowercase().ends_with("uri"))
    {
        match value.as_str().filter(|uri| !REFERENCE.is_match(uri)).map(|uri| pins.pin(uri)) {
            Some(Ok(pin)) => pinned.extend(pin.map(|pin| (key.clone(), pin))),
            // An earlier call may make it; if none does, the call itself will say so.
            Some(Err(error))
                if !matches!(error.code, Code::HeadingNotFound | Code::FileNotFound) =>
            {
                return Err(error);
            }
            _ => {}
        }
    }
    let subject = ["uri", "resourceUri"].iter().find_map(|key| arguments[key].as_str());
    if let (Some(uri), Some(rev)) = (subject, arguments["if_rev"].as_str())
        && workspace.target(uri, Some(rev)).is_ok()
        && let Some(arguments) = arguments.as_object_mut()
    {
        arguments.shift_remove("if_rev");
    }
    Ok(Prepared { tool, arguments, pinned })
}

fn perform(
    workspace: &Workspace,
    pins: &mut Pins,
    mut call: Prepared,
    done: &[Done],
) -> Result<Done> {
    let address =
        |pin: Pin| match pins.node(pin)? {
            Some(node) => Ok(Value::from(node.path_uri())),
            None => Err(Code::HeadingNotFound
                .error("An earlier call of this batch has removed that heading")),
        };
    substitute(&mut call.arguments, done, &address)?;
    for (key, pin) in &call.pinned {
        call.arguments[key] = address(*pin)?;
    }
    let subject = call.arguments["uri"].as_str().and_then(|uri| workspace.target(uri, None).ok());
    let moving = match subject.as_ref().filter(|_| call.tool.name == MOVER) {
        Some(top) => pins.within(top)?,
        None => Vec::new(),
    };
    let mut result = json!({"success": true});
    if let Reply::Json(own) = dispatch::run(workspace, call.tool, call.tool.check(call.arguments)?)?
    {
        dispatch::merge(&mut result, own);
    }
    let destination = ["target_file", "archive_file"].iter().find_map(|key| result[key].as_str());
    if let (Some(from), Some(to)) = (subject, destination) {
        change::moved(&from.note.path, to.as_ref());
    }
    let Some(uri) = result["uri"].as_str() else { return Ok((result, None)) };
    if !moving.is_empty() {
        pins.carry(&moving, &workspace.target(uri, None)?)?;
    }
    let pin = pins.pin(uri).unwrap_or_default();
    Ok((result, pin))
}

/// Replaces each string in `value` that is wholly a reference to an earlier result.
fn substitute(
    value: &mut Value,
    done: &[Done],
    address: &impl Fn(Pin) -> Result<Value>,
) -> Result<()> {
    match value {
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| substitute(item, done, address))
        }
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|field| substitute(field, done, address))
        }
        Value::String(text) => {
            let Some((_, [index, keys])) = REFERENCE.captures(text).map(|found| found.extract())
            else {
                return Ok(());
            };
            let earlier = index.parse().ok().and_then(|index: usize| done.get(index));
            let (result, pin) = earlier.ok_or_else(|| {
                invalid(format!("{text} does not refer to an earlier call; they count from 0"))
            })?;
            let known = || {
                result.as_object().into_iter().flatten().map(|(key, _)| format!("${index}.{key}"))
            };
            *value = match (
                pin.filter(|_| keys == "uri"),
                result.pointer(&format!("/{}", keys.replace('.', "/"))),
            ) {
                (Some(pin), _) => address(pin)?,
                (None, Some(found)) if !found.is_null() => found.clone(),
                _ => return Err(invalid(format!("Call {index} gave no `{keys}`")).suggest(known())),
            };
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The batch's result, with less of each call's if they do not fit a reply beside the diff.
fn summary(mut results: Vec<Value>) -> Value {
    let removed: u64 =
        results.iter().filter_map(|result| result["headings_removed"].as_u64()).sum();
    let mut summary = json!({});
    for kept in [&["success", "uri"][..], &["success"]] {
        if json!(results).to_string().len() > PAGE_BYTES - 2 * change::DIFF_BYTES {
            results
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .for_each(|result| result.retain(|key, _| kept.contains(&key.as_str())));
            summary["warnings"] =
                json!([format!("To fit a reply, each result has only: {}", kept.join(", "))]);
        }
    }
    summary["results"] = results.into();
    if removed > 0 {
        summary["headings_removed"] = removed.into();
    }
    summary
}
