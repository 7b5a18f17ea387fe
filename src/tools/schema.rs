//! JSON schemas in the small dialect that every client accepts.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// The schema of a tool's arguments.
pub fn of<A: JsonSchema>() -> Value {
    let generator = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    let mut schema = plain(generator.into_root_schema_for::<A>().to_value());
    if let Some(schema) = schema.as_object_mut() {
        schema.shift_remove("description");
        schema.entry("properties").or_insert(json!({}));
    }
    schema
}

/// Keeps the few keywords that the dialect has. Null is not listed as a type, since it means absent.
fn plain(schema: Value) -> Value {
    let mut out = Map::new();
    let not_null = |value: &&Value| !value.is_null() && *value != "null";
    let kind =
        schema["type"].as_array().map_or(schema.get("type"), |types| types.iter().find(not_null));
    out.extend(kind.map(|kind| ("type".into(), kind.clone())));
    if let Some(values) = schema["enum"].as_array() {
        let values = values.iter().filter(|value| !value.is_null());
        out.insert("enum".into(), values.cloned().collect());
    }
    if let Some(description) = schema["description"].as_str() {
        out.insert("description".into(), description.replace('\n', " ").into());
    }
    out.extend(schema.get("items").map(|items| ("items".into(), plain(items.clone()))));
    if let Some(properties) = schema["properties"].as_object() {
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        // mcp.el takes the first properties for the required ones.
        let mut properties: Vec<_> = properties.iter().collect();
        properties.sort_by_key(|(name, _)| !required.iter().any(|other| other == *name));
        let convert = |(name, value): (&String, &Value)| (name.clone(), plain(value.clone()));
        out.insert("properties".into(), properties.into_iter().map(convert).collect());
        out.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
    }
    out.into()
}
