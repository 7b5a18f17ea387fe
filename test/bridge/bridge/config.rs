//! These tests read the output of `org-mcp config` as each client would, and run the command in it.

use std::path::Path;

use serde_json::{Value, json};

use super::run;
use crate::support::{BRIDGE, Client, Notes, lisp_string};

const CLIENTS: [&str; 6] = ["claude-code", "claude-desktop", "codex", "cursor", "vscode", "mcp.el"];

/// Returns the command line that `client` would take from `text`.
fn read_back(notes: &Notes, client: &str, text: &str) -> Vec<String> {
    let server: Value = match client {
        "claude-code" => {
            let script = format!("claude() {{ printf '%s\\n' \"$@\"; }}; {text}");
            let (_, words, _) = run(notes.command("sh").args(["-c", &script]));
            let line = words.strip_prefix("mcp\nadd\n--scope\nuser\norg-mcp\n--\n").unwrap();
            return line.lines().map(Into::into).collect();
        }
        // These TOML strings and arrays are also valid JSON. `test/sdk` tries a real TOML reader.
        "codex" => {
            let pairs = text.strip_prefix("[mcp_servers.org-mcp]\n").unwrap().lines();
            let pairs = pairs.map(|line| line.split_once(" = ").unwrap());
            pairs.map(|(key, value)| (key, value.parse::<Value>().unwrap())).collect()
        }
        "mcp.el" => notes.ask_org(&format!(
            "(defvar mcp-hub-servers nil) (provide 'mcp-hub) (eval (read {}))
             (let ((server (cdr (assoc \"org-mcp\" mcp-hub-servers))))
               (list :command (plist-get server :command) :args (vconcat (plist-get server :args))))",
            lisp_string(text)
        )),
        "vscode" => text.parse::<Value>().unwrap()["servers"]["org-mcp"].clone(),
        _ => text.parse::<Value>().unwrap()["mcpServers"]["org-mcp"].clone(),
    };
    let words = [&server["command"]].into_iter().chain(server["args"].as_array().unwrap());
    words.map(|word| word.as_str().unwrap().into()).collect()
}

fn configured(notes: &Notes, client: &str, options: &[&str]) -> Vec<String> {
    let (code, text, directions) =
        run(notes.command(BRIDGE).args(options).args(["config", client]));
    assert_eq!(code, 0, "{directions}");
    assert!(directions.trim_end().ends_with(':'), "{directions}");
    read_back(notes, client, &text)
}

#[test]
fn every_client_gets_a_command_line_that_works_from_anywhere() {
    let folder = "it's \"my\" $HOME \\ café";
    let note = format!("{folder}/n.org");
    let notes = Notes::new(&[(&note, "* A\nold\n")]);
    let relative = format!("notes/{folder}");
    let lines =
        CLIENTS.map(|client| configured(&notes, client, &["--headless", "--allow", &relative]));
    assert!(lines.iter().all(|line| *line == lines[0]), "{lines:?}");
    let [program, headless, _, emacs, _, allowed, _] = &lines[0][..] else { panic!("{lines:?}") };
    assert_eq!([headless, allowed], ["--headless", &notes.path(folder)]);
    assert!(Path::new(program).is_absolute() && Path::new(emacs).is_absolute());

    let mut command = notes.command(program);
    command.args(&lines[0][1..]).current_dir("/").env_remove("EMACS");
    Client::start(command).edit("org-headline://n.org#A", "old", "new");
    assert_eq!(notes.read(&note), "* A\nnew\n");
}

#[test]
fn options_are_passed_on_and_no_file_is_made() {
    let notes = Notes::new(&[]);
    let socket = notes.home.join("s").to_str().unwrap().to_owned();
    for client in CLIENTS.into_iter().filter(|client| *client != "mcp.el") {
        assert_eq!(configured(&notes, client, &[])[1..], ["--brief"]);
        assert_eq!(configured(&notes, client, &["--brief"])[1..], ["--brief"]);
        let line =
            configured(&notes, client, &["--socket", "~/s", "--read-only", "--timeout", "9"]);
        assert_eq!(
            json!(line[1..]),
            json!(["--socket", socket, "--read-only", "--timeout", "9", "--brief"])
        );
    }
    assert_eq!(std::fs::read_dir(&notes.home).unwrap().count(), 1);
}

#[test]
fn a_wrong_client_or_emacs_is_refused_with_the_cure() {
    let notes = Notes::new(&[]);
    let (code, text, error) = run(notes.command(BRIDGE).args(["config", "claude"]));
    assert_eq!((code, &*text), (2, ""));
    assert!(error.contains(&CLIENTS.join(", ")), "{error}");

    let (code, text, error) = run(notes.headless("").args(["--emacs", "emax", "config", "codex"]));
    assert_eq!((code, &*text), (1, ""));
    assert_eq!(error, "org-mcp: There is no Emacs at emax; name it with --emacs\n");
}
