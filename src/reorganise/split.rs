//! Making a note of a heading, and leaving a link in its place.

use std::path::Path;

use super::mend::{self, Retitled};
use super::{attachments, denote, footnotes, sections};
use crate::disk::rename;
use crate::document::{Document, Format, loose_title, without_link_markup};
use crate::editor::commands;
use crate::error::{Code, Result};
use crate::org::checkbox::COOKIE;
use crate::org::{code, keywords};
use crate::tasks::validate;
use crate::text::{Edit, NodeIndex, clip, edited_part, is_one_of, single_spaced};
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::Node;
use crate::workspace::inheritance::{self, Inheritance};

/// The start of the new note, which takes the place of the heading's line.
struct Top {
    edit: Edit,
    /// The heading has what only a heading can have, so it stays one.
    keeps_heading: bool,
}

/// The keyword lines of the note of `node` that its subtree needs, other than tags.
fn needed_settings(transaction: &mut Transaction, node: &Node) -> Result<String> {
    let (document, heading, org) = (node.document(), node.heading(), node.note.org()?);
    let subtree = &document.text[heading.start..heading.end];
    let is_task = |index| document.headline(index).keyword.is_some();
    let has_tasks = document.outline.subtree(node.index).any(is_task);
    let is_needed = |(key, value): &(&str, &str)| {
        let name = value.split(' ').next().unwrap_or_default();
        match *key {
            "TODO" | "SEQ_TODO" | "TYP_TODO" => has_tasks,
            "PRIORITIES" => subtree.contains("[#"),
            "LINK" => subtree.contains(&format!("[[{name}")),
            "MACRO" => subtree.contains(&["{{{", name].concat()),
            key => key == "PROPERTY",
        }
    };
    let macros =
        keywords::find(&document.text, &document.outline, |key| is_one_of(key, &["macro"]));
    let outside = macros.iter().filter(|it| !(heading.start..heading.end).contains(&it.line.start));
    let settings = org.settings.lines().iter().map(|(key, value)| (*key, value.as_str()));
    let settings = settings.chain(outside.map(|it| ("MACRO", it.value))).filter(is_needed);
    // A category that is only the name of the old file is not kept.
    let category = inheritance::category(&node.note, node.index);
    let is_inherited =
        category != node.note.stem() && document.property(node.index, "CATEGORY").is_none();
    let mut lines = String::new();
    for (key, value) in is_inherited.then_some(("CATEGORY", &*category)).into_iter().chain(settings)
    {
        let line = format!("#+{}: {value}\n", key.to_lowercase());
        // A second copy of some Lisp would be refused as new code.
        if code::scan(&line, 0..line.len(), &transaction.settings.org, true).pieces.is_empty() {
            lines += &line;
        } else {
            transaction.warn(format!(
                "`{}` was not copied, because it has Lisp",
                clip(line.trim_end(), 80)
            ));
        }
    }
    Ok(lines)
}

fn org_top(transaction: &mut Transaction, node: &Node) -> Result<Top> {
    let (document, heading, org) = (node.document(), node.heading(), node.note.org()?);
    let (headline, meta) = (document.headline(node.index), org.meta(node.index));
    let keeps_heading = headline.keyword.or(headline.priority).is_some()
        || headline.commented
        || COOKIE.is_match(headline.title)
        || !meta.planning.is_empty()
        || heading.meta_end > meta.drawer.end;
    let settings = needed_settings(transaction, node)?;
    let mut inherited = Inheritance::new(transaction, &[])?.all_tags(node);
    inherited.retain(|tag| headline.tags().all(|own| own != tag));
    let own = headline.tags().filter(|_| !keeps_heading);
    let tags = inherited.iter().map(String::as_str).chain(own);
    let tags: String = tags.map(|tag| format!("{tag}:")).collect();
    let tags = if tags.is_empty() { tags } else { format!("#+filetags: :{tags}\n") };
    if keeps_heading {
        let title = single_spaced(&without_link_markup(&COOKIE.replace_all(headline.title, "")));
        let edit = Edit::insert(heading.start, format!("#+title: {title}\n{tags}{settings}"));
        return Ok(Top { edit, keeps_heading });
    }
    let lines = document.text[meta.drawer.clone()].lines();
    let drawer: String = lines.map(|line| format!("{}\n", line.trim_start())).collect();
    let top = format!("{drawer}#+title: {}\n{tags}{settings}", headline.title);
    Ok(Top { edit: Edit::replace(heading.start..meta.drawer.end, top), keeps_heading })
}

/// A Markdown note is named by its file, so a heading that says the same is left out.
fn markdown_top(node: &Node, file: &Path) -> Top {
    let (heading, stem) = (node.heading(), file.file_stem().unwrap_or_default().to_string_lossy());
    let keeps_heading = node.title() != *stem
        || loose_title(&stem).is_empty()
        || ["---", "+++"].iter().any(|mark| node.document().body(node.index).starts_with(mark));
    let end = if keeps_heading { heading.start } else { heading.body };
    Top { edit: Edit::replace(heading.start..end, ""), keeps_heading }
}

/// The text of the note that `node` becomes, and whether its heading is still one there.
fn text(
    transaction: &mut Transaction,
    node: &Node,
    file: &Path,
    carried: &footnotes::Carried,
) -> Result<(String, bool)> {
    let (document, heading) = (node.document(), node.heading());
    let is_org = document.org().is_some();
    let Top { edit, keeps_heading } =
        if is_org { org_top(transaction, node)? } else { markdown_top(node, file) };
    let level = if is_org && !keeps_heading { 0 } else { 1 };
    let mut headings = document.outline.subtree(node.index);
    headings.start = headings.start + usize::from(!keeps_heading);
    let mut edits = sections::shifted(document, headings, level - heading.level as isize)?;
    edits.push(edit);
    let text = edited_part(&document.text, &(heading.start..heading.end), &edits);
    let text = match carried.had_section {
        true => {
            format!("{}* Footnotes\n{}", sections::with_footnotes(&text, ""), carried.definitions)
        }
        false => sections::with_footnotes(&text, &carried.definitions),
    };
    Ok((text, keeps_heading))
}

/// Makes the subtree of `node`, whose file is opened, the new note `file`. Gives the node there, and
/// how many links were mended.
pub fn extract(
    transaction: &mut Transaction,
    node: &Node,
    file: &Path,
    title: Option<&str>,
) -> Result<(Node, usize)> {
    if transaction.exists(file) || transaction.note(file).is_ok() {
        return Err(
            rename::taken(file).suggest(["Choose another name, or give `into` to add to it"])
        );
    }
    sections::ensure_same_format(&node.note, &*transaction.parse(file, String::new())?)?;
    node.document().ensure_clear(node.heading().start..node.heading().end)?;
    let (checkpoint, old_title) = (transaction.checkpoint(), node.title());
    let title = title.map(|title| validate::line("A title", title)).transpose()?;
    let node =
        &title.map_or(Ok(node.clone()), |title| sections::retitle(transaction, node, title))?;

    let (document, heading) = (node.document(), node.heading());
    let subtree = document.outline.subtree(node.index);
    let carried = footnotes::carry(document, &(heading.start..heading.end), None);
    let (text, keeps_heading) = text(transaction, node, file, &carried)?;
    let ids = sections::ids(transaction, &node.note, subtree.clone());
    sections::cut(transaction, node, &carried)?;
    let empty = transaction.open(file, OpenOptions { create: true, ..OpenOptions::default() })?;
    let mut note = sections::edit(transaction, &empty, &[Edit::insert(0, text)])?;
    let index = NodeIndex(usize::from(keeps_heading));
    if note.document.outline.end() != index + subtree.len() + usize::from(carried.had_section) {
        return Err(Code::StructureViolation
            .error("The text would have other headings in a note of its own"));
    }
    sections::arrive(transaction, &ids, &Node::new(&note, index));
    if denote::is_named_in_full(&note) {
        denote::add_front_matter(transaction, &note, &node.title())?;
    } else if note.document.format() == Format::Org && note.document.id(NodeIndex::FILE).is_none() {
        transaction.command(commands::give_ids(file, &[]))?;
    }
    attachments::follow(transaction, node, file)?;
    let retitled = title.map(|title| Retitled {
        file: file.into(),
        nodes: vec![index],
        old: old_title,
        new: title.into(),
        ..Retitled::default()
    });
    let mut mended = mend::links(transaction, &checkpoint, retitled.as_ref())?.count;

    // The link comes last, or it could be taken for an old one. Its heading may capture others.
    let checkpoint = transaction.checkpoint();
    note = transaction.note(file)?;
    let linked = if note.document.id(index).is_some() { index } else { NodeIndex::FILE };
    let link = denote::link_to(transaction, &Node::new(&note, linked))?;
    let source = transaction.note(&node.note.path)?;
    let edit = placeholder(node, &source.document, &link)?;
    sections::edit(transaction, &source, &[edit])?;
    mended += mend::links(transaction, &checkpoint, None)?.count;
    Ok((Node::new(&transaction.note(file)?, index), mended))
}

/// The edit that puts a heading with `link` where `node` was. `rest` is its document without it.
fn placeholder(node: &Node, rest: &Document, link: &str) -> Result<Edit> {
    let (document, heading) = (node.document(), node.heading());
    let subtree = &document.text[heading.start..heading.end];
    let blank_lines = subtree[subtree.trim_end().len()..].matches('\n').count().max(1);
    let line = sections::marks(document, heading.level)? + link + &"\n".repeat(blank_lines);
    let at = rest.outline.get(node.index).map_or(rest.text.len(), |next| next.start);
    let is_mid_line = at > 0 && !rest.text[..at].ends_with('\n');
    Ok(Edit::insert(at, if is_mid_line { format!("\n{line}") } else { line }))
}
