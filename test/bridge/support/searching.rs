//! The tests of searches and of agendas share these helpers.

use serde_json::Value;

use super::{Notes, init, lisp_string, real_files};

/// Returns Lisp that stops the clock at noon on `day`, both for Org and for the module.
pub fn frozen(day: &str) -> String {
    init::load_and("agenda", &format!("(test-stop-clock {})", lisp_string(day)))
}

/// Returns the value of `key` in each of `items`.
pub fn column<'a>(items: &'a Value, key: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

/// Copies the real Org files to `notes`, and returns their names.
pub fn copy_real_files(notes: &Notes) -> Vec<String> {
    let copy = |file: std::path::PathBuf| {
        let name = file.file_name().unwrap().to_str().unwrap().to_owned();
        notes.write(&name, std::fs::read(&file).unwrap());
        name
    };
    real_files("org").into_iter().map(copy).collect()
}

/// Checks that two lists hold the same lines in any order, and shows the lines that only one has.
#[track_caller]
pub fn assert_same(mut ours: Vec<String>, orgs: &Value, what: &str) {
    let mut orgs: Vec<String> = serde_json::from_value(orgs.clone()).unwrap();
    ours.retain(|line| {
        orgs.iter().position(|other| other == line).map(|at| orgs.remove(at)).is_none()
    });
    assert!(
        ours.is_empty() && orgs.is_empty(),
        "{what}\nonly ours: {ours:#?}\nonly Org's: {orgs:#?}"
    );
}
