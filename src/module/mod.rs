//! The functions that Emacs sees, and the only code that knows Emacs's module API.

mod convert;
mod edit_body;

use emacs::{Env, IntoLisp, Value as Lisp, defun};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::editor::{self, Editor};
use crate::error::{Code, Error, Result, invalid};
use crate::history::listing;
use crate::search::{meaning, warm_up};
use crate::tools::dispatch::{self, Served};
use crate::tools::edit_body::Edited;
use crate::tools::write_result::WriteResult;
use crate::tools::{self, Reply};
use crate::transaction;
use crate::transaction::proposals::{self, Proposal};
use crate::workspace::{Workspace, allowed, background, coverage};

emacs::plugin_is_GPL_compatible!();

#[emacs::module(name = "org-mcp-module", defun_prefix = "org-mcp-module", mod_in_name = false)]
fn init(_: &Env) -> emacs::Result<()> {
    Ok(())
}

/// Return the module's version, as a string.
#[defun]
fn version() -> emacs::Result<&'static str> {
    Ok(crate::VERSION)
}

/// Return the names of all tools.
#[defun]
fn tool_names(env: &Env) -> emacs::Result<Lisp<'_>> {
    respond(env, |_| Ok(tools::all().iter().map(|tool| tool.name).collect::<Vec<_>>()))
}

/// Return the value of the JSON TEXT, with objects as plists.
#[defun]
fn parse_json(env: &Env, text: String) -> emacs::Result<Lisp<'_>> {
    respond(env, |_| {
        serde_json::from_str::<Value>(&text).map_err(|error| invalid(error.to_string()))
    })
}

/// Begin a Lisp program's own request, in CONTEXT.
#[defun]
fn begin(context: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    respond(context.env, |workspace| Workspace::begin(read(context)?, workspace.editor))
}

/// Start to read and index the notes of CONTEXT on other threads.
#[defun]
fn warm_up(context: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    respond(context.env, |_| Workspace::warm_up(read(context)?, warm_up::index))
}

/// Tell the client that the work with MESSAGE has done DONE of TOTAL steps.  Fail if it has cancelled.
#[defun]
fn progress(env: &Env, message: String, done: usize, total: usize) -> emacs::Result<Lisp<'_>> {
    respond(env, |workspace| workspace.editor.progress(&message, done, total))
}

/// Begin a client's REQUEST, a unibyte string of JSON, in CONTEXT.
/// Return the reply as another such string or, if a Lisp function handles
/// the tool, a list of the tool's name and that function's arguments.
#[defun]
fn serve(request: Vec<u8>, context: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    let env = context.env;
    editor::progress::start_clock();
    background::allow_postponing(true);
    let begun = dispatch::guarded(|| Workspace::begin(read(context)?, Editor(&Emacs(env))));
    let emacs = Emacs(env);
    let workspace = Workspace::new(Editor(&emacs));
    let served = match begun {
        Ok(()) => dispatch::serve(&workspace, &request),
        Err(error) => Served::Reply(dispatch::finish(&workspace, Err(error))),
    };
    match served {
        Served::Reply(reply) => serde_json::to_vec(&reply)?.into_lisp(env),
        Served::ForLisp { tool, arguments } => convert::to_lisp(env, &json!([tool, arguments])),
    }
}

/// Return the reply for a Lisp handler's RESULT, a plist, or for a FAILURE.
#[defun]
fn reply(result: Lisp<'_>, failure: Lisp<'_>) -> emacs::Result<Vec<u8>> {
    let outcome = match failure.is_not_nil() {
        true => Err(read_failure(failure)?),
        false => read::<WriteResult<Edited>>(result).map(|result| Reply::Json(json!(result))),
    };
    Ok(serde_json::to_vec(&dispatch::finish(&Workspace::new(Editor(&Emacs(result.env))), outcome))?)
}

/// Return the parts of URI as a plist, with the true name of its :file.
#[defun]
fn parse_uri(uri: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    respond(uri.env, |workspace| edit_body::parse_uri(workspace, &read::<String>(uri)?))
}

/// Return the node at ADDRESS, a plist with :id, or with :file and :path.
#[defun]
fn find_node(address: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    respond(address.env, |workspace| edit_body::find_node(workspace, &read(address)?))
}

/// Return the body of NODE.  Fail if IF-REV is given, and is not its rev.
#[defun]
fn extract_node_body<'e>(node: Lisp<'e>, if_rev: Lisp<'e>) -> emacs::Result<Lisp<'e>> {
    respond(node.env, |workspace| {
        let if_rev: Option<String> = read(if_rev)?;
        edit_body::extract_node_body(workspace, &read(node)?, if_rev.as_deref())
    })
}

/// Make REPLACEMENT, a plist, in the body of NODE.  Return the result as a plist.
#[defun]
fn edit_body<'e>(node: Lisp<'e>, replacement: Lisp<'e>) -> emacs::Result<Lisp<'e>> {
    respond(node.env, |workspace| {
        edit_body::edit_body(workspace, &read(node)?, &read(replacement)?)
    })
}

/// Stop making vectors for search by meaning, until the next search.
#[defun]
fn stop_embedding() -> emacs::Result<()> {
    meaning::stop();
    Ok(())
}

/// Return the latest MOST changes, with their diffs.
/// WHOLE has the IDs of those that are not to be cut short, with spaces between them.
#[defun]
fn log(env: &Env, most: usize, whole: String) -> emacs::Result<Lisp<'_>> {
    respond(env, |workspace| Ok(listing::log(workspace, most, &Vec::from_iter(whole.split(' ')))))
}

/// Undo the change with the ID CHANGE.
#[defun]
fn undo(env: &Env, change: String) -> emacs::Result<Lisp<'_>> {
    respond(env, |workspace| {
        transaction::run(workspace, "org-undo", false, |transaction| {
            transaction::undo_change(transaction, &change)
        })
        .map(drop)
    })
}

/// Return the proposals that wait for approval, oldest first, with their diffs.
#[defun]
fn pending_proposals(env: &Env) -> emacs::Result<Lisp<'_>> {
    respond(env, |_| {
        let describe = |Proposal { id, time, call, files, .. }| {
            let files =
                files.iter().map(|it| json!({"old": it.old, "new": it.new, "hunks": it.hunks, "lifts": it.lifts_rule}));
            json!({"id": id, "time": time.as_second(), "tool": call.0, "files": Value::from_iter(files)})
        };
        Ok(Value::from_iter(proposals::pending().into_iter().map(describe)))
    })
}

/// Make the change of the proposal ID, and return the change's ID.
#[defun]
fn accept(id: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    respond(id.env, |workspace| dispatch::accept(workspace, &read::<String>(id)?))
}

/// Drop the proposal ID.
#[defun]
fn reject(id: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    respond(id.env, |_| proposals::reject(&read::<String>(id)?))
}

/// Return non-nil if the running request hides FILE.
#[defun]
fn hides_p(file: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    respond(file.env, |workspace| {
        let path = allowed::true_name(read::<String>(file)?.as_ref());
        Ok(path.is_some_and(|path| workspace.allowed.hides(&path)))
    })
}

/// Return non-nil if FILE has any text that is hidden or encrypted.
#[defun]
fn holds_closed_text_p(file: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    respond(file.env, |workspace| {
        let path = allowed::true_name(read::<String>(file)?.as_ref());
        Ok(path.is_some_and(|path| workspace.holds_closed_text(&path)))
    })
}

/// Return what each rule matches.  The request must hide nothing, and HIDDEN has the items that would.
#[defun]
fn rule_coverage(hidden: Lisp<'_>) -> emacs::Result<Lisp<'_>> {
    respond(hidden.env, |workspace| coverage::of_rules(workspace, &read::<Vec<String>>(hidden)?))
}

/// Return the files that each allowed extension lets a client read.
#[defun]
fn attachment_coverage(env: &Env) -> emacs::Result<Lisp<'_>> {
    respond(env, coverage::of_attachments)
}

/// A Lisp argument as a `T`.
fn read<T: DeserializeOwned>(argument: Lisp) -> Result<T> {
    // The API's own errors can hold a whole buffer's text, so they are never passed on.
    let value =
        convert::from_lisp(argument).map_err(|_| invalid("An argument is not plain data"))?;
    serde_json::from_value(value).map_err(|error| invalid(error.to_string()))
}

/// An error from a vector of its message, code, suggestions and details.
fn read_failure(failure: Lisp) -> emacs::Result<Error> {
    let (message, code, suggestions, details): (_, _, Option<_>, Option<String>) =
        serde_json::from_value(convert::from_lisp(failure)?)?;
    let details =
        details.map(|details| serde_json::from_str(&details)).transpose()?.unwrap_or_default();
    Ok(Error { code, message, suggestions: suggestions.unwrap_or_default(), advice: None, details })
}

/// Runs `work`, and returns its value to Lisp or signals its error there.
fn respond<'e, T: Serialize>(
    env: &'e Env,
    work: impl FnOnce(&Workspace) -> Result<T>,
) -> emacs::Result<Lisp<'e>> {
    match dispatch::guarded(|| work(&Workspace::new(Editor(&Emacs(env))))) {
        Ok(value) => convert::to_lisp(env, &serde_json::to_value(value)?),
        Err(error) => {
            let details = serde_json::to_string(&error.details)?;
            let data =
                json!([error.message, error.code, tools::reply::suggestions(&error), details]);
            env.call("signal", (env.intern(editor::ERROR)?, convert::to_lisp(env, &data)?))
        }
    }
}

struct Emacs<'e>(&'e Env);

impl<'e> Emacs<'e> {
    /// Calls `function` through a Lisp function that turns any signal into a value.
    fn try_call<T>(
        &self,
        function: &str,
        arguments: &[Value],
        read: fn(Lisp<'e>) -> emacs::Result<T>,
    ) -> Result<T> {
        let env = self.0;
        let attempt = || -> emacs::Result<Result<T>> {
            let mut all = vec![env.intern(function)?];
            for argument in arguments {
                all.push(convert::to_lisp(env, argument)?);
            }
            let outcome = env.call(editor::CALLBACK, &all)?;
            if outcome.car::<Lisp>()?.is_not_nil() {
                return Ok(Ok(read(outcome.cdr()?)?));
            }
            Ok(Err(read_failure(outcome.cdr()?)?))
        };
        // The API's own errors can hold a whole buffer's text, so they are never passed on.
        attempt().unwrap_or_else(|_| {
            Err(Code::InternalError.error(format!("{function} did not return a value")))
        })
    }
}

impl editor::Lisp for Emacs<'_> {
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value> {
        self.try_call(function, arguments, convert::from_lisp)
    }

    fn call_for_bytes(&self, function: &str, arguments: &[Value]) -> Result<Vec<u8>> {
        self.try_call(function, arguments, Lisp::into_rust)
    }
}
