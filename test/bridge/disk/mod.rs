//! These tests check what a save keeps of a file, and that writers lock each other out.

mod atomic_write;
mod concurrent_writers;
mod restore;
