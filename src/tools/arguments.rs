//! Checking a call's arguments against its schema, as clients really send them:
//! in either spelling, with nulls for absent ones, and with other types as strings.

use heck::ToSnakeCase;
use serde_json::{Map, Value};

use crate::error::{Code, Result, invalid};
use crate::text::{clip, near};

/// The size of the largest request, as JSON.
pub const REQUEST_BYTES: usize = 16 << 20;

/// Fails with `LIMIT_EXCEEDED` if a request of `bytes` is too large.
pub fn ensure_request_size(bytes: usize) -> Result<()> {
    if bytes <= REQUEST_BYTES {
        return Ok(());
    }
    let most = REQUEST_BYTES >> 20;
    let message = format!("A request may have up to {most} MB, and this one has {bytes} bytes");
    Err(Code::LimitExceeded.error(message).suggest(["Send the text in several smaller calls"]))
}

/// `value` with the spellings and types of `schema`. `path` names it in errors.
pub fn check(value: Value, schema: &Value, path: &str) -> Result<Value> {
    let Some(kind) = schema["type"].as_str() else { return Ok(value) };
    let value = coerced(value, kind);
    let shown = if path.is_empty() { "The arguments".into() } else { format!("`{path}`") };
    let fits = match kind {
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_u64(),
        "number" => value.is_number(),
        "array" => value.is_array(),
        _ => value.is_object(),
    };
    if !fits {
        let wanted = if kind == "integer" { "whole number, 0 or more" } else { kind };
        let given = value.to_string();
        return Err(invalid(format!("{shown} must be a JSON {wanted}, not {}", clip(&given, 80))));
    }
    if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.contains(&value)) {
        let message = format!("{shown} cannot be {}", clip(&value.to_string(), 80));
        return Err(invalid(message).suggest(choices.iter().filter_map(Value::as_str)));
    }
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => {
            let item = |(index, item)| check(item, &schema["items"], &format!("{path}[{index}]"));
            items.into_iter().enumerate().map(item).collect()
        }
        (Value::Object(given), Some(properties)) => {
            object(given, properties, &schema["required"], path)
        }
        // An object without listed properties has the user's own keys, and its nulls mean something.
        (value, _) => Ok(value),
    }
}

fn coerced(value: Value, kind: &str) -> Value {
    let parsed = |text: &str| serde_json::from_str::<Value>(text).ok();
    match (kind, value) {
        ("string", value @ (Value::Number(_) | Value::Bool(_))) => value.to_string().into(),
        ("string", value) => value,
        ("array", Value::String(text)) => {
            parsed(&text).filter(Value::is_array).unwrap_or_else(|| [text].into_iter().collect())
        }
        ("boolean", Value::String(text)) => parsed(&text.to_lowercase()).unwrap_or(text.into()),
        (_, Value::String(text)) => parsed(&text).unwrap_or(text.into()),
        ("integer", Value::Number(number)) => match number.as_f64() {
            Some(float) if number.is_f64() && float >= 0.0 && float.fract() == 0.0 => {
                (float as u64).into()
            }
            _ => number.into(),
        },
        (_, value) => value,
    }
}

fn object(
    given: Map<String, Value>,
    properties: &Map<String, Value>,
    required: &Value,
    path: &str,
) -> Result<Value> {
    let within =
        |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    let mut checked = Map::new();
    for (key, value) in given {
        let in_other_case = || {
            let wanted = key.to_snake_case();
            properties.iter().find(|(name, _)| name.to_snake_case() == wanted)
        };
        let Some((name, schema)) = properties.get_key_value(&key).or_else(in_other_case) else {
            let known = near::names(&key, properties.keys().map(String::as_str), properties.len());
            return Err(invalid(format!("Unknown argument `{}`", within(&key))).suggest(known));
        };
        if !value.is_null()
            && checked.insert(name.clone(), check(value, schema, &within(name))?).is_some()
        {
            return Err(invalid(format!("`{}` is given twice, in two spellings", within(name))));
        }
    }
    let mut required = required.as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| !checked.contains_key(*name)) {
        Some(name) => Err(invalid(format!("`{}` is required", within(name)))
            .suggest(properties[name]["description"].as_str())),
        None => Ok(checked.into()),
    }
}
