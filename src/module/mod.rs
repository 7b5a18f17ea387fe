//! The functions that Emacs sees, and the only code that knows Emacs's module API.

mod convert;

use emacs::{Env, Value as Lisp, defun};
use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::index::{Editor, Workspace};
use crate::tools::{dispatch, primitives};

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

/// Answer REQUEST, a unibyte string of JSON, with another.
#[defun]
fn serve(env: &Env, request: Vec<u8>) -> emacs::Result<Vec<u8>> {
    let reply = dispatch::serve(&Workspace::new(&Emacs(env)), &request);
    Ok(serde_json::to_vec(&reply)?)
}

/// Run the primitive NAME on the vector ARGUMENTS, or signal `org-mcp-error'.
#[defun]
fn call<'e>(env: &'e Env, name: String, arguments: Lisp<'e>) -> emacs::Result<Lisp<'e>> {
    let Value::Array(arguments) = convert::from_lisp(arguments)? else {
        return env.signal("wrong-type-argument", [arguments]);
    };
    match dispatch::guarded(|| primitives::run(&Workspace::new(&Emacs(env)), &name, arguments)) {
        Ok(value) => convert::to_lisp(env, &value),
        Err(error) => {
            let code = convert::to_lisp(env, &serde_json::to_value(error.code)?)?;
            let suggestions = convert::to_lisp(env, &error.suggestions.into())?;
            env.signal(
                "org-mcp-error",
                (error.message, code, suggestions, serde_json::to_string(&error.details)?),
            )
        }
    }
}

struct Emacs<'e>(&'e Env);

impl<'e> Emacs<'e> {
    /// Calls `function` through `org-mcp--callback`, which turns any signal into a value.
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
            let outcome = env.call("org-mcp--callback", &all)?;
            if outcome.car::<Lisp>()?.is_not_nil() {
                return Ok(Ok(read(outcome.cdr()?)?));
            }
            let (message, code, suggestions, details): (_, _, Option<_>, Option<String>) =
                serde_json::from_value(convert::from_lisp(outcome.cdr()?)?)?;
            let details = details
                .map(|details| serde_json::from_str(&details))
                .transpose()?
                .unwrap_or_default();
            Ok(Err(Error { code, message, suggestions: suggestions.unwrap_or_default(), details }))
        };
        // The API's own errors can hold a whole buffer's text, so they are never passed on.
        attempt().unwrap_or_else(|_| {
            Err(Code::InternalError.error(format!("{function} did not return a value")))
        })
    }
}

impl Editor for Emacs<'_> {
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value> {
        self.try_call(function, arguments, convert::from_lisp)
    }

    fn call_for_bytes(&self, function: &str, arguments: &[Value]) -> Result<Vec<u8>> {
        self.try_call(function, arguments, Lisp::into_rust)
    }
}
