//! When notes were last changed.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::DateTime;
use rayon::prelude::*;

use super::{Note, Workspace};
use crate::dates;

impl Workspace<'_> {
    /// The local time at which each of `notes` was last changed. That is now if its buffer has
    /// unsaved changes. There is none if the file has gone since it was read.
    pub fn modified(&self, notes: &[Arc<Note>]) -> Vec<Option<DateTime>> {
        let (zone, now) = (dates::local_zone(), Timestamp::now());
        let unsaved = &self.context.unsaved_buffers;
        let instant = |note: &Note| {
            if unsaved.iter().any(|buffer| buffer.file == note.path) {
                return Some(now);
            }
            note.path.metadata().ok()?.modified().ok()?.try_into().ok()
        };
        notes
            .par_iter()
            .with_min_len(32)
            .map(|note| Some(zone.to_datetime(instant(note)?)))
            .collect()
    }
}
