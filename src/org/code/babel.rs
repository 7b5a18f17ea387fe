//! Whether Babel evaluates Lisp in header arguments, or in the arguments of a call.
//!
//! Babel splits such text several times, by rules that disagree about strings and brackets. So any
//! text in which a Lisp form may begin counts as Lisp, unless all of it fits a small grammar of
//! literals that every version of Org reads in the same way.

use crate::text::{BLANKS, LazyRegex, lazy_regex, strip_prefix_ignore_case};

/// A parenthesis, backquote or quote where a value may begin.
static MAY_BEGIN_FORM: LazyRegex = lazy_regex!(r"(?:^|[\s=(,\[])[(`']");

/// Literals that Babel reads or evaluates a second time, and quoted functions, which it calls.
static EVALUATED_LITERAL: LazyRegex = lazy_regex!(concat!(
    r#":(?:var|post|stdin)\s+["']|:(?:results|exports)\s+'"#,
    r"|'\([^!-~]*(?:lambda|closure|[#;]|\.[^0-9]|[a-z]*\\)",
));

const NAME: &str = r#"[^\s()\[\]"'`=,\\]+"#;
const WORD: &str = r#"[^\s()\[\]"'`]+"#;
const STRING: &str = r#""(?:[^"\\]|\\+[^\\])*""#;
/// An index, a vector or a call's own header, with nothing in it that could be a form.
const BRACKETS: &str = r#"\[[^()\[\]"'`]*\]"#;

/// A quoted list, up to four deep, that has none of the characters in `except`.
fn list(except: &str) -> String {
    let atom = format!(r"[^()\[\]{except}]");
    let innermost = format!(r"\({atom}*\)");
    format!("'{}", (1..4).fold(innermost, |inner, _| format!(r"\((?:{atom}|{inner})*\)")))
}

/// The pattern for a call's arguments. An unnamed one must have no `=`, or Babel would split it.
fn arguments() -> String {
    let value = |except: &str| {
        let plain = format!(r#"[^"\\()\[\]{except}]"#);
        format!(r#"(?:"(?:{plain}|\({plain}*\))*"|{}|{NAME}(?:{BRACKETS})?)"#, list(except))
    };
    let argument = format!(r"[ \t]*(?:{NAME}[ \t]*=[ \t]*{}|{})[ \t]*", value(""), value("="));
    format!("(?:{argument}(?:,{argument})*)?")
}

/// The pattern for a reference: the name of a block or table, with optional arguments and index.
fn reference() -> String {
    format!(r"{NAME}(?:{BRACKETS})?(?:\({}\)(?:{BRACKETS})?)?", arguments())
}

static LITERAL_ARGUMENTS: LazyRegex = lazy_regex!(format!("^{}$", arguments()));
static LITERAL_REFERENCE: LazyRegex = lazy_regex!(format!("^{}$", reference()));
static LITERAL_HEADER: LazyRegex = lazy_regex!({
    let (list, reference) = (list(""), reference());
    let variable =
        format!(r"{NAME}[ \t]*=[ \t]*(?:{STRING}|{list}|'{NAME}|'?{BRACKETS}|{reference}),?");
    let argument = format!(
        r":var(?:[ \t]+{variable})+|:post[ \t]+{reference}|:{NAME}[ \t]+(?:{STRING}|{list})|:{NAME}(?:[ \t]+{WORD})*"
    );
    // After a literal only a new key may follow, or Babel would join the two.
    format!(r"^(?:{NAME}[ \t]+)*(?:{argument})(?:[ \t]+(?:{argument}))*$")
});

fn has_lisp(text: &str, literal: &LazyRegex) -> bool {
    text.contains(['(', '`', '\'', '"'])
        && (EVALUATED_LITERAL.is_match(text)
            || (MAY_BEGIN_FORM.is_match(text) && !literal.is_match(text)))
}

/// Whether there is Lisp in `header`, which may begin with a language and switches.
pub(super) fn header_has_lisp(header: &str) -> bool {
    has_lisp(header.trim_matches(BLANKS), &LITERAL_HEADER)
}

/// Whether `property`, a name followed by a value, sets header arguments with Lisp in them.
pub(super) fn property_has_lisp(property: &str) -> bool {
    let Some((name, value)) = property.split_once(BLANKS) else { return false };
    if strip_prefix_ignore_case(name, "header-args").is_none() {
        return false;
    }
    // Org joins a `+` value to those before it, which may have left a string or an assignment open.
    let value = value.trim_start_matches(BLANKS);
    let continues = name.trim_end_matches(':').ends_with('+')
        && (value.starts_with(['"', '='])
            || (value.contains('"') && MAY_BEGIN_FORM.is_match(value)));
    continues || header_has_lisp(value)
}

/// Whether there is Lisp in a call's `arguments`, or in the `headers` before and after them.
pub(super) fn call_has_lisp(headers: [Option<&str>; 2], arguments: Option<&str>) -> bool {
    headers.into_iter().flatten().any(header_has_lisp)
        || arguments.is_some_and(|arguments| has_lisp(arguments, &LITERAL_ARGUMENTS))
}

/// The `<<name(…)>>` references on `line` that have Lisp in them.
pub(super) fn noweb_calls_with_lisp(line: &str) -> impl Iterator<Item = &str> {
    static REFERENCE: LazyRegex = lazy_regex!(r"<<[^ \t](?:.*?[^ \t])?>>");
    // The line is cut at its last `>>`, so that an unclosed `<<` never causes a search to its end.
    let line = &line[..line.rfind(">>").map_or(0, |at| at + 2)];
    REFERENCE.find_iter(line).map(|found| found.as_str()).filter(|reference| {
        // Keep one `<`, so that a leading parenthesis is read as part of the name, as Org reads it.
        let call = &reference[1..reference.len() - 2];
        call.ends_with([')', ']']) && has_lisp(call, &LITERAL_REFERENCE)
    })
}
