//! Structure queries and patches.

use crate::support::cases;

#[test]
fn worked_examples() {
    cases::run_file("patch.json");
}
