//! These tests check grep, queries and links.

mod embedder;
mod fold;
mod freshness;
mod indexes;
mod large_input;
mod meaning;
mod modified;
mod outside_changes;
mod queries;
mod recent_activity;
mod relevance;
mod symbolic_links;
