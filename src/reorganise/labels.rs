//! Keeping block IDs, custom IDs and targets distinct when text moves into a note that has them too.

use std::collections::{HashMap, HashSet};

use crate::document::{Document, loose_title};
use crate::error::Result;
use crate::markdown::blocks;
use crate::org::keywords;
use crate::org::prose::{Context, Prose};
use crate::text::link::Anchor;
use crate::text::{Edit, LazyRegex, clip, lazy_regex};
use crate::transaction::Transaction;
use crate::workspace::{Node, Note};

/// A third `<` makes a radio target, whose words are part of the text.
static TARGET: LazyRegex = lazy_regex!(r"<<(<?)([^<>\n]+)>>");
static CUSTOM_ID: LazyRegex = lazy_regex!(r"(?im)^[ \t]*:custom_id:[ \t]+(\S(?:.*\S)?)");

/// What was added to each label, by its key: `^block`, `#custom-id` or the words of a target.
#[derive(Default)]
pub struct Suffixes(HashMap<String, String>);

impl Suffixes {
    pub fn of(&self, anchor: &Anchor) -> Option<&str> {
        let key = match anchor {
            Anchor::Label(block) if block.starts_with('^') => block.to_lowercase(),
            Anchor::Label(id) => format!("#{id}"),
            Anchor::Fuzzy(target) => loose_title(target),
            _ => return None,
        };
        self.0.get(&key).map(String::as_str)
    }
}

/// The key of each label in `document`, and the offset at which the label ends.
fn labels(document: &Document) -> Vec<(String, usize)> {
    let text = document.text.as_str();
    if let Some(details) = document.markdown() {
        let ids = blocks::with_ids(text, details).into_iter().filter_map(|block| block.id);
        return ids.map(|id| (text[id.start - 1..id.end].to_lowercase(), id.end)).collect();
    }
    let (mut labels, mut prose) = (Vec::new(), Prose::new(text, &document.outline));
    for found in TARGET.captures_iter(text).filter(|found| found[1].is_empty()) {
        let span = found.get_match().range();
        if !matches!(prose.context_at(span.start), Context::Text) {
            continue;
        }
        labels.push((loose_title(&found[2]), span.end - ">>".len()));
    }
    for found in CUSTOM_ID.captures_iter(text) {
        let span = found.get_match().range();
        if span.end <= document.outline.heading_at(span.start).meta_end {
            labels.push((format!("#{}", &found[1]), span.end));
        }
    }
    labels
}

/// Adds a suffix to each label in the subtree of `node` that `target` has too. Gives the node as it
/// then is, and the suffixes. No link is mended.
pub fn make_distinct(
    transaction: &mut Transaction,
    node: &Node,
    target: &Note,
) -> Result<(Node, Suffixes)> {
    let mut suffixes = HashMap::new();
    if node.note.path == target.path || node.document().format() != target.document.format() {
        return Ok((node.clone(), Suffixes(suffixes)));
    }
    warn_of_repeated_names(transaction, node, target);
    let own = labels(node.document());
    let taken: HashSet<String> = labels(&target.document).into_iter().map(|it| it.0).collect();
    let mut used = HashSet::<String>::from_iter(own.iter().map(|it| &it.0).chain(&taken).cloned());
    let (moved, mut edits) = (node.heading().start + 1..=node.heading().end, Vec::new());
    for (key, end) in own.iter().filter(|(key, end)| taken.contains(key) && moved.contains(end)) {
        let suffix = suffixes.entry(key.clone()).or_insert_with(|| free_suffix(key, &mut used));
        edits.push(Edit::insert(*end, &*suffix));
    }
    if edits.is_empty() {
        return Ok((node.clone(), Suffixes(suffixes)));
    }
    edits.sort_by_key(|edit| edit.range.start);
    let note = transaction.replace_exactly(&node.note, &edits)?;
    Ok((Node::new(&note, node.index), Suffixes(suffixes)))
}

/// The first of `-2`, `-3` and so on with which `key` is not yet among the `used`. It then is.
pub(super) fn free_suffix(key: &str, used: &mut HashSet<String>) -> String {
    let mut suffixes = (2..).map(|number| format!("-{number}"));
    suffixes.find(|suffix| used.insert(format!("{key}{suffix}"))).unwrap_or_default()
}

/// A `#+name:` gets no suffix, because source blocks and table formulas may use it too.
fn warn_of_repeated_names(transaction: &mut Transaction, node: &Node, target: &Note) {
    let [own, others] = [node.document(), &target.document].map(|document| {
        let is_name = |key: &str| document.org().is_some() && key.eq_ignore_ascii_case("name");
        keywords::find(&document.text, &document.outline, is_name)
    });
    let taken: HashSet<&str> = others.iter().map(|name| name.value).collect();
    let moved = node.heading().start..node.heading().end;
    for name in own.iter().filter(|it| moved.contains(&it.line.start) && taken.contains(it.value)) {
        let (file, name) = (target.file(), clip(name.value, 80));
        transaction
            .warn(format!("{file} now has the name {name} twice, and Org finds only the first"));
    }
}
