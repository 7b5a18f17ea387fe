//! Filling a template's `{{date}}`, `{{time}}` and `{{title}}`, as Obsidian does.

use std::path::Path;

use jiff::ZonedDateTime;
use jiff::civil::Date;

use crate::dates::local_zone;
use crate::document::{Document, Format};
use crate::error::{Code, Result, invalid};
use crate::markdown::{front_matter, moment};
use crate::text::{LazyRegex, clip, lazy_regex, lines};
use crate::transaction::Transaction;
use crate::workspace::obsidian::{self, TemplateSettings, given};
use crate::workspace::{Workspace, vault};

/// A placeholder. With three braces it is one of Org's macros.
static PLACEHOLDER: LazyRegex =
    lazy_regex!(r"(?i)\{\{\{[^{}]*\}\}\}|\{\{ *(?:(title)|(date|time) *(?::([^{}]+))?) *\}\}");

/// The present time of day, on `day` or else on Org's today.
pub(super) fn now(workspace: &Workspace, day: Option<Date>) -> Result<ZonedDateTime> {
    let today = workspace.editor.today()?;
    let time = today.now.parse::<jiff::civil::DateTime>().unwrap_or_default().time();
    let moment = day.unwrap_or(today.day.date()).to_datetime(time);
    moment.to_zoned_datetime(local_zone()).map_err(|_| invalid("That date is out of range"))
}

/// The text of the template `file`, filled for the new note `path`. That has the `title`, or else its name.
pub(super) fn filled(
    transaction: &mut Transaction,
    file: &str,
    (path, title): (&Path, &str),
    day: Option<Date>,
) -> Result<String> {
    let note = transaction.note_named(file)?;
    let (text, format) = (&note.document.text, Format::of(path));
    if note.document.format() != format {
        return Err(invalid("The template and the new note must both be Org, or both Markdown"));
    }
    note.document.ensure_clear(0..text.len())?;
    if format == Format::Markdown
        && text.split_once("<%").is_some_and(|(_, rest)| rest.contains("%>"))
    {
        transaction.warn(
            "The template has Templater's <% %> commands, which were copied and not run".into(),
        );
    }
    if !text.contains("{{") {
        return Ok(text.clone());
    }
    if let Some(unknown) = unknown_placeholder(text).filter(|_| format == Format::Markdown) {
        transaction.warn(format!(
            "The template's `{}` was copied; only date, time and title are filled",
            clip(unknown, 80)
        ));
    }
    let top = vault::top(&transaction.allowed, path.parent().unwrap_or(path));
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let title = if title.trim().is_empty() { &stem } else { title.trim() };
    let values =
        Values { time: now(transaction, day)?, settings: obsidian::template_settings(&top)? };
    let filled = values.fill(text, format, title)?;
    let headings = |text: String| Document::new(text, format).outline.headings().len();
    if headings(filled.clone()) != headings(values.fill(text, format, "title")?) {
        return Err(Code::StructureViolation
            .error("In this template, the title would add or hide a heading"));
    }
    Ok(filled)
}

/// The first placeholder in `text` that only some plugin would fill.
fn unknown_placeholder(text: &str) -> Option<&str> {
    static ANY: LazyRegex = lazy_regex!(r"\{\{[^{}\n]+\}\}");
    ANY.find_iter(text).map(|found| found.as_str()).find(|found| !PLACEHOLDER.is_match(found))
}

struct Values {
    time: ZonedDateTime,
    settings: TemplateSettings,
}

impl Values {
    fn fill(&self, text: &str, format: Format, title: &str) -> Result<String> {
        let yaml =
            front_matter::locate(text).0.filter(|_| format == Format::Markdown).unwrap_or_default();
        let mut filled = String::new();
        for (span, line) in lines(text, 0..text.len()) {
            let line = line.trim_end_matches('\r');
            let new = match yaml.contains(&span.start) && !is_plain_yaml(title) {
                true => self.fill_yaml(line, title)?,
                false => self.fill_line(line, title)?,
            };
            filled += &(new + &text[span.start + line.len()..span.end]);
        }
        Ok(filled)
    }

    fn fill_line(&self, line: &str, title: &str) -> Result<String> {
        let (mut filled, mut done) = (String::new(), 0);
        for found in PLACEHOLDER.captures_iter(line) {
            let usual = match found.get(2).map(|name| name.as_str().eq_ignore_ascii_case("date")) {
                Some(true) => given(&self.settings.date_format).unwrap_or("YYYY-MM-DD"),
                Some(false) => given(&self.settings.time_format).unwrap_or("HH:mm"),
                None if found.get(1).is_some() => "",
                None => continue,
            };
            filled += &line[done..found.get_match().start()];
            filled += &match found.get(3).map_or(usual, |own| own.as_str().trim()) {
                _ if found.get(1).is_some() => title.into(),
                format => moment::format(&self.time, format)?,
            };
            done = found.get_match().end();
        }
        Ok(filled + &line[done..])
    }

    /// Fills a `line` of front matter, quoting so that the `title` stays text.
    fn fill_yaml(&self, line: &str, title: &str) -> Result<String> {
        static KEY: LazyRegex = lazy_regex!(r"^\s*(?:- +)*(?:[^\s{:][^{:]*: +)?");
        let (key, value) = line.split_at(KEY.find(line).map_or(0, |key| key.end()));
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let Some(at) = PLACEHOLDER.captures_iter(value).find_map(|found| found.get(1)) else {
            return self.fill_line(line, title);
        };
        let is_inside = |quote: char| {
            value.starts_with([quote, '[']) && value[..at.start()].matches(quote).count() % 2 == 1
        };
        let value = if is_inside('"') {
            let title = quoted(title);
            self.fill_line(value, &title[1..title.len() - 1])?
        } else if is_inside('\'') {
            self.fill_line(value, &title.replace('\'', "''"))?
        } else if value.starts_with('[') && !value.starts_with("[[") {
            self.fill_line(value, &quoted(title))?
        } else {
            quoted(self.fill_line(value, title)?.trim_end())
        };
        Ok(format!("{key}{value}"))
    }
}

/// Whether `title` can stand anywhere in YAML without quotes.
fn is_plain_yaml(title: &str) -> bool {
    title.starts_with(char::is_alphanumeric)
        && title.chars().all(|c| c.is_alphanumeric() || " -_./()".contains(c))
}
