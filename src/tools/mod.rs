//! Every tool, defined once. Its schema, the checking of its arguments and its
//! dispatch all come from that definition.

mod arguments;
pub mod dispatch;
mod edit_body;
mod finding;
pub mod primitives;
mod read;
mod schema;
mod structure;
mod taking_back;
mod tasks;

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Result, invalid};
use crate::index::Workspace;
use crate::text::near;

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

type Run = Box<dyn Fn(&Workspace, Value) -> Result<Reply> + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    /// A JSON schema with no `$ref`, `oneOf` or list of types, and the required properties first.
    pub schema: Value,
    aliases: &'static [&'static str],
    only_reads: fn(&Value) -> bool,
    shorthand: fn(&mut Value),
    run: Run,
}

impl Tool {
    /// A tool whose arguments are an `A`, with the doc comments of its fields as their
    /// descriptions. Unless it only reads, it takes `dry_run` too, `run` is called inside
    /// the write transaction, and that adds its own keys to the result.
    fn new<A: DeserializeOwned + JsonSchema + 'static, R: Into<Reply> + 'static>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        run: fn(&Workspace, A) -> Result<R>,
    ) -> Self {
        let mut schema = schema::of::<A>();
        if effect != Effect::Reads {
            schema["properties"]["dry_run"] = json!({"type": "boolean"});
        }
        let run: Run = Box::new(move |workspace, arguments| {
            let arguments = serde_json::from_value(arguments)
                .map_err(|error| invalid(format!("Bad arguments: {error}")))?;
            run(workspace, arguments).map(Into::into)
        });
        Self {
            name,
            description,
            effect,
            schema,
            aliases: &[],
            only_reads: |_| false,
            shorthand: |_| (),
            run,
        }
    }

    /// Further names that it answers to, which are not listed.
    pub fn also_called(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Exempts the calls whose checked arguments pass `test` from the write transaction.
    pub fn only_reads_when(self, test: fn(&Value) -> bool) -> Self {
        Self { only_reads: test, ..self }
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

    fn writes(&self, arguments: &Value) -> bool {
        self.effect != Effect::Reads && !(self.only_reads)(arguments)
    }
}

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let families = [
        finding::tools,
        read::tools,
        edit_body::tools,
        structure::tools,
        tasks::tools,
        taking_back::tools,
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
