//! What to write in a note to link to a node of another note in the same format.

use std::path::Path;

use super::address::Address;
use super::anchors::Anchors;
use super::{Collection, Node, Workspace, allowed, vault};
use crate::document::without_link_markup;
use crate::error::Result;
use crate::org::checkbox::COOKIE;
use crate::text::link::Anchor;
use crate::text::{NodeIndex, single_spaced};

impl Workspace<'_> {
    /// A link to `node`, which is one of `all` notes.
    pub fn link_to(&self, node: &Node, all: &Collection) -> String {
        if node.document().org().is_some() {
            return self.org_link(node);
        }
        let path = vault::shortest_path(&self.allowed, &node.note.path, all.by_name());
        // Without its extension, `a.md.md` would be the name of another note.
        let short = Some(path.with_extension("")).filter(|short| !allowed::is_note(short));
        let name = short.as_ref().unwrap_or(&path).to_string_lossy();
        let heading = if node.repeats_note_name() { String::new() } else { markdown_heading(node) };
        if !name.contains(is_wikilink_syntax) && name.trim() == name {
            return format!("[[{name}{heading}]]");
        }
        let encode = |c: char| match is_wikilink_syntax(c) || " %():<>&".contains(c) {
            true => format!("%{:02X}", u32::from(c)),
            false => c.into(),
        };
        let parts = heading
            .split('#')
            .skip(1)
            .map(|title| format!("#{}", String::from_iter(title.chars().map(encode))));
        let url: String = path.to_string_lossy().chars().map(encode).chain(parts).collect();
        format!("[{}]({url})", node.note.stem().replace(['[', ']', '\\'], ""))
    }

    /// A link to `node` that no namesake among the notes captures.
    pub fn link_among_all(&self, node: &Node) -> Result<String> {
        if node.document().org().is_some() {
            return Ok(self.org_link(node));
        }
        Ok(self.link_to(node, &self.all_notes()?))
    }

    /// A link by ID if the node has its own. Otherwise the path is absolute, so that it works from any folder.
    fn org_link(&self, node: &Node) -> String {
        let target = match Address::parse(&self.uri(node)) {
            Ok(Address::Id { id }) => format!("id:{id}"),
            _ => {
                let below_home = node.note.path.strip_prefix(&self.settings.home);
                let path = below_home
                    .map_or_else(|_| node.note.path.clone(), |path| Path::new("~").join(path));
                format!("file:{}{}", path.display(), org_search(node))
            }
        };
        // A zero-width space is how Org keeps a bracket in a description from closing the link.
        let mut title = without_link_markup(&without_cookies(node)).to_string();
        if title.ends_with(']') || title.contains("]]") {
            title = title.replace(']', "]\u{200b}");
        }
        let target = target.replace('[', "\\[").replace(']', "\\]");
        if title.is_empty() { format!("[[{target}]]") } else { format!("[[{target}][{title}]]") }
    }
}

/// The title as Org's links spell it. A statistics cookie would soon be out of date.
fn without_cookies(node: &Node) -> String {
    single_spaced(&COOKIE.replace_all(&node.title(), " "))
}

/// The title of `node` as an anchor in a link spells it.
pub fn link_title(node: &Node) -> String {
    match node.document().org() {
        Some(_) => without_cookies(node),
        None => markdown_title(&node.title()),
    }
}

/// Obsidian writes a space for each character that a link cannot hold.
fn markdown_title(title: &str) -> String {
    single_spaced(&without_link_markup(title).replace(is_wikilink_syntax, " "))
}

pub fn is_wikilink_syntax(c: char) -> bool {
    "[]#|^\\".contains(c)
}

fn leads_to(anchors: &Anchors, anchor: &Anchor, node: &Node) -> bool {
    anchors.find(node.document(), NodeIndex::FILE, anchor).first() == Some(&node.index)
}

/// The part of a file link that leads to `node`: its custom ID, its title, or else its line.
fn org_search(node: &Node) -> String {
    if !node.index.is_heading() {
        return String::new();
    }
    let (document, title) = (node.document(), without_cookies(node));
    let anchors = Anchors::of(document);
    match document.property(node.index, "CUSTOM_ID") {
        Some(id) if leads_to(&anchors, &Anchor::Label((*id).into()), node) => format!("::#{id}"),
        _ if !title.is_empty()
            && !title.contains('\\')
            && leads_to(&anchors, &Anchor::Heading((*title).into()), node) =>
        {
            format!("::*{title}")
        }
        _ => format!("::{}", document.line(node.heading().start)),
    }
}

/// `#Title`, or `#Parent#Title` if that is needed. It is empty if no titles lead to `node`.
fn markdown_heading(node: &Node) -> String {
    let titles: Vec<String> = node.titles().iter().map(|title| markdown_title(title)).collect();
    let Some(own) = titles.last() else { return String::new() };
    let (anchors, nested) = (Anchors::of(node.document()), titles.join("#"));
    if leads_to(&anchors, &Anchor::Heading(own.as_str().into()), node) {
        format!("#{own}")
    } else if leads_to(&anchors, &Anchor::Nested(nested.as_str().into()), node) {
        format!("#{nested}")
    } else {
        String::new()
    }
}
