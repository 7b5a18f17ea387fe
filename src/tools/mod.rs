//! Every tool, defined once. Its schema, the checking of its arguments and its
//! dispatch all come from that definition.

mod arguments;
mod batch;
pub mod dispatch;
pub mod edit_body;
mod finding;
mod read;
mod schema;
mod structure;
mod tasks;
mod undo;

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Result, invalid};
use crate::index::Workspace;
use crate::text::near;
use crate::transaction::Transaction;

/// What a tool gives back, as it travels to the bridge.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Json(Value),
    /// A file's own text, not wrapped in JSON.
    Text {
        text: String,
        next_cursor: Option<String>,
    },
    Failure(Value),
}

impl From<Value> for Reply {
    fn from(result: Value) -> Self {
        Self::Json(result)
    }
}

impl From<crate::error::Error> for Reply {
    fn from(error: crate::error::Error) -> Self {
        Self::Failure(error.to_reply())
    }
}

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
    aliases: &'static [&'static str],
    /// The arguments that are addresses of nodes. `if_rev` is about the first.
    addresses: &'static [&'static str],
    /// Gives the JSON pointer of an argument in which `$1` is a regular expression's group.
    regex_template: fn(&Value) -> Option<&'static str>,
    shorthand: fn(&mut Value),
    read: Option<Read>,
    write: Option<Write>,
    /// Picks the calls that go to `read`, if the tool has both.
    only_reads: fn(&Value) -> bool,
}

fn typed<A: DeserializeOwned>(arguments: Value) -> Result<A> {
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
            regex_template: |_| None,
            shorthand: |_| (),
            read: None,
            write: None,
            only_reads: |_| false,
        }
    }

    /// A tool that reads. Its arguments are an `A`, whose fields' doc comments are their descriptions.
    fn reading<A: DeserializeOwned + JsonSchema + 'static, R: Into<Reply> + 'static>(
        name: &'static str,
        description: &'static str,
        read: fn(&Workspace, A) -> Result<R>,
    ) -> Self {
        Self::new(name, Effect::Reads, description, schema::of::<A>()).reading_when(|_| true, read)
    }

    /// A tool that writes. It takes `dry_run` beside the fields of `A`, and the transaction adds its own keys to the result.
    fn writing<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        write: fn(&mut Transaction, A) -> Result<Value>,
    ) -> Self {
        let mut schema = schema::of::<A>();
        schema["properties"]["dry_run"] = json!({"type": "boolean"});
        let write: Write =
            Box::new(move |transaction, arguments| write(transaction, typed(arguments)?));
        Self { write: Some(write), ..Self::new(name, effect, description, schema) }
    }

    /// Has `read` answer the calls whose checked arguments pass `test`, with no transaction.
    fn reading_when<A: DeserializeOwned + 'static, R: Into<Reply> + 'static>(
        self,
        test: fn(&Value) -> bool,
        read: fn(&Workspace, A) -> Result<R>,
    ) -> Self {
        let read: Read =
            Box::new(move |workspace, arguments| Ok(read(workspace, typed(arguments)?)?.into()));
        Self { read: Some(read), only_reads: test, ..self }
    }

    /// Declares the arguments that are addresses, which a batch follows from call to call.
    fn with_addresses(self, addresses: &'static [&'static str]) -> Self {
        Self { addresses, ..self }
    }

    /// Declares where `$1` may stand for a regular expression's group, and so not for a result in a batch.
    fn with_regex_template(self, regex_template: fn(&Value) -> Option<&'static str>) -> Self {
        Self { regex_template, ..self }
    }

    /// Further names that it answers to, which are not listed.
    pub fn also_called(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Has `expand` rewrite a call's arguments to the schema's shape before they are checked.
    pub fn with_shorthand(self, expand: fn(&mut Value)) -> Self {
        Self { shorthand: expand, ..self }
    }

    /// `arguments` with the schema's spellings and types, or the first thing wrong with them.
    fn check(&self, mut arguments: Value) -> Result<Value> {
        if arguments.is_null() {
            arguments = json!({});
        }
        (self.shorthand)(&mut arguments);
        arguments::check(arguments, &self.schema, "")
    }

    /// The function that makes a call with these checked `arguments`, if it is a write.
    fn writer(&self, arguments: &Value) -> Option<&Write> {
        self.write.as_ref().filter(|_| !(self.only_reads)(arguments))
    }

    /// Whether a call with these `arguments` is a write.
    pub fn writes(&self, arguments: &Value) -> bool {
        self.writer(arguments).is_some()
    }
}

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let families = [
        finding::tools,
        read::tools,
        edit_body::tools,
        structure::tools,
        tasks::tools,
        batch::tools,
        undo::tools,
    ];
    families.into_iter().flat_map(|family| family()).collect()
});

pub fn all() -> &'static [Tool] {
    &TOOLS
}

/// The tool that is listed or also callable as `name`.
pub fn named(name: &str) -> Result<&'static Tool> {
    all().iter().find(|tool| tool.name == name || tool.aliases.contains(&name)).ok_or_else(|| {
        invalid(format!("There is no tool {name}")).suggest(near::names(
            name,
            all().iter().map(|tool| tool.name),
            3,
        ))
    })
}
