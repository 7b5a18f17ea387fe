//! `org-mcp doctor`: takes the way that a request would, and says at each step
//! what it found or what to do about it. It changes nothing.

use std::fmt::Display;
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use serde::Deserialize;
use tokio::net::UnixStream;

use super::installation::{self, Installation};
use super::link::{Connection, unavailable};
use super::{Options, headless};
use crate::VERSION;
use crate::editor::Settings;
use crate::error::{Error, Result};
use crate::workspace::allowed::Allowed;

const OLDEST_EMACS: [u32; 2] = [28, 2];
/// Saying its versions costs Emacs nothing, so one that takes longer than this is stuck.
const PATIENCE: Duration = Duration::from_secs(10);
const REBUILD: &str =
    "Run M-x org-mcp-setup, or `make install` in a checkout; then restart Emacs and the client";

/// What `org-mcp--status` says.
#[derive(Deserialize)]
struct Status {
    emacs: String,
    org: String,
    lisp: String,
    module: String,
    read_only: bool,
    allowed_files: Vec<PathBuf>,
}

#[derive(Default)]
struct Report {
    lines: Vec<String>,
    failed: bool,
}

impl Report {
    /// Records what was found, or the fault.
    fn add(&mut self, subject: &str, outcome: Result<impl Display>) {
        match outcome {
            Ok(finding) => self.lines.push(format!("ok    {subject:<9}{finding}")),
            Err(fault) => self.fail(subject, fault),
        }
    }

    fn fail(&mut self, subject: &str, fault: Error) {
        self.failed = true;
        self.lines.push(format!("FAIL  {subject:<9}{fault}"));
        self.lines.extend(fault.suggestions.iter().map(|cure| format!("{:15}{cure}", "")));
    }
}

fn fault(message: impl Into<String>, cure: &str) -> Error {
    unavailable(message).suggest([cure])
}

pub async fn run(options: &Options) -> std::io::Result<ExitCode> {
    let mut report = Report::default();
    let program = installation::program();
    report.add("program", Ok(format!("org-mcp {VERSION}, {}", program.display())));
    if options.headless {
        check_headless(options, &mut report).await;
    } else {
        check_socket(options, &mut report).await;
    }
    writeln!(std::io::stdout(), "{}", report.lines.join("\n"))?;
    Ok(if report.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn check_headless(options: &Options, report: &mut Report) {
    check_parts(options, report).await;
    if report.failed {
        return;
    }
    let patience = Duration::from_secs(options.timeout.into());
    match status(headless::start(options), patience, "Look for what waits in the --load files")
        .await
    {
        Ok(status) => check_status(&status, options, report),
        Err(error) => report.fail("start", error),
    }
}

async fn check_socket(options: &Options, report: &mut Report) {
    let socket = options.socket();
    let stream = match UnixStream::connect(&socket).await {
        Ok(stream) => stream,
        Err(error) => {
            report.fail("socket", socket_fault(&socket, &error));
            // These may be why nothing is listening.
            return check_parts(options, report).await;
        }
    };
    report.add("socket", Ok(socket.display()));
    let patience = PATIENCE.min(Duration::from_secs(options.timeout.into()));
    let connection = async { Ok(Connection::new(stream, None)) };
    match status(connection, patience, "See if it is busy; C-g interrupts it").await {
        Ok(status) => {
            report.add("emacs", Ok(format!("Emacs {} is listening", status.emacs)));
            check_status(&status, options, report);
        }
        Err(error) => report.fail("emacs", error),
    }
}

/// Looks for an Emacs that will do, and a module for it.
async fn check_parts(options: &Options, report: &mut Report) {
    report.add("emacs", examine_emacs(&options.emacs()).await);
    report.add("module", Installation::find().map(|found| found.module.display().to_string()));
}

async fn examine_emacs(emacs: &Path) -> Result<String> {
    let name = emacs.display();
    let cure = "Install Emacs 28.2 or later with module support, or name yours with --emacs";
    let mut command = tokio::process::Command::new(emacs);
    command
        .args([
            "-Q",
            "--batch",
            "--eval",
            r#"(princ (format "%s %s" emacs-version module-file-suffix))"#,
        ])
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let output = tokio::time::timeout(PATIENCE, command.output())
        .await
        .map_err(|_| fault(format!("{name} did not say its version"), cure))?
        .map_err(|error| fault(format!("Cannot run {name}: {error}"), cure))?;
    let answer = String::from_utf8_lossy(&output.stdout);
    let (version, suffix) = answer.split_once(' ').unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    if numbers.is_empty() {
        Err(fault(format!("{name} does not answer as Emacs does"), cure))
    } else if numbers[..] < OLDEST_EMACS[..] {
        Err(fault(format!("{name} is Emacs {version}, which is too old"), cure))
    } else if suffix == "nil" {
        Err(fault(format!("{name} was built without dynamic modules"), cure))
    } else {
        Ok(format!("Emacs {version}, {name}"))
    }
}

/// Asks Emacs about itself. `if_silent` is the cure for no answer within `patience`.
async fn status(
    connection: impl Future<Output = Result<Connection>>,
    patience: Duration,
    if_silent: &str,
) -> Result<Status> {
    let ask = async |mut connection: Connection| -> std::io::Result<Status> {
        connection.write_line("status", 0, "").await?;
        Ok(serde_json::from_str(&connection.read_line().await?.2)?)
    };
    let exchange = async {
        ask(connection.await?).await.map_err(|error| {
            fault(format!("The answer is not that of org-mcp {VERSION}: {error}"), REBUILD)
        })
    };
    tokio::time::timeout(patience, exchange).await.map_err(|_| {
        fault(format!("Emacs did not answer within {} s", patience.as_secs()), if_silent)
    })?
}

fn socket_fault(socket: &Path, error: &std::io::Error) -> Error {
    use std::io::ErrorKind::{ConnectionRefused, InvalidInput, NotFound};
    let name = socket.display();
    let enable =
        "Start Emacs and run M-x org-mcp-enable. If you set org-mcp-socket, pass it with --socket";
    let rename = "Give org-mcp-socket and --socket another name";
    if socket.metadata().is_ok_and(|found| !found.file_type().is_socket()) {
        return fault(format!("{name} is not a socket"), rename);
    }
    match error.kind() {
        NotFound => fault(format!("There is no socket at {name}"), enable),
        ConnectionRefused => fault(format!("The Emacs that made {name} has gone"), enable),
        InvalidInput => fault(format!("{name} is too long a name for a socket"), rename),
        _ => fault(
            format!("Cannot connect to {name}: {error}"),
            "Run this as the user who runs Emacs",
        ),
    }
}

fn check_status(status: &Status, options: &Options, report: &mut Report) {
    let Status { lisp, module, org, .. } = status;
    let versions = format!("program {VERSION}, Lisp {lisp}, module {module}");
    let agree = lisp == VERSION && module == VERSION;
    report.add(
        "versions",
        if agree {
            Ok(format!("{versions}, Org {org}"))
        } else {
            Err(fault(format!("These differ: {versions}"), REBUILD))
        },
    );

    let cure = if options.headless {
        "Name your notes with --allow"
    } else {
        "Name your notes in org-mcp-allowed-files; M-x org-mcp-setup asks for them"
    };
    if status.allowed_files.is_empty() {
        report.fail("notes", fault("No file is allowed", cure));
    }
    let access = if status.read_only || options.read_only { ", read-only" } else { "" };
    for entry in &status.allowed_files {
        let counted = count_notes(entry).map_err(|problem| fault(problem, cure));
        report.add("notes", counted.map(|count| format!("{}: {count}{access}", entry.display())));
    }
}

/// How many notes one allowed `entry` admits, in words, or what is wrong with it.
fn count_notes(entry: &Path) -> std::result::Result<String, String> {
    let name = entry.display();
    let mut reading = std::fs::File::options();
    // Opening a named pipe would wait for a writer.
    reading.read(true).custom_flags(libc::O_NONBLOCK);
    reading.open(entry).map_err(|error| format!("Cannot read {name}: {error}"))?;
    let settings = Settings { allowed_files: vec![entry.into()], ..Settings::default() };
    let (files, warnings) = Allowed::new(&settings).list();
    let count = match files.len() {
        0 if !entry.is_dir() => return Err(format!("{name} is encrypted, or not a plain file")),
        1 => "1 note".to_owned(),
        count => format!("{count} notes"),
    };
    Ok(match warnings.first() {
        Some(warning) => format!("{count} (some are left out: {warning})"),
        None => count,
    })
}
