//! Reading, addressing and editing a body, and the bridge itself.

mod edit_body;
