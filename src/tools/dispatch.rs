//! One request, from its JSON to its reply: the checks that every tool shares,
//! and the way into the write transaction.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Reply, Tool};
use crate::error::{Code, Result, invalid};
use crate::index::Workspace;
use crate::text::page::REPLY_BYTES;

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
}

thread_local! {
    /// The write that Lisp is opening a transaction for, and then its result.
    /// They wait here because a trip through Lisp would blur null, false and empty.
    static PENDING: Cell<Option<(&'static Tool, Value)>> = const { Cell::new(None) };
    static RESULT: RefCell<Value> = const { RefCell::new(Value::Null) };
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
pub fn serve(workspace: &Workspace, request: &[u8]) -> Reply {
    let reply = guarded(|| {
        ensure_request_size(request.len())?;
        let request: Request = serde_json::from_slice(request)
            .map_err(|error| invalid(format!("Not a request: {error}")))?;
        let tool = super::named(&request.tool)?;
        let arguments = tool.check(request.arguments)?;
        if !tool.writes(&arguments) {
            return within_limit(run(workspace, tool, arguments)?);
        }
        if request.read_only {
            return Err(Code::ReadOnly.error("This server was started with --read-only"));
        }
        write(workspace, tool, arguments).map(Reply::Json)
    });
    match (reply, workspace.caution()) {
        (Ok(Reply::Json(mut result)), Some(caution)) => {
            let mut warnings = result["warnings"].as_array().cloned().unwrap_or_default();
            if !warnings.iter().any(|warning| *warning == caution) {
                warnings.push(caution.into());
            }
            result["warnings"] = warnings.into();
            result.into()
        }
        (Ok(reply), _) => reply,
        (Err(error), caution) => error.suggest(caution).into(),
    }
}

/// Runs `tool` on checked `arguments`, if it is registered.
pub(super) fn run(workspace: &Workspace, tool: &Tool, arguments: Value) -> Result<Reply> {
    workspace.editor.call("org-mcp--handler", &[json!(tool.name)])?;
    (tool.run)(workspace, arguments)
}

pub(super) fn is_dry_run(arguments: &Value) -> bool {
    arguments["dry_run"] == true || arguments["options"]["dry_run"] == true
}

fn write(workspace: &Workspace, tool: &'static Tool, arguments: Value) -> Result<Value> {
    let dry_run = is_dry_run(&arguments);
    PENDING.set(Some((tool, arguments)));
    let outcome =
        workspace.editor.call("org-mcp--transact-pending", &[json!(tool.name), json!(dry_run)])?;
    let mut result = json!({"success": true});
    merge(&mut result, RESULT.take());
    merge(
        &mut result,
        json!({"diff": outcome["diff"], "saved": outcome["saved"] == true, "change": outcome["change"]}),
    );
    if dry_run {
        result["dry_run"] = true.into();
    }
    Ok(result)
}

/// Runs the pending write. Lisp calls this once the transaction is open.
pub(super) fn resume(workspace: &Workspace) -> Result<()> {
    let (tool, arguments) =
        PENDING.take().ok_or_else(|| Code::InternalError.error("No write is pending"))?;
    if let Reply::Json(result) = run(workspace, tool, arguments)? {
        RESULT.set(result);
    }
    Ok(())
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
