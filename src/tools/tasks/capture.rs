//! `org-capture`: listing the user's templates, and checking what filling one made.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::date::Date;
use super::{clock, org_details, reply, words};
use crate::document::{Document, Format};
use crate::editor::commands::{self, CaptureField, CaptureInput, CaptureTarget, Captured};
use crate::editor::settings::CaptureTemplate;
use crate::error::{Code, Result, invalid};
use crate::index::{Note, Workspace};
use crate::org;
use crate::text::page::{self, PAGE_BYTES};
use crate::transaction::{Terms, Transaction};

/// A prompt such as `%^{Who|me|you}` or `%^t`, after any backslashes.
static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\\*)%\^(?:\{([^}]*)\})?([CgGLptTuU])?").expect("a valid pattern")
});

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

impl CaptureTemplate {
    /// Its prompts, under the names by which Lisp looks for their answers.
    fn fields(&self) -> Vec<Value> {
        let mut fields =
            Vec::from_iter(self.time_prompt.then(|| json!({"name": "date", "type": "date"})));
        let prompts = PROMPT.captures_iter(self.text.as_deref().unwrap_or_default());
        for prompt in prompts.filter(|prompt| prompt[1].len() % 2 == 0) {
            let (kind, unnamed) = match prompt.get(3).map(|letter| letter.as_str()) {
                Some("C" | "L") => continue,
                Some("g" | "G") => ("tags", "Tags"),
                Some("t" | "T" | "u" | "U") => ("date", "date"),
                _ => ("text", "Enter string"),
            };
            let mut parts = prompt.get(2).map_or(unnamed, |braces| braces.as_str()).split('|');
            let name = parts.next().unwrap_or_default().trim_start().trim_end_matches([' ', ':']);
            let mut field = json!({"name": name, "type": kind});
            if let Some(default) = parts.next().filter(|_| kind == "text") {
                field["default"] = default.into();
                field["choices"] = parts.collect();
            }
            if !fields.iter().any(|other| other["name"] == name) {
                fields.push(field);
            }
        }
        fields
    }

    fn describe(&self, workspace: &Workspace) -> Value {
        let file = self.file.as_ref().map(|file| workspace.allowed.resolve(file).ok());
        let checkable =
            self.target.as_deref().is_some_and(|kind| !["function", "here"].contains(&kind));
        json!({
            "key": self.key,
            "description": self.description,
            "type": self.kind,
            "usable": checkable && file != Some(None),
            "file": file.flatten(),
            "takes_text": self.text.as_ref().map(|text| text.contains("%?") || text.contains("%i")),
            "fields": self.fields(),
        })
    }
}

pub(super) fn list(workspace: &Workspace, arguments: Capture) -> Result<Value> {
    let Capture { text, fields, date, cursor, .. } = arguments;
    if text.is_some() || !fields.is_empty() || date.is_some() {
        return Err(invalid("`template` is required to capture something")
            .suggest(["List the templates by calling org-capture without arguments"]));
    }
    let templates = workspace.editor.capture_templates()?;
    let subject: String = templates.iter().flat_map(|template| [&template.key, " "]).collect();
    let from = page::resume(cursor.as_deref(), &subject)?;
    let described = templates.iter().skip(from).map(|template| template.describe(workspace));
    let shown = page::items(described, PAGE_BYTES);
    let next = from + shown.len();
    let mut result = json!({"templates": shown});
    if next < templates.len() {
        result["next_cursor"] = page::cursor(next, &subject).into();
    }
    Ok(result)
}

fn field((name, value): (&String, &Value)) -> Result<CaptureField> {
    let what = format!("The field {name}");
    let text = match value {
        Value::Array(items) => items
            .iter()
            .map(|item| words::scalar(&what, item))
            .collect::<Result<Vec<_>>>()?
            .join(", "),
        value => words::scalar(&what, value)?,
    };
    let date = Date::parse(name, &text).ok().filter(|date| !date.repeats());
    let tags: Vec<&str> = text.split([':', ',', ' ']).filter(|tag| !tag.is_empty()).collect();
    Ok(CaptureField {
        name: name.trim_start().trim_end_matches([' ', ':']).into(),
        date: date.map(|date| date.input()),
        tags: words::tags(&tags).ok().map(|tags| tags.join(" ")),
        value: text,
    })
}

impl Captured {
    /// Fails if the caller's texts added to the template's structure, or broke it.
    fn check(&self, workspace: &Workspace) -> Result<()> {
        let [frame, filled] =
            [&self.skeleton, &self.filled].map(|text| words::as_section(workspace, text));
        let lines = |document: &Document| -> Vec<String> {
            (0..document.outline.headings.len())
                .map(|index| document.heading_line(index).into())
                .collect()
        };
        let (planned, made) = (lines(&frame), lines(&filled));
        if made.len() > planned.len() {
            let unplanned = made.iter().rfind(|line| !planned.contains(line));
            return Err(words::unasked_headline(unplanned.unwrap_or(&made[planned.len()])));
        }
        words::ensure_paired(&filled, Some(&frame))?;
        let shape = |document: &Document, node| {
            let meta = document.org()?.meta(node);
            Some((meta.planning.is_empty(), meta.property_lines(&document.text).count()))
        };
        if filled.nodes().any(|node| shape(&frame, node) != shape(&filled, node)) {
            return Err(Code::StructureViolation
                .error("The text would add or break a planning line or property drawer")
                .suggest([
                    "Set dates with org-set-planning, and properties with org-edit-headline",
                ]));
        }
        Ok(())
    }

    /// Fails if a new headline in `note` has no title, or took its state from the start of one.
    fn check_headlines(&self, note: &Note, text: &str, fields: &[CaptureField]) -> Result<()> {
        let config = org::Config {
            todo_sequences: vec![org_details(note)?.settings.todo.all.clone()],
            inline_task_level: None,
        };
        let [frame, filled] = [&self.skeleton, &self.filled]
            .map(|text| Document::parse(text.replace('\t', " "), Format::Org, &config, &mut ()));
        let answers = || fields.iter().map(|field| field.value.as_str());
        // An answer that is a keyword and no more is to a prompt for the state.
        let is_unasked = |state: &str| {
            answers().all(|answer| answer != state)
                && answers()
                    .chain([text])
                    .any(|text| words::leading_keyword(note, text) == Some(state))
        };
        for index in 0..filled.outline.headings.len().min(frame.outline.headings.len()) {
            let headline = filled.headline(index);
            if let Some(state) = headline.keyword
                && frame.headline(index).keyword.is_none()
                && is_unasked(state)
            {
                return Err(invalid(format!(
                    "The text begins with {state}, which would become the headline's state"
                ))
                .suggest([
                    "Reword it, or leave that out and use org-update-todo-state afterwards",
                ]));
            }
            // Further down, a template may leave a heading for the user to name.
            if headline.title.trim().is_empty() && (index == 0 || text.trim().is_empty()) {
                return Err(invalid("The capture would make a headline without a title")
                    .suggest(["Give the title in `text`, or in the template's field for it"]));
            }
        }
        Ok(())
    }
}

/// Opens the file that a template captures to, unless that is the running clock's.
fn open_target(transaction: &mut Transaction, target: CaptureTarget) -> Result<Option<PathBuf>> {
    let file = match (target.file, target.id) {
        (Some(file), _) => file,
        (_, Some(id)) => transaction.unique_node_with_id(&id)?.note.path.clone(),
        _ => return Ok(None),
    };
    let note =
        transaction.open(&file, Terms { create: true, ..Terms::default() }).map_err(|error| {
            match error.code {
                // The client did not name this file, so it is not told the name.
                code @ (Code::FileNotAllowed | Code::Encrypted) => code
                    .error("This template's target is not an allowed file")
                    .suggest(["Ask the user to add that file to org-mcp-allowed-files"]),
                _ => error,
            }
        })?;
    org_details(&note)?;
    Ok(Some(note.path.clone()))
}

pub(super) fn capture(transaction: &mut Transaction, arguments: Capture) -> Result<Value> {
    let Capture { template, text, fields, date, .. } = arguments;
    let key = template.unwrap_or_default();
    words::ensure_short("`text`", text.as_deref().unwrap_or_default())?;
    let fields = fields.iter().filter(|(_, value)| !value.is_null());
    let fields = fields.map(field).collect::<Result<Vec<_>>>()?;
    let text = text.unwrap_or_default().replace("\r\n", "\n");
    let date = date.map(|date| Date::moment("date", &date)).transpose()?.map(|date| date.input());
    let input = CaptureInput { text: text.trim_matches('\n'), fields: &fields, date };

    let target = transaction.command(commands::capture_target(&key, &input))?;
    let clock = clock::for_capture(transaction, target.uses_clock)?;
    let file = open_target(transaction, target)?;
    let captured = transaction.command(commands::capture(&key, &input, file.as_deref(), clock))?;
    captured.check(transaction)?;
    if let Some(node) = transaction.node_at(&captured.location)? {
        captured.check_headlines(&node.note, &text, &fields)?;
    }
    reply(transaction, &captured.location, json!({"file": captured.location.file}))
}
