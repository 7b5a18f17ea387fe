//! These tests check the task tools where a case of one call is not enough.

mod capture;
mod checkboxes;
mod clock;
mod daily;
mod time_zone;
mod tools_in_sequence;
