//! Reading, addressing and editing a body, and the bridge itself.

mod access;
mod against_org;
mod edit_body;
mod layout;
mod lifecycle;
mod other_org;
mod reading;
mod running_emacs;
mod seam;
