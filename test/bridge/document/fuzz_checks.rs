//! These tests run the fuzz targets' checks on real notes and on long input, so that the checks
//! cannot go out of date unnoticed.

#[path = "../../../fuzz/fuzz_targets/checks.rs"]
mod checks;
#[path = "../../../fuzz/fuzz_targets/long.rs"]
mod long;

use proptest::collection::vec;
use proptest::sample::select;

use crate::support::{Tried, real_files, seeded};

#[test]
fn real_notes() {
    let files = real_files("org").into_iter().chain(real_files("markdown"));
    let notes = files.map(|file| std::fs::read_to_string(file).unwrap());
    let tried = Tried::default();
    for note in notes.filter(|note| note.len() < 20_000) {
        checks::scanners(&note);
        checks::addresses(&note);
        checks::patches(&format!("the~~- a line~~{note}"));
        tried.add(1);
    }
    tried.assert_at_least(3, "notes were short enough to check");
}

/// Runs `check` on `start` followed by a long run of each of `pieces`, and then by seeded mixtures
/// of them.
fn on_long_input(check: fn(&str), start: &str, pieces: &'static [&'static str]) {
    let tried = Tried::default();
    for piece in pieces {
        long::run(check, &format!("{start}\x008{piece}\0x\n"));
        tried.add(1);
    }
    let mixtures = vec((select(&[0, 1, 6][..]), vec(select(pieces), 1..3)), 2..5);
    let outcome = seeded(6).run(&mixtures, |mixture| {
        let runs = mixture.iter().map(|(power, pieces)| format!("\0{power}{}", pieces.concat()));
        long::run(check, &format!("{start}{}", runs.collect::<String>()));
        tried.add(1);
        Ok(())
    });
    outcome.unwrap();
    tried.assert_at_least(pieces.len() + 6, "long texts were checked");
}

#[test]
fn long_org_outlines() {
    on_long_input(long::org_outline, "#+setupfile: ", &["a/", "../", "\n#+setupfile: a/b"]);
    let pieces = &["*", "\n** TODO a :t:", "[#A] ", ":k+: v\n", ":END:\n", "SCHEDULED: <"];
    on_long_input(long::org_outline, "* A\n:PROPERTIES:\n", pieces);
}

#[test]
fn long_org_blocks() {
    let pieces = &["#+begin_a\n", "#+end_a\n", ":D:\n", "#+name: a\n", "- ", " ", "|a\n", "\n"];
    on_long_input(long::org_blocks, "* A [/]\n- [ ] ", pieces);
}

#[test]
fn long_org_links() {
    on_long_input(long::org_links, "", &["[[", "[[a][", "]]", "<id:", "file:a ", "=a ", "\\", "é"]);
}

#[test]
fn long_org_dates() {
    let pieces = &["<2031-01-02 ", "<2031-01-02 9:00 +1m>", "--", "<%%(", "\n%%(", "[[", " "];
    on_long_input(long::org_dates, "SCHEDULED: ", pieces);
}

#[test]
fn long_org_clocks() {
    let pieces = &["CLOCK: ", "[2031-01-02 Thu 24:00]", "-", "\nCLOCK: => 1:00", "\n- State \""];
    on_long_input(long::org_clocks, ":LOGBOOK:\n", pieces);
}

#[test]
fn long_org_code() {
    let pieces = &[
        "(",
        "src_a[:b ",
        "\n#+tblfm: $1='(",
        "<%%(",
        "<<a(",
        "\n#+begin_src a :b \"",
        "|:=",
        "{{{a(",
    ];
    on_long_input(long::org_code, "#+macro: a ", pieces);
}

#[test]
fn long_org_patterns() {
    let pieces = &["\\(", "\\)", "a*", "*", "[[:alpha:]]", "\\{9\\}", "+a", "|", "/", "{", "A="];
    on_long_input(long::org_patterns, "a", pieces);
}

#[test]
fn long_markdown() {
    let pieces = &[">", "- ", "[", "![a](", "*a ", "`", "%%", "\n# a", " #t", " ^a\n", "\n", "|"];
    on_long_input(long::markdown, "", pieces);
}

#[test]
fn long_front_matter() {
    let pieces = &["[", "{a: ", "- ", "? ", "b: ", "&a ", "!t ", "]", "\n ", "'"];
    on_long_input(long::front_matter, "a:\n ", pieces);
}

#[test]
fn long_file_names() {
    on_long_input(long::file_names, "", &["a/", "./", "/", "a/../", "é", "%2F", "#"]);
}
