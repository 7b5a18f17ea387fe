//! These tests check what real clients need of the bridge, and the commands that set them up.

mod bad_messages;
mod client_quirks;
mod config;
mod doctor;
mod guidance;
mod help;
mod installed;
mod lifecycle;
mod model;
mod other_org;
mod protocol;

use std::process::Command;

use installed::install;
use serde_json::{Value, json};

use crate::support::{BRIDGE, Client, Notes};

fn listed_tools(client: &mut Client) -> Vec<Value> {
    client.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
}

/// Returns the exit code, standard output and standard error of `command`.
fn run(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// Starts a read-only bridge, and leaves the handshake to the caller.
fn read_only_client(notes: &Notes) -> Client {
    let mut command = notes.command(BRIDGE);
    command.arg("--read-only");
    Client::spawn(command)
}
