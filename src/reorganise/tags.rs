//! Renaming a tag wherever it is written: on headlines, in keywords, in front matter and in the text.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::replace::{Replaced, in_file, replace_in};
use super::{denote, mend, notes};
use crate::document::Document;
use crate::error::{Code, Result, invalid};
use crate::markdown::{Details, links};
use crate::org::{self, keywords};
use crate::patch::front_matter::{self, Changes};
use crate::tasks::validate;
use crate::text::{Edit, LazyRegex, NodeIndex, clip, is_one_of, lazy_regex, names, range_in};
use crate::transaction::{Transaction, ensure_few_files};
use crate::workspace::{Node, Note};

/// A tag in a list, without the shortcut key that `#+tags:` may give it.
static WORD: LazyRegex = lazy_regex!(r"\(.\)|[^\s:,(){}\[\]]+");
static SHORTCUT: LazyRegex = lazy_regex!(r"^\(.\)");

pub struct Renaming<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// By default, letter case counts in Org but not in Markdown, as for their editors.
    pub case_sensitive: Option<bool>,
}

/// The edits of one note, and how many tags they rename.
type Plan = (Vec<Edit>, usize);

impl Renaming<'_> {
    fn same(&self, one: &str, other: &str, is_org: bool) -> bool {
        match self.case_sensitive.unwrap_or(is_org) {
            true => names::plain(one) == names::plain(other),
            false => names::same(one, other),
        }
    }

    /// The new name of `tag`, if it is the old tag or is nested in it.
    fn renamed(&self, tag: &str, is_org: bool) -> Option<String> {
        let mut ends = tag.match_indices('/').map(|(at, _)| at).chain([tag.len()]);
        let end = ends.find(|&end| self.same(&tag[..end], self.old, is_org))?;
        Some(format!("{}{}", self.new, &tag[end..])).filter(|new| new != tag)
    }

    /// The edits for the `tags` of one list in `text`. A tag that the list has already is removed,
    /// with the separator before it or, if it is the first, after it. `lead` is the length of its `#`.
    fn in_list(&self, text: &str, tags: &[Range<usize>], lead: usize, is_org: bool) -> Vec<Edit> {
        let renamed = Vec::from_iter(tags.iter().map(|it| self.renamed(&text[it.clone()], is_org)));
        let kept = tags.iter().zip(&renamed).filter(|(_, new)| new.is_none());
        let mut present = Vec::from_iter(kept.map(|(span, _)| text[span.clone()].to_owned()));
        let shortcut = |at: usize| SHORTCUT.find(&text[at..]).filter(|_| is_org);
        let end_of = |tag: &Range<usize>| tag.end + shortcut(tag.end).map_or(0, |key| key.len());
        let (mut edits, mut has_earlier) = (Vec::new(), false);
        for (nth, (span, new)) in tags.iter().zip(renamed).enumerate() {
            match new {
                Some(new) if present.iter().any(|other| self.same(other, &new, is_org)) => {
                    let removed = match has_earlier {
                        true => end_of(&tags[nth - 1])..end_of(span),
                        false => span.start - lead..tags[nth + 1].start - lead,
                    };
                    edits.push(Edit::replace(removed, ""));
                    continue;
                }
                Some(new) => {
                    edits.push(Edit::replace(span.clone(), &new));
                    present.push(new);
                }
                None => {}
            }
            has_earlier = true;
        }
        edits
    }

    fn in_org(&self, document: &Document) -> Result<Plan> {
        let (text, mut edits, mut count) = (document.text.as_str(), Vec::new(), 0);
        for node in document.outline.headings() {
            let tags =
                Vec::from_iter(document.headline(node).tags().map(|tag| range_in(text, tag)));
            let own = self.in_list(text, &tags, 0, true);
            count += own.len();
            edits.extend(tags.first().and_then(|first| realignment(text, first.start - 1, &own)));
            edits.extend(own);
        }
        let lists_tags =
            |key: &str| is_one_of(key, &["filetags", "tags", "select_tags", "exclude_tags"]);
        for line in keywords::find(text, &document.outline, lists_tags) {
            let words = WORD.find_iter(line.value).filter(|word| !word.as_str().starts_with('('));
            let tags = Vec::from_iter(words.map(|word| range_in(text, word.as_str())));
            // In `#+tags:` a tag may be in several groups.
            let has_groups = line.key.eq_ignore_ascii_case("tags");
            let in_one_list = |a: &Range<usize>, b: &Range<usize>| {
                !has_groups || !text[a.end..b.start].contains(['{', '}', '[', ']', ':'])
            };
            let own = Vec::from_iter(
                tags.chunk_by(in_one_list).flat_map(|it| self.in_list(text, it, 0, true)),
            );
            count += own.len();
            edits.extend(own);
        }
        if count > 0 && !self.new.chars().all(org::is_tag_char) {
            validate::tags(&[self.new])?;
        }
        edits.sort_by_key(|edit| edit.range.start);
        Ok((edits, count))
    }

    fn in_markdown(&self, document: &Document, details: &Details) -> Result<Plan> {
        let (text, mut changes, mut count) = (document.text.as_str(), Changes::default(), 0);
        let fields = details.fields(text).into_iter().flatten();
        for (key, value) in fields.filter(|(key, _)| is_one_of(key, &["tags", "tag"])) {
            let (new, renamed) = self.in_field(value);
            changes.set.extend((renamed > 0).then(|| (key.clone(), new)));
            count += renamed;
        }
        let mut edits =
            if count > 0 { front_matter::plan(document, &changes)?.edits } else { Vec::new() };
        // Only tags that stand side by side are a list. Elsewhere a tag may be a word of a sentence.
        let tags = links::tag_spans(text, &document.outline, details);
        for list in tags.chunk_by(|a, b| text[a.end..b.start - 1].trim_matches(' ').is_empty()) {
            let own = self.in_list(text, list, 1, false);
            count += own.len();
            edits.extend(own);
        }
        Ok((edits, count))
    }

    /// The front matter's `tags` with the new names, and how many those are.
    fn in_field(&self, tags: &Value) -> (Value, usize) {
        let in_text = |text: &str| {
            let words = text.split([',', ' ']).filter(|word| !word.is_empty());
            let tags =
                Vec::from_iter(words.map(|word| range_in(text, word.trim_start_matches('#'))));
            let edits = self.in_list(text, &tags, 0, false);
            (crate::text::apply(text, &edits), edits.len())
        };
        let (mut items, mut count) = (Vec::<Value>::new(), 0);
        let old = crate::markdown::front_matter::items(tags);
        for item in old {
            let Some((new, renamed @ 1..)) = item.as_str().map(in_text) else {
                items.push(item.clone());
                continue;
            };
            let is_new = |other: &Value| {
                let [one, other] =
                    [&new, other.as_str().unwrap_or_default()].map(|it| it.trim_start_matches('#'));
                other != item && self.same(one, other, false)
            };
            let is_there = old.iter().filter(|other| *other != item).chain(&items).any(is_new);
            items.extend((!is_there).then(|| new.into()));
            count += renamed;
        }
        (if tags.is_array() { items.into() } else { items.pop().unwrap_or_default() }, count)
    }
}

/// The edit that keeps the end of a headline's tags in its column, if they were aligned there.
/// They begin at `start`, and are changed by `edits`.
fn realignment(text: &str, start: usize, edits: &[Edit]) -> Option<Edit> {
    let gap = text[..start].trim_end_matches(' ').len()..start;
    let width = |text: &str| text.chars().count() as isize;
    let growth: isize =
        edits.iter().map(|it| width(&it.text) - width(&text[it.range.clone()])).sum();
    let spaces = gap.len().saturating_add_signed(-growth).max(1);
    (gap.len() > 1 && growth != 0).then(|| Edit::replace(gap, " ".repeat(spaces)))
}

/// Renames the tag in `notes`. A note that Denote has named after its tags is renamed too.
pub fn rename(
    transaction: &mut Transaction,
    notes: &[Arc<Note>],
    renaming: &Renaming,
) -> Result<Replaced> {
    let Renaming { old, new, .. } = renaming;
    if old.is_empty() || new.is_empty() {
        return Err(invalid("`tag` and `replacement` must each be a tag"));
    } else if old == new {
        return Err(Code::NoChange.error("The tag has that name already"));
    }
    let mut plans = Vec::new();
    for note in notes {
        let document = &note.document;
        let plan = match document.markdown() {
            Some(details) => renaming.in_markdown(document, details),
            None => renaming.in_org(document),
        };
        let (edits, count) = plan.map_err(|error| in_file(error, note))?;
        if count > 0 && document.markdown().is_some() && !links::is_tag(new) {
            return Err(invalid(format!("`{}` is not a tag in Markdown", clip(new, 80)))
                .suggest(["Use letters, digits and _-/, and not only digits"]));
        }
        plans.extend((count > 0).then_some((note, edits, count)));
    }
    if plans.is_empty() {
        return Err(Code::PatternNotFound
            .error(format!("No note has the tag {}", clip(old, 80)))
            .suggest(["List the tags with org-get-tag-config"]));
    }
    ensure_few_files(plans.len())?;
    let (checkpoint, mut replaced) = (transaction.checkpoint(), Replaced::default());
    let total = plans.len();
    for (note, edits, count) in plans {
        transaction.editor.progress("Renaming the tag", replaced.files.len(), total)?;
        let after = replace_in(transaction, note, &edits).map_err(|error| in_file(error, note))?;
        let has_new_tags =
            note.document.tags(NodeIndex::FILE) != after.document.tags(NodeIndex::FILE);
        let mut path = after.path.clone();
        if has_new_tags && denote::has_name(&after) {
            path = denote::name(transaction, &after)?;
        }
        if path != after.path {
            notes::rename(transaction, &Node::new(&after, NodeIndex::FILE), &path)?;
        }
        replaced.count += count;
        replaced.files.push(path);
    }
    // A Markdown heading's tags are part of its title.
    mend::links(transaction, &checkpoint, None)?;
    Ok(replaced)
}
