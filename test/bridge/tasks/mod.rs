//! The task tools through the bridge.

use crate::support::cases;

#[test]
fn examples() {
    cases::run_file("tasks.json");
}
