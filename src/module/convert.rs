//! JSON values as Lisp data and back, in the shapes that [`crate::editor`] describes.

use emacs::{Env, IntoLisp, Result, Value as Lisp, Vector};
use serde_json::{Map, Value};

use crate::editor::{FROM_UNICODE, TO_UNICODE};

emacs::use_symbols! { cons integer float string symbol vector }
emacs::use_functions! { keywordp symbol_name vconcat }

pub fn to_lisp<'e>(env: &'e Env, value: &Value) -> Result<Lisp<'e>> {
    match value {
        Value::Null => ().into_lisp(env),
        Value::Bool(flag) => flag.into_lisp(env),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into_lisp(env),
            None => number.as_f64().into_lisp(env),
        },
        Value::String(text) if crate::text::has_stand_ins(text) => env.call(FROM_UNICODE, (text,)),
        Value::String(text) => text.into_lisp(env),
        Value::Array(items) => {
            env.list(&items.iter().map(|item| to_lisp(env, item)).collect::<Result<Vec<_>>>()?)
        }
        Value::Object(fields) => {
            let mut plist = Vec::with_capacity(2 * fields.len());
            for (key, value) in fields {
                plist.extend([
                    env.intern(&format!(":{}", key.replace('_', "-")))?,
                    to_lisp(env, value)?,
                ]);
            }
            env.list(&plist)
        }
    }
}

pub fn from_lisp(value: Lisp) -> Result<Value> {
    if !value.is_not_nil() {
        return Ok(Value::Null);
    }
    let env = value.env;
    let kind = env.type_of(value)?;
    Ok(if kind == *string {
        text(value)?.into()
    } else if kind == *integer {
        value.into_rust::<i64>()?.into()
    } else if kind == *float {
        value.into_rust::<f64>()?.into()
    } else if kind == *symbol {
        match name(value)?.as_str() {
            "t" => true.into(),
            ":false" => false.into(),
            other => other.into(),
        }
    } else if kind == *cons && env.call(keywordp, [value.car::<Lisp>()?])?.is_not_nil() {
        let mut fields = Map::new();
        for pair in elements(value)?.chunks_exact(2).filter(|pair| pair[1].is_not_nil()) {
            fields.insert(name(pair[0])?[1..].replace('-', "_"), from_lisp(pair[1])?);
        }
        fields.into()
    } else if kind == *cons || kind == *vector {
        elements(value)?.into_iter().map(from_lisp).collect::<Result<_>>()?
    } else {
        // A buffer or a marker that a function happens to return means only that it is not nil.
        true.into()
    })
}

fn elements(sequence: Lisp) -> Result<Vec<Lisp>> {
    Ok(sequence.env.call(vconcat, [sequence])?.into_rust::<Vector>()?.into_iter().collect())
}

fn name(value: Lisp) -> Result<String> {
    value.env.call(symbol_name, [value])?.into_rust()
}

/// A string, with a stand-in for each character that Unicode lacks, so that positions hold.
fn text(value: Lisp) -> Result<String> {
    value.into_rust().or_else(|_| value.env.call(TO_UNICODE, [value])?.into_rust())
}
