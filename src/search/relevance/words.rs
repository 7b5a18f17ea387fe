//! Cutting text into words that keep their accents, which stemmers need.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::search::fold::{Folded, is_unspaced};

/// Anything longer is a hash, a key or the like.
const WORD_BYTES: usize = 64;

fn is_letter(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    !is_in_run(c) && (c.is_alphanumeric() || is_combining_mark(c) || c == '\u{ad}')
}

/// Whether `c` is in a script that does not space its words. Kana's voicing marks count too.
fn is_in_run(c: char) -> bool {
    is_unspaced(c) || matches!(c, '\u{3099}' | '\u{309a}' | '\u{ff9e}' | '\u{ff9f}')
}

/// Calls `visit` with each word of `text`, except those in scripts that do not space their words.
/// `DailyNote` counts whole and in parts, `C++` keeps its signs, and the ID in a link is left out.
pub fn each<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    let mut at = 0;
    while let Some(skipped) = text[at..].find(is_letter) {
        let (start, rest) = (at + skipped, &text[at + skipped..]);
        let mut length = rest.find(|c| !is_letter(c)).unwrap_or(rest.len());
        if rest.starts_with("id:") && text[..start].ends_with("[[") {
            at = start + rest.find([']', ' ', '\n']).unwrap_or(rest.len());
            continue;
        }
        if length == 1 && rest.as_bytes()[0].is_ascii_alphabetic() {
            let ends_word = |signs: &&str| {
                rest[1..]
                    .strip_prefix(signs)
                    .is_some_and(|after| !after.starts_with(char::is_alphabetic))
            };
            length += ["++", "#"].into_iter().find(ends_word).map_or(0, str::len);
        }
        at = start + length;
        if length <= WORD_BYTES {
            visit(&rest[..length]);
            camel_case_parts(&rest[..length], &mut visit);
        }
    }
}

fn camel_case_parts<'a>(word: &'a str, visit: &mut impl FnMut(&'a str)) {
    let mut done = 0;
    for (at, three) in word.as_bytes().windows(3).enumerate() {
        let is_hump = three[1].is_ascii_uppercase()
            && three[0].is_ascii_lowercase()
            && three[2].is_ascii_lowercase();
        if is_hump && at >= done + 2 {
            visit(&word[done..=at]);
            done = at + 1;
        }
    }
    if done > 0 {
        visit(&word[done..]);
    }
}

/// `word` in lower case and in Unicode's composed form.
pub fn lower(word: &str) -> Cow<'_, str> {
    if word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return word.into();
    }
    word.to_lowercase().nfc().collect()
}

/// `word` without case or accents.
pub fn folded(word: &str) -> String {
    String::from_utf8_lossy(Folded::of(word).0.trim_ascii()).into()
}

/// The runs of `text` that are in scripts which do not space their words.
pub fn unspaced_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_run(c)).filter(|run| !run.is_empty())
}
