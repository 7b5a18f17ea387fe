//! `org-edit-body` through the bridge.

use crate::support::cases;

#[test]
fn cases() {
    cases::run_file("edit-body.json");
}
