//! One day's note. It is a file, or one heading of a file that has other days too.

use std::path::{Path, PathBuf};

use jiff::civil::Date;

use super::system::{self, not_allowed};
use super::{headings, vault};
use crate::editor::commands;
use crate::editor::settings::{DailyNote, Installed, System};
use crate::error::{Code, Result, invalid};
use crate::tasks::{new_note, validate};
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::vault::identifier;
use crate::workspace::{Node, Workspace};

pub struct Daily {
    system: Installed,
    pub day: Date,
    note: DailyNote,
}

/// What a caller adds to a day's note.
pub struct Addition<'a> {
    pub text: &'a str,
    pub heading: Option<&'a str>,
    /// File it as the user's command for a new entry would, where their system has one.
    pub as_entry: bool,
}

impl Daily {
    /// Names the note for `day`, and changes nothing.
    pub fn find(workspace: &Workspace, day: Date, folder: Option<&str>) -> Result<Self> {
        let system = system::choose(workspace, folder)?;
        let named = |file, date_tree| DailyNote { file, date_tree, ..DailyNote::default() };
        let mut note = match system.name {
            System::Obsidian => named(vault::file(workspace, &system.folder, day)?, false),
            System::DateTree => named(system.folder.clone(), true),
            package => workspace.editor.daily_note(package, day)?,
        };
        let allowed = workspace.allowed.resolve(&note.file.to_string_lossy());
        // The settings were taken before org-journal was loaded. The bridge sends the call again.
        if system.name == System::OrgJournal
            && workspace.settings.journal_directory.is_none()
            && system::is_reachable(&workspace.allowed, &system.folder)
        {
            let error = Code::Busy.error("Emacs was loading org-journal; try again");
            return Err(error.detail("file", note.file.to_string_lossy()));
        }
        note.file = allowed.map_err(|error| not_allowed(system.name, error))?;
        if system.name == System::Denote && !note.file.exists() {
            note.file = unsaved_denote_entry(workspace, &note.file)?.unwrap_or(note.file);
        }
        Ok(Self { system, day, note })
    }

    pub fn file(&self) -> &Path {
        &self.note.file
    }

    /// The day's note or heading, if it exists.
    pub fn node(&self, workspace: &Workspace) -> Result<Option<Node>> {
        let note = match workspace.note(self.file()) {
            Err(error) if error.code == Code::FileNotFound => return Ok(None),
            note => note?,
        };
        let (document, place) = (&note.document, &self.note);
        let found = if place.date_tree {
            note.org()?;
            headings::in_date_tree(document, self.day)
        } else if let Some(created) = &place.created {
            let is_the_day =
                |&index: &_| document.property(index, "CREATED").is_some_and(|own| own == *created);
            document.outline.headings().find(is_the_day)
        } else {
            headings::at_path(document, &place.headings[..place.day_depth.unwrap_or(0)])?
        };
        Ok(found.map(|index| Node::new(&note, index)))
    }

    /// Whether the system has yet to make the day, or the heading that its entries go under.
    fn is_unmade(&self, workspace: &Workspace) -> Result<bool> {
        let Some(node) = self.node(workspace)? else { return Ok(true) };
        let document = node.document();
        // org-journal's heading may just be in another language or format, so that is left alone.
        Ok(self.has_entries() && document.text.is_empty()
            || self.system.name == System::OrgRoam
                && headings::at_path(document, &self.note.headings)?.is_none())
    }

    /// Whether the system has a command for a new entry.
    fn has_entries(&self) -> bool {
        matches!(self.system.name, System::OrgRoam | System::OrgJournal | System::DateTree)
    }

    /// Adds to the note, after making it if it is missing. Gives the day's note or heading.
    pub fn add(mut self, transaction: &mut Transaction, addition: &Addition) -> Result<Node> {
        if addition.as_entry && addition.heading.is_some() {
            return Err(invalid(
                "Give `entry` or `heading`, not both: the user's set-up places an entry",
            ));
        }
        let entry = (addition.as_entry && self.has_entries())
            .then(|| checked_entry(transaction, addition.text));
        let entry = entry.transpose()?;
        let is_there =
            self.note.visited || self.system.name == System::DateTree || self.file().exists();
        let is_there = is_there || transaction.note(self.file()).is_ok();
        if is_there {
            transaction
                .open(self.file(), OpenOptions { create: true, ..OpenOptions::default() })?;
        }
        if entry.is_some() || self.is_unmade(transaction)? {
            self.make(transaction, is_there, entry.as_deref())?;
        }
        let Some(node) = self.node(transaction)? else {
            // The system has found the day, so it may be an entry that the client cannot see.
            let note = transaction.note(self.file())?;
            note.document.ensure_clear(0..note.document.text.len())?;
            let message = format!("{} made no note for {}", self.system.name, self.day);
            return Err(Code::WriteFailed.error(message));
        };
        if let Some(entry) = &entry {
            warn_if_no_task(transaction, &node, entry);
        }
        if entry.is_some() || addition.text.trim().is_empty() {
            return Ok(node);
        }
        let home = headings::at_path(node.document(), &self.note.headings)?;
        let home = home.filter(|home| home.is_heading()).unwrap_or(node.index);
        let plan = headings::plan(&node, home, addition.heading, addition.text)?;
        plan.warnings.into_iter().for_each(|warning| transaction.warn(warning));
        Ok(Node::new(&transaction.apply(&node.note, &plan.edits, plan.headings)?.note, node.index))
    }

    /// Has the system make the day, in a file that `is_there` or in a new one.
    fn make(
        &mut self,
        transaction: &mut Transaction,
        is_there: bool,
        entry: Option<&str>,
    ) -> Result<()> {
        let (system, file) = (self.system.name, is_there.then(|| self.file()));
        if system == System::Obsidian {
            let text = vault::first_text(transaction, &self.system.folder, self.file(), self.day)?;
            return new_note::write(transaction, self.file(), new_note::plain_lines(Some(text)));
        }
        if let Some(made) =
            transaction.command(commands::make_daily(system, self.day, file, entry))?
        {
            let file = transaction.allowed.resolve(&made.file.to_string_lossy());
            self.note.file = file.map_err(|error| not_allowed(system, error))?;
            new_note::write(transaction, self.file(), made.text.unwrap_or_default())?;
        }
        Ok(())
    }
}

/// Denote looks only on disk. This finds an entry for the same day as the `new` one, with the same
/// keywords, that is still in a buffer or in this transaction.
fn unsaved_denote_entry(workspace: &Workspace, new: &Path) -> Result<Option<PathBuf>> {
    fn key(path: &Path) -> Option<(&Path, &str, &str)> {
        let name = path.file_name()?.to_str()?;
        let keywords = name.split_once("__").map_or("", |(_, rest)| rest);
        Some((
            path.parent()?,
            identifier(name)?.get(..8)?,
            keywords.split(['-', '=', '@', '.']).next()?,
        ))
    }
    let notes = workspace.all_notes()?.notes;
    let found = notes.iter().rfind(|note| key(new).is_some() && key(&note.path) == key(new));
    Ok(found.map(|note| note.path.clone()))
}

/// `text` for an entry, if it brings no headline and breaks no block.
fn checked_entry(workspace: &Workspace, text: &str) -> Result<String> {
    validate::ensure_short("`text`", text)?;
    let text = text.trim().replace("\r\n", "\n");
    if text.is_empty() {
        return Err(invalid("An entry needs some `text`"));
    }
    let section = validate::as_section(workspace, &text);
    if let Some(index) = section.outline.headings().nth(1) {
        return Err(validate::unasked_headline(section.heading_line(index))
            .suggest(["Leave `entry` out, to add the text as it is"]));
    }
    validate::ensure_paired(&section, None)?;
    Ok(text)
}

/// Warns if the `entry` begins with a keyword, but its headline in the `day` has something before that.
fn warn_if_no_task(transaction: &mut Transaction, day: &Node, entry: &str) {
    let (document, title) = (day.document(), entry.lines().next().unwrap_or_default());
    let Some(keyword) = validate::leading_keyword(&day.note, title) else { return };
    let entries = document.outline.descendants(day.index);
    let filed = entries.filter(|&index| document.heading_line(index).contains(title)).last();
    if filed.is_some_and(|index| document.headline(index).keyword.is_none()) {
        transaction.warn(format!(
            "The entry is no task, since {keyword} does not begin its headline; org-add-todo adds one"
        ));
    }
}
