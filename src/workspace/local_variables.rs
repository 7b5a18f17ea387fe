//! The lines in which a file tells Emacs its mode, its encoding and other local variables.

use crate::text::{LazyRegex, begins_with, lazy_regex, line_end};

/// Emacs looks for a list of local variables in the last 3,000 characters.
const LAST_PAGE_BYTES: usize = 12_000;

/// What stands between two `-*-` on the first two lines, and the list at the end. Either may be empty.
pub fn parts(text: &str) -> [&str; 2] {
    static LIST: LazyRegex = lazy_regex!("(?i-u)local variables:");
    let text = text.trim_start_matches('\u{feff}').trim_ascii_start();
    let line = text[..line_end(text, line_end(text, 0))].split("-*-").nth(1);
    let last_page = &text[text.floor_char_boundary(text.len().saturating_sub(LAST_PAGE_BYTES))..];
    [line.unwrap_or_default(), LIST.find(last_page).map_or("", |start| &last_page[start.end()..])]
}

/// The values that `text` gives the variable `name`. A `-*-` line without a colon names a mode.
pub fn values<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    let [line, list] = parts(text);
    let settings = line.split(';').chain(list.lines()).filter_map(|setting| {
        let key = format!("{name}:");
        let at = setting.to_ascii_lowercase().find(&key)?;
        let is_whole = !setting[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
        is_whole.then(|| setting[at + key.len()..].trim().trim_end_matches("-->").trim())
    });
    let is_mode = name == "mode" && !line.is_empty() && !line.contains(':');
    settings.chain(is_mode.then_some(line.trim())).collect()
}

/// Whether `text` says how it is to be decoded: in a local variable, as XML and HTML do, or by
/// an escape sequence.
pub fn names_an_encoding(text: &str) -> bool {
    let is_markup =
        ["<?xml", "<html", "<!doctype"].iter().any(|tag| begins_with(text.trim_ascii_start(), tag));
    is_markup
        || memchr::memchr(0x1b, text.as_bytes()).is_some()
        || !values(text, "coding").is_empty()
}
