//! This module is the program that an MCP client starts. It parses the command line, and then
//! serves MCP, calls one tool, prints a configuration, fetches a model or checks the installation.

mod config;
mod connection;
mod doctor;
mod emacs_client;
mod guidance;
mod headless;
mod installation;
mod model;
mod options;
mod progress;
mod resources;
mod server;
mod transport;

use std::io::Write;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use emacs_client::EmacsClient;
use options::Options;
use tokio::signal::unix::{SignalKind, signal};

use crate::error::invalid;
use crate::tools::{self, Reply};

const EXAMPLES: &str = r#"Examples:
  Print what Claude Code needs to reach your running Emacs:
    org-mcp config claude-code

  The same for Cursor, with an Emacs of its own that can only read ~/org:
    org-mcp --headless --allow ~/org --read-only config cursor

  Find out why a client gets no answer:
    org-mcp doctor

  Try a tool by hand:
    org-mcp --headless --allow ~/org call org-get-allowed-files '{"list": true}'"#;

/// Read, search and edit Org and Markdown notes over MCP, through Emacs.
///
/// Without a command, serves MCP on standard input and output.
#[derive(Parser)]
#[command(name = "org-mcp", version, after_help = EXAMPLES)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Call one tool and print its result; exits with 1 if the tool fails
    Call {
        /// The tool's name, such as org-read-outline
        tool: String,
        /// The arguments, as a JSON object
        #[arg(default_value = "{}")]
        json: String,
    },
    /// Print a client's configuration for this program with these options; changes no file
    Config { client: config::Client },
    /// Check Emacs, the module, their versions, the socket, the allowed files, the rules and the model
    Doctor,
    /// Fetch an embedding model for search by meaning, and print its folder
    Model {
        /// english, multilingual, or a BERT model on Hugging Face as OWNER/MODEL
        #[arg(default_value = model::DEFAULT, value_parser = model::parse_name)]
        name: String,
    },
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    if let Some(conflict) = cli.options.conflict() {
        Cli::command().error(ErrorKind::ArgumentConflict, conflict).exit();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.and_then(|runtime| {
        let outcome = runtime.block_on(run(cli));
        // A read of standard input may still be blocking a thread.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("org-mcp: {error}");
        ExitCode::FAILURE
    })
}

async fn run(Cli { options, command }: Cli) -> std::io::Result<ExitCode> {
    let emacs = std::sync::Arc::new(EmacsClient::new(options));
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    let work = async {
        match command {
            None => server::serve(emacs.clone()).await.map(|()| ExitCode::SUCCESS),
            Some(Command::Call { tool, json }) => call(&emacs, &tool, &json).await,
            Some(Command::Config { client }) => config::print(client, &emacs.options),
            Some(Command::Doctor) => doctor::run(&emacs.options).await,
            Some(Command::Model { name }) => model::set_up(&name).await,
        }
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        _ = terminate.recv() => Ok(ExitCode::from(143)),
        _ = hangup.recv() => Ok(ExitCode::from(129)),
        _ = interrupt.recv() => Ok(ExitCode::from(130)),
    };
    emacs.close().await;
    outcome
}

async fn call(emacs: &EmacsClient, tool: &str, json: &str) -> std::io::Result<ExitCode> {
    let reply = match (tools::named(tool), serde_json::from_str(json)) {
        (Ok(_), Ok(arguments)) => emacs.call(tool, arguments, std::future::pending(), drop).await,
        (Err(error), _) => error.into(),
        (_, Err(error)) => invalid(format!("The arguments are not JSON: {error}")).into(),
    };
    match &reply {
        Reply::Json(value) | Reply::WithImages { result: value, .. } | Reply::Failure(value) => {
            writeln!(std::io::stdout(), "{value:#}")?
        }
        Reply::Text { text, next_cursor } => {
            write!(std::io::stdout(), "{text}")?;
            std::io::stdout().flush()?;
            if let Some(cursor) = next_cursor {
                eprintln!("{}", server::cursor_item(cursor));
            }
        }
    }
    Ok(if matches!(reply, Reply::Failure(_)) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
