//! One request, from its JSON to its reply: the checks that every tool shares,
//! and the way into the write transaction.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Reply, Tool, edit_body};
use crate::error::{Code, Result, invalid};
use crate::index::Workspace;
use crate::index::address::Address;
use crate::text::page::REPLY_BYTES;
use crate::transaction::{Outcome, Transaction};

/// The size of the largest request, as JSON.
pub const REQUEST_BYTES: usize = 16 << 20;

/// What the bridge sends to Emacs.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub tool: String,
    #[serde(default)]
    pub arguments: Value,
    /// The bridge was started with `--read-only`.
    #[serde(default)]
    pub read_only: bool,
    /// The file that was in use when this request was last sent. It is checked first, so that
    /// no hook runs again for a write that must go on waiting.
    #[serde(default)]
    pub awaited_file: Option<PathBuf>,
}

/// What comes of a request.
pub enum Served {
    Reply(Reply),
    /// The tool's handler is a Lisp function, which is to be called with these arguments.
    ForLisp {
        tool: &'static str,
        arguments: Value,
    },
}

/// Fails with `LIMIT_EXCEEDED` if a request of `bytes` is too large.
pub fn ensure_request_size(bytes: usize) -> Result<()> {
    if bytes <= REQUEST_BYTES {
        return Ok(());
    }
    let message = format!(
        "A request may have up to {} MB, and this one has {bytes} bytes",
        REQUEST_BYTES >> 20
    );
    Err(Code::LimitExceeded.error(message).suggest(["Send the text in several smaller calls"]))
}

/// Runs `work`, and turns a panic into an error. Its message may quote a note, so it is not passed on.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Code::InternalError.error("org-mcp hit a bug of its own, and stopped this request"))
    })
}

/// Answers the JSON of a [`Request`].
pub fn serve(workspace: &Workspace, request: &[u8]) -> Served {
    match guarded(|| answer(workspace, request)) {
        Ok(Served::Reply(reply)) => Served::Reply(finish(workspace, Ok(reply))),
        Ok(for_lisp) => for_lisp,
        Err(error) => Served::Reply(finish(workspace, Err(error))),
    }
}

fn answer(workspace: &Workspace, request: &[u8]) -> Result<Served> {
    ensure_request_size(request.len())?;
    let request: Request = serde_json::from_slice(request)
        .map_err(|error| invalid(format!("Not a request: {error}")))?;
    let tool = super::named(&request.tool)?;
    let arguments = tool.check(request.arguments)?;
    ensure_registered(workspace, tool)?;
    if let Some(read) = tool.read.as_ref().filter(|_| !tool.writes(&arguments)) {
        return within_limit(read(workspace, arguments)?).map(Served::Reply);
    }
    if request.read_only {
        return Err(Code::ReadOnly.error("This server was started with --read-only"));
    }
    if tool.name == edit_body::NAME {
        return Ok(Served::ForLisp { tool: tool.name, arguments: edit_body::for_lisp(arguments)? });
    }
    let dry_run = is_dry_run(&arguments);
    let (own, outcome) = Transaction::run(workspace, tool.name, dry_run, |transaction| {
        if let Some(file) = &request.awaited_file {
            transaction.ensure_free(file)?;
        }
        write_within(transaction, tool, arguments)
    })?;
    Ok(Served::Reply(write_result(own, outcome, dry_run).into()))
}

/// The reply to send, with the warning about any note that was opened for it.
pub fn finish(workspace: &Workspace, reply: Result<Reply>) -> Reply {
    match (reply, workspace.caution()) {
        (Ok(Reply::Json(mut result)), Some(caution)) => {
            warn(&mut result, caution);
            result.into()
        }
        (Ok(reply), _) => reply,
        (Err(error), caution) => error.suggest(caution).into(),
    }
}

fn warn(result: &mut Value, warning: String) {
    let mut warnings = result["warnings"].as_array().cloned().unwrap_or_default();
    if !warnings.iter().any(|other| *other == warning) {
        warnings.push(warning.into());
    }
    result["warnings"] = warnings.into();
}

fn ensure_registered(workspace: &Workspace, tool: &Tool) -> Result<()> {
    if workspace.context.tools.iter().any(|name| name == tool.name) {
        return Ok(());
    }
    Err(Code::EmacsUnavailable
        .error(format!("{} is not enabled in Emacs", tool.name))
        .suggest(["Ask the user to run M-x org-mcp-enable"]))
}

/// Makes the call of `tool` with checked `arguments` as part of `transaction`.
pub(super) fn write_within(
    transaction: &mut Transaction,
    tool: &Tool,
    arguments: Value,
) -> Result<Value> {
    ensure_registered(transaction, tool)?;
    match tool.writer(&arguments) {
        Some(write) => write(transaction, arguments),
        None => Err(invalid(format!("This call of {} is no write", tool.name))),
    }
}

pub(super) fn is_dry_run(arguments: &Value) -> bool {
    arguments["dry_run"] == true || arguments["options"]["dry_run"] == true
}

/// The result of a write: the tool's `own` keys, and those that every write has.
pub(super) fn write_result(mut own: Value, outcome: Outcome, dry_run: bool) -> Value {
    for (old, new) in &outcome.renamed {
        follow_rename(&mut own, old, new);
    }
    let mut result = json!({"success": true});
    merge(&mut result, own);
    merge(
        &mut result,
        json!({"diff": outcome.diff, "saved": outcome.saved, "change": outcome.change}),
    );
    if dry_run {
        result["dry_run"] = true.into();
    }
    outcome.warnings.into_iter().for_each(|warning| warn(&mut result, warning));
    result
}

/// Has the file names and addresses in `value` lead to `new`, the name that a save hook has given `old`.
fn follow_rename(value: &mut Value, old: &Path, new: &Path) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| follow_rename(item, old, new)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| follow_rename(field, old, new))
        }
        Value::String(text) if Path::new(text) == old => *text = new.to_string_lossy().into(),
        Value::String(text) => {
            if let Ok(Address::Path { file, path, occurrence }) = Address::parse(text)
                && Path::new(&file) == old
            {
                *text = Address::Path { file: new.to_string_lossy().into(), path, occurrence }
                    .to_string();
            }
        }
        _ => {}
    }
}

/// Adds the keys of the object `more` to the object `result`.
pub(super) fn merge(result: &mut Value, more: Value) {
    if let (Some(result), Value::Object(more)) = (result.as_object_mut(), more) {
        result.extend(more);
    }
}

/// The last guard on a read's size. Tools page what they can; this is for one item that no page holds.
fn within_limit(reply: Reply) -> Result<Reply> {
    match &reply {
        Reply::Json(result) if result.to_string().len() >= REPLY_BYTES => Err(Code::LimitExceeded
            .error("One item of this reply is larger than a reply may be")
            .suggest(["Read that part with org-read-file"])),
        _ => Ok(reply),
    }
}
