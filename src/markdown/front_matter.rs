//! Finding a note's YAML front matter, and reading it as JSON values.

use std::ops::Range;

use serde_json::{Map, Value};
use yaml_edit::validator::{Severity, Validator};
use yaml_edit::{CoreScalarType, Mapping, Scalar, ScalarValue, YamlFile, YamlNode};

use crate::error::{Code, Error, Result};
use crate::text::{clip, line_end, lines};

/// The size of the largest front matter that is read or written.
pub const YAML_BYTES: usize = 32 << 10;

/// The range of the YAML between the two `---` lines with which `text` begins, if there are any,
/// and the offset at which the rest of the note starts. That is also below any TOML front matter.
pub fn locate(text: &str) -> (Option<Range<usize>>, usize) {
    let start = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let mut rest = lines(text, start..text.len());
    let first = rest.next().map(|(_, line)| line.trim_ascii_end());
    let closers: &[&str] = match first {
        Some("---") => &["---", "..."],
        Some("+++") => &["+++"],
        _ => return (None, start),
    };
    match rest.find(|(_, line)| closers.contains(&line.trim_ascii_end())) {
        Some((last, _)) => {
            ((first == Some("---")).then(|| line_end(text, start)..last.start), last.end)
        }
        None => (None, start),
    }
}

/// The items of a list. Null counts as an empty list, and any other value as a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        _ => std::slice::from_ref(value),
    }
}

/// A string, number or boolean as text.
pub fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn broken(yaml: &str, offset: usize, problem: &str) -> Error {
    // The opening `---` is line 1.
    let line = memchr::memchr_iter(b'\n', &yaml.as_bytes()[..offset.min(yaml.len())]).count() + 2;
    let problem = clip(problem.lines().next().unwrap_or_default(), 200);
    Code::FrontmatterError
        .error(format!("The front matter is not valid YAML at line {line}: {problem}"))
        .suggest(["Ask the user to mend it; the rest of the note can still be patched"])
}

pub fn is_toml() -> Error {
    Code::FrontmatterError
        .error("The front matter is TOML, and only YAML can be read or changed")
        .suggest(["Ask the user to change it; the rest of the note can still be patched"])
}

pub fn too_large() -> Error {
    Code::LimitExceeded.error(format!("Front matter may have up to {} KB", YAML_BYTES >> 10))
}

/// The syntax tree of `yaml`, or `None` if it has only comments and blank lines.
pub fn tree(yaml: &str) -> Result<Option<Mapping>> {
    if yaml.len() > YAML_BYTES {
        return Err(too_large());
    }
    let parsed = YamlFile::parse(yaml);
    if let Some(error) = parsed.positioned_errors().first() {
        return Err(broken(yaml, error.range.start as usize, &error.message));
    }
    let file = parsed.tree();
    if yaml.lines().map(str::trim_ascii).all(|line| line.is_empty() || line.starts_with('#')) {
        return Ok(None);
    }
    let documents: Vec<_> = file.documents().collect();
    let ([document], Some(mapping)) =
        (&documents[..], file.document().and_then(|d| d.as_mapping()))
    else {
        return Err(broken(yaml, 0, "it is not a list of `key: value` fields"));
    };
    let violations = Validator::new().validate(document);
    if let Some(error) = violations.iter().find(|found| found.severity == Severity::Error) {
        let offset = error.text_range.map_or(0, |range| range.start as usize);
        return Err(broken(yaml, offset, &error.message));
    }
    Ok(Some(mapping))
}

/// The fields of `yaml`. Dates are strings, and an alias is not followed.
pub fn read(yaml: &str) -> Result<Map<String, Value>> {
    Ok(tree(yaml)?.as_ref().map(fields).unwrap_or_default())
}

pub fn fields(mapping: &Mapping) -> Map<String, Value> {
    mapping.iter().map(|(key, value)| (key_text(&key), value_of(&value))).collect()
}

/// The name by which callers know `key`, whatever its type.
pub fn key_text(key: &YamlNode) -> String {
    key.as_scalar().map_or_else(|| key.to_string(), Scalar::as_string)
}

/// `node` as JSON. The parser refuses deep nesting, which bounds this recursion.
pub fn value_of(node: &YamlNode) -> Value {
    match node {
        YamlNode::Scalar(scalar) => scalar_value(scalar),
        YamlNode::Mapping(mapping) => fields(mapping).into(),
        YamlNode::Sequence(sequence) => sequence.values().map(|item| value_of(&item)).collect(),
        YamlNode::Alias(_) | YamlNode::TaggedNode(_) => node.to_string().trim().into(),
    }
}

fn scalar_value(scalar: &Scalar) -> Value {
    let text = scalar.as_string();
    if scalar.is_quoted() || scalar.is_block() {
        return text.into();
    }
    let typed = match ScalarValue::classify_plain(&text) {
        CoreScalarType::Null => Some(Value::Null),
        CoreScalarType::Boolean => scalar.as_bool().map(Value::from),
        CoreScalarType::Integer | CoreScalarType::Float => text.parse().ok(),
        CoreScalarType::String => None,
    };
    typed.unwrap_or(text.into())
}
