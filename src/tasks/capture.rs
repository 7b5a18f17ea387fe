//! Filling a capture template, and checking that the caller's text added no structure to it.

use serde::Serialize;
use serde_json::{Map, Value};

use super::running_clock::{self, Running};
use super::{moving, validate};
use crate::dates::Date;
use crate::document::Document;
use crate::editor::commands::{self, CaptureField, CaptureInput, Captured, Location};
use crate::editor::settings::CaptureTemplate;
use crate::error::{Advice, Code, Result, invalid};
use crate::text::{LazyRegex, NodeIndex, lazy_regex};
use crate::transaction::Transaction;
use crate::workspace::{Note, Workspace};

/// A prompt such as `%^{Who|me|you}` or `%^t`, after any backslashes.
static PROMPT: LazyRegex = lazy_regex!(r"(\\*)%\^(?:\{([^}]*)\})?([CgGLptTuU])?");

/// A question that a template asks.
#[derive(Default, Serialize)]
pub struct Prompt {
    /// The name under which Lisp looks for its answer.
    name: String,
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    choices: Option<Vec<String>>,
}

pub fn prompts(template: &CaptureTemplate) -> Vec<Prompt> {
    let date = || Prompt { name: "date".into(), r#type: "date", ..Prompt::default() };
    let mut prompts = Vec::from_iter(template.time_prompt.then(date));
    let written = PROMPT.captures_iter(template.text.as_deref().unwrap_or_default());
    for prompt in written.filter(|prompt| prompt[1].len() % 2 == 0) {
        let (kind, unnamed) = match prompt.get(3).map(|letter| letter.as_str()) {
            Some("C" | "L") => continue,
            Some("g" | "G") => ("tags", "Tags"),
            Some("t" | "T" | "u" | "U") => ("date", "date"),
            _ => ("text", "Enter string"),
        };
        let mut parts = prompt.get(2).map_or(unnamed, |braces| braces.as_str()).split('|');
        let name = parts.next().unwrap_or_default().trim_start().trim_end_matches([' ', ':']);
        let default = parts.next().filter(|_| kind == "text").map(String::from);
        let choices = default.is_some().then(|| parts.map(String::from).collect());
        if prompts.iter().all(|other| other.name != name) {
            prompts.push(Prompt { name: name.into(), r#type: kind, default, choices });
        }
    }
    prompts
}

fn field((name, value): (&String, &Value)) -> Result<CaptureField> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
    let items = items.map(|item| validate::scalar(&format!("The field {name}"), item));
    let text = items.collect::<Result<Vec<_>>>()?.join(", ");
    let date = Date::parse(name, &text).ok().filter(|date| !date.repeats());
    let tags: Vec<&str> = text.split([':', ',', ' ']).filter(|tag| !tag.is_empty()).collect();
    Ok(CaptureField {
        name: name.trim_start().trim_end_matches([' ', ':']).into(),
        date: date.and_then(|date| date.for_org().ok()),
        tags: validate::tags(&tags).ok().map(|tags| tags.join(" ")),
        value: text,
    })
}

/// Fails if the caller's texts added to the template's structure, or broke it.
fn check_structure(captured: &Captured, workspace: &Workspace) -> Result<()> {
    let [frame, filled] =
        [&captured.skeleton, &captured.filled].map(|text| validate::as_section(workspace, text));
    let lines = |document: &Document| -> Vec<String> {
        (document.outline.headings()).map(|index| document.heading_line(index).into()).collect()
    };
    let (planned, made) = (lines(&frame), lines(&filled));
    if made.len() > planned.len() {
        let unplanned = made.iter().rfind(|line| !planned.contains(line));
        return Err(validate::unasked_headline(unplanned.unwrap_or(&made[planned.len()])));
    }
    validate::ensure_paired(&filled, Some(&frame))?;
    let shape = |document: &Document, node| {
        let meta = document.org()?.meta(node);
        Some((meta.planning.is_empty(), meta.property_lines(&document.text).count()))
    };
    if filled.outline.nodes().any(|node| shape(&frame, node) != shape(&filled, node)) {
        return Err(Code::StructureViolation
            .error("The text would add or break a planning line or property drawer")
            .advise(Advice::SetPlanningOrProperties));
    }
    Ok(())
}

/// Fails if a new headline in `note` has no title, or took its state from the start of one.
fn check_headlines(
    captured: &Captured,
    note: &Note,
    text: &str,
    fields: &[CaptureField],
) -> Result<()> {
    let frame = validate::as_headlines(note, &captured.skeleton)?;
    let filled = validate::as_headlines(note, &captured.filled)?;
    let answers = || fields.iter().map(|field| field.value.as_str());
    // An answer that is exactly a keyword is meant as the state.
    let is_unasked = |state: &str| {
        answers().all(|answer| answer != state)
            && answers()
                .chain([text])
                .any(|text| validate::leading_keyword(note, text) == Some(state))
    };
    for index in filled.outline.headings().take(frame.outline.headings().len()) {
        let headline = filled.headline(index);
        if let Some(state) = headline.keyword
            && frame.headline(index).keyword.is_none()
            && is_unasked(state)
        {
            let problem = "which would become the headline's state";
            return Err(invalid(format!("The text begins with {state}, {problem}")).suggest([
                "Reword it, or leave that out and use org-update-todo-state afterwards",
            ]));
        }
        // Further down, a template may leave a heading for the user to name.
        if headline.title.trim().is_empty()
            && (index == NodeIndex::FIRST_HEADING || text.trim().is_empty())
        {
            return Err(invalid("The capture would make a headline without a title")
                .suggest(["Give the title in `text`, or in the template's field for it"]));
        }
    }
    Ok(())
}

/// Fills the template `key` with `text` and the answers in `fields`, and gives the new entry's place.
pub fn capture(
    transaction: &mut Transaction,
    key: &str,
    text: &str,
    fields: &Map<String, Value>,
    date: Option<&str>,
) -> Result<Location> {
    validate::ensure_short("`text`", text)?;
    let fields = fields.iter().filter(|(_, value)| !value.is_null());
    let fields = fields.map(field).collect::<Result<Vec<_>>>()?;
    let text = text.replace("\r\n", "\n");
    let date = date.map(|date| Date::moment("date", date)?.for_org()).transpose()?;
    let input = CaptureInput { text: text.trim_matches('\n'), fields: &fields, date };

    let target = transaction.command(commands::capture_target(key, &input))?;
    let clock = match running_clock::find(transaction)? {
        Running::Yes(open) if target.uses_clock => Some(open.location_in(transaction)?),
        Running::Yes(open) => Some(open.location()),
        Running::OutOfReach if target.uses_clock => {
            return Err(Code::FileNotAllowed
                .error("This template needs the running clock, which is out of reach")
                .suggest(["Ask the user to stop the clock"]));
        }
        Running::OutOfReach | Running::No => None,
    };
    // A template that names neither a file nor an ID captures to the running clock.
    let file = match (target.file, target.id) {
        (None, Some(id)) => Some(transaction.unique_node_with_id(&id)?.note.path.clone()),
        (file, _) => file,
    };
    let refusal = [
        "This template's target is not an allowed file",
        "Ask the user to add that file to org-mcp-allowed-files",
    ];
    let note =
        file.map(|file| moving::open_configured(transaction, &file, false, refusal)).transpose()?;
    let file = note.as_ref().map(|note| &*note.path);
    let captured = transaction.command(commands::capture(key, &input, file, clock))?;
    check_structure(&captured, transaction)?;
    if let Some(node) = transaction.node_at(&captured.location)? {
        check_headlines(&captured, &node.note, &text, &fields)?;
    }
    Ok(captured.location)
}
