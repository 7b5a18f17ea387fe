//! A case is a test written as text: the files before, one call, and the files after or the refusal.
//!
//! This module reads the TOML files in `test/cases`, and checks one case. The keys of a case are
//! described under "Cases" in `docs/contributing.org`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{Client, Notes, ROOT, code, holds};

/// TOML has no null, so a case writes this string in its place.
const NULL: &str = "$NULL";

/// The text of each file, by its name in the notes folder.
type Files = BTreeMap<String, String>;

/// The bytes of each file, as [`Notes::snapshot`] returns them.
type Snapshot = BTreeMap<String, Vec<u8>>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    name: String,
    pub init: Option<String>,
    #[serde(default)]
    pub flags: Vec<String>,
    #[serde(default)]
    encoding: Encoding,
    #[serde(default)]
    before: Files,
    #[serde(default)]
    steps: Vec<Step>,
    tool: String,
    arguments: Json,
    error: Option<String>,
    or_error: Option<String>,
    #[serde(default)]
    message: Texts,
    #[serde(default)]
    without: Texts,
    result: Option<Json>,
    #[serde(default)]
    after: Files,
    #[serde(default)]
    after_matches: Files,
}

/// Something that happens before the call under test. Files are written before the tool is called.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    #[serde(default)]
    files: Files,
    tool: Option<String>,
    arguments: Option<Json>,
}

#[derive(Debug, Default, Deserialize)]
enum Encoding {
    #[default]
    #[serde(rename = "utf-8")]
    Utf8,
    #[serde(rename = "latin-1")]
    Latin1,
}

/// One text, or a list of them.
#[derive(Debug, Default)]
struct Texts(Vec<String>);

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(vec![text])),
            list => serde_json::from_value(list).map(Self).map_err(serde::de::Error::custom),
        }
    }
}

/// A TOML value as JSON, with null in place of each [`NULL`].
#[derive(Debug)]
struct Json(Value);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut value = Value::deserialize(deserializer)?;
        replace_strings(&mut value, &|text| (text == NULL).then_some(Value::Null));
        Ok(Self(value))
    }
}

/// A file in `test/cases`.
pub struct CaseFile {
    /// The start of its tests' names, such as `cases::tasks::clock` for `tasks/clock.toml`.
    pub name: String,
    pub text: String,
}

/// Returns every file of cases, sorted by path.
pub fn files() -> Vec<CaseFile> {
    let root = Path::new(ROOT).join("test");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root.join("cases")).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if let Some(stem) =
            path.strip_prefix(&root).unwrap().to_str().unwrap().strip_suffix(".toml")
        {
            let text = std::fs::read_to_string(&path).unwrap();
            files.push(CaseFile { name: stem.replace('/', "::"), text });
        }
    }
    files
}

/// Reads the cases in the text of a file, or says what is wrong with it.
pub fn parse(text: &str) -> Result<Vec<Case>, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Document {
        case: Vec<Case>,
    }

    let cases = toml::from_str::<Document>(text).map_err(|error| error.to_string())?.case;
    let mut names = BTreeSet::new();
    for case in &cases {
        if !names.insert(case.test_name()) {
            return Err(format!("two cases have the name {}", case.test_name()));
        }
        if case.steps.iter().any(|step| step.tool.is_some() != step.arguments.is_some()) {
            return Err(format!("a step of {:?} needs both `tool` and `arguments`", case.name));
        }
    }
    Ok(cases)
}

impl Case {
    /// Returns the words of the case's name in lower case, joined by underscores.
    pub fn test_name(&self) -> String {
        let name = self.name.to_lowercase().replace('\'', "");
        let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join("_")
    }

    /// Empties the notes folder, runs the case in it, and undoes the change if one was made.
    pub fn check(&self, notes: &Notes, client: &mut Client) -> Result<(), String> {
        std::fs::remove_dir_all(&notes.dir).unwrap();
        std::fs::create_dir(&notes.dir).unwrap();
        self.write(notes, &self.before);
        let results = self.run_steps(notes, client)?;
        let before = notes.snapshot();

        let reply = call(client, &self.tool, &self.arguments, &results);
        let refused = self.or_error.as_deref() == Some(code(&reply));
        let says_too_much = self.without.0.iter().any(|text| says(&reply, text));
        if says_too_much || !(refused || self.expects(&reply)) {
            return Err(format!("the reply was {reply}"));
        }
        if refused {
            return same_files(&notes.snapshot(), &before);
        }
        self.check_files(notes.snapshot(), &before)?;

        let Some(change) = reply["change"].as_str() else { return Ok(()) };
        let undone = client.call("org-undo", json!({"change": change}));
        same_files(&notes.snapshot(), &before)
            .map_err(|files| format!("undo gave {undone}, and {files}"))
    }

    /// Returns the result of each step, which is null for a step that only writes files.
    fn run_steps(&self, notes: &Notes, client: &mut Client) -> Result<Vec<Value>, String> {
        let mut results = Vec::new();
        for step in &self.steps {
            self.write(notes, &step.files);
            let result = match (&step.tool, &step.arguments) {
                (Some(tool), Some(arguments)) => call(client, tool, arguments, &results),
                _ => Value::Null,
            };
            if !code(&result).is_empty() {
                return Err(format!("step {} gave {result}", results.len()));
            }
            results.push(result);
        }
        Ok(results)
    }

    fn expects(&self, reply: &Value) -> bool {
        code(reply) == self.error.as_deref().unwrap_or_default()
            && self.message.0.iter().all(|text| says(reply, text))
            && self.result.as_ref().is_none_or(|part| holds(reply, &part.0))
    }

    /// Checks the files that the case names, and that all others are as they were `before` the call.
    fn check_files(&self, mut found: Snapshot, before: &Snapshot) -> Result<(), String> {
        let mut expected = before.clone();
        for (name, text) in &self.after {
            if text == NULL {
                expected.remove(name);
            } else {
                expected.insert(name.clone(), self.encode(text));
            }
        }
        for (name, pattern) in &self.after_matches {
            expected.remove(name);
            let text = String::from_utf8(found.remove(name).unwrap_or_default()).unwrap();
            if !regex::Regex::new(pattern).unwrap().is_match(&text) {
                return Err(format!("{name} is {text:?}"));
            }
        }
        same_files(&found, &expected)
    }

    fn write(&self, notes: &Notes, files: &Files) {
        files.iter().for_each(|(name, text)| notes.write(name, self.encode(text)));
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        match self.encoding {
            Encoding::Utf8 => text.into(),
            Encoding::Latin1 => text.chars().map(|c| u8::try_from(c).unwrap()).collect(),
        }
    }
}

/// Returns whether `text` occurs anywhere in `reply`.
fn says(reply: &Value, text: &str) -> bool {
    let quoted = Value::from(text).to_string();
    reply.to_string().contains(&quoted[1..quoted.len() - 1])
}

/// Calls `tool`, after replacing each `@N.key` in `arguments` with that part of step N's result.
fn call(client: &mut Client, tool: &str, arguments: &Json, results: &[Value]) -> Value {
    let mut arguments = arguments.0.clone();
    replace_strings(&mut arguments, &|text| {
        let (step, path) = text.strip_prefix('@')?.split_once('.')?;
        let result = &results[step.parse::<usize>().ok()?];
        let part = result.pointer(&format!("/{}", path.replace('.', "/")));
        Some(part.unwrap_or_else(|| panic!("{text} is not in {result}")).clone())
    });
    client.call(tool, arguments)
}

/// Replaces each string within `value` for which `replacement` returns something.
fn replace_strings(value: &mut Value, replacement: &impl Fn(&str) -> Option<Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| replace_strings(item, replacement)),
        Value::Object(map) => map.values_mut().for_each(|item| replace_strings(item, replacement)),
        Value::String(text) => {
            if let Some(new) = replacement(text) {
                *value = new;
            }
        }
        _ => {}
    }
}

fn same_files(found: &Snapshot, expected: &Snapshot) -> Result<(), String> {
    if found == expected {
        return Ok(());
    }
    let show = |files: &Snapshot| -> String {
        let line = |(name, bytes): (&String, &Vec<u8>)| {
            format!("\n  {name}: {:?}", String::from_utf8_lossy(bytes))
        };
        files.iter().map(line).collect()
    };
    Err(format!("the files are{}\nbut should be{}", show(found), show(expected)))
}
