//! These tests reach each stated limit, and try input that is awkward without being large. `make
//! bench` measures the time that both take.

use serde_json::{Value, json};

use crate::support::calls::edit;
use crate::support::init::NO_INDEXING;
use crate::support::{Notes, awkward};

#[test]
fn a_file_over_64_mb() {
    let notes = Notes::new(&[("n.org", "* A\nx\n"), ("huge.org", "* A\nx\n")]);
    std::fs::File::options()
        .write(true)
        .open(notes.path("huge.org"))
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    let mut client = notes.client();
    client.fails("LIMIT_EXCEEDED", "org-read-file", json!({"file": "huge.org"}));
    client.fails("LIMIT_EXCEEDED", "org-edit-body", edit("org-headline://huge.org#A", "x", "y"));
    let found = client.ok("org-grep", json!({"pattern": "x"}));
    assert!(
        found["total"] == 1 && found["warnings"][0].as_str().unwrap().contains("huge.org"),
        "{found}"
    );
}

#[test]
fn a_request_over_16_mb_or_an_edit_that_outgrows_a_file() {
    let notes = Notes::new(&[("n.org", &format!("* A\n{}\n", "x".repeat(10_000)))]);
    let before = notes.snapshot();
    let mut client = notes.client();
    client.fails(
        "LIMIT_EXCEEDED",
        "org-edit-body",
        edit("org-headline://n.org#A", "x", &"y".repeat(16 << 20)),
    );
    let multiplied = json!({"resourceUri": "org-headline://n.org#A", "oldBody": "x", "newBody": "y".repeat(100_000), "replaceAll": true});
    client.fails("LIMIT_EXCEEDED", "org-edit-body", multiplied);
    assert_eq!(notes.snapshot(), before);
}

#[test]
fn awkward_notes_stay_readable_and_editable() {
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(NO_INDEXING);
    for (kind, text) in awkward::notes() {
        notes.write("n.org", text);
        for (tool, arguments) in awkward::calls("n.org") {
            assert_eq!(crate::support::code(&client.call(tool, arguments)), "", "{tool} on {kind}");
        }
        assert!(notes.read("n.org").starts_with("* TODO A [1/1]\n- [X] needle two\n"), "{kind}");
    }
}

#[test]
fn a_change_too_large_to_record() {
    // JSON takes six bytes for each of these control characters.
    let notes = Notes::new(&[("n.org", &format!("* A\nx{}\n", "\u{1}".repeat(3 << 20)))]);
    let before = notes.snapshot();
    notes.client().fails(
        "LIMIT_EXCEEDED",
        "org-edit-body",
        edit("org-headline://n.org#A", "x", "y"),
    );
    assert!(notes.snapshot() == before);
}

#[test]
fn a_setup_file_of_60_000_parts() {
    let text = format!("#+setupfile: {}x\n* A\nneedle\n", "a/".repeat(60_000));
    let notes = Notes::new(&[("n.org", &text)]);
    let mut client = notes.client();
    assert_eq!(client.ok("org-grep", json!({"pattern": "needle"}))["total"], 1);
    client.ok("org-edit-body", edit(&notes.uri("n.org", "A"), "needle", "thread"));
    client.ok("org-read-headline", json!({"uri": notes.uri("n.org", "A")}));
}

#[test]
fn references_that_expand_a_batch_past_the_size_of_a_request() {
    let notes = Notes::new(&[("n.org", &format!("* {}\n", "t".repeat(900)))]);
    let before = notes.snapshot();
    let uri = notes.uri("n.org", &"t".repeat(900));
    let calls = json!([
        {"tool": "org-edit-headline", "arguments": {"uri": uri, "priority": "A"}},
        {"tool": "org-edit-headline", "arguments": {"uri": uri, "add_tags": vec!["$0.title"; 20_000]}},
    ]);
    let error = notes.client().fails("LIMIT_EXCEEDED", "org-batch", json!({"calls": calls}));
    assert!(error["message"].as_str().unwrap().contains("16 MB"), "{error}");
    assert_eq!(notes.snapshot(), before);
}

#[test]
fn local_variables_that_nest_400_000_deep() {
    let line = format!("# -*- x: {}{} -*-\n", "(".repeat(400_000), ")".repeat(400_000));
    let notes = Notes::new(&[("n.org", &format!("{line}* A\n")), ("plain.org", "text\n")]);
    let mut client = notes.client();
    client.ok("org-edit-headline", json!({"uri": notes.uri("n.org", "A"), "priority": "A"}));
    client.fails(
        "UNSAFE_CONTENT",
        "org-edit-body",
        edit("org-headline://plain.org", "text", &line),
    );
}

// Each of the following inputs is large enough that quadratic work would outlast the bridge's timeout.

#[test]
fn a_long_list_above_many_blank_lines() {
    let text = format!("{}- last ^a\n{}end\n", "- x\n".repeat(60_000), "\n".repeat(1_000_000));
    let notes = Notes::new(&[("n.md", &text)]);
    let found =
        notes.client().ok("query_structure", json!({"filepath": "n.md", "query": "blocks"}));
    assert!(found.to_string().contains("last"), "{found}");
}

#[test]
fn a_long_title_above_many_headings() {
    let text =
        format!("* {}\n{}* Short\n** Y\n*** X\n", "t ".repeat(3_000_000), "** X\n".repeat(100_000));
    let notes = Notes::new(&[("n.org", &text)]);
    let found = notes.client().ok("org-read-headline", json!({"uri": notes.uri("n.org", "Y/X")}));
    assert!(found.to_string().contains("*** X"), "{found}");
}

#[test]
fn a_title_of_many_dates() {
    let notes = Notes::new(&[("n.org", &format!("* A {}\n", "<2031-03-04> ".repeat(10_000)))]);
    let agenda = notes.client().ok("org-get-agenda", json!({"view": "day", "date": "2031-03-04"}));
    assert_eq!(agenda["total"], 10_000);
}

#[test]
fn a_tag_group_of_slow_patterns() {
    let long = format!("{{{}}}", "[[:alpha:]]".repeat(200_000));
    let many: String = (0..500).map(|n| format!("{{{}{n}}} ", "[[:alpha:]]".repeat(150))).collect();
    let text = format!("#+tags: [ g : a {{^b}} {long} {many}]\n* A :a:\n* B :bee:\n* C :c:\n");
    let notes = Notes::new(&[("n.org", &text)]);
    let found = notes.client().ok("org-query", json!({"tags": ["g"]}));
    assert_eq!(found["total"], 2);
}

#[test]
fn very_many_unknown_arguments() {
    let notes = Notes::new(&[]);
    let arguments = (0..200_000).map(|n| (format!("aB{n}"), json!(1))).collect();
    notes.client().fails("INVALID_ARGUMENT", "query_structure", Value::Object(arguments));
}

/// A copy of the value for each heading would take 4 GB.
#[test]
#[cfg(target_os = "linux")]
fn a_long_property_with_many_heirs() {
    let drawer = format!(":PROPERTIES:\n:CATEGORY+: {}\n:END:\n", "v".repeat(400_000));
    let text = format!("* A\n{drawer}{}* B\n", "** X\n".repeat(10_000));
    let notes = Notes::new(&[("n.org", &text)]);
    let mut client = notes.client_with(&crate::support::signal_file("pid"));
    let found = client.ok("org-query", json!({"properties": {"CATEGORY": "n"}}));
    assert!(found.to_string().contains("#B") && !found.to_string().contains("#A"), "{found}");
    let status = format!("/proc/{}/status", notes.await_signal("pid"));
    let status = std::fs::read_to_string(status).unwrap();
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
    assert!(peak.parse::<u64>().unwrap() < 1 << 20, "Emacs took {peak} KB");
}
