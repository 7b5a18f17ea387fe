//! These tests check grep, queries and links.

mod freshness;
mod large_input;
mod queries;
mod recent_activity;
