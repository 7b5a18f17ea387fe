//! `org-batch`: several writes in one transaction.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::pager::{PAGE_BYTES, is_default, json_bytes};
use super::tool::is_dry_run;
use super::{Effect, Tool, ensure_request_size, recounts};
use crate::error::{Code, Error, Result, ensure_at_most, invalid};
use crate::text::{LazyRegex, lazy_regex};
use crate::transaction::{self, HeadingId, Transaction};
use crate::workspace::Node;
use crate::workspace::address::Address;

const NAME: &str = "org-batch";
const STATE_CHANGE: &str = "org-update-todo-state";
const MOST_CALLS: usize = 200;

/// Looks a tool up by name.
type Registry = fn(&str) -> Result<&'static Tool>;

pub(super) fn tool(named: Registry) -> Tool {
    let description = "Run up to 200 writes as one change: all or nothing, one undo. Addresses mean what they meant \
        before the batch. An argument \"$0.uri\" is that key of call 0's result.";
    Tool::writing(NAME, Effect::Changes, description, move |transaction, batch| {
        run(transaction, batch, named)
    })
}

/// Matches a reference such as `$0.uri`, but not a price such as `$5.00`.
static REFERENCE: LazyRegex = lazy_regex!(r"^\$([0-9]{1,6})\.([a-z_]+(?:\.[a-z_0-9]+)*)$");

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

#[derive(Serialize)]
struct BatchResult {
    results: Vec<Value>,
    #[serde(skip_serializing_if = "is_default")]
    headings_removed: u64,
    #[serde(skip_serializing_if = "is_default")]
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct CallResult {
    success: bool,
    #[serde(flatten)]
    own: Value,
}

struct Prepared {
    tool: &'static Tool,
    arguments: Value,
    /// The arguments that are addresses of headings, and those headings.
    headings: Vec<(&'static str, HeadingId)>,
}

/// A call's result, and the heading that its `uri` names.
type CallOutcome = (Value, Option<HeadingId>);

fn run(
    transaction: &mut Transaction,
    Batch { calls }: Batch,
    named: Registry,
) -> Result<BatchResult> {
    if calls.is_empty() {
        return Err(invalid("`calls` is empty"));
    }
    let unit = format!("calls, and this one has {}", calls.len());
    ensure_at_most(calls.len(), "A batch may have", MOST_CALLS, &unit)?;
    let failed_at = |index: usize| move |error: Error| error.detail("index", index);
    let mut prepared = Vec::new();
    for (index, call) in calls.into_iter().enumerate() {
        prepared.push(prepare(transaction, call, named).map_err(failed_at(index))?);
    }
    let mut done: Vec<CallOutcome> = Vec::new();
    let mut waiting = VecDeque::from(prepared);
    let mut recounted = VecDeque::new();
    while let Some(call) = waiting.pop_front() {
        if recounted.is_empty() {
            let calls = std::iter::once(&call).chain(&waiting);
            let changes = calls.take_while(|call| call.tool.name == STATE_CHANGE);
            let tasks = Vec::from_iter(changes.map(|call| subject(transaction, call)));
            recounted = recounts::recounted_later(&tasks);
        }
        transaction.recount_follows = recounted.pop_front().unwrap_or_default();
        let (index, uri) = (done.len(), call.arguments["uri"].clone());
        transaction.editor.progress("Making the calls", index, index + 1 + waiting.len())?;
        let outcome = perform(transaction, call, &done).map_err(failed_at(index))?;
        if outcome.0["checkbox"] == true && uri.is_string() {
            follow_task(&uri, &outcome.0["uri"], &mut waiting, &mut done);
        }
        done.push(outcome);
    }
    for (result, heading) in &mut done {
        if let Some(heading) = heading {
            result["uri"] = json!(transaction.heading(*heading).map(|node| transaction.uri(&node)));
        }
    }
    Ok(summary(done.into_iter().map(|(result, _)| result).collect()))
}

/// The node at the `uri` of a waiting `call`, if that is known already.
fn subject(transaction: &Transaction, call: &Prepared) -> Option<Node> {
    if let [(_, heading)] = call.headings[..] {
        return transaction.heading(heading);
    }
    let address = Address::parse(call.arguments["uri"].as_str()?).ok();
    transaction.locate_unique(&address.filter(|it| matches!(it, Address::Id { .. }))?).ok()
}

/// A checkbox task's address changes with its line. This gives the `new` one to the other calls.
fn follow_task(
    old: &Value,
    new: &Value,
    waiting: &mut VecDeque<Prepared>,
    done: &mut [CallOutcome],
) {
    for Prepared { tool, arguments, .. } in waiting.iter_mut().filter(|_| new.is_string()) {
        for (nth, &key) in tool.addresses.iter().enumerate() {
            if arguments[key] == *old {
                arguments[key] = new.clone();
                // The old address has shown that the line was as the caller read it.
                if let Some(arguments) = arguments.as_object_mut().filter(|_| nth == 0) {
                    arguments.shift_remove("if_rev");
                }
            }
        }
    }
    for (result, _) in done.iter_mut().filter(|(result, _)| result["uri"] == *old) {
        result["uri"] = new.clone();
    }
}

fn no_write(tool: &Tool) -> Error {
    invalid(format!("A batch holds writes only, and this call of {} is none", tool.name))
}

/// The heading at `uri`, if that is a path of titles or a link. An ID or a file means the same node throughout.
fn heading_at(transaction: &mut Transaction, uri: &str) -> Result<Option<HeadingId>> {
    // A folder has no address. If it is no folder either, the tool says so.
    if Address::parse(uri).is_err() {
        return Ok(None);
    }
    match Address::parse(uri)? {
        Address::Id { .. } => return Ok(None),
        Address::Path { path, .. } if path.is_empty() => return Ok(None),
        _ => {}
    }
    let node = transaction.target(uri, None)?;
    Ok(transaction.heading_id(&node))
}

/// Checks a call, and resolves what its addresses and `if_rev` refer to before anything is written.
fn prepare(transaction: &mut Transaction, call: Call, named: Registry) -> Result<Prepared> {
    let tool = named(&call.tool)?;
    let mut arguments = tool.check(call.arguments.into())?;
    if tool.name == NAME || !tool.writes(&arguments) {
        return Err(no_write(tool));
    }
    if is_dry_run(&arguments) {
        return Err(invalid("One call of a batch cannot be a dry run")
            .suggest(["Give dry_run to org-batch itself"]));
    }
    // An earlier call may create a namesake of the note that a link leads to now.
    for &key in tool.addresses.iter().chain(&tool.file) {
        if let Some(Ok(link @ Address::Link { .. })) = arguments[key].as_str().map(Address::parse)
            && let Ok(node) = transaction.locate_unique(&link)
            && !node.index.is_heading()
        {
            arguments[key] = node.path_uri().into();
        }
    }
    let mut headings = Vec::new();
    for &key in tool.addresses {
        let uri = arguments[key].as_str().filter(|uri| !REFERENCE.is_match(uri));
        match uri.map(|uri| heading_at(transaction, uri)) {
            Some(Ok(heading)) => headings.extend(heading.map(|heading| (key, heading))),
            // An earlier call may create it. If none does, this call fails when it runs.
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

fn perform(
    transaction: &mut Transaction,
    call: Prepared,
    done: &[CallOutcome],
) -> Result<CallOutcome> {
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
    tool.ensure_enabled(transaction)?;
    let arguments = tool.check(arguments)?;
    let write =
        tool.write.as_ref().filter(|_| tool.writes(&arguments)).ok_or_else(|| no_write(tool))?;
    let result = json!(CallResult { success: true, own: write(transaction, arguments)? });
    transaction.end_call();
    let heading = result["uri"].as_str().and_then(|uri| heading_at(transaction, uri).ok()?);
    Ok((result, heading))
}

/// Replaces each string in `value` that is wholly a reference to an earlier result.
/// `added` counts the bytes that this adds, which are held to the size of a request.
fn substitute(
    value: &mut Value,
    done: &[CallOutcome],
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
            let found = result.pointer(&format!("/{}", keys.replace('.', "/")));
            *value = match (heading.filter(|_| keys == "uri"), found) {
                (Some(heading), _) => address(heading)?,
                (None, Some(found)) if !found.is_null() => found.clone(),
                _ => return Err(invalid(format!("Call {index} gave no `{keys}`")).suggest(known())),
            };
            *added += value.to_string().len();
            ensure_request_size(*added)
        }
        _ => Ok(()),
    }
}

/// The batch's result. If the calls' results do not fit in a reply, keys are dropped from each.
fn summary(mut results: Vec<Value>) -> BatchResult {
    let headings_removed =
        results.iter().filter_map(|result| result["headings_removed"].as_u64()).sum();
    let mut warnings = Vec::new();
    for kept in [&["success", "uri"][..], &["success"]] {
        if json_bytes(&results) > PAGE_BYTES - 2 * transaction::DIFF_BYTES {
            for result in results.iter_mut().filter_map(Value::as_object_mut) {
                result.retain(|key, _| kept.contains(&key.as_str()));
            }
            warnings = vec![format!("To fit a reply, each result has only: {}", kept.join(", "))];
        }
    }
    BatchResult { results, headings_removed, warnings }
}
