//! One day's note. It is a file, or one heading of a file that has other days too.

use std::path::{Path, PathBuf};

use jiff::civil::Date;

use super::system::{self, not_allowed};
use super::vault;
use crate::document::{Document, Nesting};
use crate::editor::commands;
use crate::editor::settings::{DailyNote, Installed, System};
use crate::error::{Code, Result, ensure_at_most, invalid};
use crate::patch::section::{self, Missing};
use crate::patch::{Placement, Plan, line, target};
use crate::tasks::{new_note, validate};
use crate::text::{LazyRegex, NodeIndex, lazy_regex};
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::vault::identifier;
use crate::workspace::{Node, Workspace};

/// The title of a month or a week in a date tree.
static PERIOD: LazyRegex = lazy_regex!(r"^[0-9]{4}-W?[0-9]{2}(?:$| )");
const MOST_TITLES: usize = 16;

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
        let named = |file, date_tree| DailyNote { file, date_tree, visited: false, created: None };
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
        let (document, day) = (&note.document, self.day.to_string());
        let is_the_day = |&index: &NodeIndex| match &self.note.created {
            Some(created) => document.property(index, "CREATED").is_some_and(|own| own == *created),
            None => document.headline(index).title.starts_with(&day),
        };
        if !self.note.date_tree && self.note.created.is_none() {
            return Ok(Some(Node::new(&note, NodeIndex::FILE)));
        }
        note.org()?;
        let is_in_tree = |&index: &NodeIndex| {
            let parent = document.headline(document.heading(index).parent).title;
            !self.note.date_tree || PERIOD.is_match(parent)
        };
        let found = document.outline.headings().filter(is_the_day).find(is_in_tree);
        Ok(found.map(|index| Node::new(&note, index)))
    }

    /// Adds to the note, after making it if it is missing. Gives the day's note or heading.
    pub fn add(mut self, transaction: &mut Transaction, addition: &Addition) -> Result<Node> {
        let has_entries =
            matches!(self.system.name, System::OrgRoam | System::OrgJournal | System::DateTree);
        if addition.as_entry && addition.heading.is_some() {
            return Err(invalid(
                "Give `entry` or `heading`, not both: the user's set-up places an entry",
            ));
        }
        let entry =
            (addition.as_entry && has_entries).then(|| checked_entry(transaction, addition.text));
        let entry = entry.transpose()?;
        let is_there =
            self.note.visited || self.system.name == System::DateTree || self.file().exists();
        let is_there = is_there || transaction.note(self.file()).is_ok();
        if is_there {
            transaction
                .open(self.file(), OpenOptions { create: true, ..OpenOptions::default() })?;
        }
        let is_blank = |node: &Node| has_entries && node.document().text.is_empty();
        if entry.is_some() || self.node(transaction)?.is_none_or(|node| is_blank(&node)) {
            self.make(transaction, is_there, entry.as_deref())?;
        }
        let missing = || {
            Code::WriteFailed.error(format!("{} made no note for {}", self.system.name, self.day))
        };
        let node = self.node(transaction)?.ok_or_else(missing)?;
        if entry.is_some() || addition.text.trim().is_empty() {
            return Ok(node);
        }
        let plan = plan(&node, addition)?;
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

/// Puts the text at the end of the `day`, or of its heading, which is made if it is missing.
fn plan(day: &Node, Addition { text, heading, .. }: &Addition) -> Result<Plan> {
    let document = day.document();
    let has_headings =
        !Document::new(format!("\n{text}"), document.format()).outline.headings().is_empty();
    // Prose below a subheading would belong to that.
    let placement = if has_headings { Placement::Append } else { Placement::End };
    let Some(heading) = heading.filter(|heading| !heading.trim().is_empty()) else {
        return match day.index {
            NodeIndex::FILE => line::below_all(document, text),
            index => section::plan(document, index, placement, text, false),
        };
    };
    let path = target::split(document, heading)?;
    let inside = |length: usize| -> Result<Vec<NodeIndex>> {
        let whole = [day.titles(), path[..length].to_vec()].concat();
        let mut found = target::find(document, &whole, Nesting::Descendant)?;
        found.retain(|&index| document.outline.descendants(day.index).contains(index));
        Ok(found)
    };
    ensure_at_most(path.len(), "`heading` may have", MOST_TITLES, "titles")?;
    let mut parent = (day.index, 0);
    for length in (1..=path.len()).rev() {
        let found = inside(length)?;
        if !found.is_empty() {
            parent = (Node::choose(&day.note, &path[..length], &found, None)?, length);
            break;
        }
    }
    match &path[parent.1..] {
        [] => section::plan(document, parent.0, placement, text, false),
        titles => section::create(
            document,
            &Missing { parent: parent.0, titles, level: None },
            placement,
            text,
        ),
    }
}
