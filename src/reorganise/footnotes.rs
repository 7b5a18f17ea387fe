//! Keeping footnotes, and Markdown's link definitions, with text that moves to another file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::labels::free_suffix;
use super::link_syntax::DEFINITION;
use crate::document::Document;
use crate::org::prose::{Context, Prose};
use crate::text::{self, Edit, LazyRegex, is_blank, lazy_regex, line_end, line_start, names};

static ORG_LABEL: LazyRegex = lazy_regex!(r"\[fn:([\w-]+)[\]:]");
static MARKDOWN_LABEL: LazyRegex = lazy_regex!(r"\[([^\[\]\n]+)\]");

/// One place at which a label is written.
struct Mark {
    /// The label, in the form in which two are compared.
    key: String,
    label: Range<usize>,
    /// The whole definition, if this begins one.
    definition: Option<Range<usize>>,
}

fn marks(document: &Document) -> Vec<Mark> {
    let text = document.text.as_str();
    let mut marks = Vec::new();
    if let Some(details) = document.markdown() {
        for found in MARKDOWN_LABEL.captures_iter(text) {
            let (span, label) = (found.get_match().range(), text::range_in(text, &found[1]));
            let is_footnote = found[1].starts_with('^');
            let rest = &text[span.end..];
            let is_link_text = !is_footnote
                && (rest.starts_with(['(', ']'])
                    || (rest.starts_with('[') && !rest.starts_with("[]")));
            if is_link_text || details.opaque_at(span.start).is_some() {
                continue;
            }
            let start = line_start(text, span.start);
            let defines = rest.starts_with(':')
                && span.start - start < 4
                && is_blank(&text[start..span.start]);
            let definition = defines.then(|| match is_footnote {
                true => start..definition_end(document, start),
                false => start..line_end(text, start),
            });
            marks.push(Mark { key: names::folded(&found[1]), label, definition });
        }
        // Other words in brackets are just text.
        let defined = marks.iter().filter(|mark| mark.definition.is_some());
        let defined: HashSet<String> = defined.map(|mark| mark.key.clone()).collect();
        marks.retain(|mark| defined.contains(&mark.key) || mark.key.starts_with('^'));
        return marks;
    }
    let mut prose = Prose::new(text, &document.outline);
    for found in ORG_LABEL.captures_iter(text) {
        let (start, label) = (found.get_match().start(), text::range_in(text, &found[1]));
        if matches!(prose.context_at(start), Context::Text | Context::Keyword) {
            let defines = line_start(text, start) == start && found[0].ends_with(']');
            let definition = defines.then(|| start..definition_end(document, start));
            marks.push(Mark { key: found[1].into(), label, definition });
        }
    }
    marks
}

/// The end of the last line of the footnote that begins at `start`.
fn definition_end(document: &Document, start: usize) -> usize {
    let (text, is_org) = (&document.text, document.org().is_some());
    let (mut end, mut blanks) = (line_end(text, start), 0);
    for (span, line) in text::lines(text, end..document.outline.heading_at(start).own_end.max(end))
    {
        let ends = match is_org {
            true => blanks > 1 || ORG_LABEL.find(line).is_some_and(|it| it.start() == 0),
            false => {
                DEFINITION.is_match(line)
                    || (blanks > 0 && !line.starts_with("    ") && !line.starts_with('\t'))
            }
        };
        match is_blank(line) {
            true => blanks += 1,
            false if ends => break,
            false => (end, blanks) = (span.end, 0),
        }
    }
    end
}

/// What a move of some text to another file needs, for every label to keep its definition.
#[derive(Default)]
pub struct Carried {
    /// The edits within the moved text, which give new labels to those that the other file has too.
    pub relabellings: Vec<Edit>,
    /// The definitions that go along, as whole lines.
    pub definitions: String,
    /// They stood below a heading that is only for footnotes.
    pub had_section: bool,
    /// The edits that take them out of the source, where it has no more use for them.
    pub removals: Vec<Edit>,
    /// The definitions in the moved text that the rest of the source needs too.
    pub left_behind: String,
}

impl Carried {
    /// The edits that take `range` out of `text`, which is that of the source.
    pub fn cut(&self, text: &str, range: Range<usize>) -> Vec<Edit> {
        let mut edits = self.removals.clone();
        if !self.left_behind.is_empty() {
            // In Org, any text that came directly after a footnote would become part of it.
            let above = if range.end == text.len() || text.ends_with('\n') { "" } else { "\n" };
            edits.push(Edit::insert(text.len(), format!("{above}\n{}", self.left_behind)));
        }
        edits.push(Edit::replace(range, ""));
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        edits
    }
}

/// Plans the move of `range` in `source` to `target`, which is absent if it is a new file.
pub fn carry(source: &Document, range: &Range<usize>, target: Option<&Document>) -> Carried {
    let all = marks(source);
    let defined = all.iter().rev().filter_map(|mark| Some((&*mark.key, mark.definition.clone()?)));
    let defined: HashMap<&str, Range<usize>> = defined.collect();
    let within = |range: &Range<usize>| {
        let first = all.partition_point(|mark| mark.label.start < range.start);
        &all[first..all.partition_point(|mark| mark.label.start < range.end)]
    };
    // The definitions that `uses` need, by way of other footnotes too, and that `is_wanted`.
    let needed = |uses: Vec<&Mark>, is_wanted: &dyn Fn(&Range<usize>) -> bool| {
        let (mut waiting, mut found) = (uses, HashMap::new());
        while let Some(mark) = waiting.pop() {
            if let Some(definition) = defined.get(&*mark.key).filter(|it| is_wanted(it))
                && found.insert(definition.start, definition.clone()).is_none()
            {
                waiting.extend(within(definition));
            }
        }
        let mut found: Vec<Range<usize>> = found.into_values().collect();
        found.sort_by_key(|definition| definition.start);
        found
    };
    let is_moved = |definition: &Range<usize>| range.contains(&definition.start);
    let copied = needed(within(range).iter().collect(), &|definition| !is_moved(definition));
    let stays = |mark: &&Mark| {
        !range.contains(&mark.label.start) && text::range_at(&copied, mark.label.start).is_none()
    };
    let still_used = needed(all.iter().filter(stays).collect(), &|_| true);

    let target_marks = target.map(marks).unwrap_or_default();
    let taken: HashSet<&str> = target_marks.iter().map(|mark| &*mark.key).collect();
    let mut used: HashSet<String> =
        all.iter().chain(&target_marks).map(|it| it.key.clone()).collect();
    let mut suffixes: HashMap<&str, String> = HashMap::new();
    for key in all.iter().map(|mark| &*mark.key).filter(|key| taken.contains(key)) {
        suffixes.entry(key).or_insert_with(|| free_suffix(key, &mut used));
    }
    let relabel = |range: &Range<usize>| -> Vec<Edit> {
        let edit = |mark: &Mark| Some(relabelling(source, mark, suffixes.get(&*mark.key)?));
        within(range).iter().filter_map(edit).collect()
    };
    let text_of = |range: &Range<usize>, edits: &[Edit]| {
        text::edited_part(&source.text, range, edits).trim_end().to_owned() + "\n"
    };
    // In Markdown, a link's definition right below a footnote would be part of that footnote.
    let joined = |definitions: Vec<String>| {
        let mut lines = String::new();
        for (nth, definition) in definitions.iter().enumerate() {
            let is_footnote = |text: &str| text.trim_start().starts_with("[^");
            let is_apart =
                nth > 0 && is_footnote(&definitions[nth - 1]) && !is_footnote(definition);
            lines.extend([if is_apart { "\n" } else { "" }, definition]);
        }
        lines
    };
    let has_own_section = |definition: &Range<usize>| {
        source.org().is_some()
            && source.title(source.outline.node_at(definition.start)) == "Footnotes"
    };
    let unused =
        copied.iter().filter(|definition| text::range_at(&still_used, definition.start).is_none());
    Carried {
        relabellings: relabel(range),
        definitions: joined(copied.iter().map(|it| text_of(it, &relabel(it))).collect()),
        had_section: copied.iter().any(has_own_section),
        removals: unused.map(|definition| Edit::replace(definition.clone(), "")).collect(),
        left_behind: joined(
            still_used.iter().filter(|it| is_moved(it)).map(|it| text_of(it, &[])).collect(),
        ),
    }
}

/// The edit that adds `suffix` to the label of `mark`. A link's text that is its label too stays.
fn relabelling(document: &Document, mark: &Mark, suffix: &str) -> Edit {
    let (text, Range { start, end }) = (&document.text, mark.label.clone());
    let is_text = document.markdown().is_some()
        && mark.definition.is_none()
        && !mark.key.starts_with('^')
        && !text[..start].ends_with("][");
    if !is_text {
        return Edit::insert(end, suffix);
    }
    let empty_label = if text[end..].starts_with("][]") { 2 } else { 0 };
    Edit::replace(end + 1..end + 1 + empty_label, format!("[{}{suffix}]", &text[start..end]))
}
