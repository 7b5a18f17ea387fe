//! This file implements `org-mcp config`, which prints what a client needs to start this program.
//!
//! Every path is absolute, because a client chooses its own working directory and PATH. The
//! configuration goes to standard output, and the directions for using it go to standard error.

use std::ffi::OsString;
use std::io::{Error, Result, Write};
use std::process::ExitCode;

use serde_json::json;

use super::installation;
use super::options::{DEFAULT_TIMEOUT, Options, expand};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Vscode,
    #[value(name = "mcp.el")]
    McpEl,
}

impl Client {
    fn directions(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Run this in a shell:",
            Self::ClaudeDesktop => {
                "Merge this into claude_desktop_config.json (Settings > Developer > Edit Config), and restart Claude:"
            }
            Self::Codex => "Add this to ~/.codex/config.toml:",
            Self::Cursor => "Merge this into ~/.cursor/mcp.json:",
            Self::Vscode => "Merge this into mcp.json (the command MCP: Open User Configuration):",
            Self::McpEl => "Add this to your init file, and start the server from M-x mcp-hub:",
        }
    }

    fn configuration(self, command: &str, args: &[String]) -> String {
        let joined = |quote: fn(&str) -> String, gap| {
            args.iter().map(|word| quote(word)).collect::<Vec<_>>().join(gap)
        };
        match self {
            Self::ClaudeCode => {
                let line = format!("{} {}", shell_word(command), joined(shell_word, " "));
                format!("claude mcp add --scope user org-mcp -- {}", line.trim_end())
            }
            Self::ClaudeDesktop | Self::Cursor => {
                let server = json!({"command": command, "args": args});
                format!("{:#}", json!({"mcpServers": {"org-mcp": server}}))
            }
            Self::Vscode => {
                let server = json!({"type": "stdio", "command": command, "args": args});
                format!("{:#}", json!({"servers": {"org-mcp": server}}))
            }
            Self::Codex => format!(
                "[mcp_servers.org-mcp]\ncommand = {}\nargs = [{}]",
                toml_string(command),
                joined(toml_string, ", ")
            ),
            Self::McpEl => format!(
                "(with-eval-after-load 'mcp-hub\n  (add-to-list 'mcp-hub-servers\n               '(\"org-mcp\" :command {} :args ({}))))",
                lisp_string(command),
                joined(lisp_string, " ")
            ),
        }
    }
}

pub fn print(client: Client, options: &Options) -> Result<ExitCode> {
    let command = unicode(installation::program().into())?;
    let args = arguments(options)?.into_iter().map(unicode).collect::<Result<Vec<_>>>()?;
    for path in
        options.allow.iter().chain(&options.load).chain(&options.model).map(|path| expand(path))
    {
        if !path.exists() {
            eprintln!("Warning: {} does not exist.", path.display());
        }
    }
    eprintln!("{}\n", client.directions());
    writeln!(std::io::stdout(), "{}", client.configuration(&command, &args))?;
    Ok(ExitCode::SUCCESS)
}

/// Returns the arguments that give these `options` in any directory and with any PATH.
fn arguments(options: &Options) -> Result<Vec<OsString>> {
    let mut words: Vec<OsString> = Vec::new();
    if options.headless {
        let emacs = options.emacs();
        if !emacs.is_file() {
            let name = emacs.display();
            return Err(Error::other(format!("There is no Emacs at {name}; name it with --emacs")));
        }
        words.extend(["--headless".into(), "--emacs".into(), emacs.into()]);
    }
    let paths = [
        ("--socket", options.socket.as_slice()),
        ("--allow", &options.allow),
        ("--load", &options.load),
        ("--model", options.model.as_slice()),
    ];
    for (flag, paths) in paths {
        words.extend(paths.iter().flat_map(|path| [flag.into(), expand(path).into()]));
    }
    // A relative rule counts from the allowed directories, so it stays as it is.
    for (flag, items) in options.rules() {
        words.extend(items.iter().flat_map(|item| [flag.into(), item.into()]));
    }
    if options.read_only {
        words.push("--read-only".into());
    }
    if options.timeout != DEFAULT_TIMEOUT {
        words.extend(["--timeout".into(), options.timeout.to_string().into()]);
    }
    // Only programs that were written for the full replies need them, so a new set-up is brief.
    words.push("--brief".into());
    Ok(words)
}

fn unicode(word: OsString) -> Result<String> {
    word.into_string().map_err(|word| {
        Error::other(format!("{} is not UTF-8, so no configuration can name it", word.display()))
    })
}

fn shell_word(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// TOML's strings are JSON's, except that DEL needs an escape too.
fn toml_string(text: &str) -> String {
    json!(text).to_string().replace('\x7f', r"\u007f")
}

fn lisp_string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}
