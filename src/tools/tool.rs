//! What a tool is. Its schema, the checking of its arguments and its dispatch all come from one definition.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Reply, arguments, schema};
use crate::error::{Code, Result, invalid};
use crate::transaction::Transaction;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Writes, but only ever adds.
    Adds,
    /// May replace or remove the user's text.
    Changes,
}

type Read = Box<dyn Fn(&Workspace, Value) -> Result<Reply> + Send + Sync>;
type Write = Box<dyn Fn(&mut Transaction, Value) -> Result<Value> + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    /// A JSON schema with no `$ref`, `oneOf` or list of types, and the required properties first.
    pub schema: Value,
    pub(super) aliases: &'static [&'static str],
    /// The arguments that are addresses of nodes. `if_rev` is about the first.
    pub(super) addresses: &'static [&'static str],
    /// The argument that names a file to change.
    pub(super) file: Option<&'static str>,
    /// Gives the JSON pointer of an argument in which `$1` is a regular expression's group.
    pub(super) regex_template: fn(&Value) -> Option<&'static str>,
    /// Set if its replies are always brief. It holds the keys that their nodes keep even so.
    pub(super) brief_keeping: Option<&'static [&'static str]>,
    shorthand: fn(&mut Value),
    pub(super) read: Option<Read>,
    pub(super) write: Option<Write>,
    /// If the tool both reads and writes, this tells which calls go to `read`.
    only_reads: fn(&Value) -> bool,
}

pub(super) trait Arguments: DeserializeOwned + JsonSchema + 'static {}
impl<A: DeserializeOwned + JsonSchema + 'static> Arguments for A {}

pub(super) fn typed<A: DeserializeOwned>(arguments: Value) -> Result<A> {
    serde_json::from_value(arguments).map_err(|error| invalid(format!("Bad arguments: {error}")))
}

impl Tool {
    fn new(name: &'static str, effect: Effect, description: &'static str, schema: Value) -> Self {
        Self {
            name,
            description,
            effect,
            schema,
            aliases: &[],
            addresses: &[],
            file: None,
            regex_template: |_| None,
            brief_keeping: None,
            shorthand: |_| (),
            read: None,
            write: None,
            only_reads: |_| false,
        }
    }

    /// A tool that reads. The doc comments on the fields of `A` describe its arguments.
    pub(super) fn reading<A: Arguments, R: Serialize + 'static>(
        name: &'static str,
        description: &'static str,
        read: fn(&Workspace, A) -> Result<R>,
    ) -> Self {
        Self::new(name, Effect::Reads, description, schema::of::<A>()).reading_when(|_| true, read)
    }

    /// A tool that reads, and makes its reply itself.
    pub(super) fn replying<A: Arguments>(
        name: &'static str,
        description: &'static str,
        read: fn(&Workspace, A) -> Result<Reply>,
    ) -> Self {
        let read: Read = Box::new(move |workspace, arguments| read(workspace, typed(arguments)?));
        Self { read: Some(read), ..Self::new(name, Effect::Reads, description, schema::of::<A>()) }
    }

    /// A tool that writes. It also takes `dry_run`, and a `cursor` for the diff of one. The
    /// transaction adds its own keys to the result.
    pub(super) fn writing<A: Arguments, R: Serialize>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        write: impl Fn(&mut Transaction, A) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        let mut schema = schema::of::<A>();
        schema["properties"]["dry_run"] = json!({"type": "boolean"});
        // A tool that also reads may have a cursor of its own.
        if schema["properties"].get("cursor").is_none() {
            schema["properties"]["cursor"] = json!({"type": "string"});
        }
        let write: Write = Box::new(move |transaction, arguments| {
            Ok(json!(write(transaction, typed(arguments)?)?))
        });
        Self { write: Some(write), ..Self::new(name, effect, description, schema) }
    }

    /// Sends the calls whose checked arguments pass `test` to `read`, which gets no transaction.
    pub(super) fn reading_when<A: Arguments, R: Serialize + 'static>(
        self,
        test: fn(&Value) -> bool,
        read: fn(&Workspace, A) -> Result<R>,
    ) -> Self {
        let read: Read = Box::new(move |workspace, arguments| {
            Ok(Reply::Json(json!(read(workspace, typed(arguments)?)?)))
        });
        Self { read: Some(read), only_reads: test, ..self }
    }

    /// Declares the arguments that are addresses, which a batch follows from call to call.
    pub(super) fn with_addresses(self, addresses: &'static [&'static str]) -> Self {
        Self { addresses, ..self }
    }

    /// Declares the argument that names a file to change. A link there means what it meant before a batch.
    pub(super) fn with_file(self, key: &'static str) -> Self {
        Self { file: Some(key), ..self }
    }

    /// Declares where `$1` may stand for a regular expression's group, and so not for a result in a batch.
    pub(super) fn with_regex_template(
        self,
        regex_template: fn(&Value) -> Option<&'static str>,
    ) -> Self {
        Self { regex_template, ..self }
    }

    /// Makes its replies brief with or without `--brief`. Their nodes do not lose the keys in `kept`.
    pub(super) fn always_brief(self, kept: &'static [&'static str]) -> Self {
        Self { brief_keeping: Some(kept), ..self }
    }

    /// Adds other names by which the tool can be called. They are not listed.
    pub(super) fn also_called(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Lets `expand` rewrite a call's arguments to the schema's shape before they are checked.
    pub(super) fn with_shorthand(self, expand: fn(&mut Value)) -> Self {
        Self { shorthand: expand, ..self }
    }

    /// `arguments` with the schema's spellings and types, or the first thing wrong with them.
    pub(super) fn check(&self, mut arguments: Value) -> Result<Value> {
        if arguments.is_null() {
            arguments = json!({});
        }
        (self.shorthand)(&mut arguments);
        arguments::check(arguments, &self.schema, "")
    }

    /// Whether a call with these checked `arguments` is a write.
    pub fn writes(&self, arguments: &Value) -> bool {
        self.write.is_some() && !(self.only_reads)(arguments)
    }

    /// Fails unless Emacs has this tool among its handlers.
    pub(super) fn ensure_enabled(&self, workspace: &Workspace) -> Result<()> {
        if workspace.context.tools.iter().any(|name| name == self.name) {
            return Ok(());
        }
        Err(Code::EmacsUnavailable
            .error(format!("{} is not enabled in Emacs", self.name))
            .suggest(["Ask the user to run M-x org-mcp-enable"]))
    }
}

pub(super) fn is_dry_run(arguments: &Value) -> bool {
    arguments["dry_run"] == true || arguments["options"]["dry_run"] == true
}
