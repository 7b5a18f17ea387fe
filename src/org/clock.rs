//! CLOCK lines.
