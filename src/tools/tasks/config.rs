//! `org-get-todo-config` and `org-get-tag-config`: what a caller needs to know before it writes.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::editor::settings::TodoSequence;
use crate::error::Result;
use crate::markdown::tasks::Status;
use crate::text::clip;
use crate::tools::pager::{Pager, Paging, json_bytes};
use crate::workspace::{Collection, Note, Workspace};

const TAG_BYTES: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct TodoConfig {
    file: Option<String>,
}

/// The sequences that `note` sets itself, in Org's order. Markdown has those of a checkbox task.
fn own_sequences(note: &Note) -> Vec<TodoSequence> {
    let Some(settings) = note.document.org().map(|org| &org.settings) else {
        let mut keywords = Vec::from(Status::KEYWORDS.map(String::from));
        keywords.insert(1, "|".into());
        return vec![TodoSequence { kind: "sequence".into(), keywords }];
    };
    let keys = [("TYP_TODO", "type"), ("TODO", "sequence"), ("SEQ_TODO", "sequence")];
    let sequences = keys.into_iter().flat_map(|(key, kind)| {
        settings.values(key).map(move |line| TodoSequence {
            kind: kind.into(),
            keywords: line.split_ascii_whitespace().map(String::from).collect(),
        })
    });
    sequences.collect()
}

#[derive(Serialize)]
pub(super) struct Keywords {
    sequences: Vec<TodoSequence>,
    semantics: Vec<State>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct State {
    state: String,
    is_final: bool,
    sequence_type: String,
}

pub(super) fn todo(workspace: &Workspace, arguments: TodoConfig) -> Result<Keywords> {
    let mut found = match arguments.file {
        Some(file) => own_sequences(&*workspace.note_named(&file)?),
        None => Vec::new(),
    };
    if found.is_empty() {
        found = workspace.editor.todo_sequences()?;
    }
    let (mut sequences, mut semantics) = (Vec::new(), Vec::new());
    for TodoSequence { kind, mut keywords } in found {
        let bar = keywords.iter().position(|word| word == "|").unwrap_or_else(|| {
            let last = keywords.len().saturating_sub(1);
            keywords.insert(last, "|".into());
            last
        });
        for (index, word) in keywords.iter().enumerate().filter(|(_, word)| *word != "|") {
            let state = word.split_once('(').filter(|_| word.ends_with(')'));
            let state = state.map_or(word.as_str(), |(name, _)| name);
            let (is_final, sequence_type) = (index > bar, kind.clone());
            semantics.push(State { state: state.into(), is_final, sequence_type });
        }
        sequences.push(TodoSequence { kind, keywords });
    }
    Ok(Keywords { sequences, semantics })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct TagConfig {
    file: Option<String>,
    cursor: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Tags {
    /// Each of Org's options for tags, under its own name.
    #[serde(flatten)]
    options: Map<String, Value>,
    tags_in_use: Map<String, Value>,
    #[serde(flatten)]
    paging: Paging,
}

pub(super) fn tags(workspace: &Workspace, arguments: TagConfig) -> Result<Tags> {
    let note = arguments.file.map(|file| workspace.note_named(&file)).transpose()?;
    let own: Vec<&str> = match note.as_ref().and_then(|note| note.document.org()) {
        Some(org) => org.settings.values("TAGS").collect(),
        None => Vec::new(),
    };
    let options = workspace.editor.tag_settings(&own)?.into_iter();
    let options: Map<_, _> = options.map(|(name, value)| (name, value.into())).collect();

    let all =
        note.clone().map_or_else(|| workspace.all_notes(), |note| Ok(Collection::of_one(note)))?;
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for (tag, nodes) in all.notes.iter().flat_map(|note| note.document.tag_index()) {
        *counts.entry(tag).or_default() += nodes.len();
    }
    let mut counts: Vec<(&str, usize)> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(tag, count)| (std::cmp::Reverse(count), tag));
    let mut pager = Pager::new(arguments.cursor.as_deref(), &counts)?.with_warnings(&all.warnings);
    pager.budget = pager.budget.saturating_sub(json_bytes(&options));
    let (page, paging) = pager
        .items(&counts, |&(tag, count)| (clip(tag, TAG_BYTES).into_owned(), Value::from(count)));
    Ok(Tags { options, tags_in_use: page.into_iter().collect(), paging })
}
