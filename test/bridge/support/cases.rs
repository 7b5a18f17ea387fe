//! Tests as text: the files before, one call, and the files after or the refusal.
//!
//! | Key | Meaning |
//! |---|---|
//! | `files` | name → text, written to the allowed folder, `$DIR`, in `encoding` (`latin-1`, or UTF-8) |
//! | `init` | the user's Lisp |
//! | `tool`, `arguments` | the call |
//! | `error` | the code that it fails with; without this key it succeeds |
//! | `message` | text that the reply holds |
//! | `result` | part of the result; lists match item by item |
//! | `after`, `after_matches` | name → exact text, or a pattern. No other file changes or appears |

use serde_json::Value;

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
    let entries = |key: &str| case[key].as_object().cloned().unwrap_or_default();
    std::fs::remove_dir_all(&notes.dir).unwrap();
    std::fs::create_dir(&notes.dir).unwrap();
    entries("files").iter().for_each(|(name, text)| notes.write(name, encode(text)));
    let mut expected = notes.snapshot();

    let reply = client.call(case["tool"].as_str().unwrap(), case["arguments"].clone());
    let quoted = case["message"].as_str().map(|message| Value::from(message).to_string());
    let says = quoted.is_none_or(|quoted| reply.to_string().contains(&quoted[1..quoted.len() - 1]));
    if code(&reply) != case["error"].as_str().unwrap_or_default()
        || !says
        || !case.get("result").is_none_or(|part| holds(&reply, part))
    {
        return Err(format!("the reply was {reply}"));
    }
    let mut found = notes.snapshot();
    expected.extend(entries("after").iter().map(|(name, text)| (name.clone(), encode(text))));
    for (name, pattern) in entries("after_matches") {
        expected.remove(&name);
        let text = String::from_utf8(found.remove(&name).unwrap_or_default()).unwrap();
        if !regex::Regex::new(&pattern.as_str().unwrap().replace("\\Z", "\\z"))
            .unwrap()
            .is_match(&text)
        {
            return Err(format!("{name} is {text:?}"));
        }
    }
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
