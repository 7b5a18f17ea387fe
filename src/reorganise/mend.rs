//! The planner that serves every move: it respells each link that no longer leads where it did.
//!
//! It works in rounds, because mending one link can break another. A link in a heading is part of
//! that heading's title, and a mended `#+setupfile:` or `:DIR:` changes how other links are read.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::labels::Suffixes;
use super::link_syntax::{Form, Written, references, written};
use super::spelling::Speller;
use super::yaml_quotes;
use crate::document::Document;
use crate::error::{Code, Result};
use crate::search::link_changes::{ComparedLink, Past, Target};
use crate::text::link::{Anchor, Link};
use crate::text::{self, Edit, NodeIndex, clip};
use crate::transaction::links::Checkpoint;
use crate::transaction::{Transaction, ensure_few_files};
use crate::workspace::resolver::Resolver;
use crate::workspace::{Node, Note};

const MOST_ROUNDS: usize = 5;

/// Nodes that may have a new title or new labels. A link's description that was the old title follows.
#[derive(Default)]
pub struct Retitled {
    pub file: PathBuf,
    pub nodes: Vec<NodeIndex>,
    pub old: String,
    pub new: String,
    pub suffixes: Suffixes,
}

pub struct Mended {
    /// How many links were changed.
    pub count: usize,
    /// A file that is no note, and a note whose link to it could not be mended.
    pub unmended_attachment: Option<(PathBuf, PathBuf)>,
}

/// For each file, where each of its links should lead, by the link's index.
type Targets = BTreeMap<PathBuf, BTreeMap<usize, Target>>;

/// The edits of one link, which has the index `nth` in its note.
struct Mending {
    nth: usize,
    edits: Vec<Edit>,
    /// It is a path in a keyword or a property.
    is_setting: bool,
    /// Only its line number tells its target from others.
    is_by_line: bool,
}

/// Mends the links that were broken since `checkpoint`. The commit lists those that could not be mended.
pub fn links<'a>(
    transaction: &mut Transaction<'a>,
    checkpoint: &Checkpoint<'a>,
    retitled: Option<&Retitled>,
) -> Result<Mended> {
    let (mut targets, mut mended) = (Targets::new(), HashSet::new());
    let (mut needed, protected) = (Vec::new(), transaction.protected()?);
    let mut comparison = transaction.compare(checkpoint)?;
    for _ in 0..MOST_ROUNDS {
        for ComparedLink { source, nth, past, .. } in comparison.links(references, true) {
            if let Past::Led(target) = past {
                targets.entry(source.path.clone()).or_default().entry(nth).or_insert(target);
            }
        }
        let resolver = Resolver::with_own_ids(&comparison.after, &comparison.all);
        let mut plans = Vec::new();
        needed.clear();
        for (path, targets) in &targets {
            let source = match comparison.all.get(path) {
                Some(note) => note.clone(),
                None => transaction.note(path)?,
            };
            let links = references(&source);
            let plan = |(&nth, target): (&usize, &Target)| {
                let note = comparison.all.get(&target.path);
                let node = note.zip(target.node).map(|(note, index)| Node::new(note, index));
                let (link, source, resolver) = (links.get(nth)?, &source, &resolver);
                let is_met = target.is_met_by(Target::of(resolver, source, link).as_ref());
                if !is_met && target.node.is_none() {
                    needed.push((target.path.clone(), (path.clone(), nth)));
                }
                let written = &written(source, link)?;
                let suffix = retitled.and_then(|it| it.suffixes.of(&link.anchor));
                let workspace = &comparison.after;
                let speller =
                    Speller { workspace, resolver, source, link, written, target, node, suffix };
                plan_link(&speller, nth, is_met, retitled)
            };
            let mut mendings: Vec<Mending> = targets.iter().filter_map(plan).collect();
            // The commit lists a protected link as broken. It lists no setting, so that is refused.
            let kept = transaction.covered_ranges(&protected, &source);
            let is_kept = |edit: &Edit| text::range_at(&kept, edit.range.start).is_some();
            mendings.retain(|mending| mending.is_setting || !mending.edits.iter().any(is_kept));
            drop(links);
            plans.push((source, mendings));
        }
        let has_settings = plans.iter().flat_map(|(_, all)| all).any(|it| it.is_setting);
        for (_, mendings) in &mut plans {
            mendings.retain(|mending| mending.is_setting || !has_settings);
        }
        plans.retain(|(_, mendings)| !mendings.is_empty());
        ensure_few_files(plans.len())?;

        let (round, mut is_done) = (transaction.checkpoint(), true);
        let total = plans.len();
        for (done, (source, mendings)) in plans.into_iter().enumerate() {
            transaction.editor.progress("Mending links", done, total)?;
            let made = apply(transaction, &source, mendings)?;
            let in_heading = |edit: &Edit| {
                edit.range.start < source.document.outline.heading_at(edit.range.start).line_end
            };
            is_done &= !made.iter().any(|it| it.is_setting || it.edits.iter().any(in_heading));
            mended.extend(made.iter().map(|mending| (source.path.clone(), mending.nth)));
        }
        if is_done {
            break;
        }
        comparison = transaction.compare(&round)?;
    }
    let unmended = needed.into_iter().find(|(_, link)| !mended.contains(link));
    Ok(Mended {
        count: mended.len(),
        unmended_attachment: unmended.map(|(file, (note, _))| (file, note)),
    })
}

/// The edits that one link needs, if any. `is_met` says that it leads to its target as it is.
fn plan_link(
    speller: &Speller,
    nth: usize,
    is_met: bool,
    retitled: Option<&Retitled>,
) -> Option<Mending> {
    let Speller { source, link, written, target, .. } = speller;
    let (mut edits, mut is_by_line) = (Vec::new(), false);
    if !is_met {
        let (edit, anchor) = speller.respell()?;
        is_by_line = matches!(anchor, Anchor::Line(_)) && target.line.is_none();
        edits.push(edit);
    }
    let is_retitled = |it: &&Retitled| {
        it.file == target.path && target.node.is_some_and(|node| it.nodes.contains(&node))
    };
    if let Some(retitled) = retitled.filter(is_retitled) {
        edits.extend(description_edit(&source.document, link, written, retitled));
    }
    if !edits.is_empty() && !yaml_quotes::adjust(&source.document, &link.span, &mut edits) {
        return None;
    }
    let is_setting = written.form == Form::Path;
    (!edits.is_empty()).then_some(Mending { nth, edits, is_setting, is_by_line })
}

fn description_edit(
    document: &Document,
    link: &Link,
    written: &Written,
    Retitled { old, new, .. }: &Retitled,
) -> Option<Edit> {
    let range = written.description.clone()?;
    if old == new || text::single_spaced(&document.text[range.clone()]) != *old {
        return None;
    }
    let is_row = document.text[text::line_start(&document.text, link.span.start)..]
        .trim_start()
        .starts_with('|');
    let description = match written.form {
        // A zero-width space is how Org keeps a bracket in a description from closing the link.
        Form::Brackets if new.ends_with(']') || new.contains("]]") => new.replace(']', "]\u{200b}"),
        Form::Url | Form::AngledUrl => new.replace('[', "\\[").replace(']', "\\]"),
        Form::Wikilink if new.contains(['[', ']']) => return None,
        _ => new.clone(),
    };
    // A bar would end the cell.
    let bar = if written.form == Form::Brackets { "\\vert{}" } else { "\\|" };
    Some(Edit::replace(range, if is_row { description.replace('|', bar) } else { description }))
}

/// Makes the `mendings` in `source`, and gives those that could be made.
fn apply(
    transaction: &mut Transaction,
    source: &Arc<Note>,
    mendings: Vec<Mending>,
) -> Result<Vec<Mending>> {
    let mut edits = Vec::from_iter(mendings.iter().flat_map(|it| it.edits.iter().cloned()));
    edits.sort_by_key(|edit| edit.range.start);
    // Several Markdown links may share one definition, or one pair of quotes.
    edits.dedup_by(|next, kept| next.range.start < kept.range.end);
    let after = match transaction.replace_exactly(source, &edits) {
        Err(error) if matches!(error.code, Code::ReadOnly | Code::WriteFailed) => {
            transaction.warn(format!("Links could not be mended: {error}"));
            return Ok(Vec::new());
        }
        after => after?,
    };
    let shape = |note: &Note| (note.document.outline.end(), references(note).len());
    if shape(&after) != shape(source) {
        let (file, name) = (source.file(), clip(&mendings[0].edits[0].text, 200));
        return Err(Code::StructureViolation
            .error(format!("In {file}, `{name}` in a link would be read as other markup"))
            .suggest(["Choose a name with less punctuation"]));
    }
    if transaction.is_unsaved(&source.path) {
        let file = source.file();
        transaction.warn(format!(
            "The links in {file} are mended only in its buffer, until the user saves it"
        ));
    }
    if mendings.iter().any(|mending| mending.is_by_line) {
        transaction.warn(format!(
            "A link in {} now names a line, because its heading has a namesake and no ID",
            source.file()
        ));
    }
    Ok(mendings)
}
