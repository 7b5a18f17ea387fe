//! This file implements `org-mcp doctor`. It goes through the steps that a request needs, and
//! reports for each what it found or how to fix it. It changes nothing.

use std::fmt::Display;
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use serde::Deserialize;
use tokio::net::UnixStream;

use super::connection::{Connection, unavailable};
use super::headless;
use super::installation::{self, Installation};
use super::options::Options;
use crate::VERSION;
use crate::editor::{Model, Settings};
use crate::error::{Error, Result};
use crate::search::meaning;
use crate::search::meaning::embedder::{Embedder, Priority};
use crate::workspace::allowed::Allowed;
use crate::workspace::coverage::Coverage;
use crate::workspace::describe_unwatched;
use crate::workspace::listing::Listing;

const OLDEST_EMACS: [u32; 2] = [28, 2];
/// Emacs can report its versions at once, so one that takes longer than this is stuck.
const STATUS_TIMEOUT: Duration = Duration::from_secs(10);
const REBUILD: &str =
    "Run M-x org-mcp-setup, or `make install` in a checkout; then restart Emacs and the client";

/// The reply of `org-mcp--status`.
#[derive(Deserialize)]
struct Status {
    emacs: String,
    org: String,
    lisp: String,
    module: String,
    read_only: bool,
    allowed_files: Vec<PathBuf>,
    model: Option<Model>,
    #[serde(default)]
    rules: Vec<Coverage>,
    rules_error: Option<String>,
    #[serde(default)]
    watch_files: bool,
    #[serde(default)]
    confirm_all: bool,
}

#[derive(Default)]
struct Report {
    lines: Vec<String>,
    failed: bool,
}

impl Report {
    fn add(&mut self, subject: &str, outcome: Result<impl Display>) {
        match outcome {
            Ok(finding) => self.pass(subject, finding),
            Err(error) => self.fail(subject, error),
        }
    }

    fn pass(&mut self, subject: &str, finding: impl Display) {
        self.lines.push(format!("ok    {subject:<9}{finding}"));
    }

    fn warn(&mut self, subject: &str, finding: impl Display) {
        self.lines.push(format!("warn  {subject:<9}{finding}"));
    }

    fn fail(&mut self, subject: &str, error: Error) {
        self.failed = true;
        self.lines.push(format!("FAIL  {subject:<9}{error}"));
        self.lines.extend(error.suggestions.iter().map(|line| format!("{:15}{line}", "")));
    }
}

fn problem(message: impl Into<String>, suggestion: &str) -> Error {
    unavailable(message).suggest([suggestion])
}

pub async fn run(options: &Options) -> std::io::Result<ExitCode> {
    let mut report = Report::default();
    let program = installation::program();
    report.pass("program", format!("org-mcp {VERSION}, {}", program.display()));
    if options.headless {
        check_headless(options, &mut report).await;
    } else {
        check_socket(options, &mut report).await;
    }
    writeln!(std::io::stdout(), "{}", report.lines.join("\n"))?;
    Ok(if report.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn check_headless(options: &Options, report: &mut Report) {
    check_installation(options, report).await;
    if report.failed {
        return;
    }
    let if_silent = "Look for what waits in the --load files";
    match status(headless::start(options), options.timeout(), if_silent).await {
        Ok(status) => check_status(&status, options, report),
        Err(error) => report.fail("start", error),
    }
}

async fn check_socket(options: &Options, report: &mut Report) {
    let socket = options.socket();
    let stream = match UnixStream::connect(&socket).await {
        Ok(stream) => stream,
        Err(error) => {
            report.fail("socket", socket_problem(&socket, &error));
            // A missing Emacs or module may be the reason that nothing is listening.
            return check_installation(options, report).await;
        }
    };
    report.pass("socket", socket.display());
    let timeout = STATUS_TIMEOUT.min(options.timeout());
    let connection = async { Ok(Connection::new(stream, None)) };
    match status(connection, timeout, "See if it is busy; C-g interrupts it").await {
        Ok(status) => {
            report.pass("emacs", format!("Emacs {} is listening", status.emacs));
            check_status(&status, options, report);
        }
        Err(error) => report.fail("emacs", error),
    }
}

/// Checks that a suitable Emacs and the module are installed.
async fn check_installation(options: &Options, report: &mut Report) {
    report.add("emacs", examine_emacs(&options.emacs()).await);
    report.add("module", Installation::find().map(|found| found.module.display().to_string()));
}

async fn examine_emacs(emacs: &Path) -> Result<String> {
    let name = emacs.display();
    let failed = |message: String| {
        problem(
            message,
            "Install Emacs 28.2 or later with module support, or name yours with --emacs",
        )
    };
    let lisp = r#"(princ (format "%s %s" emacs-version module-file-suffix))"#;
    let mut command = tokio::process::Command::new(emacs);
    command.args(["-Q", "--batch", "--eval", lisp]).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(STATUS_TIMEOUT, command.output())
        .await
        .map_err(|_| failed(format!("{name} did not say its version")))?
        .map_err(|error| failed(format!("Cannot run {name}: {error}")))?;
    let answer = String::from_utf8_lossy(&output.stdout);
    let (version, suffix) = answer.split_once(' ').unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    if numbers.is_empty() {
        Err(failed(format!("{name} does not answer as Emacs does")))
    } else if numbers[..] < OLDEST_EMACS[..] {
        Err(failed(format!("{name} is Emacs {version}, which is too old")))
    } else if suffix == "nil" {
        Err(failed(format!("{name} was built without dynamic modules")))
    } else {
        Ok(format!("Emacs {version}, {name}"))
    }
}

/// Asks Emacs for its status. `if_silent` is what to suggest if it does not answer in time.
async fn status(
    connection: impl Future<Output = Result<Connection>>,
    timeout: Duration,
    if_silent: &str,
) -> Result<Status> {
    let ask = async |mut connection: Connection| -> std::io::Result<Status> {
        connection.write_line("status", 0, "").await?;
        Ok(serde_json::from_str(&connection.read_line().await?.2)?)
    };
    let exchange = async {
        ask(connection.await?).await.map_err(|error| {
            problem(format!("The answer is not that of org-mcp {VERSION}: {error}"), REBUILD)
        })
    };
    tokio::time::timeout(timeout, exchange).await.map_err(|_| {
        problem(format!("Emacs did not answer within {} s", timeout.as_secs()), if_silent)
    })?
}

fn socket_problem(socket: &Path, error: &std::io::Error) -> Error {
    use std::io::ErrorKind::{ConnectionRefused, InvalidInput, NotFound};
    let name = socket.display();
    let enable =
        "Start Emacs and run M-x org-mcp-enable. If you set org-mcp-socket, pass it with --socket";
    let rename = "Give org-mcp-socket and --socket another name";
    if socket.metadata().is_ok_and(|found| !found.file_type().is_socket()) {
        return problem(format!("{name} is not a socket"), rename);
    }
    match error.kind() {
        NotFound => problem(format!("There is no socket at {name}"), enable),
        ConnectionRefused => problem(format!("The Emacs that made {name} has gone"), enable),
        InvalidInput => problem(format!("{name} is too long a name for a socket"), rename),
        _ => problem(
            format!("Cannot connect to {name}: {error}"),
            "Run this as the user who runs Emacs",
        ),
    }
}

fn check_status(status: &Status, options: &Options, report: &mut Report) {
    let Status { lisp, module, org, .. } = status;
    let versions = format!("program {VERSION}, Lisp {lisp}, module {module}");
    if lisp == VERSION && module == VERSION {
        report.pass("versions", format!("{versions}, Org {org}"));
    } else {
        report.fail("versions", problem(format!("These differ: {versions}"), REBUILD));
    }

    let suggestion = if options.headless {
        "Name your notes with --allow"
    } else {
        "Name your notes in org-mcp-allowed-files; M-x org-mcp-setup asks for them"
    };
    if status.allowed_files.is_empty() {
        report.fail("notes", problem("No file is allowed", suggestion));
    }
    let access = if status.read_only || options.read_only { ", read-only" } else { "" };
    for path in &status.allowed_files {
        let counted = count_notes(path).map_err(|message| problem(message, suggestion));
        report.add("notes", counted.map(|count| format!("{}: {count}{access}", path.display())));
    }
    if status.allowed_files.iter().any(|path| path.is_dir()) {
        let (allowed_files, watch_files) = (status.allowed_files.clone(), status.watch_files);
        match describe_unwatched(&Settings { allowed_files, watch_files, ..Settings::default() }) {
            Some(finding) => report.warn("changes", finding),
            None => report.pass("changes", "the system reports them"),
        }
    }
    if let Some(message) = &status.rules_error {
        report.fail(
            "rules",
            problem(message, "Each rule is a string, such as \"diary\" or \":private:\""),
        );
    }
    status.rules.iter().for_each(|rule| check_rule(rule, report));
    if status.confirm_all {
        report.pass("confirm", "every change");
    }
    let confirms = status.confirm_all || status.rules.iter().any(|rule| rule.option == "confirm");
    if confirms && options.headless {
        report.warn("confirm", "nobody can approve a change in a headless Emacs");
    }
    report.add("model", check_model(status.model.as_ref()));
}

/// Says what `rule` matches. One that matches nothing is probably mistyped.
fn check_rule(rule: &Coverage, report: &mut Report) {
    let Coverage { item, notes, entries, other_files, .. } = rule;
    let subject = match rule.option.as_str() {
        "protected" => "protect",
        "attachments" => "attach",
        other => other,
    };
    let counts = [
        (notes, "note", "notes"),
        (entries, "entry", "entries"),
        (other_files, "other file", "other files"),
    ];
    let counts = counts.iter().filter(|(count, ..)| **count > 0);
    let counts =
        Vec::from_iter(counts.map(|(count, one, many)| {
            format!("{count} {}", if **count == 1 { one } else { many })
        }));
    let examples =
        Vec::from_iter(rule.examples.iter().filter_map(|path| path.file_name()?.to_str()));
    if rule.is_malformed {
        let advice = "Put `**` between slashes, and close each `[`";
        report.fail(subject, problem(format!("{item} is a malformed glob"), advice));
    } else if counts.is_empty() {
        let is_word = subject != "attach" && item.chars().all(char::is_alphanumeric);
        let hint = if is_word { format!("; a tag is written :{item}:") } else { String::new() };
        report.warn(subject, format!("{item} matches nothing{hint}"));
    } else {
        let more = if examples.len() < rule.files { ", …" } else { "" };
        report.pass(
            subject,
            format!("{item}: {} ({}{more})", counts.join(", "), examples.join(", ")),
        );
    }
}

/// Runs the embedding model, if there is one.
fn check_model(model: Option<&Model>) -> Result<String> {
    let Some(model) = model else {
        return Ok("none, so search is by words alone; `org-mcp model` fetches one".into());
    };
    let folder = model.folder.display();
    match Embedder::start(model, Priority::Normal) {
        Ok((_, identity)) => Ok(format!("{folder}: {} dimensions", identity.dimensions)),
        Err(error) => Err(problem(format!("{folder} does not work. {error}"), meaning::ADVICE)),
    }
}

/// Says how many notes the allowed file or folder `path` has, or what is wrong with it.
fn count_notes(path: &Path) -> std::result::Result<String, String> {
    let name = path.display();
    let mut reading = std::fs::File::options();
    // Opening a named pipe would wait for a writer.
    reading.read(true).custom_flags(libc::O_NONBLOCK);
    reading.open(path).map_err(|error| format!("Cannot read {name}: {error}"))?;
    let settings = Settings { allowed_files: vec![path.into()], ..Settings::default() };
    let Listing { files, warnings, .. } = Allowed::new(&settings).list();
    let count = match files.len() {
        0 if !path.is_dir() => return Err(format!("{name} is encrypted, or not a plain file")),
        1 => "1 note".to_owned(),
        count => format!("{count} notes"),
    };
    Ok(match warnings.first() {
        Some(warning) => format!("{count} (some are left out: {warning})"),
        None => count,
    })
}
