//! One model at work: which passages the notes have, and the vector of each.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use rayon::prelude::*;
use serde::Serialize;

use super::background::{self, Background, Job};
use super::cache::{self, Cache};
use super::embedder::{Embedder, Priority};
use super::passages;
use super::vectors::{Row, Target, Vectors};
use crate::document::NODES_PER_TASK;
use crate::editor::Model;
use crate::text::{self, NodeIndex};
use crate::workspace::{Node, Note};

struct Passage {
    node: NodeIndex,
    hash: u64,
    /// Absent until its vector is made.
    row: Option<Row>,
}

struct IndexedNote {
    /// While this exists, no other note can have the same address in memory.
    note: Weak<Note>,
    /// In the order of their nodes.
    passages: Vec<Passage>,
}

impl IndexedNote {
    fn new(note: &Arc<Note>) -> Self {
        let of_node = |node| {
            let passage = move |text: String| Passage { node, hash: text::hash(&text), row: None };
            passages::of(note, node).into_iter().map(passage)
        };
        let nodes = (0..note.document.outline.end().0).into_par_iter().with_min_len(NODES_PER_TASK);
        let passages = nodes.map(NodeIndex).flat_map_iter(of_node).collect();
        Self { note: Arc::downgrade(note), passages }
    }
}

/// How many of the notes' sections have all their vectors.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Coverage {
    pub done: usize,
    pub sections: usize,
}

pub struct Index {
    /// The process that reads questions. It stays, because loading a model is slow.
    embedder: Embedder,
    background: Background,
    cache: Cache,
    vectors: Vectors,
    /// The notes of the last search, in their order.
    notes: Vec<IndexedNote>,
    pruned_on: Option<u32>,
}

impl Index {
    pub fn start(model: &Model, home: &Path) -> io::Result<Self> {
        let (embedder, identity) = Embedder::start(model, Priority::Normal)?;
        Ok(Self {
            embedder,
            background: Background::new(model, identity, home),
            cache: Cache::new(home, identity),
            vectors: Vectors::new(identity.dimensions),
            notes: Vec::new(),
            pruned_on: None,
        })
    }

    /// Whether making vectors has failed, and it is time to try again with a new index.
    pub fn is_due_for_restart(&self) -> bool {
        self.background.has_rested()
    }

    /// Makes this the index of `notes`, and has the vectors made that they lack. The result's second
    /// part says why none are being made.
    pub fn update(&mut self, notes: &[Arc<Note>]) -> io::Result<(Coverage, Option<io::Error>)> {
        self.follow(notes);
        let today = Some(cache::day(SystemTime::now()));
        if self.pruned_on != today {
            let passages = self.notes.iter().flat_map(|note| &note.passages);
            let in_use: HashSet<u64> = passages.map(|passage| passage.hash).collect();
            // On a full disk, the vectors that are there can still be used.
            let _ = self.cache.prune(|hash| in_use.contains(&hash));
            self.pruned_on = today;
        }
        self.cache.read_new(|hash, vector| self.vectors.insert(hash, vector))?;

        let (mut sections, mut jobs) = (0, Vec::<Job>::new());
        for (IndexedNote { note, passages }, current) in self.notes.iter_mut().zip(notes) {
            let modified = LazyCell::new(|| background::modified(current));
            for section in passages.chunk_by_mut(|a, b| a.node == b.node) {
                for passage in section.iter_mut().filter(|passage| passage.row.is_none()) {
                    passage.row = self.vectors.row(passage.hash);
                }
                if section.iter().any(|passage| passage.row.is_none()) {
                    jobs.push(Job {
                        note: note.clone(),
                        node: section[0].node,
                        modified: *modified,
                    });
                }
                sections += 1;
            }
        }
        let coverage = Coverage { done: sections - jobs.len(), sections };
        Ok((coverage, self.background.assign(jobs).err()))
    }

    /// Replaces the list of notes, and reads only those that are new to it.
    fn follow(&mut self, notes: &[Arc<Note>]) {
        if self.notes.iter().map(|old| old.note.as_ptr()).eq(notes.iter().map(Arc::as_ptr)) {
            return;
        }
        let mut old: HashMap<_, _> =
            self.notes.drain(..).map(|old| (old.note.as_ptr(), old)).collect();
        let kept: Vec<_> = notes.iter().map(|note| old.remove(&Arc::as_ptr(note))).collect();
        let pairs = kept.into_par_iter().zip(notes);
        self.notes =
            pairs.map(|(kept, note)| kept.unwrap_or_else(|| IndexedNote::new(note))).collect();
    }

    /// The vector of `question`, unless the model does not know its script.
    pub fn question(&mut self, question: &str) -> io::Result<Option<Target>> {
        Ok(Target::new(&self.embedder.embed(question)?))
    }

    /// The mean vector of `node` and all that is below it, if any of that has a vector.
    pub fn subject(&self, node: &Node) -> Option<Target> {
        let note =
            self.notes.iter().find(|known| known.note.as_ptr() == Arc::as_ptr(&node.note))?;
        let subtree = node.document().outline.subtree(node.index);
        let passages = note.passages.iter().filter(|passage| subtree.contains(passage.node));
        self.vectors.mean(passages.filter_map(|passage| passage.row))
    }

    /// For each note and each of its nodes, the similarity of its best passage to `target`.
    pub fn similarities(&self, target: &Target) -> Vec<Vec<Option<f32>>> {
        let of_note = |note: &IndexedNote| {
            let mut best = vec![None; note.passages.last().map_or(0, |last| last.node.0 + 1)];
            for passage in &note.passages {
                let similarity = passage.row.and_then(|row| self.vectors.similarity(row, target));
                if similarity > best[passage.node] {
                    best[passage.node] = similarity;
                }
            }
            best
        };
        self.notes.par_iter().with_min_len(32).map(of_note).collect()
    }
}
