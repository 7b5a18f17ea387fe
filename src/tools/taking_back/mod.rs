//! Tools that group changes and take them back.

use super::Tool;

pub(super) fn tools() -> Vec<Tool> {
    Vec::new()
}
