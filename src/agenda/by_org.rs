//! Agenda blocks that Org itself makes. It is given the text of allowed notes, without
//! their encrypted entries, and gives back places in that text.

use std::sync::Arc;

use super::headings::has_inline_tasks;
use super::{Agenda, Block, Item, files, sexps, todo_list};
use crate::editor::agenda::{BlockName, Line, Origin, Part};
use crate::error::Result;
use crate::org::timestamp::{Day, Time};
use crate::text::{offset_of_char, single_spaced};
use crate::workspace::{Collection, Node, Note, Workspace};

/// Adds the blocks of the custom command `key` to `agenda`.
pub(super) fn run_command(
    workspace: &Workspace,
    key: &str,
    date: Option<Day>,
    all: &Collection,
    agenda: &mut Agenda,
) -> Result<()> {
    let parts = workspace.editor.command_parts(key)?;
    for (nth, Part { kind, permitted, files, plain_todo_list }) in parts.into_iter().enumerate() {
        if !permitted {
            agenda.warnings.push(format!("Block {} was left out: it is of type {kind}", nth + 1));
            continue;
        }
        let mut notes = files::choose(workspace, &files, all, &mut agenda.warnings);
        notes.retain(|note| may_contribute(note, &kind));
        let block = BlockName::OfCommand { key, nth };
        let warnings = &mut agenda.warnings;
        let (block, start) = match plain_todo_list {
            Some(options) if !notes.iter().any(|note| has_inline_tasks(workspace, note)) => {
                let notes = saved_notes(&notes, warnings);
                let ask_org =
                    |notes: &[Arc<Note>]| Ok(run_block(workspace, block, date, notes, warnings)?.0);
                (todo_list::make(&notes, &options, ask_org)?, None)
            }
            _ => run_block(workspace, block, date, &notes, warnings)?,
        };
        agenda.blocks.push(block);
        agenda.start = agenda.start.or(start);
    }
    let mut seen = std::collections::HashSet::new();
    agenda.warnings.retain(|warning| seen.insert(warning.clone()));
    Ok(())
}

/// Whether `note` may have anything for a block of `kind`. Org takes milliseconds for each file.
fn may_contribute(note: &Note, kind: &str) -> bool {
    let document = &note.document;
    let is_task = |index| document.headline(index).keyword.is_some();
    match kind {
        "agenda" | "agenda*" => {
            let starts = memchr::memchr_iter(b'[', document.text.as_bytes());
            let mut logged =
                starts.map(|at| crate::org::timestamp::Timestamp::parse(&document.text[at..]));
            !document.dates().is_empty() || logged.any(|stamp| stamp.is_some())
        }
        "todo" | "alltodo" | "tags-todo" => {
            document.outline.headings().any(is_task) || document.text.contains("\n****")
        }
        _ => !document.outline.headings().is_empty(),
    }
}

/// The `notes` that have a file. Org refuses one that has never been saved.
fn saved_notes(notes: &[Arc<Note>], warnings: &mut Vec<String>) -> Vec<Arc<Note>> {
    let (saved, unsaved): (Vec<_>, Vec<_>) =
        notes.iter().cloned().partition(|note| note.path.exists());
    warnings.extend(
        unsaved.iter().map(|note| format!("{} is left out until it is saved", note.file())),
    );
    saved
}

/// What Org lists for `block` over `notes`, and its first day.
pub(super) fn run_block(
    workspace: &Workspace,
    block: BlockName,
    start: Option<Day>,
    notes: &[Arc<Note>],
    warnings: &mut Vec<String>,
) -> Result<(Block, Option<Day>)> {
    let notes = saved_notes(notes, warnings);
    let texts: Vec<_> = notes.iter().map(|note| (&*note.path, &*note.document.text)).collect();
    let answer = workspace.editor.agenda_block(block, start.map(|day| day.0), &texts)?;

    let locate = |Origin { note, position }| {
        let note: &Arc<Note> = notes.get(note)?;
        Some((note, offset_of_char(&note.document.text, position.saturating_sub(1))))
    };
    for (note, offset) in answer.refused.into_iter().filter_map(locate) {
        let warning = sexps::refusal(note, offset);
        warnings.extend((!warnings.contains(&warning)).then_some(warning));
    }
    let item = |line: Line| {
        let (note, offset) = locate(line.origin)?;
        let node = Node::new(note, note.document.outline.node_at(offset));
        let is_headline = offset < node.heading().line_end;
        let times = line.time.as_deref().and_then(|time| Time::parse(time.trim_start()));
        let end = times.and_then(|(_, rest)| Time::parse(rest.strip_prefix('-')?.trim_start()));
        (!node.is_encrypted()).then(|| Item {
            day: line.day,
            kind: line.kind.unwrap_or_default().into(),
            leader: single_spaced(&line.leader.unwrap_or_default()).into(),
            time: times.map(|(time, _)| time),
            end_time: end.map(|(time, _)| time),
            text: line.text.filter(|_| !is_headline),
            ..Item::of(node)
        })
    };
    let items = answer.lines.into_iter().filter_map(item).collect();
    Ok((Block { header: answer.header.unwrap_or_default(), items }, answer.start))
}
