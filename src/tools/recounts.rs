//! Which state changes of a batch can leave the counting of their parent's cookie to a later one.
//!
//! After each change of state Org counts all of the task's siblings. When the batch goes on to
//! change a sibling, that change counts them again, and nothing has read the cookie in between.

use std::collections::VecDeque;

use crate::workspace::Node;

/// For each of the `tasks`, whose states change one after the other, whether a later one recounts
/// its parent's cookie. A task is absent if it is not known beforehand.
pub(super) fn recounted_later(tasks: &[Option<Node>]) -> VecDeque<bool> {
    let is_recounted = |(nth, task): (usize, &Option<Node>)| {
        let Some(task) = task.as_ref().filter(|task| task.document().org().is_some()) else {
            return false;
        };
        for later in &tasks[nth + 1..] {
            match later {
                Some(later) if are_siblings(task, later) => return true,
                // A task with children may be the parent, and its result would show the cookie.
                Some(later) if later.heading().own_end == later.heading().end => {}
                _ => break,
            }
        }
        false
    };
    tasks.iter().enumerate().map(is_recounted).collect()
}

/// Org counts only the children that have the level of the changed one.
fn are_siblings(one: &Node, other: &Node) -> bool {
    let place = |node: &Node| (node.heading().parent, node.heading().level);
    one.note.path == other.note.path && place(one) == place(other)
}
