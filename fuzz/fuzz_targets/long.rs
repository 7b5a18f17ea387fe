//! A check of each scanner on long input, where recursion and quadratic time show.
//!
//! A fuzzer's inputs are short, so each is read as a recipe: pieces with a NUL between them.
//! A piece that begins with the digit N stands for 4^N copies of the rest of it.

use std::ops::Range;
use std::path::Component;

use org_mcp::document::{Document, Format};
use org_mcp::markdown;
use org_mcp::org::blocks::{self, elements};
use org_mcp::org::timestamp::{Day, Timestamp};
use org_mcp::org::{self, SetupReader};
use org_mcp::patch::front_matter::{Changes, plan};
use org_mcp::text;
use org_mcp::workspace::address::Address;
use org_mcp::workspace::allowed;

const TEXT_BYTES: usize = 256 << 10;
/// A quarter of the stack that the threads which parse notes have.
const STACK_BYTES: usize = 512 << 10;

/// The text that `recipe` stands for. Each piece takes at most half of the room that is left.
fn expand(recipe: &str) -> String {
    let mut text = String::new();
    for piece in recipe.split('\0') {
        let (copies, piece) = match piece.chars().next().and_then(|first| first.to_digit(10)) {
            Some(power) => (4_usize.pow(power), &piece[1..]),
            None => (1, piece),
        };
        let room = (TEXT_BYTES - text.len()) / 2;
        text += &piece.repeat(copies.min(room / piece.len().max(1)));
    }
    text
}

/// Runs `check` on the text of `recipe`, in a thread with a small stack.
pub fn run(check: fn(&str), recipe: &str) {
    let text = expand(recipe);
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    let outcome = thread.spawn(move || check(&text)).unwrap().join();
    assert!(outcome.is_ok(), "the recipe was {recipe:?}");
}

fn assert_within(text: &str, range: &Range<usize>) {
    assert!(text.get(range.clone()).is_some(), "{range:?} is no part of the text");
}

/// The sections follow one another and cover the whole text.
fn assert_outline(document: &Document) {
    let mut done = 0;
    for node in document.outline.nodes() {
        let heading = document.heading(node);
        assert!([done, heading.line_end, heading.body, heading.own_end].is_sorted(), "{heading:?}");
        assert_eq!(heading.start, done);
        done = heading.own_end;
        let _ = document.title(node);
    }
    assert_eq!(done, document.text.len());
}

/// An Org file that has `text` below its first headline, where dates and clocks count.
fn entry(text: &str) -> Document {
    Document::new(format!("* A\n{text}"), Format::Org)
}

/// Resolves the name of each setup file, and reads none.
struct SetupNames;

impl SetupReader for SetupNames {
    fn read(&mut self, name: &str, _: &mut dyn FnMut(&str, &mut dyn SetupReader)) {
        file_names(name);
    }
}

pub fn org_outline(text: &str) {
    let document =
        Document::parse(text.into(), Format::Org, &org::Config::default(), &mut SetupNames);
    assert_outline(&document);
    for node in document.outline.nodes() {
        let _ = (document.planning(node), document.properties(node));
    }
    for keyword in org::keywords::find(text, &document.outline, |_| true) {
        assert_within(text, &keyword.line);
    }
}

pub fn org_blocks(text: &str) {
    let outline = Document::new(text, Format::Org).outline;
    for section in outline.nodes().map(|node| &outline[node]) {
        let found = blocks::scan(text, section.line_end..section.own_end);
        found.closed.iter().chain(&found.unclosed).for_each(|block| assert_within(text, block));
    }
    let last = elements::at(text, &outline, text.floor_char_boundary(text.len().saturating_sub(1)));
    for element in elements::named(text, &outline).into_iter().chain(last) {
        assert_within(text, &element.content);
    }
    assert!(!org::checkbox::outdated(text, text).cookies);
}

pub fn org_links(text: &str) {
    let document = Document::new(text, Format::Org);
    let links = document.links();
    links.iter().for_each(|link| assert_within(text, &link.span));
    assert!(links.iter().flat_map(|link| [link.span.start, link.span.end]).is_sorted());
}

pub fn org_dates(text: &str) {
    let document = entry(text);
    let dates = org::dates::scan(&document.text, &document.outline, document.org().unwrap());
    assert!(dates.is_sorted_by_key(|date| date.offset));
    for (at, _) in text.match_indices(['<', '[']) {
        if let Some(stamp) = Timestamp::parse(&text[at..]) {
            assert_within(text, &(at..at + stamp.len));
            stamp.repeats_around(Day::new(2031, 3, 4), 0);
        }
    }
}

pub fn org_clocks(text: &str) {
    let document = entry(text);
    let (text, outline) = (&document.text, &document.outline);
    for clock in org::clock::find(text, outline, 0..text.len()) {
        assert_eq!(outline.node_at(clock.offset), clock.heading);
    }
    for index in outline.headings() {
        org::logbook::events(text, outline, document.org().unwrap(), index);
    }
}

pub fn org_code(text: &str) {
    for heed_blocks in [false, true] {
        let found = org::code::scan(text, 0..text.len(), &org::Config::default(), heed_blocks);
        found.pieces.iter().for_each(|piece| assert_within(text, &piece.span));
    }
}

pub fn org_patterns(text: &str) {
    if let Ok(matcher) = org::matcher::Matcher::parse(text) {
        assert!(!matcher.parts.is_empty());
    }
    if let Ok(regex) = org::regexp::compile(text, true) {
        regex.is_match("a_tag");
    }
}

pub fn markdown(text: &str) {
    let document = Document::new(text, Format::Markdown);
    assert_outline(&document);
    for block in markdown::blocks::all(text, document.markdown().unwrap()) {
        assert_within(text, &block.lines(text));
    }
    document.links().iter().for_each(|link| assert_within(text, &link.span));
}

pub fn front_matter(text: &str) {
    // Longer front matter is refused unread.
    let yaml = &text[..text.floor_char_boundary(markdown::front_matter::YAML_BYTES - 100)];
    let document = Document::new(format!("---\n{yaml}\n---\n"), Format::Markdown);
    let set = [("a".to_owned(), "new".into())].into_iter().collect();
    if let Ok(plan) = plan(&document, &Changes { set, ..Changes::default() }) {
        let after = Document::new(text::apply(&document.text, &plan.edits), Format::Markdown);
        assert_eq!(after.markdown().unwrap().fields(&after.text).unwrap()["a"], "new");
    }
}

pub fn file_names(text: &str) {
    let path = std::env::temp_dir().join(text.trim_start_matches('/'));
    if let Some(name) = allowed::true_name(&path) {
        assert!(name.components().skip(1).all(|part| matches!(part, Component::Normal(_))));
    }
    if let Ok(address) = Address::parse(&format!("org-headline://{text}")) {
        let printed = address.to_string();
        assert_eq!(Address::parse(&printed).unwrap().to_string(), printed);
    }
}
