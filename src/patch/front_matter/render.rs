//! Writing values as YAML, in forms that every YAML reader interprets in the same way.

use crate::text::{LazyRegex, lazy_regex};
use serde_json::Value;

/// Text that YAML 1.1 or 1.2 would not read as a string. Dates are not matched, so they stay dates.
static TYPED: LazyRegex = lazy_regex!({
    let words = r"null|true|false|yes|no|on|off|y|n|~|=|<<|[-+]?\.(?:inf|nan)";
    let numbers = r"[-+]?(?:0[xob][0-9a-f_]+|[0-9_.][0-9_.:]*(?:e[-+]?[0-9]+)?)";
    format!("(?i-u)^(?:{words}|{numbers})$")
});

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn is_plain(text: &str, in_flow: bool) -> bool {
    let starts_well = |c: char| !c.is_whitespace() && !"-?:,[]{}#&*!|>'\"%@`".contains(c);
    text.starts_with(starts_well)
        && !text.ends_with(|c: char| c.is_whitespace() || c == ':')
        && ![": ", " #", "..."].iter().any(|mark| text.contains(mark))
        && !text.contains(|c| needs_escape(c) || in_flow && ",[]{}:?".contains(c))
        && !TYPED.is_match(text)
}

/// `text` as a YAML string. `quote` is the quote mark of the value that it replaces or follows,
/// which is kept if possible. Otherwise it gets double quotes, if it needs any.
fn string(text: &str, quote: Option<char>, in_flow: bool) -> String {
    match quote {
        None if is_plain(text, in_flow) => text.into(),
        Some('\'') if !text.contains(needs_escape) => format!("'{}'", text.replace('\'', "''")),
        _ => {
            // JSON's escapes are valid YAML, but YAML needs a few more characters escaped.
            let escape = |c: char| {
                if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }
            };
            Value::from(text).to_string().chars().map(escape).collect()
        }
    }
}

/// `value` on one line. Outside a flow collection, null is written as nothing.
pub(super) fn inline(value: &Value, quote: Option<char>, in_flow: bool) -> String {
    let inner = |value: &Value| inline(value, quote, true);
    match value {
        Value::Null if !in_flow => String::new(),
        Value::String(text) => string(text, quote, in_flow),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inner).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| inline_field(key, value, quote));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// `key: value`, inside a flow mapping.
pub(super) fn inline_field(key: &str, value: &Value, quote: Option<char>) -> String {
    format!("{}: {}", string(key, quote, true), inline(value, quote, true))
}

/// The text that follows a key's colon, or an item's dash, when the key or dash is at column
/// `indent`. Lists have one item on each line, as Obsidian writes them.
pub(super) fn after_mark(value: &Value, indent: usize) -> String {
    let indent = indent + 2;
    let line = |text: String| format!("\n{}{text}", " ".repeat(indent));
    match value {
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(|value| line(item(value, None, indent))).collect()
        }
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().map(|(key, value)| line(field(key, value, indent))).collect()
        }
        Value::Null => String::new(),
        other => format!(" {}", inline(other, None, false)),
    }
}

/// `key: value`, for a key at column `indent`.
pub(super) fn field(key: &str, value: &Value, indent: usize) -> String {
    format!("{}:{}", string(key, None, false), after_mark(value, indent))
}

/// `- value`, for a dash at column `indent`.
pub(super) fn item(value: &Value, quote: Option<char>, indent: usize) -> String {
    let text = match value {
        Value::String(text) => string(text, quote, false),
        other => after_mark(other, indent),
    };
    format!("- {}", text.trim_start_matches([' ', '\n'])).trim_end_matches(' ').into()
}
