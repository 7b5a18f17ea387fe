//! These tests make random changes to notes full of similar lines, and undo them in random order.
//! Each undo must give a correct result or be refused.

mod editors;
mod oracle;

use editors::{Editor, InMemory, ThroughTools};
use oracle::{Action, CHILDREN, Item, LINES, PROPERTIES, Spot, World};
use org_mcp::document::Format;

const TITLES: [&str; 4] = ["Mon", "Tue", "Wed", "Notes"];
const TEXTS: [&str; 4] = ["- [ ] run", "- [X] run", "- [ ] read", "- [X] read"];
const STEPS: usize = 12;

/// The dice make seeded choices, and give each new item an identity of its own.
struct Dice {
    seed: u64,
    rolls: usize,
    format: Format,
}

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.rolls += 1;
        xxhash_rust::xxh3::xxh3_64_with_seed(&self.rolls.to_le_bytes(), self.seed) as usize % limit
    }

    fn item(&mut self, text: &str) -> Item {
        self.rolls += 1;
        Item { id: self.rolls, slot: self.rolls, text: text.into(), ..Item::default() }
    }

    fn text(&mut self, list: usize) -> String {
        match list {
            PROPERTIES => format!("{} v{}", ["K", "L"][self.below(2)], self.below(2)),
            LINES => TEXTS[self.below(4)].into(),
            _ => TITLES[self.below(4)].into(),
        }
    }

    /// Returns an entry with up to `depth` levels below it. Half of all entries have the same
    /// lines.
    fn entry(&mut self, depth: usize) -> Item {
        let title = self.text(CHILDREN);
        let mut entry = self.item(&title);
        let usual = self.below(2) == 0;
        for line in 0..if usual { 2 } else { self.below(5) } {
            let text = if usual { TEXTS[2 * line].into() } else { self.text(LINES) };
            entry.lists[LINES].push(self.item(&text));
        }
        entry.lists[CHILDREN] =
            (0..self.below(2 * depth + 1)).map(|_| self.entry(depth - 1)).collect();
        entry
    }

    fn note(&mut self) -> Item {
        let mut root = Item::default();
        root.lists[CHILDREN] = (0..4).map(|_| self.entry(1)).collect();
        root.lists[LINES].push(self.item("Intro"));
        match self.format {
            Format::Org => {
                root.lists[CHILDREN][1].lists[PROPERTIES] =
                    vec![self.item("ID one"), self.item("K v0")]
            }
            Format::Markdown => {
                root.lists[PROPERTIES] = vec![self.item("ID one"), self.item("K v0")]
            }
        }
        root
    }

    /// Returns a random action on `root`, or `None` if the chosen one is impossible.
    fn action(&mut self, root: &Item) -> Option<Action> {
        let nodes = root.nodes(0);
        let list = [PROPERTIES, LINES, LINES, CHILDREN, CHILDREN][self.below(5)];
        let in_file = (list == CHILDREN && self.below(2) == 0)
            || (list == PROPERTIES && self.format == Format::Markdown);
        let (node, level) =
            if in_file { nodes[0] } else { *nodes.get(1 + self.below(nodes.len()))? };
        let (items, text) = (&node.lists[list], self.text(list));
        let spot = |index| Spot { node: node.id, list, index };
        if list == PROPERTIES {
            let item = self.item(&text);
            return Some(match items.iter().position(|other| other.key() == item.key()) {
                None => Action::Insert(spot(items.len()), item),
                Some(index) if items[index].text == text => Action::Remove(spot(index)),
                Some(index) => Action::Reword(spot(index), text),
            });
        }
        let index = self.below(items.len() + 1);
        match self.below(4) {
            0 if list == LINES => Some(Action::Insert(spot(index), self.item(&text))),
            0 => (level < 3).then(|| Action::Insert(spot(index), self.entry(0))),
            1 => items.get(index).map(|_| Action::Remove(spot(index))),
            2 if list == CHILDREN => {
                let moved = items.get(index)?.nodes(0);
                let (target, level) = nodes[self.below(nodes.len())];
                let room = target.lists[CHILDREN].len() - usize::from(target.id == node.id);
                let to = Spot { node: target.id, list, index: room * self.below(2) };
                let fits =
                    moved.iter().all(|(item, depth)| item.id != target.id && level + depth < 5);
                fits.then_some(Action::Move(spot(index), to))
            }
            _ => items.get(index).map(|_| Action::Reword(spot(index), text)),
        }
    }
}

/// A tally counts the undos that succeeded in a text that had changed, and those that were refused.
#[derive(Debug, Default)]
struct Tally {
    undone: usize,
    refused: usize,
}

/// Makes changes and undoes them, in an order that `seed` decides.
fn play(editor: &mut dyn Editor, format: Format, seed: u64, tally: &mut Tally) {
    let mut dice = Dice { seed, rolls: 0, format };
    let spaced = editor.takes_spaced_notes() && seed.is_multiple_of(2);
    let render = |world: &World| world.root.render(0, format, spaced);
    // When lines are equal, the text does not show which of them an undo touched. Each world is one
    // possibility that fits all the texts so far.
    let mut worlds = vec![World::new(dice.note())];
    editor.begin(format, &render(&worlds[0]));
    let (mut open, mut actions, mut story) = (Vec::new(), 0, render(&worlds[0]));
    while actions < STEPS || !open.is_empty() {
        let (old, before) = (worlds[0].root.clone(), render(&worlds[0]));
        if actions < STEPS && (open.len() < 3 || dice.below(3) > 0) {
            let by_user = seed.is_multiple_of(3) && dice.below(4) == 0;
            let action = if by_user {
                let nodes = old.nodes(0);
                let node = nodes[dice.below(nodes.len())].0;
                let spot = Spot {
                    node: node.id,
                    list: LINES,
                    index: dice.below(node.lists[LINES].len() + 1),
                };
                Some(Action::Insert(spot, dice.item(&format!("- typed {actions}"))))
            } else {
                dice.action(&old)
            };
            let Some(action) = action.filter(|action| by_user || editor.can(&old, action)) else {
                continue;
            };
            let slot = dice.item("").slot;
            let mut next = worlds.clone();
            next.iter_mut().for_each(|world| world.act(&action, slot));
            let after = render(&next[0]);
            if after == before {
                continue;
            }
            worlds = next;
            story += &format!("--- {actions}: {action:?}\n{after}");
            if by_user {
                editor.overwrite(&after);
            } else {
                open.push((
                    actions,
                    editor.change(&action, &old, &worlds[0].root, &after),
                    before,
                    after,
                ));
            }
            actions += 1;
            continue;
        }
        let (number, change, original, result) = open.swap_remove(dice.below(open.len()));
        let Some(after) = editor.undo(&change) else {
            assert_ne!(before, result, "seed {seed}: undoing {number} was refused\n{story}");
            tally.refused += 1;
            continue;
        };
        story += &format!("--- undo {number}\n{after}");
        worlds = worlds
            .iter()
            .flat_map(|world| world.undone(number))
            .filter(|world| render(world) == after)
            .collect();
        if before == result {
            // If the text is exactly as the change left it, the undo must restore the original,
            // whatever happened in between.
            assert_eq!(after, original, "seed {seed}\n{story}");
            if worlds.is_empty() {
                return;
            }
        } else {
            assert!(!worlds.is_empty(), "seed {seed}: undoing {number} was wrong\n{story}");
            tally.undone += 1;
        }
        let headings =
            |root: &Item| root.nodes(0).iter().map(|(node, _)| node.id).collect::<Vec<_>>();
        let first = headings(&worlds[0].root);
        worlds.retain(|world| headings(&world.root) == first);
        editor.record_undo(&change, &old, &worlds[0].root);
    }
}

fn check(editor: &mut dyn Editor, formats: &[Format], seeds: u64) {
    for &format in formats {
        let mut tally = Tally::default();
        (0..seeds).for_each(|seed| play(editor, format, seed, &mut tally));
        println!("{format:?}: {tally:?}");
        assert!(tally.undone * 2 > tally.refused && tally.refused > 0, "{format:?}: {tally:?}");
        let judged = (tally.undone + tally.refused) as u64;
        assert!(judged >= 7 * seeds, "{format:?}: only {judged} undos were judged");
    }
}

#[test]
fn right_or_refused_through_the_tools() {
    check(&mut ThroughTools::new(), &[Format::Org], 8);
}

#[test]
fn right_or_refused_when_the_kept_headings_are_known() {
    check(&mut InMemory::new(true), &[Format::Org, Format::Markdown], 1000);
}

#[test]
fn right_or_refused_when_the_kept_headings_are_guessed() {
    check(&mut InMemory::new(false), &[Format::Org, Format::Markdown], 1000);
}
