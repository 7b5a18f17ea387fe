//! Undo, batches, limits and faults.
