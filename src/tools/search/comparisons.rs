//! Reading `org-query`'s arguments that compare values: `properties` and `sort`.

use serde_json::{Map, Value};

use super::filters::Days;
use crate::editor::settings::Today;
use crate::error::{Result, invalid};
use crate::markdown::front_matter::scalar_text;
use crate::search::order::Sort;
use crate::search::properties::{Bounds, Number, Wanted};
use crate::text::clip;

/// A property's key as queries have it: in upper case, and without the colons of a drawer.
pub fn property_key(name: &str) -> String {
    name.trim().trim_matches(':').to_ascii_uppercase()
}

/// What the `value` of `key` in `properties` asks for.
pub fn wanted(today: &Today, key: &str, value: &Value) -> Result<Wanted> {
    let name = format!("properties.{key}");
    match (value, scalar_text(value)) {
        (Value::Null, _) => Ok(Wanted::Absent),
        (Value::Object(range), _) => bounds(today, &name, range).map(Wanted::Within),
        (_, Some(text)) if text == "*" => Ok(Wanted::Any),
        (_, Some(text)) => Ok(Wanted::Equal(text)),
        (_, None) => Err(invalid(format!("`{name}` must be one value, a range, or null"))),
    }
}

fn bounds(today: &Today, name: &str, range: &Map<String, Value>) -> Result<Bounds> {
    let refusal = |problem: &str| {
        invalid(format!("`{name}` {problem}"))
            .suggest([r#"{"from": 7, "to": 9}"#, r#"{"from": "2031-03-01", "to": "today"}"#])
    };
    if let Some(key) = range.keys().find(|key| *key != "from" && *key != "to") {
        return Err(refusal(&format!("is a range, and cannot have `{}`", clip(key, 80))));
    }
    let [from, to] = ["from", "to"].map(|key| {
        let end = range.get(key).filter(|end| !end.is_null());
        end.map(|end| scalar_text(end).unwrap_or_else(|| end.to_string()))
    });
    // An end that is given may or may not be a number.
    match [&from, &to].map(|end| end.as_deref().map(Number::parse)) {
        [None, None] => Err(refusal("needs `from` or `to`")),
        [Some(Some(_)), Some(None)] | [Some(None), Some(Some(_))] => {
            Err(refusal("must have two numbers or two dates"))
        }
        [Some(None), _] | [_, Some(None)] => {
            Days { from, to }.range(today, name, false).map(Bounds::Days)
        }
        [Some(from), Some(to)] if from > to => {
            Err(refusal("must have the smaller number as `from`"))
        }
        [from, to] => Ok(Bounds::Numbers(
            from.flatten().unwrap_or(Number::MIN)..=to.flatten().unwrap_or(Number::MAX),
        )),
    }
}

pub fn sort(name: &str) -> Result<Sort> {
    let property = name.strip_prefix("property:").map(property_key).filter(|key| !key.is_empty());
    match (name, property) {
        (_, Some(key)) => Ok(Sort::Property(key)),
        ("document", _) => Ok(Sort::Document),
        ("priority", _) => Ok(Sort::Priority),
        ("date", _) => Ok(Sort::Date),
        ("activity", _) => Ok(Sort::Activity),
        ("modified", _) => Ok(Sort::Modified),
        _ => Err(invalid(format!("`sort` cannot be \"{}\"", clip(name, 80))).suggest([
            "document",
            "priority",
            "date",
            "activity",
            "modified",
            "property:NAME",
        ])),
    }
}
