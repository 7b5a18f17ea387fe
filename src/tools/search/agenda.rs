//! `org-get-agenda` and `org-get-agenda-config`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agenda;
use crate::dates::Date;
use crate::editor::agenda::CustomCommand;
use crate::error::Result;
use crate::text::clip;
use crate::tools::pager::{Pager, Paging, is_default};
use crate::tools::summary::{Include, Item, VALUE_BYTES};
use crate::workspace::Workspace;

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

/// Every page has all `blocks`, with that page's items in them. `agenda` has those items as text.
#[derive(Serialize)]
pub struct Agenda {
    start_day: String,
    now: String,
    blocks: Vec<Block>,
    agenda: String,
    total: usize,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize)]
struct Block {
    header: String,
    total: usize,
    items: Vec<DatedItem>,
}

#[derive(Serialize)]
struct DatedItem {
    #[serde(flatten)]
    item: Item,
    date: Option<String>,
    kind: String,
    #[serde(skip_serializing_if = "is_default")]
    time: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    text: Option<String>,
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Agenda> {
    let (Arguments { view, date, include, cursor }, today) = (arguments, workspace.editor.today()?);
    let date = date.map(|date| today.day_of(&Date::parse("date", &date)?)).transpose()?;
    let agenda = agenda::view(workspace, &view, date, today.day, cursor.is_some())?;
    let numbered = agenda.blocks.iter().enumerate();
    let all = numbered.flat_map(|(nth, block)| block.items.iter().map(move |item| (nth, item)));
    let sources: Vec<u64> = all.clone().map(|(_, item)| item.node.note.fingerprint()).collect();
    let mut pager = Pager::new(cursor.as_deref(), (&view, agenda.start, today.day, &sources))?;

    let (mut blocks, mut texts) = (Vec::new(), Vec::new());
    for block in &agenda.blocks {
        let header = clip(&block.header, VALUE_BYTES).into_owned();
        pager.budget = pager.budget.saturating_sub(2 * header.len() + 32);
        texts.push(format!("{header}\n"));
        blocks.push(Block { header, total: block.items.len(), items: Vec::new() });
    }
    let mut last = None;
    let (page, paging) = pager.with_warnings(&agenda.warnings).items(all, |(nth, item)| {
        let new_day = item.day.filter(|&day| last.replace((nth, day)) != Some((nth, day)));
        let day_line = new_day.map(|day| day.date().strftime("%A %Y-%m-%d\n").to_string());
        let described = DatedItem {
            item: match &item.checkbox {
                Some(checkbox) => Item::of_checkbox(workspace, checkbox, &include),
                None => Item::new(workspace, &item.node, &include),
            },
            date: item.day.map(|day| day.to_string()),
            kind: item.kind.to_string(),
            time: item.times(),
            text: item.text.as_ref().map(|text| clip(text, VALUE_BYTES).into()),
        };
        (nth, described, day_line.unwrap_or_default() + &item.line(VALUE_BYTES))
    });
    for (nth, item, lines) in page {
        blocks[nth].items.push(item);
        texts[nth] += &lines;
    }
    let start_day = agenda.start.or(date).unwrap_or(today.day).to_string();
    let (now, total) = (today.now, sources.len());
    Ok(Agenda { start_day, now, blocks, agenda: texts.join("\n"), total, paging })
}

#[derive(Deserialize, JsonSchema)]
pub struct ListCommands {
    cursor: Option<String>,
}

#[derive(Serialize)]
pub struct Commands {
    commands: Vec<CustomCommand>,
    #[serde(flatten)]
    paging: Paging,
}

pub fn commands(workspace: &Workspace, arguments: ListCommands) -> Result<Commands> {
    let all = workspace.editor.agenda_commands()?;
    let (commands, paging) =
        Pager::new(arguments.cursor.as_deref(), &all)?.items(&all, Clone::clone);
    Ok(Commands { commands, paging })
}
