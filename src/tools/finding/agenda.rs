//! `org-get-agenda` and `org-get-agenda-config`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Include, Listing, VALUE_BYTES, item};
use crate::error::Result;
use crate::index::Workspace;
use crate::index::finding::agenda::{Agenda, Entry};
use crate::text::clip;
use crate::text::page::{self, PAGE_BYTES};

/// What a day's line takes in the text.
const DAY_BYTES: usize = 24;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// day, week (the calendar week holding date), month, or a custom command's key
    view: String,
    /// YYYY-MM-DD; default today. A month starts on it
    date: Option<String>,
    #[serde(default)]
    include: Vec<Include>,
    cursor: Option<String>,
}

/// Every page has all `blocks`, with that page's items in them, and the text of those items.
pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Value> {
    let Arguments { view, date, include, cursor } = arguments;
    let today = workspace.editor.today()?;
    let date = date.map(|date| today.read("date", &date)).transpose()?;
    let agenda = workspace.agenda(&view, date, today.day, cursor.is_some())?;
    let Agenda { start, blocks, warnings } = &*agenda;
    let entries = blocks.iter().enumerate();
    let entries =
        entries.flat_map(|(nth, block)| block.entries.iter().map(move |entry| (nth, entry)));
    let sources = entries.clone().map(|(_, entry)| &entry.node.note);
    let listing = Listing::new((&view, start, today.day), sources, cursor.as_deref())?;

    let headers: Vec<_> = blocks.iter().map(|block| clip(&block.header, VALUE_BYTES)).collect();
    let mut used: usize = headers.iter().map(|header| 2 * header.len() + 32).sum();
    let mut pages: Vec<(Vec<Value>, String)> = vec![Default::default(); blocks.len()];
    let (mut shown, mut last) = (0, None);
    for (nth, entry) in entries.skip(listing.from) {
        let (item, line) = (describe(workspace, entry, &include), line(entry));
        let new_day =
            entry.day.filter(|_| last.replace((nth, entry.day)) != Some((nth, entry.day)));
        used += item.to_string().len()
            + json!(line).to_string().len()
            + new_day.map_or(0, |_| DAY_BYTES);
        if used > PAGE_BYTES && shown > 0 {
            break;
        }
        let (items, text) = &mut pages[nth];
        text.extend(new_day.map(|day| day.date().strftime("%A %Y-%m-%d\n").to_string()));
        text.push_str(&line);
        items.push(item);
        shown += 1;
    }
    let texts = headers.iter().zip(&pages).map(|(header, (_, text))| format!("{header}\n{text}"));
    let text = texts.collect::<Vec<_>>().join("\n");
    let mut result = json!({
        "start_day": start.or(date).unwrap_or(today.day).to_string(),
        "now": today.now,
        "blocks": [],
        "agenda": text,
        "total": listing.total,
    });
    let described = headers.iter().zip(blocks).zip(pages).map(|((header, block), (items, _))| {
        let mut described = json!({"header": header, "total": block.entries.len()});
        described["items"] = items.into();
        described
    });
    result["blocks"] = described.collect();
    Ok(listing.finish(result, shown, warnings))
}

fn time(entry: &Entry) -> Option<String> {
    let start = entry.time?;
    Some(entry.end_time.map_or_else(|| start.to_string(), |end| format!("{start}-{end}")))
}

fn describe(workspace: &Workspace, entry: &Entry, include: &[Include]) -> Value {
    let mut item = item(workspace, &entry.node, include);
    item["date"] = entry.day.map(|day| day.to_string()).into();
    item["kind"] = entry.kind.as_ref().into();
    if let Some(time) = time(entry) {
        item["time"] = time.into();
    }
    if let Some(text) = &entry.text {
        item["text"] = clip(text, VALUE_BYTES).into();
    }
    item
}

/// The entry much as Org's agenda shows it.
fn line(entry: &Entry) -> String {
    let Entry { node, leader, text, .. } = entry;
    let category = format!("{}:", clip(&node.note.category(node.index), 40));
    let what = match (text, node.index) {
        (Some(text), _) => text.as_str(),
        (None, Some(index)) => node.document().heading_line(index).trim_start_matches('*'),
        (None, None) => "",
    };
    let (time, what) = (time(entry).unwrap_or_default(), clip(what, VALUE_BYTES));
    let words =
        [&category, &time, leader.as_ref(), &what].into_iter().flat_map(str::split_whitespace);
    format!("  {}\n", words.collect::<Vec<_>>().join(" "))
}

#[derive(Deserialize, JsonSchema)]
pub struct Commands {
    cursor: Option<String>,
}

pub fn commands(workspace: &Workspace, arguments: Commands) -> Result<Value> {
    let commands = workspace.editor.agenda_commands()?;
    let subject = json!(commands).to_string();
    let from = page::resume(arguments.cursor.as_deref(), &subject)?;
    let shown = page::items(commands.iter().skip(from).map(|command| json!(command)), PAGE_BYTES);
    let (next, mut result) = (from + shown.len(), json!({"commands": shown}));
    if next < commands.len() {
        result["next_cursor"] = page::cursor(next, &subject).into();
    }
    Ok(result)
}
