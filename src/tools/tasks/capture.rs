//! `org-capture`, which also lists the user's templates.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Result, invalid};
use crate::tasks::capture::{self, Prompt};
use crate::tools::pager::{Pager, Paging};
use crate::tools::summary::{Added, Changed};
use crate::transaction::Transaction;
use crate::workspace::Workspace;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Capture {
    /// Its key
    template: Option<String>,
    /// Goes at %?
    text: Option<String>,
    /// Answers to its prompts, by name
    #[serde(default)]
    fields: Map<String, Value>,
    /// For a date tree and time stamps; default now. It does not schedule
    date: Option<String>,
    cursor: Option<String>,
}

pub(super) fn only_lists(arguments: &Value) -> bool {
    arguments["template"].is_null()
}

#[derive(Serialize)]
pub(super) struct Templates {
    templates: Vec<Template>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize)]
struct Template {
    key: String,
    description: Option<String>,
    r#type: String,
    usable: bool,
    file: Option<PathBuf>,
    takes_text: Option<bool>,
    fields: Vec<Prompt>,
}

pub(super) fn list(workspace: &Workspace, arguments: Capture) -> Result<Templates> {
    let Capture { text, fields, date, cursor, .. } = arguments;
    if text.is_some() || !fields.is_empty() || date.is_some() {
        return Err(invalid("`template` is required to capture something")
            .suggest(["List the templates by calling org-capture without arguments"]));
    }
    let all = workspace.editor.capture_templates()?;
    let keys: Vec<&String> = all.iter().map(|template| &template.key).collect();
    let (templates, paging) = Pager::new(cursor.as_deref(), keys)?.items(&all, |template| {
        let file = template.file.as_ref().map(|file| workspace.allowed.resolve(file).ok());
        let is_checkable = !matches!(template.target.as_deref(), None | Some("function" | "here"));
        let takes_text = |text: &str| text.contains("%?") || text.contains("%i");
        Template {
            key: template.key.clone(),
            description: template.description.clone(),
            r#type: template.kind.clone(),
            usable: is_checkable && !template.closed && file != Some(None),
            file: file.flatten(),
            takes_text: template.text.as_deref().map(takes_text),
            fields: capture::prompts(template),
        }
    });
    Ok(Templates { templates, paging })
}

pub(super) fn capture(transaction: &mut Transaction, arguments: Capture) -> Result<Added> {
    let Capture { template, text, fields, date, .. } = arguments;
    let [key, text] = [template, text].map(Option::unwrap_or_default);
    let location = capture::capture(transaction, &key, &text, &fields, date.as_deref())?;
    Ok(Added { headline: Changed::at(transaction, &location)?, file: location.file })
}
