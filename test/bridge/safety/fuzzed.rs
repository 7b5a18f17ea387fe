//! The fuzz targets' checks on real notes, so that they keep pace with the code.

#[path = "../../../fuzz/fuzz_targets/checks.rs"]
mod checks;

use crate::support::real_files;

#[test]
fn real_notes() {
    let files = real_files("org").into_iter().chain(real_files("markdown"));
    let notes = files.map(|file| std::fs::read_to_string(file).unwrap());
    for note in notes.filter(|note| note.len() < 20_000) {
        checks::scanners(&note);
        checks::addresses(&note);
        checks::patches(&format!("the~~- a line~~{note}"));
    }
}
