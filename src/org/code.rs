//! Finding the text that Org evaluates as Lisp without asking.
//!
//! Org finds some of it with its parser and some with a bare search, and its
//! versions differ. Where they do, or where only a full parse could tell, the
//! scan errs towards calling the text code. It is linear and does not recurse.

mod babel;
mod calls;
mod tables;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::keywords::split_keyword;
use super::{Config, blocks, headline_level};
use crate::text::{
    BLANKS, line_end, line_start, lines, range_in, shared_ends, strip_prefix_ignore_case,
};

/// Markup around a longer text is not looked for.
const MARKUP_BYTES: usize = 1_000;

type Pattern = LazyLock<Regex>;

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

/// A section that has none of these has no code.
static SIGN: Pattern =
    Pattern::new(|| compile(r"#\+|%%\(|src_|call_|<<|\{\{\{|\|[ \t]*:?=|(?i-u:header-args)"));
/// What could begin code, or begin or end a block around it.
static SIGN_OR_BORDER: Pattern =
    Pattern::new(|| compile(r"#\+|src_|call_|<<|\{\{\{|\\end|\\begin|\[fn:|(?m)^(?:\*+ |[ \t]*:)"));
static EVAL: Pattern = Pattern::new(|| compile(r"^\((?i-u:eval)(?:[^a-zA-Z0-9]|$)"));
/// Export expands macros before Babel runs, so a macro can write a header argument.
static WRITES_BABEL: Pattern = Pattern::new(|| compile(r"(?:src_|call_|#\+).*(?:\$[0-9]|\{\{\{)"));
static CALL_WRITES_BABEL: Pattern = Pattern::new(|| {
    compile(concat!(
        r"\{\{\{[-a-zA-Z0-9_]+\([^}]*(?:src_|call_|#\+|%n)",
        r"|(?:(?-u:\b)(?:sr?c?|ca?l?l?|(?:src|call)_[^ \t]*)|^[ \t]*#)\{\{\{",
        r"|\}\}\}(?:r?c|a?l?l)?_[^ \t]*[\[(]",
    ))
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A `%%(…)` date, whatever function it calls.
    Date,
    HeaderArgument,
    /// A `header-args` property on a `#+property:` line.
    FileHeaderArgument,
    NowebCall,
    Formula,
    Macro,
    DynamicBlock,
    /// A `#+link:` abbreviation with `%(function)`, which Org before 9.7.5 calls as it parses a link.
    LinkFunction,
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub kind: Kind,
    /// All the text that decides what is evaluated.
    pub span: Range<usize>,
    /// Whether it is in a verbatim block, where Org's bare searches still find it.
    pub in_block: bool,
}

/// How a file's text is taken into the file that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Import {
    Settings,
    Whole,
    /// Some of its lines, which may be the inside of a block.
    Part,
    /// As the body of a source block.
    Source,
}

impl Import {
    /// Whether code of this `kind` in the named file is evaluated for the file that names it.
    pub fn takes(self, kind: Kind) -> bool {
        match self {
            Self::Settings => {
                matches!(kind, Kind::FileHeaderArgument | Kind::Macro | Kind::LinkFunction)
            }
            Self::Whole | Self::Part => !matches!(kind, Kind::Date | Kind::DynamicBlock),
            Self::Source => kind == Kind::NowebCall,
        }
    }
}

#[derive(Debug, Default)]
pub struct Found {
    pub pieces: Vec<Piece>,
    /// Where `#+setupfile:` and `#+include:` lines give a file's name.
    pub imports: Vec<(Import, Range<usize>)>,
}

/// The whole sections of `old`, and those of `new`, outside which the two are the same.
pub fn changed_sections(old: &str, new: &str, config: &Config) -> [Range<usize>; 2] {
    let (head, tail) = shared_ends(old, new);
    let start = section_start(old, line_start(old, head).saturating_sub(1), config);
    let tail = old.len() - section_end(old, old.len() - tail, config);
    [start..old.len() - tail, start..new.len() - tail]
}

/// Whether the change from `old` to `new` can matter to a file that imports the text.
/// Only the changed paragraphs are read, because a text that is not Org has no sections.
pub fn may_change_imports(old: &str, new: &str) -> bool {
    let (head, tail) = shared_ends(old, new);
    let start = memchr::memmem::rfind(&old.as_bytes()[..head], b"\n\n").unwrap_or(0);
    let after = memchr::memmem::find(&old.as_bytes()[old.len() - tail..], b"\n\n");
    let tail = after.map_or(0, |after| tail - after);
    [old, new].iter().any(|text| SIGN_OR_BORDER.is_match(&text[start..text.len() - tail]))
}

fn section_start(text: &str, offset: usize, config: &Config) -> usize {
    let before = &text.as_bytes()[..(offset + 1).min(text.len())];
    let mut starts = memchr::memmem::rfind_iter(before, b"\n*").map(|at| at + 1);
    starts.find(|&start| headline_level(&text[start..], config).is_some()).unwrap_or(0)
}

fn section_end(text: &str, offset: usize, config: &Config) -> usize {
    let after = &text.as_bytes()[offset..];
    let mut starts = memchr::memmem::find_iter(after, b"\n*").map(|at| offset + at + 1);
    starts.find(|&start| headline_level(&text[start..], config).is_some()).unwrap_or(text.len())
}

/// Scans `sections`, a range of `text` that begins and ends at headlines.
/// Without `heed_blocks`, it also finds what would be code outside its verbatim block.
pub fn scan(text: &str, sections: Range<usize>, config: &Config, heed_blocks: bool) -> Found {
    let (text, mut from) = (&text[..sections.end], sections.start);
    let mut found = Found::default();
    while let Some(sign) = SIGN.find_at(text, from) {
        let start = section_start(text, sign.start(), config);
        from = section_end(text, sign.start(), config);
        let mut scanner = Scanner {
            text: &text[..from],
            start,
            found: &mut found,
            in_block: false,
            pairs: None,
            name_ends: [0; 2],
            inline_end: 0,
        };
        scanner.section(heed_blocks);
    }
    found
}

/// The blocks of a section in which Org is sure to see no elements and no objects.
///
/// The block scanner does not know that a LaTeX environment, a footnote or an inline task
/// can end in the middle of a block. No block counts from the first where that may happen.
fn inert_blocks(text: &str, section: Range<usize>) -> Vec<Range<usize>> {
    static OPENS: Pattern =
        Pattern::new(|| compile(r"(?mi-u)^[ \t]*(?:\\begin\{|\[fn:|#\+begin[ :]|\*{2,} )"));
    static CLOSES: Pattern = Pattern::new(|| {
        compile(r"(?mi-u)\\end\{|^\[fn:|^[ \t]*#\+end:?[ \t]*$|\n[ \t]*\n[ \t]*\n")
    });
    static TASK: Pattern = Pattern::new(|| compile(r"(?m)^\*+ "));
    let body = if text[section.clone()].starts_with('*') {
        line_end(text, section.start)
    } else {
        section.start
    };
    let (mut inert, mut done, mut enclosed) = (Vec::new(), body, false);
    for block in blocks::scan(text, section).verbatim {
        enclosed |= OPENS.is_match(&text[done..block.start]);
        let inside = &text[block.clone()];
        if TASK.is_match(inside) || (enclosed && CLOSES.is_match(inside)) {
            break;
        }
        done = block.end;
        inert.push(block);
    }
    inert
}

struct Scanner<'a> {
    /// The text up to the end of the section.
    text: &'a str,
    start: usize,
    found: &'a mut Found,
    in_block: bool,
    /// For each opening bracket of the section, the offset past its partner.
    pairs: Option<HashMap<usize, usize>>,
    /// Where the name after the last `src_`, and after the last `call_`, ends.
    name_ends: [usize; 2],
    /// The end of the last call or inline block that was checked.
    inline_end: usize,
}

impl<'a> Scanner<'a> {
    fn add(&mut self, kind: Kind, code: &str) {
        let span = range_in(self.text, code);
        self.found.pieces.push(Piece { kind, span, in_block: self.in_block });
    }

    fn section(&mut self, heed_blocks: bool) {
        let (text, section) = (self.text, self.start..self.text.len());
        let inert = if heed_blocks { inert_blocks(text, section.clone()) } else { Vec::new() };
        let mut inert =
            inert.into_iter().map(|block| (block.clone(), block_kind(&text[block]))).peekable();
        let cells = tables::Cells::new(&text[section.clone()]);
        let mut after_verse = false;
        for (span, whole) in lines(text, section) {
            while inert.next_if(|(block, _)| block.end <= span.start).is_some() {}
            let block = inert.peek().filter(|(block, _)| block.start < span.start);
            let line = whole.trim_matches(BLANKS);
            after_verse |= strip_prefix_ignore_case(line, "#+begin_verse").is_some();
            let opener = block.map(|(_, kind)| *kind);
            self.in_block = opener.is_some_and(|kind| !kind.eq_ignore_ascii_case("ver"));
            self.searched_for(span.start, line);
            if opener.is_some_and(|kind| kind.eq_ignore_ascii_case("src")) {
                self.noweb(line);
            }
            // A verse has no comments and no fixed-width lines.
            let is_literal = !after_verse && (line.starts_with("# ") || line.starts_with(": "));
            if self.in_block || (is_literal && heed_blocks) {
                continue;
            }
            self.element(line);
            if line.starts_with('|') {
                cells.code(line).for_each(|cell| self.add(Kind::Formula, cell));
            }
            self.stamps(line);
            self.inline_babel(line);
            self.noweb(line);
            if line.contains("{{{") && CALL_WRITES_BABEL.is_match(line) {
                self.add(Kind::Macro, line);
            }
        }
    }

    /// Finds what Org looks for with a bare search, and so evaluates in a verbatim block too.
    fn searched_for(&mut self, start: usize, line: &'a str) {
        let rest = &self.text[start..];
        if let Some(sexp) = date_line(rest) {
            self.add(Kind::Date, &sexp[..sexp_len(sexp)]);
        }
        if let Some(rest) = strip_prefix_ignore_case(line, "#+begin:") {
            if tables::block_has_lisp(rest) {
                self.add(Kind::DynamicBlock, line);
            }
        } else if let Some((key, value)) = split_keyword(line) {
            // Each of these defines the macro of its name.
            let is_macro = is_one_of(key, &["title", "author", "email", "date"]);
            if is_macro && EVAL.is_match(value) {
                self.add(Kind::Macro, line);
            }
        }
    }

    fn element(&mut self, line: &'a str) {
        if let Some(rest) = strip_prefix_ignore_case(line, "#+begin_src") {
            if babel::header_has_lisp(rest) {
                self.add(Kind::HeaderArgument, line);
            }
        } else if let Some((key, value)) = split_keyword(line) {
            self.keyword(line, &key.to_ascii_lowercase(), value);
        } else if line.strip_prefix(':').is_some_and(babel::property_has_lisp) {
            self.add(Kind::HeaderArgument, line);
        }
    }

    fn keyword(&mut self, line: &'a str, key: &str, value: &'a str) {
        match key {
            "header" | "headers" if babel::header_has_lisp(value) => {
                self.add(Kind::HeaderArgument, line);
            }
            "property" if babel::property_has_lisp(value) => {
                self.add(Kind::FileHeaderArgument, line)
            }
            "call" => self.call_line(line, value),
            "tblfm" => {
                // Each counts by itself, so that a Calc formula may be added beside one in Lisp.
                let formulas =
                    value.split("::").filter(|formula| tables::formula_has_lisp(formula));
                formulas.for_each(|formula| self.add(Kind::Formula, formula.trim()));
            }
            "orgtbl" if tables::radio_has_lisp(value) => self.add(Kind::Formula, line),
            "macro" => {
                let body = value.split_once(BLANKS).map_or("", |(_, body)| body);
                if EVAL.is_match(body.trim_start()) || WRITES_BABEL.is_match(body) {
                    self.add(Kind::Macro, line);
                }
            }
            "link" if value.contains("%(") => self.add(Kind::LinkFunction, line),
            "setupfile" => self.import(Import::Settings, value.trim_matches('"')),
            "include" => self.include(line, value),
            _ => {}
        }
    }

    fn import(&mut self, import: Import, name: &str) {
        if !name.is_empty() {
            self.found.imports.push((import, range_in(self.text, name)));
        }
    }

    fn include(&mut self, line: &'a str, value: &'a str) {
        let quoted = value.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let (target, options) = quoted.or(value.split_once(BLANKS)).unwrap_or((value, ""));
        let name = target.split_once("::").map_or(target, |(name, _)| name);
        let import = match options.split_ascii_whitespace().next() {
            Some("example" | "export") => None,
            Some("src") => Some(Import::Source),
            _ if name != target || options.contains(":lines") => Some(Import::Part),
            _ => Some(Import::Whole),
        };
        if let Some(import) = import {
            self.import(import, name);
        }
        // The options become the first line of the block that holds the file.
        if babel::header_has_lisp(options) {
            self.add(Kind::HeaderArgument, line);
        }
    }

    fn stamps(&mut self, line: &'a str) {
        let mut done = 0;
        for (at, _) in line.match_indices("<%%(") {
            if at < done {
                continue;
            }
            // On a planning line, the closing bracket may be lines away.
            let close = line[at..].find('>').map(|close| at + close);
            done = close.unwrap_or(line.len());
            let stamp = &line[at..close.map_or(done, |close| close + 1)];
            let is_plain = !line.starts_with(':') && !has_planning_word(line);
            if stamp[1..].contains('<') {
                // With the first `<%%` kept, it cannot pass for a call of a date function.
                self.add(Kind::Date, stamp);
            } else if !(is_plain && self.is_marked_up(stamp)) {
                self.add(Kind::Date, &line[at + 3..done]);
            }
        }
    }

    /// Whether `part` is exactly the inside of `=verbatim=` or `~code~`.
    /// Markup that holds more may be cut short by other markup, a link or a table's cell.
    fn is_marked_up(&self, part: &str) -> bool {
        let span = range_in(self.text, part);
        let (before, after) = (&self.text[..span.start], &self.text[span.end..]);
        let is_around = |mark: char| match (before.strip_suffix(mark), after.strip_prefix(mark)) {
            (Some(before), Some(after)) => {
                before.chars().next_back().is_none_or(|c| " \t\n".contains(c))
                    && after.chars().next().is_none_or(|c| " \t\n.,;:!?)".contains(c))
                    && !part.contains([mark, '|', '\n'])
            }
            _ => false,
        };
        part.len() <= MARKUP_BYTES && (is_around('=') || is_around('~'))
    }

    fn noweb(&mut self, line: &'a str) {
        if line.contains("<<") {
            babel::noweb_calls_with_lisp(line).for_each(|call| self.add(Kind::NowebCall, call));
        }
    }
}

/// The first three letters of the kind of the verbatim `block`, which tell the kinds apart.
fn block_kind(block: &str) -> &str {
    let start = memchr::memchr(b'_', block.as_bytes()).map_or(0, |at| at + 1);
    block.get(start..start + 3).unwrap_or_default()
}

fn is_one_of(key: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(key))
}

/// Whether `line` may be a planning line, in which markup means nothing.
fn has_planning_word(line: &str) -> bool {
    let words = ["SCHEDULED:", "DEADLINE:", "CLOSED:", "CLOCK:"];
    words.iter().any(|word| strip_prefix_ignore_case(line, word).is_some())
}

/// The rest of `text` from the parenthesis on, if it begins with `%%(` or `&%%(`.
fn date_line(text: &str) -> Option<&str> {
    text.strip_prefix('&').unwrap_or(text).strip_prefix("%%").filter(|rest| rest.starts_with('('))
}

/// The length of the list with which `text` begins, as Lisp reads it.
/// One that is left open runs to the next date line, or to the end.
fn sexp_len(text: &str) -> usize {
    let (mut depth, mut in_string, mut in_comment, mut escaped) = (0_usize, false, false, false);
    let mut previous = b' ';
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'\n' if date_line(&text[at + 1..]).is_some() => return at,
            b'\n' => (in_comment, escaped) = (false, false),
            _ if in_comment => {}
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'?' if b" \t\n(".contains(&previous) => escaped = !text[at + 1..].starts_with('\\'),
            b';' => in_comment = true,
            b'(' => depth += 1,
            b')' if depth == 1 => return at + 1,
            b')' => depth -= 1,
            _ => {}
        }
        previous = byte;
    }
    text.len()
}
