//! Whether Org evaluates Lisp for a table: in its formulas and cells, or in the
//! line that has it written by a dynamic block or sent elsewhere.

use super::{Pattern, compile};
use crate::text::BLANKS;

/// Calc reads `a#b` as the Lisp symbol `a-b`, and calls a function of that name.
const LISP_NAME: &str = "[a-zA-Z][a-zA-Z0-9]*#[a-zA-Z0-9#]";

const LISP_FORMULA: &str = r"=[ \t]*'[($]";

pub(super) fn formula_has_lisp(formula: &str) -> bool {
    static LISP: Pattern = Pattern::new(|| compile(&format!("{LISP_FORMULA}|{LISP_NAME}")));
    LISP.is_match(formula)
}

/// A cell often holds a link with a `#`, so there the name must be called, or passed to a call.
fn cell_has_lisp(cell: &str) -> bool {
    static LISP: Pattern =
        Pattern::new(|| compile(&format!(r"{LISP_FORMULA}|{LISP_NAME}+[ \t)]*[(,]")));
    LISP.is_match(cell)
}

/// How the formulas of a section take in the cells of its tables.
pub(super) struct Cells {
    /// A formula has Calc read them.
    by_calc: bool,
    /// A Lisp formula with the `L` flag has them pasted into its code.
    by_lisp: bool,
}

impl Cells {
    pub(super) fn new(section: &str) -> Self {
        static FORMULA: Pattern = Pattern::new(|| compile(r"(?i-u:#\+tblfm:)|:formula +\x22"));
        static PASTES: Pattern = Pattern::new(|| compile(r"'\(.*;[^:\n]*L"));
        let by_calc = section.contains('|') && FORMULA.is_match(section);
        Self { by_calc, by_lisp: by_calc && PASTES.is_match(section) }
    }

    /// The cells of `row` that are code.
    pub(super) fn code<'a>(&self, row: &'a str) -> impl Iterator<Item = &'a str> {
        row.split('|').map(|cell| cell.trim_matches(BLANKS)).filter(|cell| {
            let is_formula =
                (cell.starts_with('=') || cell.starts_with(":=")) && !cell.ends_with('=');
            let may_call = cell.contains('(');
            (may_call && self.by_lisp)
                || ((is_formula || (may_call && self.by_calc)) && cell_has_lisp(cell))
        })
    }
}

/// Whether updating the dynamic block with this name and parameters calls a function of the note's choice.
pub(super) fn block_has_lisp(line: &str) -> bool {
    /// A formatter, a key that is disguised by an escape or a label, and text that is written into the note.
    static LISP: Pattern = Pattern::new(|| {
        compile(
            r#":formatter|\\:|:[a-z]*\\|#[0-9]+#|:formula\s*"[^"]*\\|:header\s*"(?:[^"\\]|\\n)*(?:\(|\\[^n])"#,
        )
    });
    static PLAIN_SCOPE: Pattern = Pattern::new(|| {
        compile(
            r#":scope +(?:(?:nil|subtree|tree[0-9]*|(?:file|agenda)(?:-with-archives)?)(?: |$)|\(? *")"#,
        )
    });
    let line = line.trim_matches(BLANKS);
    let (name, parameters) = line.split_once(BLANKS).unwrap_or((line, ""));
    let formula = parameters.split_once(":formula").map_or("", |(_, rest)| rest);
    !["", "clocktable", "columnview"].contains(&name)
        || LISP.is_match(parameters)
        || formula_has_lisp(formula)
        || parameters.matches(":scope").count() > PLAIN_SCOPE.find_iter(parameters).count()
}

/// Whether an `#+orgtbl:` line names a function other than Org's own translators.
pub(super) fn radio_has_lisp(value: &str) -> bool {
    static PLAIN: Pattern = Pattern::new(|| {
        compile(
            r#"^(?i-u:send) +[^ \t]+ +orgtbl-to-[a-z]+(?: +:[a-z-]+ +(?:t|nil|[0-9]+|\([0-9 ]*\)|"(?:[^"\\]|\\.)*"))*$"#,
        )
    });
    value.get(..4).is_some_and(|word| word.eq_ignore_ascii_case("send")) && !PLAIN.is_match(value)
}
