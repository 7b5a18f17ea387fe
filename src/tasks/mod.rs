//! States, dates, moves, capture and the clock. Rust finds the target and validates the caller's
//! text. The change itself is one of Org's commands, which the transaction runs on a private copy.

pub mod capture;
pub mod checkbox;
pub mod clock;
pub mod clock_report;
pub mod daily;
pub mod moving;
pub mod named_note;
pub mod new_checkbox;
pub mod new_note;
pub mod running_clock;
pub mod state;
pub mod target;
mod template;
pub mod validate;
