//! Tools that search all allowed notes.

use super::Tool;

pub(super) fn tools() -> Vec<Tool> {
    Vec::new()
}
