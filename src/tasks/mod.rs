//! States, dates, moves, capture and the clock. Rust finds the target and validates the caller's
//! text. The change itself is one of Org's commands, which the transaction runs on a private copy.

pub mod capture;
pub mod clock;
pub mod clock_report;
pub mod moving;
pub mod new_note;
pub mod running_clock;
pub mod state;
pub mod target;
pub mod validate;
