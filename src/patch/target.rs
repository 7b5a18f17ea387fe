//! Finding the headings that a caller means by a target such as `## Log::Today`.

use super::splice::fragment;
use crate::document::{Document, Nesting};
use crate::error::{Result, invalid};
use crate::text::{BLANKS, NodeIndex};

const SEPARATOR: &str = "::";
/// A path with more titles than this is only looked up as it is written, and cannot be created.
pub(super) const MOST_TITLES: usize = 16;

/// `title` without the `#` or `*` marks of a heading line.
pub(super) fn unmarked(title: &str) -> &str {
    let title = title.trim_ascii();
    let rest = title.trim_start_matches(if title.starts_with('#') { '#' } else { '*' });
    if rest.starts_with(BLANKS) { rest.trim_ascii() } else { title }
}

/// The title of a heading whose line, after its marks, is `words`. In Org that leaves out any TODO
/// keyword, priority and tags.
fn title_of(document: &Document, words: &str) -> String {
    let line = match document.org() {
        Some(org) => format!("#+todo: {}\n* {words}", org.settings.todo.all.join(" ")),
        None => format!("# {words}"),
    };
    let parsed = fragment(&line, document.format());
    if parsed.outline.headings().len() != 1 {
        return words.into();
    }
    let title = parsed.title(NodeIndex::FIRST_HEADING);
    if title.is_empty() { words.into() } else { title.into() }
}

/// The headings at `path`, whose titles may also be given as whole heading lines.
pub fn find(document: &Document, path: &[String], nesting: Nesting) -> Result<Vec<NodeIndex>> {
    let readings: [&dyn Fn(&String) -> String; 4] = [
        &String::clone,
        &|title| unmarked(title).into(),
        &|title| title_of(document, unmarked(title)),
        &|title| match title.trim_start_matches('#') {
            "" => title.clone(),
            rest => rest.into(),
        },
    ];
    let mut tried: Vec<Vec<String>> = Vec::new();
    for reading in &readings[..if path.len() > MOST_TITLES { 1 } else { readings.len() }] {
        let path = path.iter().map(reading).collect();
        if tried.contains(&path) {
            continue;
        }
        let found = document.find(&path, nesting)?;
        if !found.is_empty() {
            return Ok(found);
        }
        tried.push(path);
    }
    Ok(Vec::new())
}

/// The titles in `A::B`. A `::` that is part of a title in `document` does not split.
pub fn split(document: &Document, target: &str) -> Result<Vec<String>> {
    let parts: Vec<&str> = target.split(SEPARATOR).collect();
    let in_titles = |joined: &str| {
        let mut lines = document.outline.headings().map(|at| document.heading_line(at));
        let joined = unmarked(joined).to_lowercase();
        lines.any(|line| line.contains(SEPARATOR) && line.to_lowercase().contains(&joined))
    };
    let (mut path, mut rest) = (Vec::new(), &parts[..]);
    while !rest.is_empty() {
        let mut taken = 1;
        for count in (2..=rest.len()).rev().filter(|_| parts.len() <= MOST_TITLES) {
            let joined = [rest[..count].join(SEPARATOR)];
            if in_titles(&joined[0]) && !find(document, &joined, Nesting::Child)?.is_empty() {
                taken = count;
                break;
            }
        }
        path.push(rest[..taken].join(SEPARATOR).trim_ascii().to_owned());
        rest = &rest[taken..];
    }
    Ok(path)
}

/// Finds the longest proper prefix of `path` that exists. Returns its length and its headings.
pub fn existing_part(
    document: &Document,
    path: &[String],
    nesting: Nesting,
) -> Result<(usize, Vec<NodeIndex>)> {
    if path.len() > MOST_TITLES {
        return Err(invalid(format!("A path to create may have up to {MOST_TITLES} titles")));
    }
    for length in (1..path.len()).rev() {
        let found = find(document, &path[..length], nesting)?;
        if !found.is_empty() {
            return Ok((length, found));
        }
    }
    Ok((0, Vec::new()))
}
