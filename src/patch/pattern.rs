//! Searching a note for a caller's text or regular expression, in bounded time.
//!
//! One search by the `regex` crate takes time proportional to the text times the pattern's size,
//! and finding every match can be quadratic. A search cannot be interrupted, so it runs on a thread
//! of its own, and the editor stops waiting for it after a timeout.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use regex::{Captures, Regex};

use crate::document::Document;
use crate::error::{Code, Error, Result, ensure_at_most, invalid};
use crate::text::{self, Edit, RegexCompiler, clip, near};

const TIMEOUT: Duration = Duration::from_millis(700);
const SOURCE_BYTES: usize = 16 << 10;
const COMPILER: RegexCompiler =
    RegexCompiler { compiled_bytes: 6 << 20, crlf: true, too_large, malformed };
/// No search is started while this many others have timed out and are still running.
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

/// Where to search, and what to do with the matches. The ranges are offsets in the whole document.
pub(super) struct SearchOptions {
    pub scope: Range<usize>,
    /// Sorted ranges. A match that touches one is counted but skipped.
    pub protected: Vec<Range<usize>>,
    pub most: usize,
    pub replacement: String,
}

#[derive(Default)]
pub(super) struct Matches {
    /// Each match with its replacement.
    pub matches: Vec<Edit>,
    pub skipped: usize,
}

impl SearchOptions {
    /// Collects `matches`, whose ranges are relative to `text`, the text of the scope.
    fn collect(&self, text: &str, matches: impl Iterator<Item = Result<Edit>>) -> Result<Matches> {
        let (mut found, mut bytes) = (Matches::default(), 0);
        for edit in matches {
            let Edit { range, text: new } = edit?;
            // Ignore an empty match after the final newline, where there is no line.
            if range.start == text.len() && text.ends_with('\n') {
                break;
            }
            let range = self.scope.start + range.start..self.scope.start + range.end;
            let next = self.protected.partition_point(|kept| kept.end <= range.start);
            if self.protected.get(next).is_some_and(|kept| kept.start < range.end) {
                found.skipped += 1;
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

fn malformed(error: regex::Error) -> Error {
    invalid(format!("The pattern is no regular expression: {error}")).suggest([
        "Leave `regex` out to find the text as it is",
        "The syntax is Rust's, which has no look-around and no backreferences",
    ])
}

fn too_slow() -> Error {
    Code::LimitExceeded
        .error("This pattern is too slow to search for in so much text")
        .suggest(["Put some literal text in it, or search one section"])
}

impl Pattern {
    pub(super) fn search(&self, document: &Document, search: SearchOptions) -> Result<Matches> {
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
        let text = text.to_owned();
        Self { text: wanted, ..*self }
            .in_time(move |pattern, regex| pattern.run(regex, &text, &search))
    }

    /// The matches in each of `notes`, with their replacements.
    pub fn search_all<N: Send + Sync + 'static>(
        &self,
        notes: Vec<N>,
        document: fn(&N) -> &Document,
        replacement: &str,
    ) -> Result<Vec<Vec<Edit>>> {
        if self.text.is_empty() {
            return Err(invalid("The pattern is empty"));
        }
        let [text, replacement] = [&self.text, replacement].map(|text| text.replace("\r\n", "\n"));
        Self { text, ..*self }.in_time(move |pattern, regex| {
            let (deadline, mut count, mut bytes) = (Instant::now() + TIMEOUT, 0, 0);
            let mut search = SearchOptions {
                scope: 0..0,
                protected: Vec::new(),
                most: MOST_MATCHES + 1,
                replacement,
            };
            let mut in_note = |note: &N| {
                let text = &document(note).text;
                search.scope = 0..text.len();
                let matches = pattern.run(regex, text, &search)?.matches;
                count += matches.len();
                bytes += matches.iter().map(|edit| edit.text.len()).sum::<usize>();
                text::ensure_size(bytes)?;
                ensure_at_most(count, "One call may replace", MOST_MATCHES, "matches")
                    .map_err(|error| error.suggest(["Work on one `folder` at a time"]))?;
                if Instant::now() < deadline { Ok(matches) } else { Err(too_slow()) }
            };
            notes.iter().map(&mut in_note).collect()
        })
    }

    /// Compiles this pattern and does `work` with it, on a thread for which the editor waits only so long.
    fn in_time<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self, &Regex) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if ABANDONED.load(Ordering::Relaxed) >= MOST_ABANDONED {
            return Err(Code::LimitExceeded
                .error("Earlier patterns that were too slow are still being searched for")
                .suggest(["Search for literal, case-sensitive text, or try again later"]));
        }
        let (sender, receiver) = mpsc::sync_channel(0);
        let compiled = Arc::new(AtomicBool::new(false));
        let set_compiled = compiled.clone();
        std::thread::spawn(move || {
            let found = self.compile().and_then(|regex| {
                set_compiled.store(true, Ordering::Relaxed);
                work(&self, &regex)
            });
            if sender.send(found).is_err() {
                ABANDONED.fetch_sub(1, Ordering::Relaxed);
            }
        });
        match receiver.recv_timeout(TIMEOUT) {
            Ok(found) => found,
            Err(mpsc::RecvTimeoutError::Timeout) => {
                ABANDONED.fetch_add(1, Ordering::Relaxed);
                Err(if compiled.load(Ordering::Relaxed) { too_slow() } else { too_large() })
            }
            Err(_) => Err(Code::InternalError.error("The search for the pattern failed")),
        }
    }

    fn run(&self, regex: &Regex, text: &str, search: &SearchOptions) -> Result<Matches> {
        let deadline = Instant::now() + TIMEOUT;
        let in_time =
            |edit: Result<Edit>| if Instant::now() < deadline { edit } else { Err(too_slow()) };
        if !self.regex || !search.replacement.contains('$') {
            let edit = |found: regex::Match| Ok(Edit::replace(found.range(), &search.replacement));
            return search.collect(text, regex.find_iter(text).map(edit).map(in_time));
        }
        let segments = template(&search.replacement, regex)?;
        let edit = |groups: Captures| {
            Ok(Edit::replace(groups.get_match().range(), expand(&segments, &groups)?))
        };
        search.collect(text, regex.captures_iter(text).map(edit).map(in_time))
    }

    fn compile(&self) -> Result<Regex> {
        if self.text.len() > SOURCE_BYTES {
            return Err(too_large());
        }
        let source = if self.regex { self.text.clone() } else { regex::escape(&self.text) };
        // Compile it alone first, or a stray parenthesis could close the group that is added below.
        let alone = COMPILER.compile(&source, self.ignore_case)?;
        if !self.whole_word {
            return Ok(alone);
        }
        // Half boundaries also find a word that ends in punctuation, such as `C++`.
        COMPILER.compile(&format!(r"\b{{start-half}}(?:{source})\b{{end-half}}"), self.ignore_case)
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

enum Segment<'a> {
    Text(&'a str),
    Group(usize),
}

/// Splits a replacement into text and group references. It knows `$1`, `${1}`, `${name}`,
/// `$<name>`, `$&` and `$$`, and any other `$` is literal. The crate's own expansion is not used,
/// because it reads `$1st` as a missing group named `1st` and drops it.
fn template<'a>(replacement: &'a str, regex: &Regex) -> Result<Vec<Segment<'a>>> {
    let (mut segments, mut rest) = (Vec::new(), replacement);
    while let Some((text, after)) = rest.split_once('$') {
        segments.push(Segment::Text(text));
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
            segments.push(Segment::Text("$"));
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        let by_name = || regex.capture_names().position(|known| known == Some(name));
        let group = name.parse().ok().filter(is_group).or_else(by_name).ok_or_else(|| {
            invalid(format!("The replacement names the group {name}, which the pattern lacks"))
                .suggest(["Write a dollar sign as $$"])
        })?;
        segments.push(Segment::Group(group));
        rest = &after[length..];
    }
    segments.push(Segment::Text(rest));
    Ok(segments)
}

fn expand(segments: &[Segment], groups: &Captures) -> Result<String> {
    let mut new = String::new();
    for segment in segments {
        new.push_str(match segment {
            Segment::Text(text) => text,
            Segment::Group(number) => groups.get(*number).map_or("", |group| group.as_str()),
        });
        text::ensure_size(new.len())?;
    }
    Ok(new)
}
