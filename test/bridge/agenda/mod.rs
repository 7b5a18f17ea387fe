//! These tests compare our agendas with Org's, and run the user's custom commands.

mod custom_commands;
mod todo_list;
mod views;
