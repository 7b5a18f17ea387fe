//! Search by meaning: how close each section is to a question, as an embedding model sees it.
//!
//! A search never waits for the notes' vectors and never fails because of the model. It says what
//! state they are in, and its caller ranks by words where there is no similarity.

mod background;
mod cache;
pub mod embedder;
mod index;
mod passages;
mod vectors;

use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::time::Instant;

pub use index::Coverage;
use index::Index;
use serde::Serialize;

use super::relevance::Subject;
use crate::editor::{Model, Settings};
use crate::text::NodeIndex;
use crate::workspace::Note;

/// Meaning counts once this share of the sections has vectors, so that it outlasts small edits.
const USABLE_SHARE: f64 = 0.9;
/// After a failure, the model rests this many times as long as the attempt took.
const REST_FACTOR: u32 = 10;
const UNKNOWN_SCRIPT: &str = "The model finds no text here in a language that it knows, so the \
    search was by words alone. For many other languages, the user can set org-mcp-model to the folder that \
    `org-mcp model multilingual` prints";
/// What mends a model that does not start.
pub const ADVICE: &str = "Run M-x org-mcp-setup-model, or give the folder that `org-mcp model NAME` \
    prints to org-mcp-model or --model";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Off,
    Indexing,
    Ready,
}

#[derive(Default)]
pub struct Meaning {
    pub state: State,
    pub coverage: Coverage,
    pub warning: Option<String>,
    similarities: Vec<Vec<Option<f32>>>,
}

impl Meaning {
    /// Whether the sections were compared with the subject at all.
    pub fn has_similarities(&self) -> bool {
        !self.similarities.is_empty()
    }

    /// The similarity, from -1 to 1, of `node` in the note at `place` in the list that was searched.
    /// There is none if the section is encrypted, has no vector yet, or is in an unknown script.
    pub fn similarity(&self, place: usize, node: NodeIndex) -> Option<f32> {
        *self.similarities.get(place)?.get(node.0)?
    }
}

enum Session {
    Running(Box<Index>),
    Failed { warning: String, retry_at: Instant },
}

thread_local! {
    static SESSION: RefCell<Option<(Model, Session)>> = const { RefCell::new(None) };
}

/// Compares each section of `notes`, which must be all the allowed ones, with `subject`.
pub fn compare(settings: &Settings, notes: &[Arc<Note>], subject: &Subject) -> Meaning {
    let last = SESSION.take();
    let Some(model) = &settings.model else { return Meaning::default() };
    let began = Instant::now();
    let index = match last.filter(|(last, _)| last == model).map(|(_, session)| session) {
        Some(Session::Running(index)) if !index.is_due_for_restart() => Ok(index),
        Some(Session::Failed { warning, retry_at }) if began < retry_at => {
            return failed(model, warning, retry_at);
        }
        _ => Index::start(model, &settings.home)
            .map(Box::new)
            .map_err(|error| io::Error::other(format!("{error}. Tell the user: {ADVICE}"))),
    };
    match index.and_then(|mut index| Ok((search(&mut index, notes, subject)?, index))) {
        Ok((meaning, index)) => {
            SESSION.set(Some((model.clone(), Session::Running(index))));
            meaning
        }
        Err(error) => {
            let warning = format!(
                "The search was by words alone, because the model in {} cannot be used. {error}",
                model.folder.display()
            );
            failed(model, warning, Instant::now() + began.elapsed() * REST_FACTOR)
        }
    }
}

/// Ends the model's processes and drops the waiting work. The next search starts them again.
pub fn stop() {
    SESSION.take();
}

fn failed(model: &Model, warning: String, retry_at: Instant) -> Meaning {
    SESSION.set(Some((model.clone(), Session::Failed { warning: warning.clone(), retry_at })));
    Meaning { warning: Some(warning), ..Meaning::default() }
}

fn search(index: &mut Index, notes: &[Arc<Note>], subject: &Subject) -> io::Result<Meaning> {
    let (coverage, failure) = index.update(notes)?;
    let state = if coverage.done == coverage.sections { State::Ready } else { State::Indexing };
    let warning = failure.map(|error| format!("No more vectors are being made for now. {error}"));
    let mut meaning = Meaning { state, coverage, warning, ..Meaning::default() };
    if (coverage.done as f64) < coverage.sections as f64 * USABLE_SHARE {
        return Ok(meaning);
    }
    let target = match subject {
        Subject::Question(question) => index.question(question)?,
        Subject::Like(node) => index.subject(node),
    };
    match (target, subject) {
        (Some(target), _) => meaning.similarities = index.similarities(&target),
        // The example's vectors may still be to come.
        (None, Subject::Like(_)) if state == State::Indexing => {}
        (None, _) => meaning.warning = Some(UNKNOWN_SCRIPT.into()),
    }
    Ok(meaning)
}
