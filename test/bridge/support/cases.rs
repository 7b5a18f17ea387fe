//! Tests as text: the files before, one call, and the files after or the refusal.
//!
//! | Key | Meaning |
//! |---|---|
//! | `files` | name → text, written to the allowed folder, `$DIR`, in `encoding` (`latin-1`, or UTF-8) |
//! | `init` | the user's Lisp |
//! | `steps` | what happens first: calls that succeed, or `files` rewritten from outside |
//! | `tool`, `arguments` | the call. `@N.key.0.key` stands for that part of step N's result |
//! | `error` | the code that it fails with; without this key it succeeds |
//! | `or_error` | a code that it may fail with instead, changing nothing |
//! | `message`, `without` | a text, or a list of texts, that the reply holds; that it does not |
//! | `result` | part of the result; lists match item by item |
//! | `after`, `after_matches` | name → exact text (null if it is gone), or a pattern. No other file changes or appears |
//!
//! A change that succeeds is then undone, which must bring back every byte.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Client, Notes, ROOT, code};

/// Runs every case in `test/cases/NAME`, and reports all that fail.
pub fn run_file(name: &str) {
    run(std::fs::read_to_string(format!("{ROOT}/test/cases/{name}")).unwrap().parse().unwrap());
}

/// Runs a JSON array of cases. Those without `init` share one Emacs, as a user's calls do.
pub fn run(cases: Value) {
    let notes = Notes::new(&[]);
    let mut shared = notes.client();
    let cases: Vec<Value> =
        serde_json::from_str(&cases.to_string().replace("$DIR", notes.dir.to_str().unwrap()))
            .unwrap();
    assert!(!cases.is_empty());
    let mut failures = Vec::new();
    for case in cases {
        let mut own = case["init"].as_str().map(|init| notes.client_with(init));
        if let Err(problem) = check(&notes, own.as_mut().unwrap_or(&mut shared), &case) {
            failures.push(format!("{}: {problem}", case["name"]));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

fn check(notes: &Notes, client: &mut Client, case: &Value) -> Result<(), String> {
    let encode = |text: &Value| -> Vec<u8> {
        let text = text.as_str().unwrap();
        if case["encoding"] == "latin-1" {
            text.chars().map(|c| u8::try_from(c).unwrap()).collect()
        } else {
            text.into()
        }
    };
    let write_files = |step: &Value| {
        entries(&step["files"]).for_each(|(name, text)| notes.write(name, encode(text)));
    };
    std::fs::remove_dir_all(&notes.dir).unwrap();
    std::fs::create_dir(&notes.dir).unwrap();
    write_files(case);
    let mut results = Vec::new();
    for step in case["steps"].as_array().into_iter().flatten() {
        write_files(step);
        let result = step.get("tool").map_or(Value::Null, |_| call(client, step, &results));
        if !code(&result).is_empty() {
            return Err(format!("step {} gave {result}", results.len()));
        }
        results.push(result);
    }
    let before = notes.snapshot();

    let reply = call(client, case, &results);
    let refused = case["or_error"] == code(&reply);
    let says = |text: &str| {
        let quoted = Value::from(text).to_string();
        reply.to_string().contains(&quoted[1..quoted.len() - 1])
    };
    let as_expected = code(&reply) == case["error"].as_str().unwrap_or_default()
        && texts(&case["message"]).all(says)
        && case.get("result").is_none_or(|part| holds(&reply, part));
    if !(as_expected || refused) || texts(&case["without"]).any(says) {
        return Err(format!("the reply was {reply}"));
    }
    if refused {
        return same_files(&notes.snapshot(), &before);
    }

    let (mut found, mut expected) = (notes.snapshot(), before.clone());
    for (name, text) in entries(&case["after"]) {
        if text.is_null() {
            expected.remove(name);
        } else {
            expected.insert(name.clone(), encode(text));
        }
    }
    for (name, pattern) in entries(&case["after_matches"]) {
        expected.remove(name);
        let text = String::from_utf8(found.remove(name).unwrap_or_default()).unwrap();
        if !regex::Regex::new(&pattern.as_str().unwrap().replace("\\Z", "\\z"))
            .unwrap()
            .is_match(&text)
        {
            return Err(format!("{name} is {text:?}"));
        }
    }
    same_files(&found, &expected)?;

    let Some(change) = reply["change"].as_str() else { return Ok(()) };
    let undone = client.call("org-undo", json!({"change": change}));
    same_files(&notes.snapshot(), &before)
        .map_err(|files| format!("undo gave {undone}, and {files}"))
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The strings in a value that is one string, a list of them, or absent.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

/// Makes the call that a case or a step describes, given the `results` of the steps before it.
fn call(client: &mut Client, step: &Value, results: &[Value]) -> Value {
    let mut arguments = step["arguments"].clone();
    fill_references(&mut arguments, results);
    client.call(step["tool"].as_str().unwrap(), arguments)
}

fn fill_references(value: &mut Value, results: &[Value]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill_references(item, results)),
        Value::Object(map) => map.values_mut().for_each(|item| fill_references(item, results)),
        Value::String(text) => {
            if let Some((step, path)) = text.strip_prefix('@').and_then(|rest| rest.split_once('.'))
                && let Ok(step) = step.parse::<usize>()
            {
                // A missing part fails the call, where null would count as an absent argument.
                let part = results[step].pointer(&format!("/{}", path.replace('.', "/")));
                *value = part.cloned().unwrap_or_else(|| json!({"no such result": text}));
            }
        }
        _ => {}
    }
}

fn same_files(
    found: &BTreeMap<String, Vec<u8>>,
    expected: &BTreeMap<String, Vec<u8>>,
) -> Result<(), String> {
    if found != expected {
        let shown: Vec<_> =
            found.iter().map(|(name, bytes)| (name, String::from_utf8_lossy(bytes))).collect();
        return Err(format!("the files are {shown:?}"));
    }
    Ok(())
}

/// Whether `whole` has everything in `part`.
pub fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| holds(whole, part)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len()
                && whole.iter().zip(part).all(|(whole, part)| holds(whole, part))
        }
        _ => whole == part,
    }
}
