//! `org-batch`: several writes in the one transaction that the batch itself is in.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Effect, Tool, dispatch};
use crate::error::{Code, Error, Result, invalid};
use crate::index::address::Address;
use crate::text::page::PAGE_BYTES;
use crate::transaction::{self, HeadingId, Transaction};

const NAME: &str = "org-batch";
const MOST_CALLS: usize = 200;

pub(super) fn tools() -> Vec<Tool> {
    let description = "Run up to 200 writes as one change: all or nothing, one undo. Addresses mean what they meant \
        before the batch. An argument \"$0.uri\" is that key of call 0's result.";
    vec![Tool::writing(NAME, Effect::Changes, description, run)]
}

/// `$0.uri`, and not a price such as `$5.00`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\$([0-9]{1,6})\.([a-z_]+(?:\.[a-z_0-9]+)*)$").expect("a valid pattern")
});

#[derive(Deserialize, JsonSchema)]
struct Batch {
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
    /// The arguments that are addresses of headings, and those headings.
    headings: Vec<(&'static str, HeadingId)>,
}

/// A call's result, and the heading that its `uri` names.
type Done = (Value, Option<HeadingId>);

fn run(transaction: &mut Transaction, Batch { calls }: Batch) -> Result<Value> {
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
    let mut prepared = Vec::new();
    for (index, call) in calls.into_iter().enumerate() {
        prepared.push(prepare(transaction, call).map_err(failed_at(index))?);
    }
    let mut done: Vec<Done> = Vec::new();
    for (index, call) in prepared.into_iter().enumerate() {
        done.push(perform(transaction, call, &done).map_err(failed_at(index))?);
    }
    for (result, heading) in &mut done {
        if let Some(heading) = heading {
            result["uri"] = json!(transaction.heading(*heading).map(|node| transaction.uri(&node)));
        }
    }
    Ok(summary(done.into_iter().map(|(result, _)| result).collect()))
}

/// The heading at `uri`, if that is a path of titles. An ID or a file means the same node throughout.
fn heading_at(transaction: &mut Transaction, uri: &str) -> Result<Option<HeadingId>> {
    if !matches!(Address::parse(uri)?, Address::Path { path, .. } if !path.is_empty()) {
        return Ok(None);
    }
    let node = transaction.target(uri, None)?;
    Ok(transaction.heading_id(&node))
}

/// Checks a call, and fixes what its addresses and `if_rev` refer to before anything is written.
fn prepare(transaction: &mut Transaction, call: Call) -> Result<Prepared> {
    let tool = super::named(&call.tool)?;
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
    let mut headings = Vec::new();
    for &key in tool.addresses {
        let uri = arguments[key].as_str().filter(|uri| !REFERENCE.is_match(uri));
        match uri.map(|uri| heading_at(transaction, uri)) {
            Some(Ok(heading)) => headings.extend(heading.map(|heading| (key, heading))),
            // An earlier call may make it; if none does, the call itself will say so.
            Some(Err(error))
                if !matches!(error.code, Code::HeadingNotFound | Code::FileNotFound) =>
            {
                return Err(error);
            }
            _ => {}
        }
    }
    let subject = tool.addresses.first().and_then(|key| arguments[key].as_str());
    if let (Some(uri), Some(rev)) = (subject, arguments["if_rev"].as_str())
        && transaction.target(uri, Some(rev)).is_ok()
        && let Some(arguments) = arguments.as_object_mut()
    {
        arguments.shift_remove("if_rev");
    }
    Ok(Prepared { tool, arguments, headings })
}

fn perform(transaction: &mut Transaction, call: Prepared, done: &[Done]) -> Result<Done> {
    let Prepared { tool, mut arguments, headings } = call;
    let address =
        |heading: HeadingId| match transaction.heading(heading) {
            Some(node) => Ok(Value::from(node.path_uri())),
            None => Err(Code::HeadingNotFound
                .error("An earlier call of this batch has removed that heading")),
        };
    let template = (tool.regex_template)(&arguments)
        .and_then(|pointer| Some((pointer, arguments.pointer_mut(pointer)?.take())));
    substitute(&mut arguments, done, &address, &mut 0)?;
    if let Some((pointer, template)) = template
        && let Some(place) = arguments.pointer_mut(pointer)
    {
        *place = template;
    }
    for (key, heading) in headings {
        arguments[key] = address(heading)?;
    }
    let mut result = json!({"success": true});
    dispatch::merge(
        &mut result,
        dispatch::write_within(transaction, tool, tool.check(arguments)?)?,
    );
    transaction.end_call();
    let heading = result["uri"].as_str().and_then(|uri| heading_at(transaction, uri).ok()?);
    Ok((result, heading))
}

/// Replaces each string in `value` that is wholly a reference to an earlier result.
/// `added` counts the bytes that this adds, which are held to the size of a request.
fn substitute(
    value: &mut Value,
    done: &[Done],
    address: &impl Fn(HeadingId) -> Result<Value>,
    added: &mut usize,
) -> Result<()> {
    match value {
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| substitute(item, done, address, added))
        }
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|field| substitute(field, done, address, added))
        }
        Value::String(text) => {
            let Some((_, [index, keys])) = REFERENCE.captures(text).map(|found| found.extract())
            else {
                return Ok(());
            };
            let earlier = index.parse().ok().and_then(|index: usize| done.get(index));
            let (result, heading) = earlier.ok_or_else(|| {
                invalid(format!("{text} does not refer to an earlier call; they count from 0"))
            })?;
            let known = || {
                result.as_object().into_iter().flatten().map(|(key, _)| format!("${index}.{key}"))
            };
            *value = match (
                heading.filter(|_| keys == "uri"),
                result.pointer(&format!("/{}", keys.replace('.', "/"))),
            ) {
                (Some(heading), _) => address(heading)?,
                (None, Some(found)) if !found.is_null() => found.clone(),
                _ => return Err(invalid(format!("Call {index} gave no `{keys}`")).suggest(known())),
            };
            *added += value.to_string().len();
            dispatch::ensure_request_size(*added)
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
        if json!(results).to_string().len() > PAGE_BYTES - 2 * transaction::DIFF_BYTES {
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
