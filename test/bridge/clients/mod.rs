//! Installing, setting up, and what real clients need.
