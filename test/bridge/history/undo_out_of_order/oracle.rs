//! The oracle models a note as a tree in which every heading, line and property has an identity.
//!
//! It uses no diffs. It remembers what each change did to which item, and so can list every text
//! that a correct undo may give.

use std::collections::BTreeSet;

use org_mcp::document::Format;

pub const PROPERTIES: usize = 0;
pub const LINES: usize = 1;
pub const CHILDREN: usize = 2;

/// An item is a heading, a line, or a property such as `K 1`. The file is the heading with ID 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub id: usize,
    /// The slot identifies the item's place. A moved item keeps its ID but gets a new slot.
    pub slot: usize,
    pub text: String,
    pub lists: [Vec<Item>; 3],
}

/// A spot is a position in one of a heading's three lists.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub node: usize,
    pub list: usize,
    pub index: usize,
}

#[derive(Clone, Debug)]
pub enum Action {
    Insert(Spot, Item),
    Remove(Spot),
    Reword(Spot, String),
    /// The index of the destination is counted after the moved heading has been taken out.
    Move(Spot, Spot),
}

/// This records an action, and the item as it was before that action.
#[derive(Clone, Debug)]
struct Done(Action, Item);

#[derive(Clone, Debug, Default)]
pub struct World {
    pub root: Item,
    history: Vec<Done>,
    /// A pair is in this set if its first slot has been seen above its second.
    order: BTreeSet<(usize, usize)>,
}

impl Item {
    pub fn key(&self) -> &str {
        self.text.split(' ').next().unwrap()
    }

    /// Returns this heading and all below it, in the order of the text, with their levels.
    pub fn nodes(&self, level: usize) -> Vec<(&Item, usize)> {
        let below = self.lists[CHILDREN].iter().flat_map(|child| child.nodes(level + 1));
        std::iter::once((self, level)).chain(below).collect()
    }

    /// Returns the note's text. If `spaced` is true, an empty line precedes each heading.
    pub fn render(&self, level: usize, format: Format, spaced: bool) -> String {
        let mut text = String::new();
        let (mark, first, last) = match format {
            Format::Org => ("*", ":PROPERTIES:\n", ":END:\n"),
            Format::Markdown => ("#", "---\n", "---\n"),
        };
        for (node, level) in self.nodes(level) {
            if level > 0 {
                text += &format!(
                    "{}{} {}\n",
                    if spaced { "\n" } else { "" },
                    mark.repeat(level),
                    node.text
                );
            }
            let property = |item: &Item| match (format, item.text.split_once(' ').unwrap()) {
                (Format::Org, (key, value)) => format!("{:10} {value}\n", format!(":{key}:")),
                (Format::Markdown, (key, value)) => format!("{key}: {value}\n"),
            };
            if !node.lists[PROPERTIES].is_empty() {
                text += &format!(
                    "{first}{}{last}",
                    node.lists[PROPERTIES].iter().map(property).collect::<String>()
                );
            }
            text.extend(node.lists[LINES].iter().map(|line| format!("{}\n", line.text)));
        }
        text
    }

    fn node(&mut self, id: usize) -> Option<&mut Item> {
        if self.id == id {
            return Some(self);
        }
        self.lists[CHILDREN].iter_mut().find_map(|child| child.node(id))
    }

    fn spot_of(&self, id: usize) -> Option<Spot> {
        self.nodes(0).into_iter().find_map(|(node, _)| {
            (0..3).find_map(|list| {
                let index = node.lists[list].iter().position(|item| item.id == id)?;
                Some(Spot { node: node.id, list, index })
            })
        })
    }
}

impl World {
    pub fn new(root: Item) -> Self {
        Self { root, ..Self::default() }
    }

    fn list(&mut self, spot: Spot) -> &mut Vec<Item> {
        &mut self.root.node(spot.node).unwrap().lists[spot.list]
    }

    fn take(&mut self, spot: Spot) -> Item {
        let slots: Vec<usize> = self.list(spot).iter().map(|item| item.slot).collect();
        let (above, rest) = slots.split_at(spot.index);
        self.order.extend(above.iter().map(|&slot| (slot, rest[0])));
        self.order.extend(rest[1..].iter().map(|&slot| (rest[0], slot)));
        self.list(spot).remove(spot.index)
    }

    /// Does `action`. A moved heading gets `slot`.
    pub fn act(&mut self, action: &Action, slot: usize) {
        let item = match action.clone() {
            Action::Insert(spot, item) => {
                self.list(spot).insert(spot.index, item.clone());
                item
            }
            Action::Remove(spot) => self.take(spot),
            Action::Reword(spot, text) => {
                let item = &mut self.list(spot)[spot.index];
                std::mem::replace(item, Item { text, ..item.clone() })
            }
            Action::Move(from, to) => {
                let item = self.take(from);
                self.list(to).insert(to.index, Item { slot, ..item.clone() });
                item
            }
        };
        self.history.push(Done(action.clone(), item));
    }

    /// Returns every world that a correct undo of action `number` may lead to. If there is none,
    /// the undo must be refused.
    pub fn undone(&self, number: usize) -> Vec<World> {
        let Done(action, was) = &self.history[number];
        let mut world = self.clone();
        match (action, self.root.spot_of(was.id)) {
            (Action::Remove(from), _) => world.restored(*from, was.clone()),
            (_, None) => Vec::new(),
            (Action::Move(from, _), Some(now)) => {
                let item = world.take(now);
                world.restored(*from, Item { slot: was.slot, ..item })
            }
            (Action::Insert(..), Some(now)) => {
                let text = |item: &Item| item.render(1, Format::Org, false);
                if text(&world.take(now)) == text(was) { vec![world] } else { Vec::new() }
            }
            (Action::Reword(_, text), Some(now)) => {
                let found =
                    std::mem::replace(&mut world.list(now)[now.index].text, was.text.clone());
                if found == *text { vec![world] } else { Vec::new() }
            }
        }
    }

    /// Returns a world for each index at which `item` can go back into the list of `from`. It must
    /// keep its order relative to the items that were in that list when it was taken out.
    fn restored(mut self, from: Spot, item: Item) -> Vec<World> {
        let Some(node) = self.root.node(from.node) else { return Vec::new() };
        let list = node.lists[from.list].clone();
        if from.list == PROPERTIES && list.iter().any(|other| other.key() == item.key()) {
            return Vec::new();
        }
        let in_order = |&index: &usize| {
            !list[..index].iter().any(|other| self.order.contains(&(item.slot, other.slot)))
                && !list[index..].iter().any(|other| self.order.contains(&(other.slot, item.slot)))
        };
        let put = |index: usize| {
            let mut world = self.clone();
            world.list(from).insert(index, item.clone());
            world
        };
        (0..=list.len()).filter(in_order).map(put).collect()
    }
}
