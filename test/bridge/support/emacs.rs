//! Tests start two kinds of Emacs. One plays the user's, and the other answers questions about Org.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::{BRIDGE, Client, Notes, ROOT, eventually, init};

pub fn emacs_program() -> PathBuf {
    std::env::var_os("EMACS").map_or("emacs".into(), PathBuf::from)
}

/// Returns `text` as a Lisp string literal.
pub fn lisp_string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Returns Lisp for a quoted list of `texts`.
pub fn lisp_list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<String> = texts.into_iter().map(|text| lisp_string(text.as_ref())).collect();
    format!("'({})", items.join(" "))
}

/// Returns Lisp that loads the file `name` from `test/oracle`.
pub fn oracle(name: &str) -> String {
    format!("(load {} nil t t)", lisp_string(&format!("{ROOT}/test/oracle/{name}.el")))
}

/// This Emacs has org-mcp enabled on the default socket, with the notes folder allowed.
pub struct Emacs<'a> {
    pub(super) notes: &'a Notes,
    pub process: Child,
}

impl Notes {
    pub fn emacs(&self, init: &str) -> Emacs<'_> {
        let mut command = self.command(emacs_program());
        command.arg(format!("--fg-daemon={}", self.server_socket().display()));
        command.stdin(Stdio::null()).stderr(Stdio::null());
        self.start_emacs(command, init)
    }

    /// Returns the socket on which the user's Emacs listens for `emacsclient`.
    fn server_socket(&self) -> PathBuf {
        self.home.join("server-socket")
    }

    /// Runs `command` as the user's Emacs, and waits for its server. The server must start only
    /// after the command line has been processed, because that is the sign that Emacs is ready.
    pub(super) fn start_emacs(&self, mut command: Command, init: &str) -> Emacs<'_> {
        let socket = self.server_socket();
        let _ = std::fs::remove_file(&socket);
        let heavy = if init::is_heavy() { init::load("heavy") } else { String::new() };
        let init = format!(
            "(setq load-prefer-newer t native-comp-deferred-compilation nil native-comp-jit-compilation nil) {heavy}
             (require 'org-mcp) (require 'json) (setq org-mcp-allowed-files (list {})) {init} (org-mcp-enable)",
            lisp_string(self.dir.to_str().unwrap())
        );
        command.env("LANG", "C.UTF-8");
        command.args(["-Q", "-L", &format!("{ROOT}/lisp"), "-l"]).arg(self.lisp_file(&init));
        let mut emacs = Emacs { notes: self, process: command.spawn().unwrap() };
        eventually("Emacs has started", || {
            assert!(emacs.process.try_wait().unwrap().is_none(), "Emacs ended while starting");
            // The socket exists a moment before Emacs listens on it.
            UnixStream::connect(&socket).is_ok()
        });
        emacs
    }

    /// Starts a client of whichever Emacs listens on the default socket.
    pub fn socket_client(&self) -> Client {
        Client::start(self.command(BRIDGE))
    }

    /// Evaluates `lisp` in a batch Emacs that has only Org, and returns the last form's value as
    /// JSON.
    pub fn ask_org(&self, lisp: &str) -> Value {
        let (program, answer) = self.question(&format!(
            "(require 'org) (require 'json) (prefer-coding-system 'utf-8) {lisp}"
        ));
        let output = self
            .command(emacs_program())
            .args(["-Q", "--batch", "-l"])
            .arg(program)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&std::fs::read(answer).unwrap()).unwrap()
    }

    /// Does what [`Self::ask_org`] does, after loading the file `name` from `test/oracle`.
    pub fn ask_oracle(&self, name: &str, lisp: &str) -> Value {
        self.ask_org(&format!("{} {lisp}", oracle(name)))
    }

    /// Returns a Lisp file that evaluates `lisp`, and the file to which it will write the value.
    fn question(&self, lisp: &str) -> (PathBuf, PathBuf) {
        let answer = self.lisp_file("").with_extension("json");
        let program = format!(
            "(let* ((value (eval '(progn {lisp}\n) t)) (coding-system-for-write 'utf-8-unix))
               (write-region (json-encode value) nil {} nil 'silent))",
            lisp_string(answer.to_str().unwrap())
        );
        (self.lisp_file(&program), answer)
    }
}

impl Emacs<'_> {
    /// Evaluates `lisp`, and returns the last form's value as JSON.
    #[track_caller]
    pub fn eval(&self, lisp: &str) -> Value {
        let (program, answer) = self.notes.question(lisp);
        let emacs = emacs_program();
        let client = if emacs.is_absolute() {
            emacs.with_file_name("emacsclient")
        } else {
            "emacsclient".into()
        };
        let load = format!("(load {} nil t t)", lisp_string(program.to_str().unwrap()));
        let output = self
            .notes
            .command(client)
            .arg("-s")
            .arg(self.notes.server_socket())
            .args(["-e", &load])
            .output()
            .unwrap();
        assert!(output.status.success(), "{lisp}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&std::fs::read(answer).unwrap()).unwrap()
    }

    /// Does what [`Self::eval`] does, in the buffer of the note `name`.
    #[track_caller]
    pub fn eval_in(&self, name: &str, lisp: &str) -> Value {
        let file = lisp_string(&self.notes.path(name));
        self.eval(&format!(
            "(with-current-buffer (or (get-file-buffer {file}) (find-file-noselect {file})) {lisp})"
        ))
    }
}

impl Drop for Emacs<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
