//! Whether Org evaluates Lisp for a table. The Lisp may be in its formulas, in its cells, in the
//! first line of the dynamic block that writes it, or in the `#+orgtbl:` line that sends it.

use crate::text::{BLANKS, LazyRegex, lazy_regex};

/// Calc reads `a#b` as the Lisp symbol `a-b`, and calls a function of that name.
const LISP_NAME: &str = "[a-zA-Z][a-zA-Z0-9]*#[a-zA-Z0-9#]";

const LISP_FORMULA: &str = r"=[ \t]*'[($]";

pub(super) fn formula_has_lisp(formula: &str) -> bool {
    static LISP: LazyRegex = lazy_regex!(format!("{LISP_FORMULA}|{LISP_NAME}"));
    LISP.is_match(formula)
}

/// Cells often hold links with a `#`, so a Lisp name counts only if it is called or is an argument.
fn cell_has_lisp(cell: &str) -> bool {
    static LISP: LazyRegex = lazy_regex!(format!(r"{LISP_FORMULA}|{LISP_NAME}+[ \t)]*[(,]"));
    LISP.is_match(cell)
}

/// How the formulas of a section use the cells of its tables.
pub(super) struct Cells {
    /// There is a formula, so Calc may read the cells.
    by_calc: bool,
    /// There is a Lisp formula with the `L` flag, which pastes cells into its code.
    by_lisp: bool,
}

impl Cells {
    pub(super) fn new(section: &str) -> Self {
        static FORMULA: LazyRegex = lazy_regex!(r"(?i-u:#\+tblfm:)|:formula +\x22");
        static PASTES: LazyRegex = lazy_regex!(r"'\(.*;[^:\n]*L");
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

/// Whether updating a dynamic block calls a function that the note chooses. `line` is the block's
/// name and parameters.
pub(super) fn block_has_lisp(line: &str) -> bool {
    /// Matches a formatter, a key disguised by an escape or a label, and text that the block would
    /// write into the note.
    static LISP: LazyRegex = lazy_regex!(
        r#":formatter|\\:|:[a-z]*\\|#[0-9]+#|:formula\s*"[^"]*\\|:header\s*"(?:[^"\\]|\\n)*(?:\(|\\[^n])"#
    );
    static PLAIN_SCOPE: LazyRegex = lazy_regex!(
        r#":scope +(?:(?:nil|subtree|tree[0-9]*|(?:file|agenda)(?:-with-archives)?)(?: |$)|\(? *")"#
    );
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
    static PLAIN: LazyRegex = lazy_regex!(
        r#"^(?i-u:send) +[^ \t]+ +orgtbl-to-[a-z]+(?: +:[a-z-]+ +(?:t|nil|[0-9]+|\([0-9 ]*\)|"(?:[^"\\]|\\.)*"))*$"#
    );
    value.get(..4).is_some_and(|word| word.eq_ignore_ascii_case("send")) && !PLAIN.is_match(value)
}
