//! The agenda. Day, week and month views are computed here by Org's rules;
//! custom commands, and settings that only Org can apply, are left to Org.

mod by_org;
mod rules;
mod sexps;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use rayon::prelude::*;

use super::inheritance::within;
use super::slot;
use crate::editor::agenda::{BlockName, Files, Options};
use crate::error::Result;
use crate::index::{Node, Note, Workspace, allowed};
use crate::org::dates::Dated;
use crate::org::timestamp::{Day, Time};
use rules::Rules;
use sexps::Sexps;

#[derive(Clone, Debug)]
pub struct Entry {
    pub node: Node,
    /// Lists of tasks and matches have none.
    pub day: Option<Day>,
    /// Org's name for why it is listed.
    pub kind: std::borrow::Cow<'static, str>,
    /// What Org puts before the title, such as `In 3 d.:`.
    pub leader: std::borrow::Cow<'static, str>,
    pub time: Option<Time>,
    pub end_time: Option<Time>,
    /// What is listed, where that is not the node's headline.
    pub text: Option<String>,
}

#[derive(Debug)]
pub struct Block {
    pub header: String,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Default)]
pub struct Agenda {
    pub start: Option<Day>,
    pub blocks: Vec<Block>,
    pub warnings: Vec<String>,
}

/// The last agenda that was made, and what from.
struct Last {
    request: (String, Option<Day>, Day),
    notes: Vec<Arc<Note>>,
    agenda: Rc<Agenda>,
}

thread_local! {
    static LAST: Cell<Option<Last>> = const { Cell::new(None) };
}

impl Files {
    /// Those of `notes` that are meant. The others are only counted, since they may not be named.
    fn choose(
        &self,
        workspace: &Workspace,
        notes: &[Arc<Note>],
        warnings: &mut Vec<String>,
    ) -> Vec<Arc<Note>> {
        let is_org = |note: &&Arc<Note>| note.document.org().is_some();
        let Some(names) = &self.names else {
            let wanted = |note: &&Arc<Note>| self.archives || !note.is_archive();
            return notes.iter().filter(is_org).filter(wanted).cloned().collect();
        };
        let (mut chosen, mut seen) = (Vec::new(), std::collections::HashSet::new());
        let mut refused = 0;
        for name in names {
            let path = super::note_at(notes, name).map(|note| note.path.clone());
            let path = path.or_else(|| allowed::true_name(name));
            let Some(path) = path.filter(|path| workspace.allowed.admits(path)) else {
                refused += 1;
                continue;
            };
            let note = super::note_at(notes, &path);
            if note.is_none() && !path.exists() {
                warnings.push(format!("The agenda file {} does not exist", path.display()));
            }
            let archive = || super::note_at(notes, format!("{}_archive", path.display()).as_ref());
            let found = note.into_iter().chain(self.archives.then(archive).flatten());
            chosen.extend(found.filter(is_org).filter(|note| seen.insert(&note.path)).cloned());
        }
        if refused > 0 {
            warnings.push(format!("Left out, as not allowed: {refused} of org-agenda-files"));
        }
        chosen
    }
}

impl Workspace<'_> {
    /// The `view` named `day`, `week` or `month`, or by a custom command's key, at `date`.
    /// A later page is `continued` from the last agenda if no note has changed, since Org may
    /// have taken seconds to make that.
    pub fn agenda(
        &self,
        view: &str,
        date: Option<Day>,
        today: Day,
        continued: bool,
    ) -> Result<Rc<Agenda>> {
        let survey = self.survey()?;
        let request = (view.to_owned(), date, today);
        let is_current = |last: &Last| {
            let notes = survey.notes.iter().map(Arc::as_ptr);
            continued && last.request == request && notes.eq(last.notes.iter().map(Arc::as_ptr))
        };
        let last = match LAST.take().filter(is_current) {
            Some(last) => last,
            None => {
                let agenda =
                    self.make_agenda(view, date, today, &survey.notes, survey.warnings)?.into();
                Last { request, notes: survey.notes, agenda }
            }
        };
        let agenda = Rc::clone(&last.agenda);
        LAST.set(Some(last));
        Ok(agenda)
    }

    fn make_agenda(
        &self,
        view: &str,
        date: Option<Day>,
        today: Day,
        notes: &[Arc<Note>],
        warnings: Vec<String>,
    ) -> Result<Agenda> {
        let mut agenda = Agenda { warnings, ..Agenda::default() };
        if !["day", "week", "month"].contains(&view) {
            by_org::run_command(self, view, date, notes, &mut agenda)?;
            return Ok(agenda);
        }
        let (options, files) = self.editor.agenda_options()?;
        let mut notes = files.choose(self, notes, &mut agenda.warnings);
        let (start, count) = span(view, date, today, &options);
        let days: Vec<Day> = (start.0..start.0 + count).map(Day).collect();

        let dates: Vec<_> = notes.par_iter().map(|note| live_dates(note, &options)).collect();
        let sexps = Sexps::ask(self, notes.iter().zip(&dates), &days, &mut agenda.warnings)?;
        let rules = Rules { options: &options, today, days: &days, sexps: &sexps };
        let listed: Vec<_> =
            notes.par_iter().zip(&dates).map(|(note, dates)| rules.apply(note, dates)).collect();

        let has_inline_tasks = |note: &Note| {
            let stars = |level| format!("\n{}", "*".repeat(level));
            self.settings
                .org
                .inline_task_level
                .is_some_and(|it| note.document.text.contains(&stars(it)))
        };
        let unsure = |(note, listed): (&Arc<Note>, &rules::Listed)| {
            listed.unsure || (!note.dates().is_empty() && has_inline_tasks(note))
        };
        let entries = if options.unusual || options.skips || notes.iter().zip(&listed).any(unsure) {
            // A skip function only takes entries away, so Org need not read a file that has none.
            let mut listed = listed.iter();
            notes.retain(|note| {
                let has_entries = listed.next().is_some_and(|listed| !listed.entries.is_empty());
                has_entries || options.unusual || has_inline_tasks(note)
            });
            let block = BlockName::Span { days: count };
            by_org::run_block(self, block, Some(start), &notes, &mut agenda.warnings)?.0.entries
        } else {
            let mut ranked: Vec<_> = listed.into_iter().flat_map(|listed| listed.entries).collect();
            ranked.sort_by_key(|(rank, _)| *rank);
            ranked.into_iter().map(|(_, entry)| entry).collect()
        };
        let header = match view {
            "day" => format!("Day-agenda ({start})"),
            "week" => format!("Week-agenda ({start} to {})", days[days.len() - 1]),
            _ => format!("Month-agenda ({start} to {})", days[days.len() - 1]),
        };
        Ok(Agenda { start: Some(start), blocks: vec![Block { header, entries }], ..agenda })
    }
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
fn live_dates<'a>(note: &'a Note, options: &Options) -> Vec<&'a Dated> {
    if note.dates().is_empty() {
        return Vec::new();
    }
    let (document, tag) = (&note.document, options.archive_tag.as_str());
    let skipped = within(note, |node| {
        // Looking at the raw line first spares parsing most headlines.
        let has = |word: &str| node.is_none_or(|index| document.heading_line(index).contains(word));
        let commented = || node.is_some_and(|index| document.headline(index).commented);
        (options.skip_archived && has(tag) && note.tags(node).any(|own| own == tag))
            || (options.skip_commented && has("COMMENT") && commented())
    });
    note.dates().iter().filter(|date| !skipped[slot(date.node)]).collect()
}
