//! Finding the text that Org evaluates as Lisp without asking.
//!
//! Org finds some of this code with its parser and some with a plain text search, and its versions
//! differ. Where they differ, or where only a full parse could tell, the scan treats the text as
//! code. It takes linear time and does not recurse.

mod babel;
mod calls;
mod syntax;
mod tables;

use std::ops::Range;

use super::keywords::split_keyword;
use super::sections::{section_end, section_start};
use super::{Config, blocks};
use crate::text::{
    BLANKS, LazyRegex, begins_with, is_one_of, lazy_regex, line_end, line_start, lines, range_in,
    shared_ends, strip_prefix_ignore_case,
};
use calls::Calls;
use syntax::{date_line, is_marked_up, sexp_len};

/// A section in which this does not match has no code, and is skipped.
static CODE_MARK: LazyRegex =
    lazy_regex!(r"#\+|%%\(|src_|call_|<<|\{\{\{|\|[ \t]*:?=|(?i-u:header-args)");
/// Text that could begin code, or could begin or end a block around code.
static CODE_OR_BLOCK_MARK: LazyRegex =
    lazy_regex!(r"#\+|src_|call_|<<|\{\{\{|\\end|\\begin|\[fn:|(?m)^(?:\*+ |[ \t]*:)");
static EVAL: LazyRegex = lazy_regex!(r"^\((?i-u:eval)(?:[^a-zA-Z0-9]|$)");
/// Export expands macros before Babel runs, so a macro can write a header argument.
static WRITES_BABEL: LazyRegex = lazy_regex!(r"(?:src_|call_|#\+).*(?:\$[0-9]|\{\{\{)");
static CALL_WRITES_BABEL: LazyRegex = lazy_regex!(concat!(
    r"\{\{\{[-a-zA-Z0-9_]+\([^}]*(?:src_|call_|#\+|%n)",
    r"|(?:(?-u:\b)(?:sr?c?|ca?l?l?|(?:src|call)_[^ \t]*)|^[ \t]*#)\{\{\{",
    r"|\}\}\}(?:r?c|a?l?l)?_[^ \t]*[\[(]",
));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeKind {
    /// A `%%(…)` date, whatever function it calls.
    Date,
    HeaderArgument,
    /// A `header-args` property on a `#+property:` line.
    FileHeaderArgument,
    NowebCall,
    Formula,
    Macro,
    DynamicBlock,
    /// A `#+link:` abbreviation with `%(function)`. Org before 9.7.5 calls it to parse a link.
    LinkFunction,
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub kind: CodeKind,
    /// All the text that decides what is evaluated.
    pub span: Range<usize>,
    /// Whether it is in a verbatim block. Org's plain text searches find it even there.
    pub in_block: bool,
}

/// How one file's text is taken into the file that names it.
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
    pub fn takes(self, kind: CodeKind) -> bool {
        use CodeKind::{Date, DynamicBlock, FileHeaderArgument, LinkFunction, Macro, NowebCall};
        match self {
            Self::Settings => matches!(kind, FileHeaderArgument | Macro | LinkFunction),
            Self::Whole | Self::Part => !matches!(kind, Date | DynamicBlock),
            Self::Source => kind == NowebCall,
        }
    }
}

#[derive(Debug, Default)]
pub struct Findings {
    pub pieces: Vec<Piece>,
    /// Where `#+setupfile:` and `#+include:` lines give a file's name.
    pub imports: Vec<(Import, Range<usize>)>,
}

/// The range of whole sections in `old`, and the one in `new`, that holds every difference.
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
    [old, new].iter().any(|text| CODE_OR_BLOCK_MARK.is_match(&text[start..text.len() - tail]))
}

/// Scans `sections`, a range of `text` that begins and ends at headlines. If `heed_blocks` is
/// false, verbatim blocks and comments are scanned as if they were ordinary text.
pub fn scan(text: &str, sections: Range<usize>, config: &Config, heed_blocks: bool) -> Findings {
    let (text, mut from) = (&text[..sections.end], sections.start);
    let mut found = Findings::default();
    while let Some(mark) = CODE_MARK.find_at(text, from) {
        let start = section_start(text, mark.start(), config);
        from = section_end(text, mark.start(), config);
        let text = &text[..from];
        let calls = Calls::new(text, start);
        Scanner { text, found: &mut found, in_block: false, calls }.section(start, heed_blocks);
    }
    found
}

/// The blocks of a section in which Org is sure to see no elements and no objects.
///
/// A LaTeX environment, a footnote or an inline task can end in the middle of a block, and the
/// block scanner does not know that. So the list stops at the first block where that may happen.
fn inert_blocks(text: &str, section: Range<usize>) -> Vec<Range<usize>> {
    static OPENS: LazyRegex =
        lazy_regex!(r"(?mi-u)^[ \t]*(?:\\begin\{|\[fn:|#\+begin[ :]|\*{2,} )");
    static CLOSES: LazyRegex =
        lazy_regex!(r"(?mi-u)\\end\{|^\[fn:|^[ \t]*#\+end:?[ \t]*$|\n[ \t]*\n[ \t]*\n");
    static TASK: LazyRegex = lazy_regex!(r"(?m)^\*+ ");
    let has_headline = text[section.clone()].starts_with('*');
    let body = if has_headline { line_end(text, section.start) } else { section.start };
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
    found: &'a mut Findings,
    in_block: bool,
    calls: Calls<'a>,
}

impl<'a> Scanner<'a> {
    fn add(&mut self, kind: CodeKind, code: &str) {
        let span = range_in(self.text, code);
        self.found.pieces.push(Piece { kind, span, in_block: self.in_block });
    }

    fn section(&mut self, start: usize, heed_blocks: bool) {
        let (text, section) = (self.text, start..self.text.len());
        let inert = if heed_blocks { inert_blocks(text, section.clone()) } else { Vec::new() };
        let mut inert =
            inert.into_iter().map(|block| (block.clone(), block_kind(&text[block]))).peekable();
        let cells = tables::Cells::new(&text[section.clone()]);
        let mut after_verse = false;
        for (span, whole) in lines(text, section) {
            while inert.next_if(|(block, _)| block.end <= span.start).is_some() {}
            let block = inert.peek().filter(|(block, _)| block.start < span.start);
            let line = whole.trim_matches(BLANKS);
            after_verse |= begins_with(line, "#+begin_verse");
            let kind = block.map(|(_, kind)| *kind);
            self.in_block = kind.is_some_and(|kind| !kind.eq_ignore_ascii_case("ver"));
            self.found_by_search(span.start, line);
            if kind.is_some_and(|kind| kind.eq_ignore_ascii_case("src")) {
                self.noweb(line);
            }
            // A verse has no comments and no fixed-width lines.
            let is_literal = !after_verse && (line.starts_with("# ") || line.starts_with(": "));
            if self.in_block || (is_literal && heed_blocks) {
                continue;
            }
            self.element(line);
            if line.starts_with('|') {
                cells.code(line).for_each(|cell| self.add(CodeKind::Formula, cell));
            }
            self.sexp_stamps(line);
            for call in self.calls.inline(line) {
                self.add(CodeKind::HeaderArgument, call);
            }
            self.noweb(line);
            if line.contains("{{{") && CALL_WRITES_BABEL.is_match(line) {
                self.add(CodeKind::Macro, line);
            }
        }
    }

    /// Finds the code that Org locates by a text search, and so evaluates even in a verbatim block.
    fn found_by_search(&mut self, start: usize, line: &'a str) {
        let rest = &self.text[start..];
        if let Some(sexp) = date_line(rest) {
            self.add(CodeKind::Date, &sexp[..sexp_len(sexp)]);
        }
        if let Some(rest) = strip_prefix_ignore_case(line, "#+begin:") {
            if tables::block_has_lisp(rest) {
                self.add(CodeKind::DynamicBlock, line);
            }
        } else if let Some((key, value)) = split_keyword(line) {
            // Each of these defines the macro of its name.
            let is_macro = is_one_of(key, &["title", "author", "email", "date"]);
            if is_macro && EVAL.is_match(value) {
                self.add(CodeKind::Macro, line);
            }
        }
    }

    fn element(&mut self, line: &'a str) {
        if let Some(rest) = strip_prefix_ignore_case(line, "#+begin_src") {
            if babel::header_has_lisp(rest) {
                self.add(CodeKind::HeaderArgument, line);
            }
        } else if let Some((key, value)) = split_keyword(line) {
            self.keyword(line, &key.to_ascii_lowercase(), value);
        } else if line.strip_prefix(':').is_some_and(babel::property_has_lisp) {
            self.add(CodeKind::HeaderArgument, line);
        }
    }

    fn keyword(&mut self, line: &'a str, key: &str, value: &'a str) {
        match key {
            "header" | "headers" if babel::header_has_lisp(value) => {
                self.add(CodeKind::HeaderArgument, line);
            }
            "property" if babel::property_has_lisp(value) => {
                self.add(CodeKind::FileHeaderArgument, line)
            }
            "call" => {
                if let Some(call) = self.calls.call_line(line, value) {
                    self.add(CodeKind::HeaderArgument, call);
                }
            }
            "tblfm" => {
                // Each formula is its own piece, so a Calc formula may be added beside a Lisp one.
                let formulas =
                    value.split("::").filter(|formula| tables::formula_has_lisp(formula));
                formulas.for_each(|formula| self.add(CodeKind::Formula, formula.trim()));
            }
            "orgtbl" if tables::radio_has_lisp(value) => self.add(CodeKind::Formula, line),
            "macro" => {
                let body = value.split_once(BLANKS).map_or("", |(_, body)| body);
                if EVAL.is_match(body.trim_start()) || WRITES_BABEL.is_match(body) {
                    self.add(CodeKind::Macro, line);
                }
            }
            "link" if value.contains("%(") => self.add(CodeKind::LinkFunction, line),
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
        match options.split_ascii_whitespace().next() {
            Some("example" | "export") => {}
            Some("src") => self.import(Import::Source, name),
            _ if name != target || options.contains(":lines") => self.import(Import::Part, name),
            _ => self.import(Import::Whole, name),
        }
        // The options become the first line of the block that holds the file.
        if babel::header_has_lisp(options) {
            self.add(CodeKind::HeaderArgument, line);
        }
    }

    fn sexp_stamps(&mut self, line: &'a str) {
        let mut done = 0;
        for (at, _) in line.match_indices("<%%(") {
            if at < done {
                continue;
            }
            // An unclosed date counts too, since Org may find its `>` on a later line.
            let close = line[at..].find('>').map(|close| at + close);
            done = close.unwrap_or(line.len());
            let stamp = &line[at..close.map_or(done, |close| close + 1)];
            let is_plain = !line.starts_with(':') && !has_planning_word(line);
            if stamp[1..].contains('<') {
                // The piece keeps its leading `<%%`, so it cannot be mistaken for a harmless date.
                self.add(CodeKind::Date, stamp);
            } else if !(is_plain && is_marked_up(self.text, stamp)) {
                self.add(CodeKind::Date, &line[at + 3..done]);
            }
        }
    }

    fn noweb(&mut self, line: &'a str) {
        if line.contains("<<") {
            babel::noweb_calls_with_lisp(line).for_each(|call| self.add(CodeKind::NowebCall, call));
        }
    }
}

/// The first three letters of the kind of the verbatim `block`, which tell the kinds apart.
fn block_kind(block: &str) -> &str {
    let start = memchr::memchr(b'_', block.as_bytes()).map_or(0, |at| at + 1);
    block.get(start..start + 3).unwrap_or_default()
}

/// Whether `line` may be a planning line, where `=verbatim=` markup does not protect a date.
fn has_planning_word(line: &str) -> bool {
    let words = ["SCHEDULED:", "DEADLINE:", "CLOSED:", "CLOCK:"];
    words.iter().any(|word| begins_with(line, word))
}
