//! The program that an MCP client starts: its command line, and what it does
//! with a link to Emacs, which is to serve MCP, make one call or check itself.

mod config;
mod doctor;
mod guidance;
mod headless;
mod installation;
mod link;
mod resources;
mod server;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};
use link::Link;
use tokio::signal::unix::{SignalKind, signal};

use crate::error::invalid;
use crate::tools::{self, Reply};

const DEFAULT_TIMEOUT: u32 = 50;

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

#[derive(Args, Clone)]
struct Options {
    /// The socket of an Emacs that has run org-mcp-enable [default: ~/.local/state/org-mcp/socket]
    #[arg(long, global = true, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Start an Emacs of our own instead
    #[arg(long, global = true)]
    headless: bool,
    /// A file or directory that the headless Emacs may use; repeatable
    #[arg(long, global = true, value_name = "PATH")]
    allow: Vec<PathBuf>,
    /// Lisp for the headless Emacs to load, such as your Org settings; repeatable
    #[arg(long, global = true, value_name = "INIT.el")]
    load: Vec<PathBuf>,
    /// The Emacs to start [default: $EMACS, else emacs]
    #[arg(long, global = true, value_name = "PROGRAM")]
    emacs: Option<PathBuf>,
    /// Refuse every write, and list no tool that writes
    #[arg(long, global = true)]
    read_only: bool,
    /// Give up on a request that Emacs has not answered in this long
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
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
    /// Check Emacs, the module, their versions, the socket and the allowed files
    Doctor,
}

impl Options {
    /// What is wrong with this combination. clap's own rules miss options on both sides of a command.
    fn conflict(&self) -> Option<&'static str> {
        if self.headless {
            self.socket
                .as_ref()
                .map(|_| "--socket is for your own Emacs, so it cannot go with --headless")
        } else if self.allow.is_empty() && self.load.is_empty() {
            None
        } else {
            Some("--allow and --load need --headless; in your own Emacs, set org-mcp-allowed-files")
        }
    }

    fn socket(&self) -> PathBuf {
        expand(self.socket.as_deref().unwrap_or("~/.local/state/org-mcp/socket".as_ref()))
    }

    /// The Emacs to start, by its absolute name if it can be found.
    fn emacs(&self) -> PathBuf {
        // Emacs's own terminals used to set EMACS to "t".
        let from_environment = || {
            std::env::var_os("EMACS").filter(|name| !name.is_empty() && name != "t").map(Into::into)
        };
        let name = self.emacs.clone().or_else(from_environment).unwrap_or("emacs".into());
        if name.components().count() > 1 {
            return expand(&name);
        }
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut places = std::env::split_paths(&path).map(|folder| expand(&folder.join(&name)));
        places.find(|place| place.is_file()).unwrap_or(name)
    }
}

/// `path` made absolute. A client starts us without a shell, so `~` arrives as it was typed.
fn expand(path: &std::path::Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => std::path::absolute(path).unwrap_or_else(|_| path.into()),
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    if let Some(conflict) = cli.options.conflict() {
        Cli::command().error(ErrorKind::ArgumentConflict, conflict).exit();
    }
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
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
    let link = std::sync::Arc::new(Link::new(options));
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let work = async {
        match command {
            None => server::serve(link.clone()).await.map(|()| ExitCode::SUCCESS),
            Some(Command::Call { tool, json }) => call(&link, &tool, &json).await,
            Some(Command::Config { client }) => config::print(client, &link.options),
            Some(Command::Doctor) => doctor::run(&link.options).await,
        }
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        _ = terminate.recv() => Ok(ExitCode::from(143)),
        _ = interrupt.recv() => Ok(ExitCode::from(130)),
    };
    link.close().await;
    outcome
}

async fn call(link: &Link, tool: &str, json: &str) -> std::io::Result<ExitCode> {
    use std::io::Write;
    let reply = match (tools::named(tool), serde_json::from_str(json)) {
        (Ok(_), Ok(arguments)) => link.call(tool, arguments, std::future::pending()).await,
        (Err(error), _) => error.into(),
        (_, Err(error)) => invalid(format!("The arguments are not JSON: {error}")).into(),
    };
    match &reply {
        Reply::Json(value) | Reply::Failure(value) => writeln!(std::io::stdout(), "{value:#}")?,
        Reply::Text { text, next_cursor } => {
            write!(std::io::stdout(), "{text}")?;
            std::io::stdout().flush()?;
            next_cursor.iter().for_each(|cursor| eprintln!("{}", server::cursor_item(cursor)));
        }
    }
    Ok(if matches!(reply, Reply::Failure(_)) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
