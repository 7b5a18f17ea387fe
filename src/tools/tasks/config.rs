//! `org-get-todo-config` and `org-get-tag-config`: what a caller needs to know before it writes.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::org_details;
use crate::editor::settings::TodoSequence;
use crate::error::Result;
use crate::index::{Note, Workspace};
use crate::text::clip;
use crate::text::page::{self, PAGE_BYTES};

const TAG_BYTES: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct TodoConfig {
    file: Option<String>,
}

/// The sequences that `note` sets itself, in Org's order.
fn own_sequences(note: &Note) -> Result<Vec<TodoSequence>> {
    let settings = &org_details(note)?.settings;
    let keys = [("TYP_TODO", "type"), ("TODO", "sequence"), ("SEQ_TODO", "sequence")];
    let sequences = keys.into_iter().flat_map(|(key, kind)| {
        settings.values(key).map(move |words| TodoSequence {
            kind: kind.into(),
            keywords: words.split_ascii_whitespace().map(String::from).collect(),
        })
    });
    Ok(sequences.collect())
}

pub(super) fn todo(workspace: &Workspace, arguments: TodoConfig) -> Result<Value> {
    let mut found = match arguments.file {
        Some(file) => own_sequences(&*workspace.open_named(&file)?)?,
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
            semantics.push(json!({"state": state, "isFinal": index > bar, "sequenceType": kind}));
        }
        sequences.push(json!({"type": kind, "keywords": keywords}));
    }
    Ok(json!({"sequences": sequences, "semantics": semantics}))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct TagConfig {
    file: Option<String>,
    cursor: Option<String>,
}

pub(super) fn tags(workspace: &Workspace, arguments: TagConfig) -> Result<Value> {
    let (notes, warnings) = match &arguments.file {
        Some(file) => (vec![workspace.open_named(file)?], Vec::new()),
        None => workspace.survey().map(|survey| (survey.notes, survey.warnings))?,
    };
    let own: Vec<&str> = match arguments.file {
        Some(_) => org_details(&notes[0])?.settings.values("TAGS").collect(),
        None => Vec::new(),
    };
    let mut result: Value = workspace.editor.tag_settings(&own)?.into_iter().collect();

    let mut counts: HashMap<&str, usize> = HashMap::new();
    for tag in notes.iter().flat_map(|note| note.document.nodes().flat_map(|node| note.tags(node)))
    {
        *counts.entry(tag).or_default() += 1;
    }
    let mut counts: Vec<(&str, usize)> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(tag, count)| (std::cmp::Reverse(count), tag));
    let subject = format!("{counts:?}");
    let from = page::resume(arguments.cursor.as_deref(), &subject)?;
    if !warnings.is_empty() {
        result["warnings"] = page::warnings(&warnings).into();
    }
    let pairs = counts.iter().skip(from).map(|(tag, count)| json!([clip(tag, TAG_BYTES), count]));
    let shown = page::items(pairs, PAGE_BYTES.saturating_sub(result.to_string().len()));
    if from + shown.len() < counts.len() {
        result["next_cursor"] = page::cursor(from + shown.len(), &subject).into();
    }
    result["tags_in_use"] =
        shown.iter().filter_map(|pair| Some((pair[0].as_str()?, pair[1].clone()))).collect();
    Ok(result)
}
