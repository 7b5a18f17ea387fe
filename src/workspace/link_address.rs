//! Finding the node that a caller means by a link, such as `[[Note#Heading]]` or `[[id:…]]`.
//!
//! Such a link is in no note, so a path starts at an allowed directory. A name that several notes
//! have is refused, unless one of them has it as its whole path.

use std::collections::BTreeSet;
use std::path::Path;

use super::resolver::{Resolution, Resolver};
use super::{Collection, Node, Workspace, allowed};
use crate::document::{Document, Format};
use crate::error::{Code, Error, Result, invalid};
use crate::text::link::{Anchor, Destination, Link};
use crate::text::{NodeIndex, clip};

const LINK_BYTES: usize = 4_000;

/// The node that the link `text` leads to. `with_id` finds the node that has an ID.
pub(super) fn locate(
    workspace: &Workspace,
    text: &str,
    with_id: impl Fn(String) -> Result<Node>,
) -> Result<Node> {
    let Link { destination, anchor, .. } = parse(workspace, text).ok_or_else(|| {
        invalid(format!("{} is not a link to a note", clip(text, 200))).suggest([
            "[[Note]]",
            "[[Note#Heading]]",
            "[[Note#^block]]",
            "[[id:ID]]",
            "[[denote:ID]]",
        ])
    })?;
    let needs_all = matches!(destination, Destination::Name(_) | Destination::Denote(_));
    let all = if needs_all { workspace.all_notes()? } else { Collection::default() };
    let resolver = Resolver::new(workspace, &all);
    let start = match &destination {
        Destination::Id(id) => with_id(id.to_string())?,
        Destination::Denote(id) => found(workspace, resolver.with_identifier(id), id)?,
        Destination::Name(name) => named(workspace, &resolver, name)?,
        Destination::Path(path) => {
            let extension = if Path::new(&**path).extension().is_some() { "" } else { ".md" };
            let path = workspace.allowed.resolve(&format!("{path}{extension}"))?;
            Node::new(&workspace.note(&path)?, NodeIndex::FILE)
        }
        Destination::Here | Destination::Address => unreachable!("`parse` gives neither"),
    };
    match resolver.anchor(start.clone(), &anchor) {
        Resolution::Found(node) => Ok(node),
        _ => Err(missing_anchor(&start, &anchor)),
    }
}

/// Reads `text` as one whole link of Org's or, failing that, of Markdown's.
fn parse(workspace: &Workspace, text: &str) -> Option<Link> {
    let text = Some(text.trim_start_matches('!')).filter(|text| text.len() <= LINK_BYTES)?;
    [Format::Org, Format::Markdown].into_iter().find_map(|format| {
        let document = Document::parse(text.into(), format, &workspace.settings.org, &mut ());
        let link = document.links().first().filter(|link| link.span == (0..text.len()))?;
        match &link.destination {
            Destination::Here | Destination::Address => None,
            Destination::Name(name) if name.contains("://") => None,
            _ => Some(link.clone()),
        }
    })
}

/// The one note that has `name` as its file's name or path, or else as a title or an alias.
fn named(workspace: &Workspace, resolver: &Resolver, name: &str) -> Result<Node> {
    let tops = workspace.allowed.entries.iter().map(|entry| match entry.is_dir() {
        true => entry,
        false => entry.parent().unwrap_or(entry),
    });
    let candidates: Vec<_> = tops.flat_map(|top| resolver.candidates(name, top)).collect();
    let has_whole = candidates.iter().any(|candidate| !candidate.is_partial);
    let best = candidates.iter().filter(|candidate| !(has_whole && candidate.is_partial));
    let paths = BTreeSet::from_iter(best.map(|candidate| candidate.path));
    let true_names = BTreeSet::from_iter(paths.iter().map(|path| allowed::true_name(path)));
    let choices: Vec<String> = match (paths.first(), resolver.titled(name)) {
        (Some(path), _) if true_names.len() == 1 => {
            return found(workspace, resolver.note_at(path), name);
        }
        (Some(_), _) => paths.iter().map(|path| path.to_string_lossy().into()).collect(),
        (None, []) => return found(workspace, None, name),
        (None, [only]) => return Ok(only.clone()),
        (None, several) => several.iter().take(20).map(Node::path_uri).collect(),
    };
    Err(invalid(format!("Several notes are called {name}; choose one")).suggest(choices))
}

fn found(workspace: &Workspace, resolution: Option<Resolution>, name: &str) -> Result<Node> {
    match resolution {
        Some(Resolution::Found(node)) => Ok(node),
        Some(_) => {
            Err(Code::FileNotAllowed.error(format!("{name} leads out of the allowed files")))
        }
        None => Err(workspace.allowed.not_found(name.as_ref())),
    }
}

fn missing_anchor(start: &Node, anchor: &Anchor) -> Error {
    let (code, name) = match anchor {
        Anchor::Label(block) if block.starts_with('^') => (Code::BlockNotFound, &**block),
        Anchor::Heading(name)
        | Anchor::Nested(name)
        | Anchor::Label(name)
        | Anchor::Fuzzy(name) => (Code::HeadingNotFound, &**name),
        Anchor::Top | Anchor::Line(_) => (Code::Encrypted, "that line"),
    };
    let nearest = start.document().nearest_headings(&[name]).into_iter();
    let error = code
        .error(format!("Nothing that can be read in {} is `{name}`", start.note.file()))
        .suggest(nearest.map(|index| Node::new(&start.note, index).path_uri()));
    // This fails if the name is that of an encrypted entry.
    start.document().find(&[name], crate::document::Nesting::Child).err().unwrap_or(error)
}
