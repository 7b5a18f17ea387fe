//! Inverted indexes, which say in which notes a word or a link may be.
//!
//! A table is built on other threads, and never changes. The notes that have changed since are
//! /fresh/, and are candidates for every key. Once there are many of those, a new table is built.
//! Keys share buckets, so the caller must still check each candidate.

use std::collections::HashMap;
use std::ops::Add;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use rayon::prelude::*;

use crate::error::Result;
use crate::workspace::background::{self, Job, Meter, Priority};
use crate::workspace::{Note, Notes, Workspace};

/// So many notes may be fresh beside any table, and one more for every [`FRESH_SHARE`] in it.
const FEW_FRESH: usize = 8;
const FRESH_SHARE: usize = 32;
const POSTINGS_PER_BUCKET: usize = 4;

/// One kind of index.
pub trait Keys: Sized + 'static {
    /// Describes the building of a table to a client that waits for it.
    const WORK: &str;
    /// What a note adds to the totals that ranking needs.
    type Size: Copy + Default + Add<Output = Self::Size> + Send + Sync;

    /// Calls `visit` with each key of `note`, at least once.
    fn each(note: &Note, visit: impl FnMut(u32));

    fn size(note: &Note) -> Self::Size;

    /// Where the latest table of this kind is kept.
    fn latest() -> &'static Latest<Self>;
}

pub type Latest<K> = Mutex<Option<Arc<Job<Arc<Table<<K as Keys>::Size>>>>>>;

#[derive(Default)]
pub struct Table<Size> {
    /// These keep no note alive, but no other note can get the address of one.
    notes: Vec<(Weak<Note>, Size)>,
    /// Where each bucket begins in `postings`, and where the last one ends.
    starts: Vec<u32>,
    /// Indices into `notes`.
    postings: Vec<u32>,
}

fn bucket(key: u32, count: usize) -> usize {
    ((u64::from(key.wrapping_mul(0x9e37_79b9)) * count as u64) >> 32) as usize
}

fn distinct_keys<K: Keys>(note: &Note) -> Vec<u32> {
    let mut keys = Vec::new();
    K::each(note, |key| keys.push(key));
    keys.sort_unstable();
    keys.dedup();
    keys.to_vec()
}

fn build<K: Keys>(notes: &Notes, meter: &Meter) -> Table<K::Size> {
    meter.expect(notes.len());
    let read = |note: &Arc<Note>| {
        meter.step();
        (distinct_keys::<K>(note), (Arc::downgrade(note), K::size(note)))
    };
    let (keys, notes): (Vec<_>, _) = notes.par_iter().with_max_len(64).map(read).unzip();
    let total: usize = keys.iter().map(Vec::len).sum();
    let count = total / POSTINGS_PER_BUCKET + 1;
    // Each bucket is filled from its end, so `starts` first holds the ends.
    let (mut starts, mut postings, mut end) = (vec![0; count + 1], vec![0; total], 0);
    keys.iter().flatten().for_each(|&key| starts[bucket(key, count)] += 1);
    for start in &mut starts {
        end += *start;
        *start = end;
    }
    for (note, keys) in keys.iter().enumerate().rev() {
        for &key in keys {
            let start = &mut starts[bucket(key, count)];
            *start -= 1;
            postings[*start as usize] = note as u32;
        }
    }
    Table { notes, starts, postings }
}

/// Starts to build a table of `all` notes, and then to do `next`, unless one is being built.
pub fn start<K: Keys>(all: Notes, next: fn(Notes)) {
    let mut latest = K::latest().lock().unwrap_or_else(PoisonError::into_inner);
    if latest.as_ref().is_some_and(|job| job.is_running()) {
        drop(latest);
        return next(all);
    }
    *latest = Some(Job::start(K::WORK, Priority::Low, move |meter| {
        let table = build::<K>(&all, meter);
        next(all);
        table.into()
    }));
}

/// A table, as it applies to one list of notes.
pub struct Lookup<K: Keys> {
    table: Arc<Table<K::Size>>,
    /// For each note of the table, its place in the list, if it has one.
    places: Vec<Option<u32>>,
    fresh: Vec<usize>,
    /// The sum over the list.
    pub size: K::Size,
}

impl<K: Keys> Lookup<K> {
    /// The index of `notes`, which are all or some of those in `workspace`.
    pub fn of(workspace: &Workspace, notes: &Notes) -> Result<Arc<Self>> {
        let known = notes.derived(OnceLock::<Arc<Self>>::new);
        if let Some(lookup) = known.get() {
            return Ok(lookup.clone());
        }
        let latest = || K::latest().lock().unwrap_or_else(PoisonError::into_inner).clone();
        let current = || {
            let table = latest().filter(|_| notes.len() > 1).and_then(|job| job.result().cloned());
            Self::place(table.unwrap_or_default(), notes)
        };
        let is_good = |it: &Self| it.fresh.len() <= FEW_FRESH + it.places.len() / FRESH_SHARE;
        let mut lookup = current();
        // A table that was already being built may be one of older notes, so there is a second try.
        for _ in 0..2 {
            if !is_good(&lookup) && background::may_postpone() {
                if latest().is_none_or(|job| !job.is_running()) {
                    start::<K>(workspace.all_notes()?.notes, drop);
                }
                latest().as_deref().map(Job::wait).transpose()?;
                lookup = current();
            }
        }
        let sizes = lookup.fresh.par_iter().map(|&at| K::size(&notes[at]));
        lookup.size = lookup.size + sizes.reduce(K::Size::default, Add::add);
        let lookup = Arc::new(lookup);
        Ok(if is_good(&lookup) { known.get_or_init(|| lookup).clone() } else { lookup })
    }

    /// Finds each of `notes` in `table`. The sizes of the fresh ones are left out.
    fn place(table: Arc<Table<K::Size>>, notes: &Notes) -> Self {
        // Both lists are in order of name, so the search goes on from the last find. A fresh note
        // makes it run to the end. After so many of those it stops early, and a hash map takes over.
        const NEAR: usize = 16;
        let (mut places, mut fresh) = (vec![None; table.notes.len()], Vec::new());
        let (mut size, mut next, mut misses) = (K::Size::default(), 0, 0);
        let mut by_address = None::<HashMap<*const Note, usize>>;
        let addresses =
            |from: usize| table.notes[from..].iter().map(|it| it.0.as_ptr()).zip(from..);
        for (place, address) in notes.iter().map(Arc::as_ptr).enumerate() {
            let reach = if misses < NEAR { usize::MAX } else { NEAR };
            let near = addresses(next).take(reach).find(|it| it.0 == address).map(|it| it.1);
            let found = near.or_else(|| {
                misses += 1;
                let all = || addresses(0).collect();
                (reach == NEAR)
                    .then(|| by_address.get_or_insert_with(all).get(&address).copied())?
            });
            match found {
                Some(at) => {
                    (places[at], size, next) =
                        (Some(place as u32), size + table.notes[at].1, at + 1)
                }
                None => fresh.push(place),
            }
        }
        Self { table, places, fresh, size }
    }

    fn postings(&self, key: u32) -> &[u32] {
        let Table { starts, postings, .. } = &*self.table;
        let Some(count) = starts.len().checked_sub(1) else { return &[] };
        let at = bucket(key, count);
        &postings[starts[at] as usize..starts[at + 1] as usize]
    }

    /// About how many notes have `key`.
    pub fn count(&self, key: u32) -> usize {
        self.postings(key).len()
    }

    /// The places, in order, of the notes that may have any of `keys`.
    pub fn candidates(&self, keys: impl IntoIterator<Item = u32>) -> Vec<usize> {
        let listed = keys.into_iter().flat_map(|key| self.postings(key));
        let places = listed.filter_map(|&note| Some(self.places[note as usize]? as usize));
        let mut places = Vec::from_iter(places.chain(self.fresh.iter().copied()));
        // This sort merges the runs that are in order already.
        places.sort();
        places.dedup();
        places
    }
}

/// The key of a word or a name.
pub fn key(text: &[u8]) -> u32 {
    xxhash_rust::xxh3::xxh3_64(text) as u32
}
