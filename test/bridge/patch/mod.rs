//! Structure queries and patches.
