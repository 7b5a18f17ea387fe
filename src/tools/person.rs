//! `org-context` and `org-show`: where the user is in Emacs, and showing them a place.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tool;
use super::pager::{fitting, is_default, within};
use crate::dates;
use crate::editor::person::{View, Whereabouts};
use crate::error::{Result, invalid};
use crate::tasks::clock_report;
use crate::tasks::running_clock::{self, Running};
use crate::text::NodeIndex;
use crate::transaction::proposals::{self, Fate, Proposal};
use crate::workspace::{Node, Note, Workspace, allowed};

const MOST_NOTES: usize = 10;
const NOTES_BYTES: usize = 3_000;
const SELECTION_BYTES: usize = 8_000;
const PROPOSALS_BYTES: usize = 12_000;
const FILES_BYTES: usize = 100;

pub(super) fn tools() -> Vec<Tool> {
    let context = "What \"this\" and \"here\" mean: the node at the user's cursor in Emacs, their selection, \
        open notes, clock and time. Also what became of changes that awaited approval.";
    let show = "Show the user a note or heading in Emacs.";
    vec![
        Tool::reading("org-context", context, self::context).always_brief(&[]),
        Tool::reading("org-show", show, self::show).always_brief(&[]),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct NoArguments {}

#[derive(Serialize)]
struct Context {
    now: String,
    weekday: String,
    current: Option<Place>,
    selection: Option<String>,
    visible: Vec<Place>,
    recent: Vec<Place>,
    clock: Option<Clock>,
    proposals: Vec<ProposalSummary>,
}

#[derive(Serialize)]
struct Place {
    uri: String,
    title: String,
    line: Option<usize>,
}

impl Place {
    fn new(workspace: &Workspace, node: &Node, offset: Option<usize>) -> Self {
        let line = offset.map(|offset| node.document().line(offset));
        Self { uri: workspace.uri(node), title: node.title(), line }
    }
}

#[derive(Serialize)]
struct Clock {
    #[serde(flatten)]
    place: Place,
    start: String,
    minutes: i64,
}

#[derive(Serialize)]
struct ProposalSummary {
    proposal: String,
    fate: Fate,
    tool: &'static str,
    #[serde(skip_serializing_if = "is_default")]
    files: Vec<PathBuf>,
    #[serde(skip_serializing_if = "is_default")]
    change: Option<String>,
}

fn context(workspace: &Workspace, _: NoArguments) -> Result<Context> {
    let Whereabouts { views, remembered } = workspace.editor.whereabouts()?;
    let now = workspace.editor.clock_state()?.now;
    let (current, selection) = at_point(workspace, &views).unzip();
    let notes = || views.iter().filter(|view| !view.agenda);
    let visible = notes().filter(|view| view.visible).filter_map(|view| view.file.as_ref());
    let recent = notes().filter_map(|view| view.file.as_ref()).chain(&remembered);
    let clock = match running_clock::find(workspace)? {
        Running::Yes(open) => Some(Clock {
            place: Place::new(workspace, &open.node, None),
            start: dates::format(open.start),
            minutes: clock_report::minutes(open.start, now),
        }),
        Running::No | Running::OutOfReach => None,
    };
    let proposals = proposals::all().into_iter().rev().map(|proposal| summary(workspace, proposal));
    Ok(Context {
        now: dates::format(now),
        weekday: now.strftime("%A").to_string(),
        current,
        selection: selection.flatten(),
        visible: first_notes(workspace, visible),
        recent: first_notes(workspace, recent),
        clock,
        proposals: fitting(proposals, PROPOSALS_BYTES),
    })
}

/// The note of `file`, if the client may read it.
fn readable(workspace: &Workspace, file: &Path) -> Option<Arc<Note>> {
    let path = allowed::true_name(file).filter(|path| workspace.allowed.admits(path))?;
    workspace.note(&path).ok()
}

fn first_notes<'a>(workspace: &Workspace, files: impl Iterator<Item = &'a PathBuf>) -> Vec<Place> {
    let mut seen = HashSet::new();
    let notes = files.filter_map(|file| readable(workspace, file));
    let notes = notes.filter(|note| seen.insert(note.path.clone())).take(MOST_NOTES);
    let place = |note| Place::new(workspace, &Node::new(&note, NodeIndex::FILE), None);
    fitting(notes.map(place), NOTES_BYTES)
}

/// The place of point in the last note or agenda that the user was in, and the text that is
/// selected there. If that place is hidden there is none, since "here" must not mean another note.
fn at_point(workspace: &Workspace, views: &[View]) -> Option<(Place, Option<String>)> {
    let configured = workspace.configured();
    let is_note =
        |file: &Path| allowed::true_name(file).is_some_and(|path| configured.admits(&path));
    let view =
        views.iter().find(|view| view.agenda || view.file.as_deref().is_some_and(is_note))?;
    let note = readable(workspace, view.file.as_ref()?)?;
    let Some(position) = view.position else {
        workspace
            .warn("The note has changed on disk, so the user's place in it is not known".into());
        return Some((Place::new(workspace, &Node::new(&note, NodeIndex::FILE), None), None));
    };
    let (document, node) = (&note.document, Node::at(&note, position));
    if node.is_encrypted() {
        return None;
    }
    let selection = view.selection.map(|(start, end)| {
        let whole = &document.text[document.offset(start)..document.offset(end)];
        let shown = within(whole, SELECTION_BYTES);
        if shown.len() < whole.len() {
            let [from, to] = [start, end].map(|position| document.line(document.offset(position)));
            workspace
                .warn(format!("`selection` is shortened; it runs from line {from} to line {to}"));
        }
        shown.to_owned()
    });
    Some((Place::new(workspace, &node, Some(document.offset(position))), selection))
}

fn summary(workspace: &Workspace, proposal: Proposal) -> ProposalSummary {
    let Proposal { id, call, files, fate, change, .. } = proposal;
    let paths = files.iter().map(|file| file.path()).filter(|path| workspace.allowed.admits(path));
    let files = fitting(paths.map(PathBuf::from), FILES_BYTES);
    ProposalSummary { proposal: id, fate, tool: call.0, files, change }
}

#[derive(Deserialize, JsonSchema)]
struct Show {
    uri: String,
    /// A line of its file
    line: Option<usize>,
}

fn show(workspace: &Workspace, Show { uri, line }: Show) -> Result<Place> {
    let passage = workspace.locate_passage(&uri)?;
    let (note, document) = (&passage.node.note, passage.node.document());
    let (start, end) = match line {
        None => (passage.range.start, passage.range.end),
        Some(line) if (1..=document.last_line()).contains(&line) => {
            let start = document.start_of_line(line);
            // A line inside a closed entry gives the offset just after that entry's placeholder.
            let is_skipped = document.line(start) > line;
            document.ensure_clear(start - usize::from(is_skipped)..start + 1)?;
            (start, document.outline.heading_at(start).own_end)
        }
        Some(_) => {
            return Err(invalid(format!(
                "Lines go from 1 to {} in this file",
                document.last_line()
            )));
        }
    };
    let [from, to] = [start, end].map(|offset| document.position(offset));
    if let Some(warning) = workspace.editor.show(&note.path, from, to)? {
        workspace.warn(warning);
    }
    let node = line.map_or(passage.node.index, |_| document.outline.node_at(start));
    Ok(Place::new(workspace, &Node::new(note, node), Some(start)))
}
