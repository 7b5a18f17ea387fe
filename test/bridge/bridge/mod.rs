//! What real clients need, and the commands that set them up.

mod client_quirks;
mod config;
mod doctor;
mod guidance;
mod help;
mod installed;
mod lifecycle;
mod other_org;
mod protocol;

use std::process::Command;

use installed::install;
use serde_json::{Value, json};

use crate::support::{BRIDGE, Client, Notes};

fn listed_tools(client: &mut Client) -> Vec<Value> {
    client.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
}

/// The exit code, standard output and standard error of `command`.
fn run(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// It has yet to shake hands.
fn read_only_client(notes: &Notes) -> Client {
    let mut command = notes.command(BRIDGE);
    command.arg("--read-only");
    Client::spawn(command)
}
