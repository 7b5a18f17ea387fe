//! Finding the node that a caller means by a link, such as `[[Note#Heading]]` or `[[id:…]]`.
//!
//! Such a link is in no note, so a path starts at an allowed directory. A name that several notes
//! have is refused, unless one of them has it as its whole path.

use std::collections::BTreeSet;
use std::path::Path;

use super::address::Address;
use super::anchors::Anchors;
use super::resolver::{Resolution, Resolver};
use super::{Node, Workspace, allowed};
use crate::document::{Document, Format, Nesting};
use crate::error::{Code, Error, Result, invalid};
use crate::text::link::{Anchor, Destination, Link};
use crate::text::{NodeIndex, clip};

const LINK_BYTES: usize = 4_000;

/// The node that the link `text` leads to. If several have its ID or its heading, a read gets the
/// first, as an editor would show it. A write, for which `is_write` is set, is refused.
pub(super) fn locate(workspace: &Workspace, text: &str, is_write: bool) -> Result<Node> {
    let mut refusal = None;
    for (format, link) in readings(workspace, text) {
        match start(workspace, format, &link.destination, is_write) {
            Ok(start) => return anchored(workspace, &start, &link.anchor, is_write),
            Err(error) => _ = refusal.get_or_insert(error),
        }
    }
    Err(refusal.unwrap_or_else(|| {
        invalid(format!("{} is not a link to a note", clip(text, 200))).suggest([
            "[[Note]]",
            "[[Note#Heading]]",
            "[[Note#^block]]",
            "[[id:ID]]",
            "[[denote:ID]]",
        ])
    }))
}

/// Where the link `text` leads within its note. Only Markdown has blocks, so its reading is preferred.
pub(super) fn anchor(workspace: &Workspace, text: &str) -> Anchor {
    readings(workspace, text).pop().map_or(Anchor::Top, |(_, link)| link.anchor)
}

/// `text` as one whole link of Org's, and as one of Markdown's. `[[./a#b]]` is both.
fn readings(workspace: &Workspace, text: &str) -> Vec<(Format, Link)> {
    let mut readings = parse(workspace, text);
    readings.retain(|(_, link)| match &link.destination {
        Destination::Name(name) => !name.contains("://"),
        Destination::Id(_) | Destination::Denote(_) | Destination::Path(_) => true,
        _ => false,
    });
    readings
}

/// The link that all of `text` is, in each format in which it is one.
pub(super) fn parse(workspace: &Workspace, text: &str) -> Vec<(Format, Link)> {
    let text = text.trim_start_matches('!');
    let read = |format| {
        let document = Document::parse(text.into(), format, &workspace.settings.org, &mut ());
        let whole = usize::from(text.starts_with('<'))..text.len();
        Some((format, document.links().first().filter(|link| link.span == whole)?.clone()))
    };
    [Format::Org, Format::Markdown]
        .into_iter()
        .filter(|_| text.len() <= LINK_BYTES)
        .filter_map(read)
        .collect()
}

/// The note or the entry that `destination` names.
fn start(
    workspace: &Workspace,
    format: Format,
    destination: &Destination,
    is_write: bool,
) -> Result<Node> {
    let name = match destination {
        Destination::Id(id) if is_write => return workspace.unique_node_with_id(id),
        Destination::Id(id) => {
            return workspace.locate_address(&Address::Id { id: id.to_string() });
        }
        Destination::Path(path) => {
            match workspace.allowed.resolve(path).and_then(|path| workspace.note(&path)) {
                // In Markdown a path may also be a note's name alone.
                Err(error)
                    if format == Format::Markdown
                        && !path.starts_with('~')
                        && matches!(error.code, Code::FileNotFound | Code::FileNotAllowed) =>
                {
                    path
                }
                note => return Ok(Node::new(&note?, NodeIndex::FILE)),
            }
        }
        Destination::Name(name) | Destination::Denote(name) => name,
        _ => unreachable!("`readings` gives no other kind"),
    };
    let all = workspace.all_notes()?;
    let resolver = Resolver::new(workspace, &all);
    let (paths, titled) = match (destination, format) {
        (Destination::Denote(id), _) => {
            (resolver.with_identifier(id).into_iter().collect(), Vec::new())
        }
        // Org's only link by name is org-roam's, which goes by titles.
        (_, Format::Org) => (BTreeSet::new(), resolver.titled(name, format)),
        _ => match best_paths(workspace, &resolver, name) {
            paths if paths.is_empty() => (paths, resolver.titled(name, format)),
            paths => (paths, Vec::new()),
        },
    };
    let true_names = BTreeSet::from_iter(paths.iter().map(|path| allowed::true_name(path)));
    let choices: Vec<String> = match (paths.first(), titled.as_slice()) {
        (Some(path), _) if true_names.len() == 1 => {
            return found(workspace, resolver.note_at(path), name);
        }
        (Some(_), _) => paths.iter().map(|path| path.to_string_lossy().into()).collect(),
        (None, []) if all.attachments.paths.iter().any(|it| it.ends_with(&**name)) => {
            return Err(Code::FileNotAllowed.error(format!("{name} is an attachment, not a note")));
        }
        (None, []) => return found(workspace, None, name),
        (None, &[only]) => return Ok(only.clone()),
        (None, several) => several.iter().take(20).map(|node| node.path_uri()).collect(),
    };
    Err(invalid(format!("Several notes are called {name}; choose one")).suggest(choices))
}

/// The notes whose file's name or path fits `name` best.
fn best_paths<'a>(workspace: &Workspace, resolver: &'a Resolver, name: &str) -> BTreeSet<&'a Path> {
    let tops = workspace.allowed.entries.iter().map(|entry| match entry.is_dir() {
        true => entry,
        false => entry.parent().unwrap_or(entry),
    });
    let candidates = tops.flat_map(|top| resolver.candidates(name, top));
    let ranked = Vec::from_iter(candidates.map(|it| ((it.is_partial, it.in_other_case), it.path)));
    let best = ranked.iter().map(|(rank, _)| *rank).min();
    ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, path)| path).collect()
}

/// The node that `anchor` names in the subtree of `start`.
fn anchored(workspace: &Workspace, start: &Node, anchor: &Anchor, is_write: bool) -> Result<Node> {
    if *anchor == Anchor::Top {
        return Ok(start.clone());
    }
    let (document, name) = (start.document(), anchor_name(anchor));
    let mut nodes = Anchors::of(document).find(document, start.index, anchor).into_owned();
    // Links leave out a title's punctuation, but C is another subject than C++.
    let drops_plus = |node| !name.contains('+') && document.title(node).ends_with('+');
    let is_title = matches!(anchor, Anchor::Heading(_) | Anchor::Nested(_));
    nodes.retain(|&node| !(document.is_encrypted(node) || is_title && drops_plus(node)));
    nodes.dedup();
    if nodes.len() > 1 && is_write {
        Node::choose(&start.note, std::slice::from_ref(&name), &nodes, None)?;
    } else if nodes.len() > 1 {
        workspace.warn(format!(
            "{} headings match `{name}`, and this is the first; use its `uri`",
            nodes.len()
        ));
    }
    nodes
        .first()
        .map(|&node| Node::new(&start.note, node))
        .ok_or_else(|| missing_anchor(start, &name))
}

fn found(workspace: &Workspace, resolution: Option<Resolution>, name: &str) -> Result<Node> {
    match resolution {
        Some(Resolution::Found(node)) => Ok(node),
        Some(_) => {
            Err(Code::FileNotAllowed.error(format!("{name} leads out of the allowed files")))
        }
        None => Err(workspace.not_found(name.as_ref())),
    }
}

fn anchor_name(anchor: &Anchor) -> String {
    match anchor {
        Anchor::Heading(name)
        | Anchor::Nested(name)
        | Anchor::Label(name)
        | Anchor::Fuzzy(name) => name.to_string(),
        Anchor::Line(line) => format!("line {line}"),
        Anchor::Top => String::new(),
    }
}

fn missing_anchor(start: &Node, name: &str) -> Error {
    // If the name is that of an encrypted entry, the error says so.
    if let Err(encrypted) = start.document().find(&[name], Nesting::Child) {
        return encrypted;
    }
    let code = if name.starts_with('^') { Code::BlockNotFound } else { Code::HeadingNotFound };
    let nearest = start.document().nearest_headings(&[name]).into_iter();
    code.error(format!("There is no `{name}` that can be read in {}", start.path_uri()))
        .suggest(nearest.map(|index| Node::new(&start.note, index).path_uri()))
}
