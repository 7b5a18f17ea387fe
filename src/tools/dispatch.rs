//! One request, from its JSON to its reply: the checks that every tool shares,
//! and the way into the write transaction.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pager::{REPLY_BYTES, json_bytes};
use super::tool::is_dry_run;
use super::write_result::{self, warn};
use super::{Reply, brief, edit_body, ensure_request_size};
use crate::error::{Code, Result, invalid};
use crate::transaction::proposals;
use crate::workspace::{Workspace, background};

/// What the bridge sends to Emacs.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub tool: String,
    #[serde(default)]
    pub arguments: Value,
    /// The bridge was started with `--read-only`.
    #[serde(default)]
    pub read_only: bool,
    /// The bridge was started with `--brief`.
    #[serde(default)]
    pub brief: bool,
    /// The file that was in use when this request was last sent. It is checked first, so that
    /// no hook runs again for a write that must go on waiting.
    #[serde(default)]
    pub awaited_file: Option<PathBuf>,
}

thread_local! {
    /// Set if the reply to the current request is to be brief, with the keys that its nodes keep.
    /// It outlasts `serve`, because a Lisp handler's result comes back in a later call.
    static BRIEF_KEEPING: Cell<Option<&'static [&'static str]>> = const { Cell::new(None) };
}

/// The result of a request.
pub enum Served {
    Reply(Reply),
    /// The tool's handler is a Lisp function, which is to be called with these arguments.
    ForLisp {
        tool: &'static str,
        arguments: Value,
    },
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
    BRIEF_KEEPING.set(tool.brief_keeping.or(request.brief.then_some(&[])));
    let arguments = tool.check(request.arguments)?;
    tool.ensure_enabled(workspace)?;
    let write = match (&tool.read, &tool.write) {
        (_, Some(write)) if tool.writes(&arguments) => write,
        (Some(read), _) => return within_limit(read(workspace, arguments)?).map(Served::Reply),
        (None, _) => unreachable!("a tool that cannot read always writes"),
    };
    if request.read_only {
        return Err(Code::ReadOnly.error("This server was started with --read-only"));
    }
    let (dry_run, cursor) =
        (is_dry_run(&arguments), arguments["cursor"].as_str().map(String::from));
    if cursor.is_some() && !dry_run {
        return Err(invalid("`cursor` continues the diff of a dry run, and this call is none"));
    }
    workspace.prepare_to_write()?;
    if tool.name == edit_body::NAME && cursor.is_none() {
        return Ok(Served::ForLisp { tool: tool.name, arguments: edit_body::for_lisp(arguments)? });
    }
    let call = (tool.name, arguments);
    let (own, outcome) = proposals::run(workspace, &call, dry_run, |transaction| {
        if let Some(file) = &request.awaited_file {
            transaction.ensure_free(file)?;
        }
        write(transaction, call.1.clone())
    })?;
    Ok(Served::Reply(Reply::Json(write_result::new(own, outcome, dry_run, cursor.as_deref())?)))
}

/// Makes the change of the proposal `id`, which the user has accepted. Gives its ID in the journal.
pub fn accept(workspace: &Workspace, id: &str) -> Result<Option<String>> {
    proposals::accept(workspace, id, |transaction, (tool, arguments)| {
        let write = super::named(tool)?.write.as_ref().expect("only a write is proposed");
        write(transaction, arguments.clone())
    })
}

/// The reply to send, in the form that the client wants, with the warnings about its addresses and their notes.
pub fn finish(workspace: &Workspace, reply: Result<Reply>) -> Reply {
    if let Some(error) = background::take_postponed() {
        return error.into();
    }
    let mut reply = match reply {
        Ok(reply) => reply,
        Err(error) => return error.suggest(workspace.warnings()).into(),
    };
    if let Reply::Json(result) | Reply::WithImages { result, .. } = &mut reply {
        if let Some(kept) = BRIEF_KEEPING.get() {
            brief::shorten(result, &workspace.allowed, kept);
        }
        workspace.warnings().into_iter().for_each(|warning| warn(result, warning));
    }
    reply
}

/// Refuses a result that is too large, which happens when a single item is larger than a page.
fn within_limit(reply: Reply) -> Result<Reply> {
    match &reply {
        Reply::Json(result) if json_bytes(result) >= REPLY_BYTES => Err(Code::LimitExceeded
            .error("One item of this reply is larger than a reply may be")
            .suggest(["Read that part with org-read-file"])),
        _ => Ok(reply),
    }
}
