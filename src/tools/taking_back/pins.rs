//! Following headings through a batch, while earlier calls rename, move and renumber them.
//!
//! A pin is an Emacs marker just inside a heading's first character: text put
//! before the heading moves it along, and deleting the heading dislodges it.

use std::path::PathBuf;

use serde_json::json;

use crate::change::Terms;
use crate::error::Result;
use crate::index::address::Address;
use crate::index::{Node, Workspace};
use crate::text::Position;

#[derive(Clone, Copy)]
pub struct Pin(usize);

pub struct Pins<'a> {
    workspace: &'a Workspace<'a>,
    /// Each pin's file and marker.
    placed: Vec<(PathBuf, usize)>,
}

impl<'a> Pins<'a> {
    pub fn new(workspace: &'a Workspace<'a>) -> Self {
        Self { workspace, placed: Vec::new() }
    }

    /// Pins the heading at `uri`. An ID or a file needs no pin.
    pub fn pin(&mut self, uri: &str) -> Result<Option<Pin>> {
        if !matches!(Address::parse(uri)?, Address::Path { path, .. } if !path.is_empty()) {
            return Ok(None);
        }
        let marker = self.marker(&self.workspace.target(uri, None)?)?;
        self.placed.push(marker);
        Ok(Some(Pin(self.placed.len() - 1)))
    }

    fn marker(&self, node: &Node) -> Result<(PathBuf, usize)> {
        self.workspace.enlist(&node.note.path, Terms::default())?;
        let marker = self
            .workspace
            .ask("org-mcp--pin", &[json!(node.note.path), json!(node.position().0 + 1)])?;
        Ok((node.note.path.clone(), marker))
    }

    /// The pinned heading, unless it has been removed.
    pub fn node(&self, pin: Pin) -> Result<Option<Node>> {
        let (file, marker) = &self.placed[pin.0];
        let start = Position(self.workspace.ask::<usize>("org-mcp--pinned", &[json!(marker)])? - 1);
        let node = Node::at(&self.workspace.open(file)?, start);
        Ok((node.index.is_some() && node.position() == start).then_some(node))
    }

    /// The pins in the subtree at `top`, each with how many headings after it it comes.
    pub fn within(&self, top: &Node) -> Result<Vec<(Pin, usize)>> {
        let mut found = Vec::new();
        let Some(first) = top.index else { return Ok(found) };
        for pin in
            (0..self.placed.len()).filter(|&pin| self.placed[pin].0 == top.note.path).map(Pin)
        {
            let index = self.node(pin)?.and_then(|node| node.index);
            found.extend(
                index
                    .filter(|index| (first..top.heading().after).contains(index))
                    .map(|index| (pin, index - first)),
            );
        }
        Ok(found)
    }

    /// Puts back `pins`, from [`Self::within`], in a subtree that has been moved to `top`.
    pub fn carry(&mut self, pins: &[(Pin, usize)], top: &Node) -> Result<()> {
        for &(pin, after) in pins {
            self.placed[pin.0] =
                self.marker(&Node::new(&top.note, top.index.map(|first| first + after)))?;
        }
        Ok(())
    }
}
