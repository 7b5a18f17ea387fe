//! These tests check reading, editing a body, batches, and the limits that all tools share.

mod batch;
mod edit_body;
mod limits;
mod reading;
