//! These notes make careless parsers overflow their stack or take quadratic time.

use serde_json::{Value, json};

/// Returns a description and a note for each kind of input. Every note has a heading `A` with a
/// checkbox and the word `needle`, and ends with a heading `B`.
pub fn notes() -> Vec<(&'static str, String)> {
    let body = |text: String| format!("* A [0/1]\n- [ ] needle\n\n\n{text}\n* B\n");
    let headline = |text: String| format!("* A [0/1]\n- [ ] needle\n** TODO {text} :t:\n* B\n");
    vec![
        (
            "a list 2,000 deep",
            body((0..2000).map(|depth| format!("{}- x\n", " ".repeat(depth))).collect()),
        ),
        ("30 KB of unclosed *a", body("*a ".repeat(10_000))),
        ("40,000 unclosed [[", body("[[".repeat(40_000))),
        ("10,000 unclosed blocks", body("#+begin_src x\n".repeat(10_000))),
        ("10,000 unclosed drawers", body(":D:\n".repeat(10_000))),
        ("a headline of unclosed *a", headline("*a ".repeat(10_000))),
        ("a headline of unclosed [[", headline("[[".repeat(40_000))),
        (
            "100 links of 1,900 parts",
            body(format!("[[./{}x.org]]\n", "a/".repeat(1_900)).repeat(100)),
        ),
    ]
}

/// Returns calls that must all succeed, in order, on any of [`notes`] saved as `file`.
pub fn calls(file: &str) -> Vec<(&'static str, Value)> {
    let uri = format!("org-headline://{file}#A");
    vec![
        ("org-read-outline", json!({"file": file})),
        ("org-read-headline", json!({"uri": uri})),
        ("org-read", json!({"uris": [uri, file], "expand_embeds": true, "neighbours": true})),
        ("query_structure", json!({"filepath": file, "query": {"type": "all"}})),
        ("org-search", json!({"query": "needle"})),
        ("org-grep", json!({"pattern": "needle", "file": file})),
        ("org-query", json!({"text": "needle", "file": file})),
        ("org-get-links", json!({"uri": uri})),
        ("org-get-agenda", json!({"view": "week"})),
        (
            "org-edit-body",
            json!({"resourceUri": uri, "oldBody": "needle", "newBody": "needle two"}),
        ),
        ("org-edit-body", json!({"resourceUri": uri, "oldBody": "- [ ]", "newBody": "- [X]"})),
        (
            "patch_content",
            json!({"filepath": file, "operation": "append", "target_type": "heading", "target": "A", "content": "more"}),
        ),
        ("org-update-todo-state", json!({"uri": uri, "new_state": "TODO"})),
    ]
}
