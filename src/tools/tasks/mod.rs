//! Tools that run Org's own task commands.

use super::Tool;

pub(super) fn tools() -> Vec<Tool> {
    Vec::new()
}
