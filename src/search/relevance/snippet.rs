//! A node's text as plain prose, and the part of it that best shows why it was found.

use std::ops::Range;

use memchr::memmem;
use regex::Captures;

use super::terms::{Kind, Term};
use super::words;
use crate::document::Document;
use crate::org::blocks::{drawer_name, is_drawer_end};
use crate::text::{LazyRegex, lazy_regex, range_in};
use crate::workspace::Node;

const SNIPPET_BYTES: usize = 220;
/// At most so much of a snippet comes before its first match.
const LEAD_BYTES: usize = 70;
/// How far into a node a snippet is looked for.
const REACH_BYTES: usize = 1 << 17;

/// The text of a link is in whichever group matches.
static LINK: LazyRegex = lazy_regex!(
    r"\[\[(?:[^\]\[\\]|\\.)*\]\[((?:[^\]]|\]\x{200b})*)\]\]|!?\[\[(?:[^\]\[|]*\|)?([^\]\[]*)\]\]|!?\[([^\]\[]*)\]\([^()\s]*\)"
);
/// Obsidian's comments, and the ID at the end of a line.
static MARKDOWN_ASIDE: LazyRegex = lazy_regex!(r"(?s:%%.*?%%)|(?m:(?:^| )\^[-a-zA-Z0-9]+$)");
/// How the lines of Org's keywords, planning and clocks begin.
const ORG_ASIDES: [&str; 5] = ["#+", "SCHEDULED:", "DEADLINE:", "CLOSED:", "CLOCK:"];
/// The marks of headings, quotes, items and callouts with which a line may begin.
static LINE_MARKS: LazyRegex =
    lazy_regex!(r"^(?:[ \t>]+|(?:\*+|#+|[-+]|[0-9]+[.)]) |\[![-a-zA-Z]+\][-+]?)+");

/// The lines in `range` of `document`, on one line and with links shown by their descriptions.
/// Fences and rules are left out. So are drawers, keywords, planning and comments, unless `with_asides`.
pub fn prose(document: &Document, range: Range<usize>, with_asides: bool) -> String {
    let (text, is_org) = (&document.text, document.org().is_some());
    let end = text.floor_char_boundary(range.end.min(range.start + REACH_BYTES));
    let (mut kept, mut in_drawer) = (String::new(), false);
    let text = match is_org || with_asides {
        true => text[range.start..end].into(),
        false => MARKDOWN_ASIDE.replace_all(&text[range.start..end], ""),
    };
    for line in text.lines() {
        if is_org && drawer_name(line).is_some() {
            in_drawer = !is_drawer_end(line);
            continue;
        }
        let line = line.trim();
        let is_aside =
            in_drawer || (is_org && ORG_ASIDES.iter().any(|mark| line.starts_with(mark)));
        let is_markup = !line.contains(char::is_alphanumeric)
            || ["```", "~~~", ":ID:"].iter().any(|mark| line.starts_with(mark));
        if !is_markup && (with_asides || !is_aside) {
            LINE_MARKS
                .replace(line, "")
                .split_whitespace()
                .for_each(|word| kept.extend([word, " "]));
        }
    }
    let description = |link: &Captures| {
        link.iter().skip(1).flatten().map(|text| text.as_str()).collect::<String>()
    };
    LINK.replace_all(kept.trim_end(), description).into()
}

/// Where `text` has which of the `terms`, in order.
fn matches(text: &str, terms: &[(&Term, f32)]) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    words::each(text, |word| {
        let folded = if word.is_ascii() { word.to_ascii_lowercase() } else { words::folded(word) };
        let nth = terms.iter().position(|(term, _)| term.has_form(&folded));
        found.extend(nth.map(|nth| (range_in(text, word).start, nth)));
    });
    for (nth, (term, _)) in terms.iter().enumerate() {
        if let Kind::Characters(folded) = &term.kind {
            let characters = folded.replace(' ', "");
            found.extend(memmem::find_iter(text.as_bytes(), &characters).map(|at| (at, nth)));
        }
    }
    found.sort_unstable();
    found
}

/// Where the stretch of `text` begins whose distinct `terms` are worth the most.
fn best_match(text: &str, terms: &[(&Term, f32)]) -> Option<usize> {
    let (found, mut best) = (matches(text, terms), None::<(f32, usize)>);
    for (first, &(start, _)) in found.iter().enumerate() {
        let near =
            found[first..].iter().take_while(|(at, _)| *at < start + SNIPPET_BYTES - LEAD_BYTES);
        let mut distinct: Vec<usize> = near.map(|&(_, nth)| nth).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let worth = distinct.iter().map(|&nth| terms[nth].1).sum();
        if best.is_none_or(|(most, _)| worth > most) {
            best = Some((worth, start));
        }
    }
    best.map(|(_, start)| start)
}

/// The part of `text` around `at`. It begins with a sentence if one begins nearby, and cuts no word.
fn around(text: &str, at: usize) -> String {
    let earliest = text.ceil_char_boundary(at.saturating_sub(LEAD_BYTES));
    let lead = &text[earliest..at];
    let sentence = [". ", "? ", "! ", "。"]
        .iter()
        .filter_map(|stop| Some(lead.rfind(stop)? + stop.len()))
        .max();
    let (start, is_cut) = match sentence {
        _ if earliest == 0 || text.len() <= SNIPPET_BYTES => (0, false),
        Some(start) => (earliest + start, false),
        None => (earliest + lead.find(' ').map_or(0, |space| space + 1), true),
    };
    let mut shown = &text[start..text.floor_char_boundary(start + SNIPPET_BYTES)];
    let goes_on = start + shown.len() < text.len();
    if let Some(space) = shown.rfind(' ').filter(|space| goes_on && *space > SNIPPET_BYTES - 40) {
        shown = &shown[..space];
    }
    [if is_cut { "…" } else { "" }, shown, if goes_on { "…" } else { "" }].concat()
}

/// The prose of `node` around the `terms`, each of which comes with its worth. If only a title has
/// them, it is the beginning of the node's text or else of its subtree.
pub fn of(node: &Node, terms: &[(&Term, f32)]) -> String {
    let heading = node.heading();
    let body = prose(node.document(), heading.body..heading.own_end, false);
    if let Some(at) = best_match(&body, terms) {
        return around(&body, at);
    }
    // A note's names are among its asides, and showing one of them again would say nothing.
    let in_names = matches(&node.document().names(node.index, &node.note.stem()).join(" "), terms);
    let others = (0..terms.len()).filter(|nth| in_names.iter().all(|(_, found)| found != nth));
    let asides = prose(node.document(), heading.section(), true);
    match best_match(&asides, &Vec::from_iter(others.map(|nth| terms[nth]))) {
        Some(at) => around(&asides, at),
        None if body.is_empty() => {
            let end = heading.end.min(heading.own_end + 20 * SNIPPET_BYTES);
            around(&prose(node.document(), heading.own_end..end, false), 0)
        }
        None => around(&body, 0),
    }
}
