//! Searching a note for a caller's text or regular expression, in bounded time.
//!
//! One search by the `regex` crate is linear in the text, but with a factor of
//! the pattern's size, and finding every match can be quadratic. It cannot be
//! interrupted, so it runs on a thread that the editor stops waiting for.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use regex::{Captures, Regex, RegexBuilder};

use crate::document::Document;
use crate::error::{Code, Error, Result, invalid};
use crate::text::{self, Edit, clip, near};

const PATIENCE: Duration = Duration::from_millis(700);
const SOURCE_BYTES: usize = 16 << 10;
const COMPILED_BYTES: usize = 6 << 20;
/// With so many searches still running that nobody waits for, no more are begun.
const MOST_ABANDONED: usize = 2;
pub(super) const MOST_MATCHES: usize = 100_000;

static ABANDONED: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Debug, Default)]
pub struct Pattern {
    pub text: String,
    pub regex: bool,
    pub ignore_case: bool,
    pub whole_word: bool,
}

/// One search. Its ranges are sorted, and in the whole document.
pub(super) struct Search {
    pub scope: Range<usize>,
    /// Matches that touch these are counted, and otherwise passed over.
    pub protected: Vec<Range<usize>>,
    pub most: usize,
    pub replacement: String,
}

#[derive(Default)]
pub(super) struct Found {
    /// Each match with its replacement.
    pub matches: Vec<Edit>,
    pub passed_over: usize,
}

impl Search {
    /// Takes the `matches` in `text`, which is the scope.
    fn collect(&self, text: &str, matches: impl Iterator<Item = Result<Edit>>) -> Result<Found> {
        let (mut found, mut bytes) = (Found::default(), 0);
        for edit in matches {
            let Edit { range, text: new } = edit?;
            // No line begins after the last newline.
            if range.start == text.len() && text.ends_with('\n') {
                break;
            }
            let range = self.scope.start + range.start..self.scope.start + range.end;
            let next = self.protected.partition_point(|kept| kept.end <= range.start);
            if self.protected.get(next).is_some_and(|kept| kept.start < range.end) {
                found.passed_over += 1;
                continue;
            }
            bytes += new.len();
            text::ensure_size(bytes)?;
            found.matches.push(Edit::replace(range, new));
            if found.matches.len() >= self.most {
                break;
            }
        }
        Ok(found)
    }
}

fn too_large() -> Error {
    invalid("The pattern is too large a regular expression")
        .suggest(["Shorten it, or repeat less in {…}"])
}

fn too_slow() -> Error {
    Code::LimitExceeded
        .error("This pattern is too slow to search for in so much text")
        .suggest(["Put some literal text in it, or search one section"])
}

impl Pattern {
    pub(super) fn search(&self, document: &Document, search: Search) -> Result<Found> {
        let wanted = document.with_own_line_ends(&self.text).into_owned();
        if wanted.is_empty() {
            return Err(invalid("The pattern is empty"));
        }
        let text = &document.text[search.scope.clone()];
        if !(self.regex || self.ignore_case || self.whole_word) {
            let edit = |at: usize| Ok(Edit::replace(at..at + wanted.len(), &search.replacement));
            return search
                .collect(text, memchr::memmem::find_iter(text.as_bytes(), &wanted).map(edit));
        }
        if ABANDONED.load(Ordering::Relaxed) >= MOST_ABANDONED {
            return Err(Code::LimitExceeded
                .error("Earlier patterns that were too slow are still being searched for")
                .suggest(["Search for literal, case-sensitive text, or try again later"]));
        }
        let (pattern, text) = (Self { text: wanted, ..*self }, text.to_owned());
        let (sender, receiver) = mpsc::sync_channel(0);
        let compiled = Arc::new(AtomicBool::new(false));
        let tell = compiled.clone();
        std::thread::spawn(move || {
            let found = pattern.compile().and_then(|regex| {
                tell.store(true, Ordering::Relaxed);
                pattern.run(&regex, &text, &search)
            });
            if sender.send(found).is_err() {
                ABANDONED.fetch_sub(1, Ordering::Relaxed);
            }
        });
        match receiver.recv_timeout(PATIENCE) {
            Ok(found) => found,
            Err(mpsc::RecvTimeoutError::Timeout) => {
                ABANDONED.fetch_add(1, Ordering::Relaxed);
                Err(if compiled.load(Ordering::Relaxed) { too_slow() } else { too_large() })
            }
            Err(_) => Err(Code::InternalError.error("The search for the pattern failed")),
        }
    }

    fn run(&self, regex: &Regex, text: &str, search: &Search) -> Result<Found> {
        let deadline = Instant::now() + PATIENCE;
        let in_time =
            |edit: Result<Edit>| if Instant::now() < deadline { edit } else { Err(too_slow()) };
        if !self.regex || !search.replacement.contains('$') {
            let edit = |found: regex::Match| Ok(Edit::replace(found.range(), &search.replacement));
            return search.collect(text, regex.find_iter(text).map(edit).map(in_time));
        }
        let pieces = template(&search.replacement, regex)?;
        let edit = |groups: Captures| {
            Ok(Edit::replace(groups.get_match().range(), expand(&pieces, &groups)?))
        };
        search.collect(text, regex.captures_iter(text).map(edit).map(in_time))
    }

    fn compile(&self) -> Result<Regex> {
        if self.text.len() > SOURCE_BYTES {
            return Err(too_large());
        }
        let build = |source: &str| {
            let mut builder = RegexBuilder::new(source);
            builder.multi_line(true).crlf(true).case_insensitive(self.ignore_case);
            builder.size_limit(COMPILED_BYTES).build().map_err(|error| match error {
                regex::Error::CompiledTooBig(_) => too_large(),
                error => {
                    invalid(format!("The pattern is no regular expression: {error}")).suggest([
                        "Leave `regex` out to find the text as it is",
                        "The syntax is Rust's, which has no look-around and no backreferences",
                    ])
                }
            })
        };
        let source = if self.regex { self.text.clone() } else { regex::escape(&self.text) };
        // It must stand alone, or a stray parenthesis would close the group around it.
        let alone = build(&source)?;
        // Half boundaries, so that a word such as `C++` is found too.
        if self.whole_word {
            build(&format!(r"\b{{start-half}}(?:{source})\b{{end-half}}"))
        } else {
            Ok(alone)
        }
    }

    /// `PATTERN_NOT_FOUND`, with the passages of `scope` that are nearest.
    pub(super) fn not_found(&self, document: &Document, scope: Range<usize>) -> Error {
        let looks_like_regex = !self.regex && self.text.contains(['\\', '^', '$']);
        Code::PatternNotFound
            .error(format!("Nothing matches `{}`", clip(&self.text, 200)))
            .suggest(near::passages(&self.text, &document.text[scope]))
            .suggest(looks_like_regex.then_some("If it is a regular expression, pass regex: true"))
    }
}

enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

/// Reads `$1`, `${1}`, `${name}`, `$<name>`, `$&` and `$$`; any other `$` is itself.
/// The crate's own expansion would take `$1st` for a group that is absent, and drop it.
fn template<'a>(replacement: &'a str, regex: &Regex) -> Result<Vec<Piece<'a>>> {
    let (mut pieces, mut rest) = (Vec::new(), replacement);
    while let Some((text, after)) = rest.split_once('$') {
        pieces.push(Piece::Text(text));
        let digits = after.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let is_group = |number: &usize| *number < regex.captures_len();
        let bracketed = |close: char| {
            let inner = &after[1..];
            let end = inner.find(|c: char| !c.is_alphanumeric() && c != '_')?;
            (end > 0 && inner[end..].starts_with(close)).then(|| (&inner[..end], end + 2))
        };
        let named = match after.bytes().next() {
            Some(b'&') => Some(("0", 1)),
            Some(b'{') => bracketed('}'),
            Some(b'<') => bracketed('>'),
            _ if digits == 2 && after[..2].parse().is_ok_and(|n| is_group(&n)) => {
                Some((&after[..2], 2))
            }
            _ => (digits > 0).then(|| (&after[..1], 1)),
        };
        let Some((name, length)) = named else {
            pieces.push(Piece::Text("$"));
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        let by_name = || regex.capture_names().position(|known| known == Some(name));
        let group = name.parse().ok().filter(is_group).or_else(by_name).ok_or_else(|| {
            invalid(format!("The replacement names the group {name}, which the pattern lacks"))
                .suggest(["Write a dollar sign as $$"])
        })?;
        pieces.push(Piece::Group(group));
        rest = &after[length..];
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

fn expand(pieces: &[Piece], groups: &Captures) -> Result<String> {
    let mut new = String::new();
    for piece in pieces {
        new.push_str(match piece {
            Piece::Text(text) => text,
            Piece::Group(number) => groups.get(*number).map_or("", |group| group.as_str()),
        });
        text::ensure_size(new.len())?;
    }
    Ok(new)
}
