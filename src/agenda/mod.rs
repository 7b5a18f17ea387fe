//! The agenda. Day, week and month views are computed here by Org's rules, for Markdown's
//! checkbox tasks too, and so is the plain list of all tasks. Other custom commands, and settings
//! that only Org can apply, are left to Org.

mod by_org;
mod files;
mod headings;
mod item;
mod rules;
mod sexps;
mod todo_list;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use rayon::prelude::*;

use crate::editor::agenda::{BlockName, Options};
use crate::error::Result;
use crate::org::dates::Dated;
use crate::org::timestamp::Day;
use crate::workspace::{Collection, Note, Notes, Workspace, checkbox};
use headings::{has_inline_tasks, skipped_nodes};
pub use item::{Agenda, Block, Item};
use rules::Rules;
use sexps::Sexps;

/// The last agenda that was made, with the request and the notes that it was made from.
struct Last {
    request: (String, Option<Day>, Day),
    notes: Notes,
    agenda: Rc<Agenda>,
}

thread_local! {
    static LAST: Cell<Option<Last>> = const { Cell::new(None) };
}

/// The `view` named `day`, `week` or `month`, or by a custom command's key, at `date`.
/// A `continued` request is for a later page. It reuses the last agenda if no note has changed,
/// since Org may have taken seconds to make that.
pub fn view(
    workspace: &Workspace,
    view: &str,
    date: Option<Day>,
    today: Day,
    continued: bool,
) -> Result<Rc<Agenda>> {
    let (all, request) = (workspace.all_notes()?, (view.to_owned(), date, today));
    let is_current =
        |last: &Last| continued && last.request == request && last.notes.is_same(&all.notes);
    let agenda = match LAST.take().filter(is_current) {
        Some(last) => last.agenda,
        None => make(workspace, view, date, today, &all)?.into(),
    };
    LAST.set(Some(Last { request, notes: all.notes, agenda: agenda.clone() }));
    Ok(agenda)
}

fn make(
    workspace: &Workspace,
    view: &str,
    date: Option<Day>,
    today: Day,
    all: &Collection,
) -> Result<Agenda> {
    let mut agenda = Agenda { warnings: all.warnings.clone(), ..Agenda::default() };
    if !["day", "week", "month"].contains(&view) {
        by_org::run_command(workspace, view, date, all, &mut agenda)?;
        return Ok(agenda);
    }
    let (options, files) = workspace.editor.agenda_options()?;
    // Someone who has only Markdown needs no warning that no Org file is on the agenda.
    let has_org = all.notes.formats().has_org;
    let choose = if has_org || all.notes.is_empty() { files::choose } else { files::named };
    let mut notes = choose(workspace, &files, all, &mut agenda.warnings);
    let (start, count) = span(view, date, today, &options);
    let days: Vec<Day> = (start.0..start.0 + count).map(Day).collect();

    let dates: Vec<_> = notes.par_iter().map(|note| unskipped_dates(note, &options)).collect();
    let sexps = Sexps::ask(workspace, notes.iter().zip(&dates), &days, &mut agenda.warnings)?;
    let rules = Rules { options: &options, today, days: &days, sexps: &sexps };
    let listed: Vec<_> =
        notes.par_iter().zip(&dates).map(|(note, dates)| rules.apply(note, dates)).collect();
    let mut ranked: Vec<_> =
        all.notes.par_iter().flat_map_iter(|note| rules.checkboxes(note)).collect();
    agenda.warnings.extend(checkbox::unread_dates(&all.notes));

    let has_inline_tasks = |note: &Note| has_inline_tasks(workspace, note);
    let needs_org = |(note, listed): (&Arc<Note>, &rules::Listed)| {
        listed.needs_org || (!note.document.dates().is_empty() && has_inline_tasks(note))
    };
    let items = if options.lists_more
        || options.has_skip_function
        || notes.iter().zip(&listed).any(needs_org)
    {
        // A skip function only takes items away, so Org need not read a file that has none.
        let mut listed = listed.iter();
        notes.retain(|note| {
            let has_items = listed.next().is_some_and(|listed| !listed.items.is_empty());
            has_items || options.lists_more || has_inline_tasks(note)
        });
        let block = BlockName::Span { days: count };
        let mut items =
            by_org::run_block(workspace, block, Some(start), &notes, &mut agenda.warnings)?.0.items;
        // Org's order is its own, so each day's checkbox tasks follow its items.
        ranked.sort_by_key(|(rank, _)| *rank);
        items.extend(ranked.into_iter().map(|(_, item)| item));
        items.sort_by_key(|item| item.day);
        items
    } else {
        ranked.splice(..0, listed.into_iter().flat_map(|listed| listed.items));
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, item)| item).collect()
    };
    let header = match view {
        "day" => format!("Day-agenda ({start})"),
        "week" => format!("Week-agenda ({start} to {})", days[days.len() - 1]),
        _ => format!("Month-agenda ({start} to {})", days[days.len() - 1]),
    };
    Ok(Agenda { start: Some(start), blocks: vec![Block { header, items }], ..agenda })
}

/// The first day and the number of days, as `org-agenda-list` chooses them.
fn span(view: &str, date: Option<Day>, today: Day, options: &Options) -> (Day, i64) {
    let day = date.or(options.start_day.filter(|_| view != "day")).unwrap_or(today);
    match view {
        "day" => (day, 1),
        "week" => {
            let since = options.start_on_weekday.map_or(0, |first| (day.0 - first).rem_euclid(7));
            (Day(day.0 - since), 7)
        }
        _ => (day, day.date().days_in_month().into()),
    }
}

/// The dates of `note` outside the ARCHIVE and COMMENT trees that the agenda skips.
fn unskipped_dates<'a>(note: &'a Note, options: &Options) -> Vec<&'a Dated> {
    if note.document.dates().is_empty() {
        return Vec::new();
    }
    let skipped = skipped_nodes(note, options);
    note.document.dates().iter().filter(|date| !skipped[date.node]).collect()
}
