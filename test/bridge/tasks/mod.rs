//! The task tools.
