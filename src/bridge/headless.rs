//! This file starts the batch Emacs of `--headless`.
//!
//! That Emacs connects back over a private socket, and then runs the same code as a user's Emacs.
//! Its standard streams are not used for the protocol, so a stray prompt or `princ` in the user's
//! Lisp cannot consume or corrupt a protocol line.

use std::path::PathBuf;
use std::process::Stdio;

use serde_json::json;
use tokio::net::UnixListener;
use tokio::process::Command;

use super::connection::{Connection, unavailable};
use super::installation::Installation;
use super::options::{Options, expand};
use crate::error::{Error, Result};

/// Starts an Emacs, and returns once it has loaded the user's `--load` files.
pub async fn start(options: &Options) -> Result<Connection> {
    let absolute = |paths: &[PathBuf]| {
        paths.iter().map(|path| expand(path).to_string_lossy().into_owned()).collect::<Vec<_>>()
    };
    let setup = json!({
        "version": crate::VERSION,
        "allow": absolute(&options.allow),
        "hide": options.hide,
        "protect": options.protect,
        "attachments": options.attachments,
        "load": absolute(&options.load),
        "model": absolute(options.model.as_slice()).first(),
    });
    let mut org: Option<String> = None;
    loop {
        let mut connection = spawn(options, org.as_deref()).await?;
        connection.write_line("init", 0, &setup.to_string()).await.map_err(failed)?;
        let (verb, _, rest) = connection.read_line().await.map_err(failed)?;
        match (verb.as_str(), &org) {
            ("ready", _) => return Ok(connection),
            // The user's Lisp has put another Org on `load-path`. Only a new Emacs can load it.
            ("restart", None) => org = Some(rest),
            ("restart", Some(first)) => {
                return Err(unavailable(format!(
                    "The --load files select two versions of Org, in {first} and in {rest}"
                ))
                .suggest(["Put only one of them on load-path"]));
            }
            _ => {
                return Err(unavailable(format!("The headless Emacs could not get ready: {rest}")));
            }
        }
    }
}

fn failed(error: std::io::Error) -> Error {
    unavailable(format!("Cannot start a headless Emacs: {error}"))
}

/// Starts an Emacs and waits for it to connect. `org` is a folder with an Org to use in place of
/// the built-in one.
async fn spawn(options: &Options, org: Option<&str>) -> Result<Connection> {
    let installation = Installation::find()?;
    // $TMPDIR is not used, because it can be too long for a socket's name.
    let folder = tempfile::Builder::new()
        .prefix("org-mcp-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir_in("/tmp")
        .map_err(failed)?;
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket).map_err(failed)?;
    let mut command = Command::new(options.emacs());
    command
        .args(["-Q", "--batch", "--eval", "(setq load-prefer-newer t)", "-L"])
        .arg(installation.lisp)
        .args(org.into_iter().flat_map(|folder| ["-L", folder]))
        .args(["-l", "org-mcp-headless.el", "-f", "org-mcp-headless-main"])
        .env("ORG_MCP_MODULE", &installation.module)
        .env("ORG_MCP_BRIDGE", &socket)
        .stdin(Stdio::null())
        .stdout(std::io::stderr())
        .kill_on_drop(true);
    // If this process dies, an idle Emacs sees its connection close and exits, but a busy one does
    // not. So have the kernel kill it.
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` is safe to call between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let mut child = command.spawn().map_err(|error| {
        unavailable(format!("Cannot run {}: {error}", options.emacs().display()))
            .suggest(["Install Emacs, or name it with --emacs"])
    })?;
    tokio::select! {
        accepted = listener.accept() => Ok(Connection::new(accepted.map_err(failed)?.0, Some(child))),
        status = child.wait() => Err(unavailable(format!(
            "Emacs ended while starting ({}); see the server's standard error",
            status.map_err(failed)?
        ))),
    }
}
