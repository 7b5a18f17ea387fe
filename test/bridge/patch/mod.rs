//! Structure queries and patches.

mod generated;
mod limits;
mod workflow;
