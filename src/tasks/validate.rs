//! Checking a caller's titles, tags, properties and free text, so that none of
//! them becomes structure that was not asked for.

use serde_json::{Map, Value};

use crate::dates::Date;
use crate::document::{Document, Format, verify};
use crate::error::{Code, Error, Result, ensure_at_most, invalid};
use crate::org;
use crate::org::matcher::NamePattern;
use crate::text::{BLANKS, NodeIndex, clip, near};
use crate::transaction::Transaction;
use crate::workspace::{Note, Workspace};

/// Org's patterns recurse on a headline or a property line, and fail on a very long one.
const LINE_BYTES: usize = 10_000;
/// Each tag or property takes one of Org's commands, which holds Emacs for a moment.
const MOST_ITEMS: usize = 200;
/// Org indents a note or a capture one line at a time.
const MOST_LINES: usize = 5_000;
/// Only so many of the user's listed tags can be patterns, each of which must be compiled.
const MOST_PATTERNS: usize = 16;
const TEXT_BYTES: usize = 1 << 20;

/// Fails with `LIMIT_EXCEEDED` if Org would take long to place `text`.
pub fn ensure_short(what: &str, text: &str) -> Result<()> {
    if text.len() <= TEXT_BYTES && text.lines().count() <= MOST_LINES {
        return Ok(());
    }
    Err(Code::LimitExceeded
        .error(format!("{what} may have up to {MOST_LINES} lines and {} MB", TEXT_BYTES >> 20))
        .suggest(["Add the rest afterwards, with patch_content"]))
}

/// `text` without the blanks around it, if it is one line. `what` names it in errors.
pub fn line<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    ensure_at_most(text.len(), &format!("{what} may have"), LINE_BYTES, "bytes")?;
    if text.contains(|c: char| c.is_control() && c != '\t') {
        return Err(invalid(format!("{what} must be one line, without control characters")));
    }
    Ok(text.trim_matches(BLANKS))
}

/// `text` parsed with the TODO keywords of `note`.
pub fn as_headlines(note: &Note, text: &str) -> Result<Document> {
    let todo_sequences = vec![note.org()?.settings.todo.all.clone()];
    let config = org::Config { todo_sequences, ..org::Config::default() };
    // Org's versions disagree on whether a tab ends a keyword. Assume that it does.
    Ok(Document::parse(text.replace('\t', " "), Format::Org, &config, &mut ()))
}

/// `text` as a title that Org would read back whole in `note`.
pub fn title<'a>(note: &Note, text: &'a str) -> Result<&'a str> {
    let title = line("A title", text)?;
    if title.trim().is_empty() {
        return Err(invalid("A title cannot be empty"));
    }
    let document = as_headlines(note, &format!("* {title}"))?;
    let headline = document.headline(NodeIndex::FIRST_HEADING);
    let cookie = title.strip_prefix("[#").and_then(|rest| rest.split_once(']'));
    let (part, instead) = if headline.keyword.is_some() {
        ("begins with a TODO keyword", "Give the state separately, or reword the title")
    } else if cookie.is_some_and(|(value, _)| priority(value).is_ok()) {
        ("begins with a priority", "Give it as `priority`")
    } else if headline.commented {
        ("begins with COMMENT", "Reword the title")
    } else if headline.tags().next().is_some() || headline.title.len() != title.len() {
        ("ends in tags", "Give the tags separately")
    } else {
        return Ok(title);
    };
    Err(invalid(format!("The title `{}` {part}", clip(title, 200))).suggest([instead]))
}

/// The first word of `text`, if it is one of the TODO keywords of `note`.
pub fn leading_keyword<'a>(note: &Note, text: &'a str) -> Option<&'a str> {
    let todo = &note.document.org()?.settings.todo;
    text.split_ascii_whitespace().next().filter(|word| todo.contains(word))
}

/// Fails if a headline's title would be read as a state once no keyword or priority is before it.
pub fn ensure_title_is_no_state(note: &Note, index: NodeIndex) -> Result<()> {
    let headline = note.document.headline(index);
    match leading_keyword(note, headline.title).filter(|_| !headline.commented) {
        Some(word) => Err(invalid(format!(
            "The title `{}` begins with {word}, which would become the headline's state",
            clip(headline.title, 200)
        ))
        .suggest(["Reword the title first, with org-edit-headline"])),
        None => Ok(()),
    }
}

/// `text` as one of the TODO keywords of `note`; empty for none.
pub fn state<'a>(note: &Note, text: &'a str) -> Result<&'a str> {
    let (todo, text) = (&note.org()?.settings.todo, text.trim());
    if text.is_empty() || todo.contains(text) {
        return Ok(text);
    }
    Err(invalid(format!("{} is not a TODO keyword in {}", clip(text, 80), note.file()))
        .suggest(near::names(text, todo.all.iter().map(String::as_str), todo.all.len())))
}

/// A letter or a number as `org-priority` takes it; empty for none. Org checks its range.
pub fn priority(text: &str) -> Result<&str> {
    let text = text.trim();
    let letter = text.len() == 1 && text.as_bytes()[0].is_ascii_alphabetic();
    let digits = text.bytes().all(|byte| byte.is_ascii_digit());
    if text.is_empty() || letter || (digits && text.parse().is_ok_and(|number: u8| number < 65)) {
        return Ok(text);
    }
    Err(invalid(format!("`{}` is not a priority", clip(text, 80))).suggest(["A", "B", "C"]))
}

/// `tags` without repeats, if Org would take each for a tag.
pub fn tags<S: AsRef<str>>(tags: &[S]) -> Result<Vec<&str>> {
    ensure_at_most(tags.len(), "A call may give", MOST_ITEMS, "tags")?;
    let mut checked = Vec::new();
    for tag in tags {
        let tag = line("A tag", tag.as_ref())?;
        if tag.is_empty() || !tag.chars().all(org::is_tag_char) {
            let parts = tag.split(|c| !org::is_tag_char(c)).filter(|part| !part.is_empty());
            let mended = parts.collect::<Vec<_>>().join("_");
            let tag = clip(tag, 80);
            return Err(invalid(format!(
                "`{tag}` is not a tag: Org allows letters, digits and _@#%"
            ))
            .suggest((!mended.is_empty()).then_some(mended)));
        }
        if !checked.contains(&tag) {
            checked.push(tag);
        }
    }
    line("All the tags", &checked.join(":"))?;
    Ok(checked)
}

/// Warns of each of `tags` that is outside the user's list for `note`, if they keep one.
pub fn warn_of_unlisted(transaction: &mut Transaction, note: &Note, tags: &[&str]) -> Result<()> {
    let settings = transaction.settings.clone();
    let listed = settings.tag_groups.listed(&note.org()?.settings);
    let patterns = listed.iter().filter(|name| name.starts_with('{')).take(MOST_PATTERNS);
    let patterns = Vec::from_iter(patterns.filter_map(|name| NamePattern::parse(name).ok()));
    let is_listed = |tag: &str| listed.contains(&tag) || patterns.iter().any(|it| it.matches(tag));
    let unlisted = Vec::from_iter(tags.iter().copied().filter(|tag| !is_listed(tag)));
    if let Some(first) = unlisted.first().filter(|_| !listed.is_empty()) {
        let nearest = near::names(first, listed.iter().copied(), 3).join(", ");
        let (unlisted, nearest) = (unlisted.join(", "), clip(&nearest, 200));
        transaction.warn(format!(
            "{} is not among the user's tags, such as {nearest}",
            clip(&unlisted, 200)
        ));
    }
    Ok(())
}

/// Reads `text`, the value of the argument `name`, as a moment in the past.
pub fn past_date(workspace: &Workspace, name: &str, text: &str) -> Result<Date> {
    Ok(Date::moment(name, text)?.in_the_past(workspace.editor.resolve_date("+0d")?.date()))
}

/// A string, number or boolean as one line of text.
pub fn scalar(what: &str, value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(line(what, text)?.into()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(invalid(format!("{what} must be a string, not {}", clip(&value.to_string(), 80)))),
    }
}

/// Each key with its value, or with null to remove it. `own_id` is the ID that the node has now.
pub fn properties(
    workspace: &Workspace,
    properties: &Map<String, Value>,
    own_id: Option<&str>,
) -> Result<Vec<(String, Option<String>)>> {
    ensure_at_most(properties.len(), "A call may give", MOST_ITEMS, "properties")?;
    let pair = |(key, value): (&String, &Value)| {
        let key = line("A property's name", key)?;
        let reserved = ["", "END", "PROPERTIES"].iter().any(|word| key.eq_ignore_ascii_case(word));
        if reserved || key.contains(char::is_whitespace) || key.trim_matches(':') != key {
            return Err(invalid(format!("`{}` cannot be the name of a property", clip(key, 80))));
        }
        let value = (!value.is_null()).then(|| scalar(&format!("The property {key}"), value));
        let value = value.transpose()?;
        if let Some(id) = value.as_deref().filter(|_| key.eq_ignore_ascii_case("ID"))
            && Some(id) != own_id
            && !workspace.files_with_id(id)?.is_empty()
        {
            return Err(invalid(format!("Another node has the ID {id}")));
        }
        Ok((key.into(), value))
    };
    properties.iter().map(pair).collect()
}

/// A document of one headline, with `text` below it.
pub fn as_section(workspace: &Workspace, text: &str) -> Document {
    Document::parse(format!("* _\n{text}"), Format::Org, &workspace.settings.org, &mut ())
}

/// Fails if `section` has more unpaired lines than `frame`, the same without the caller's text.
pub fn ensure_paired(section: &Document, frame: Option<&Document>) -> Result<()> {
    let known =
        frame.map(|frame| verify::loose_ends(frame, frame.outline.nodes())).unwrap_or_default();
    verify::ensure_paired(&known, &verify::loose_ends(section, section.outline.nodes()))
}

/// The error for a `line` of the caller's text that would be a headline.
pub fn unasked_headline(line: &str) -> Error {
    Code::StructureViolation
        .error(format!("The text would make a headline of `{}`", clip(line, 80)))
        .suggest(["Begin list items with `- `", "Add headlines with org-add-todo"])
}
