//! The fuzz targets' checks, on the inputs that once failed them and on the examples.

#[path = "../../../fuzz/fuzz_targets/checks.rs"]
mod checks;

use crate::support::real_files;

const FINDS: &[&str] = &[];

#[test]
fn past_finds_and_real_notes() {
    let files = real_files("org").into_iter().chain(real_files("markdown"));
    let notes =
        files.map(|file| format!("the~~- a line~~{}", std::fs::read_to_string(file).unwrap()));
    for input in
        FINDS.iter().map(|find| find.to_string()).chain(notes.filter(|note| note.len() < 20_000))
    {
        checks::scanners(&input);
        checks::addresses(&input);
        checks::patches(&input);
    }
}
