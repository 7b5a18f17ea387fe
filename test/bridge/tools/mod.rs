//! These tests check reading, editing a body, batches, and the limits that all tools share.

mod batch;
mod brief;
mod edit_body;
mod limits;
mod person;
mod read_many;
mod reading;
mod recounts;
