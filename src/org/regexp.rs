//! Translating the Emacs regular expressions in Org's settings for the `regex` crate, which runs
//! them in linear time.

use regex::{Regex, RegexBuilder};

use crate::error::{Result, ensure_at_most, invalid};

const COMPILED_BYTES: usize = 1 << 20;
/// The source is limited too, because a note can supply a pattern, and a long one is slow to parse.
const SOURCE_BYTES: usize = 2_000;

/// Compiles an Emacs pattern. Back references, categories and most syntax classes are refused.
pub fn compile(emacs: &str, fold_case: bool) -> Result<Regex> {
    let what = "A regular expression in an Org setting may have";
    ensure_at_most(emacs.len(), what, SOURCE_BYTES, "bytes")?;
    let compiled = translate(emacs).and_then(|pattern| {
        let mut builder = RegexBuilder::new(&pattern);
        builder.multi_line(true).case_insensitive(fold_case).size_limit(COMPILED_BYTES).build().ok()
    });
    let message =
        || format!("An Org setting has the regular expression {emacs}, which only Emacs can run");
    compiled.ok_or_else(|| invalid(message()))
}

fn translate(emacs: &str) -> Option<String> {
    let (mut out, mut chars) = (String::new(), emacs.chars());
    while let Some(c) = chars.next() {
        match c {
            '(' | ')' | '|' | '{' | '}' => out.extend(['\\', c]),
            '[' => chars = set(chars.as_str(), &mut out)?.chars(),
            '\\' => match chars.next()? {
                c @ ('(' | ')' | '|' | '{' | '}') => out.push(c),
                c @ ('<' | '>' | 'b' | 'B' | 'w' | 'W') => out.extend(['\\', c]),
                '_' => out.extend(['\\', chars.next()?]),
                '`' => out.push_str(r"\A"),
                '\'' => out.push_str(r"\z"),
                c @ ('s' | 'S') if matches!(chars.next()?, '-' | ' ') => out.extend(['\\', c]),
                's' | 'S' | 'c' | 'C' | '=' | '1'..='9' => return None,
                c => out.push_str(&regex::escape(c.encode_utf8(&mut [0; 4]))),
            },
            c => out.push(c),
        }
    }
    Some(out)
}

/// Translates a character set into `out`, and returns the text after it. `text` begins after the
/// `[`.
fn set<'a>(text: &'a str, out: &mut String) -> Option<&'a str> {
    let inside = text.strip_prefix('^').unwrap_or(text);
    out.push_str(if inside.len() < text.len() { "[^" } else { "[" });
    let mut rest = inside;
    loop {
        let c = rest.chars().next()?;
        let len = if rest.starts_with("[:") { rest.find(":]")? + 2 } else { c.len_utf8() };
        match &rest[..len] {
            "]" if rest.len() < inside.len() => {
                out.push(']');
                return Some(&rest[1..]);
            }
            "[:alpha:]" => out.push_str(r"\p{L}"),
            "[:alnum:]" => out.push_str(r"\p{L}\p{N}"),
            "[" | "]" | "\\" | "&" | "~" => out.extend(['\\', c]),
            part => out.push_str(part),
        }
        rest = &rest[len..];
    }
}
