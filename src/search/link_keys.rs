//! The index of links. A link and the note that it leads to always have a key in common, so most
//! links are ruled out without being resolved.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::lookup::{self, Keys, Latest};
use crate::document::loose_title;
use crate::text::link::{Destination, Link};
use crate::text::{self, NodeIndex, names};
use crate::workspace::resolver::headings_with_ids;
use crate::workspace::{Collection, Note, allowed, setup, vault};

pub struct LinkKeys;

impl Keys for LinkKeys {
    const WORK: &str = "Indexing the links";
    /// How many links there are.
    type Size = usize;

    fn each(note: &Note, visit: impl FnMut(u32)) {
        note.document.links().iter().flat_map(of_link).for_each(visit);
    }

    fn size(note: &Note) -> usize {
        note.document.links().len()
    }

    fn latest() -> &'static Latest<Self> {
        static LATEST: Latest<LinkKeys> = Latest::<LinkKeys>::new(None);
        &LATEST
    }
}

fn of_name(name: &str) -> u32 {
    lookup::key(names::folded(name).as_bytes())
}

fn of_title(title: &str) -> u32 {
    lookup::key(loose_title(title).as_bytes())
}

/// The keys of `link`. One that stays within its note has none.
pub fn of_link(link: &Link) -> impl Iterator<Item = u32> + use<> {
    let file = |path: &str| Some(of_name(setup::normalized(path.as_ref()).file_name()?.to_str()?));
    let keys = match &link.destination {
        Destination::Id(id) => [Some(text::hash(id) as u32), None],
        Destination::Denote(id) => [Some(of_name(id)), None],
        Destination::Name(name) => [file(name), Some(of_title(name))],
        Destination::Path(path) | Destination::Attached(path) => [file(path), None],
        Destination::Here | Destination::Address | Destination::Computed => [None, None],
    };
    keys.into_iter().flatten()
}

/// The keys of the links that may lead into `note`: its IDs, its titles, and the names of its file.
pub fn of_note(note: &Arc<Note>, all: &Collection) -> HashSet<u32> {
    let mut keys = HashSet::from_iter(note.ids.iter().map(|(hash, _)| *hash as u32));
    let stem = note.stem();
    for node in headings_with_ids(note).chain([NodeIndex::FILE]) {
        keys.extend(note.document.names(node, &stem).iter().map(|title| of_title(title)));
    }
    let is_own = |link: &&Path| allowed::true_name(link).as_ref() == Some(&note.path);
    for path in all.symlinks.iter().map(|link| &**link).filter(is_own).chain([&*note.path]) {
        for name in [path.file_name(), path.file_stem()].into_iter().filter_map(|it| it?.to_str()) {
            keys.extend([name].into_iter().chain(vault::identifier(name)).map(of_name));
        }
    }
    keys
}
