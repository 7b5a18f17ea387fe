//! Counting the links in hidden notes and entries that a change breaks. They are never mended,
//! and only their number is told.

use std::collections::HashMap;
use std::sync::Arc;

use super::Transaction;
use crate::error::Result;
use crate::search::link_changes::{Comparison, Target};
use crate::text::link::{Destination, Link};
use crate::workspace::Note;
use crate::workspace::resolver::Resolver;

impl Transaction<'_> {
    /// Adds a warning if the whole change, which `comparison` describes, breaks any such link.
    pub(super) fn warn_of_hidden_links(&mut self, comparison: &Comparison) -> Result<()> {
        if self.allowed.hidden.is_empty() {
            return Ok(());
        }
        let old_notes = comparison.notes_before();
        let old = Resolver::with_own_ids(&comparison.before, &old_notes);
        let new = Resolver::with_own_ids(&comparison.after, &comparison.all);
        let is_broken = |[before, after]: [&Arc<Note>; 2], link: &Link| {
            let Some(was) = Target::of(&old, before, link) else { return false };
            let Some(now) = Target::of(&new, after, link) else { return true };
            let follows_its_entry = matches!(link.destination, Destination::Id(_));
            (was.is_anchored && !now.is_anchored)
                || (!follows_its_entry && now.path != self.new_name(&was.path))
        };
        let earlier: HashMap<_, _> =
            self.drafts.iter().map(|it| (it.path(), &it.before.note)).collect();
        let mut count = 0;
        for after in self.notes_with_closed_text()? {
            let before = earlier.get(after.path.as_path()).copied().unwrap_or(&after);
            // A change that parts a hidden entry from its attachments has been refused already.
            let links = self.closed_text(before).links();
            let links = links.filter(|link| !matches!(link.destination, Destination::Attached(_)));
            count += links.filter(|link| is_broken([before, &after], link)).count();
        }
        if count > 0 {
            self.warn(format!(
                "Links in hidden notes or entries that no longer lead where they did: {count}"
            ));
        }
        Ok(())
    }
}
