//! Cutting a section into the texts that the model reads.
//!
//! A model reads only some 200 words at once, so a longer section has several passages. Each
//! begins with the titles that say what it is about.

use crate::search::relevance::prose;
use crate::text::{self, NodeIndex};
use crate::workspace::Note;

/// In most languages this is a little less than a model reads.
const PASSAGE_BYTES: usize = 900;
const TITLE_BYTES: usize = 200;
/// A section with more than this is data, and would keep the model busy for minutes.
const MOST_PASSAGES: usize = 100;
const SENTENCE_ENDS: [&str; 6] = [". ", "? ", "! ", "。", "？", "！"];

/// The passages of `node`. An encrypted entry has none, nor has a file without text of its own.
pub fn of(note: &Note, node: NodeIndex) -> Vec<String> {
    let document = &note.document;
    if document.is_encrypted(node) {
        return Vec::new();
    }
    let (titles, heading) = (titles(note, node), document.heading(node));
    let mut parts = vec![prose(document, heading.body..heading.own_end, false)];
    // Many Markdown notes have little but their front matter.
    if document.markdown().is_some() {
        let fields = document.properties(node).into_iter().filter(|(_, value)| !value.is_empty());
        parts.extend(
            fields.map(|(key, value)| format!("{key}: {}.", value.replace(['[', ']'], ""))),
        );
    }
    let prose = text::single_spaced(&parts.join(" "));
    if prose.is_empty() {
        // A file's bare name is near to any short question, and its sections carry that name anyway.
        return Vec::from_iter(node.is_heading().then_some(titles));
    }
    pieces(&prose).take(MOST_PASSAGES).map(|piece| format!("{titles}. {piece}")).collect()
}

/// The titles of the note, of the parent of `node` and of `node` itself.
fn titles(note: &Note, node: NodeIndex) -> String {
    let document = &note.document;
    let headings =
        [document.heading(node).parent, node].into_iter().filter(|node| node.is_heading());
    let mut titles = vec![document.file_title().unwrap_or_else(|| note.stem())];
    titles.extend(headings.map(|heading| document.title(heading)));
    titles.dedup();
    Vec::from_iter(titles.iter().map(|title| text::clip(title, TITLE_BYTES))).join(": ")
}

/// Cuts `prose` after a sentence if possible, and else between words. Pieces are measured from the
/// start, so text that is added to the end of a section changes only its last ones.
fn pieces(mut prose: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = &prose[..prose.floor_char_boundary(PASSAGE_BYTES)];
        let after = |mark: &str| {
            most.rfind(mark).map(|at| at + mark.len()).filter(|&end| end > PASSAGE_BYTES / 2)
        };
        let cut = || SENTENCE_ENDS.into_iter().filter_map(after).max().or_else(|| after(" "));
        let end = (most.len() < prose.len()).then(cut).flatten().unwrap_or(most.len());
        let piece;
        (piece, prose) = prose.split_at(end);
        (!piece.is_empty()).then(|| piece.trim_end())
    })
}
