//! Tools that query a note's structure and patch it, in Org and Markdown alike.

use super::Tool;

pub(super) fn tools() -> Vec<Tool> {
    Vec::new()
}
