//! Starting an Emacs of our own.
//!
//! It connects back over a private socket and then runs the same code as a
//! user's Emacs. Its standard streams carry nothing of ours, so a stray prompt
//! or `princ` in the user's Lisp cannot eat or pollute a protocol line.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;
use tokio::net::UnixListener;
use tokio::process::Command;

use super::installation::Installation;
use super::link::{Connection, unavailable};
use super::{Options, expand};
use crate::error::Result;

/// Killed when dropped.
pub struct Child(tokio::process::Child);

impl Child {
    /// Waits for the exit that closing its connection brings, and kills it if that takes too long.
    pub async fn finish(mut self, patience: Duration) {
        if tokio::time::timeout(patience, self.0.wait()).await.is_err() {
            let _ = self.0.kill().await;
        }
    }
}

enum Started {
    Ready(Box<Connection>),
    /// The user's Lisp put the Org in this folder on `load-path`, which takes a new Emacs.
    OtherOrg(String),
}

pub async fn start(options: &Options) -> Result<Connection> {
    let first = match start_with(options, None).await? {
        Started::Ready(connection) => return Ok(*connection),
        Started::OtherOrg(folder) => folder,
    };
    match start_with(options, Some(&first)).await? {
        Started::Ready(connection) => Ok(*connection),
        Started::OtherOrg(second) => Err(unavailable(format!(
            "The --load files select two versions of Org, in {first} and in {second}"
        ))
        .suggest(["Put only one of them on load-path"])),
    }
}

/// Starts an Emacs that uses the Org in the folder `org`, or else its own.
async fn start_with(options: &Options, org: Option<&str>) -> Result<Started> {
    let failed =
        |error: std::io::Error| unavailable(format!("Cannot start a headless Emacs: {error}"));
    let installation = Installation::find()?;
    // Not under $TMPDIR, which can be too long for a socket's name.
    let folder = tempfile::Builder::new()
        .prefix("org-mcp-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir_in("/tmp")
        .map_err(failed)?;
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket).map_err(failed)?;
    let mut child = command(options, &installation, org, &socket).spawn().map_err(|error| {
        unavailable(format!("Cannot run {}: {error}", options.emacs().display()))
            .suggest(["Install Emacs, or name it with --emacs"])
    })?;
    let stream = tokio::select! {
        accepted = listener.accept() => accepted.map_err(failed)?.0,
        status = child.wait() => {
            return Err(unavailable(format!("Emacs ended while starting ({}); see the server's standard error", status.map_err(failed)?)));
        }
    };
    drop(folder);

    let mut connection = Connection::new(stream, Some(Child(child)));
    let absolute = |paths: &[PathBuf]| {
        paths.iter().map(|path| expand(path).to_string_lossy().into_owned()).collect::<Vec<_>>()
    };
    let setup = json!({
        "version": crate::VERSION,
        "allow": absolute(&options.allow),
        "load": absolute(&options.load),
    });
    connection.write_line("init", 0, &setup.to_string()).await.map_err(failed)?;
    match connection.read_line().await.map_err(failed)? {
        (verb, ..) if verb == "ready" => Ok(Started::Ready(connection.into())),
        (verb, _, folder) if verb == "restart" => Ok(Started::OtherOrg(folder)),
        (_, _, reason) => {
            Err(unavailable(format!("The headless Emacs could not get ready: {reason}")))
        }
    }
}

fn command(
    options: &Options,
    installation: &Installation,
    org: Option<&str>,
    socket: &Path,
) -> Command {
    let mut command = Command::new(options.emacs());
    command
        .args(["-Q", "--batch", "--eval", "(setq load-prefer-newer t)", "-L"])
        .arg(&installation.lisp)
        .args(org.into_iter().flat_map(|folder| ["-L", folder]))
        .args(["-l", "org-mcp-headless.el", "-f", "org-mcp-headless-main"])
        .env("ORG_MCP_MODULE", &installation.module)
        .env("ORG_MCP_BRIDGE", socket)
        .stdin(Stdio::null())
        .stdout(std::io::stderr())
        .kill_on_drop(true);
    // An idle child exits when its connection closes. This ends a busy one too.
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` is safe to call between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    command
}
