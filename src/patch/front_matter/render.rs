//! Writing values as YAML that every reader takes for the same value.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// Text that YAML 1.1 or 1.2 would read as another type. A date is left to be one.
static TYPED: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"null|true|false|yes|no|on|off|y|n|~|=|<<|[-+]?\.(?:inf|nan)";
    let numbers = r"[-+]?(?:0[xob][0-9a-f_]+|[0-9_.][0-9_.:]*(?:e[-+]?[0-9]+)?)";
    Regex::new(&format!("(?i-u)^(?:{words}|{numbers})$")).expect("a valid pattern")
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

/// `text` within the `quote` that its predecessor had, or within double quotes if it needs any.
pub(super) fn string(text: &str, quote: Option<char>, in_flow: bool) -> String {
    match quote {
        None if is_plain(text, in_flow) => text.into(),
        Some('\'') if !text.contains(needs_escape) => format!("'{}'", text.replace('\'', "''")),
        _ => {
            // JSON's escapes are YAML's too, but it leaves a few characters bare that YAML may not.
            let escape = |c: char| {
                if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }
            };
            Value::from(text).to_string().chars().map(escape).collect()
        }
    }
}

/// `value` on one line. Null is nothing, where that is allowed.
pub(super) fn inline(value: &Value, quote: Option<char>, in_flow: bool) -> String {
    let inner = |value: &Value| inline(value, quote, true);
    match value {
        Value::Null if !in_flow => String::new(),
        Value::String(text) => string(text, quote, in_flow),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inner).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                format!("{}: {}", string(key, quote, true), inner(value))
            };
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// What follows a key's colon or an item's dash that is at column `indent`. Lists are
/// written as Obsidian writes them, an item a line.
pub(super) fn after_mark(value: &Value, indent: usize) -> String {
    let margin = " ".repeat(indent + 2);
    match value {
        Value::Array(items) if !items.is_empty() => items
            .iter()
            .map(|value| format!("\n{margin}{}", item(value, None, indent + 2)))
            .collect(),
        Value::Object(fields) if !fields.is_empty() => fields
            .iter()
            .map(|(key, value)| format!("\n{margin}{}", field(key, value, indent + 2)))
            .collect(),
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
