//! The steps that Lisp asks of Rust by name: those of `org-mcp--tool-edit-body`,
//! of the write transaction, and of the log buffer.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{dispatch, edit_body};
use crate::change::{self, Terms};
use crate::error::{Code, Result};
use crate::index::Workspace;

/// Runs the primitive `name` on the list `arguments`.
pub fn run(workspace: &Workspace, name: &str, arguments: Vec<Value>) -> Result<Value> {
    let mut arguments = Arguments(arguments.into_iter());
    let done = |()| Value::Null;
    match name {
        "configure" => {
            Workspace::configure(arguments.next()?);
            Ok(Value::Null)
        }
        "tool-names" => Ok(super::all().iter().map(|tool| tool.name).collect()),
        "parse-json" => serde_json::from_str(&arguments.next::<String>()?)
            .map_err(|error| Code::InternalError.error(error.to_string())),
        "failure" => Ok(json!(super::Reply::from(
            arguments.next::<Code>()?.error(arguments.next::<String>()?)
        ))
        .to_string()
        .into()),

        "parse-uri" => edit_body::parse_uri(workspace, &arguments.next::<String>()?),
        "find-node" => edit_body::find_node(workspace, &arguments.next()?),
        "extract-node-body" => {
            edit_body::extract_node_body(workspace, arguments.next()?, arguments.next()?)
        }
        "edit-body" => edit_body::edit_body(workspace, arguments.next()?, arguments.next()?),

        "resume" => dispatch::resume(workspace).map(done),
        "claim" => change::claim(
            workspace,
            &arguments.next::<String>()?,
            arguments.next::<Option<Terms>>()?.unwrap_or_default(),
        ),
        "not-found" => Err(workspace.allowed.not_found(&arguments.next::<PathBuf>()?)),
        "pause" => arguments
            .next()
            .map(|millis| std::thread::sleep(std::time::Duration::from_millis(millis)))
            .map(done),
        "stamp" => arguments.next::<PathBuf>().map(|path| change::stamp(&path)).map(done),
        "in-step" => change::in_step(workspace, &arguments.next::<PathBuf>()?).map(Value::from),
        "enlisted" => change::enlisted(workspace, &arguments.next::<PathBuf>()?).map(done),
        "verify" => change::verify(workspace).map(|files| json!(files)),
        "diff" => change::diff(workspace).map(Value::from),
        "record" => change::record(workspace, arguments.next()?).map(Value::from),
        "save" => {
            change::save(workspace, &arguments.next::<PathBuf>()?, arguments.flag()).map(done)
        }
        "unsave" => change::unsave().map(done),
        "restore" => change::restore(workspace, &arguments.next::<PathBuf>()?).map(done),
        "close" => {
            change::close(workspace, arguments.flag());
            Ok(Value::Null)
        }

        "log" => Ok(change::listing::log(workspace, arguments.next()?)),
        "undo" => change::undo::undo(workspace, &arguments.next::<String>()?),
        _ => Err(Code::InternalError.error(format!("The module has no primitive {name}"))),
    }
}

struct Arguments(std::vec::IntoIter<Value>);

impl Arguments {
    fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_value(self.0.next().unwrap_or_default())
            .map_err(|error| Code::InvalidArgument.error(error.to_string()))
    }

    fn flag(&mut self) -> bool {
        self.0.next().is_some_and(|value| !value.is_null())
    }
}
