//! This module gives each test a scratch home with notes in it, and starts programs in that home.

pub mod awkward;
pub mod calls;
pub mod cases;
mod client;
mod emacs;
pub mod generated;
pub mod init;
pub mod model;
pub mod searching;
mod terminal;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub use client::{Client, code, holds};
pub use emacs::{Emacs, emacs_program, lisp_list, lisp_string, oracle};
pub use terminal::Terminal;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const BRIDGE: &str = env!("CARGO_BIN_EXE_org-mcp");

/// This is a temporary home directory, whose `notes` folder is the only allowed one.
pub struct Notes {
    pub home: PathBuf,
    pub dir: PathBuf,
    _guard: tempfile::TempDir,
}

impl Notes {
    pub fn new(files: &[(&str, &str)]) -> Self {
        // Emacs's server socket will be in this folder, so its path must be short and its mode
        // private.
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let guard =
            tempfile::Builder::new().prefix("om").permissions(private).tempdir_in("/tmp").unwrap();
        let home = guard.path().canonicalize().unwrap();
        let notes = Self { dir: home.join("notes"), home, _guard: guard };
        std::fs::create_dir(&notes.dir).unwrap();
        files.iter().for_each(|(name, text)| notes.write(name, text));
        notes
    }

    pub fn path(&self, name: &str) -> String {
        self.dir.join(name).to_str().unwrap().into()
    }

    /// Returns the address of the heading path `fragment` in the file `name`.
    pub fn uri(&self, name: &str, fragment: &str) -> String {
        format!("org-headline://{}#{fragment}", self.path(name))
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.dir.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.dir.join(name)).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// Returns every file in the notes folder, including lock files and backups.
    pub fn snapshot(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = walkdir::WalkDir::new(&self.dir).into_iter().map(Result::unwrap);
        let file = |entry: walkdir::DirEntry| {
            let name = entry.path().strip_prefix(&self.dir).unwrap().to_str().unwrap().to_owned();
            (name, std::fs::read(entry.path()).unwrap_or_default())
        };
        entries.filter(|entry| !entry.file_type().is_dir()).map(file).collect()
    }

    /// Returns a command that runs `program` with as bare an environment as a client gives it.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let library = format!("liborg_mcp{}", std::env::consts::DLL_SUFFIX);
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(&self.home)
            .env("HOME", &self.home)
            .env("PATH", std::env::var_os("PATH").unwrap());
        // Cargo builds the module beside the test program.
        command
            .env("EMACS", emacs_program())
            .env("ORG_MCP_MODULE", std::env::current_exe().unwrap().with_file_name(library));
        command
    }

    /// Returns a command that runs a headless bridge on the notes, with `init` as the user's Lisp.
    pub fn headless(&self, init: &str) -> Command {
        let mut command = self.command(BRIDGE);
        command.arg("--headless").arg("--allow").arg(&self.dir);
        if init::is_heavy() {
            command.arg("--load").arg(init::path("heavy"));
        }
        if !init.is_empty() {
            command.arg("--load").arg(self.lisp_file(init));
        }
        command
    }

    pub fn client(&self) -> Client {
        self.client_with("")
    }

    pub fn client_with(&self, init: &str) -> Client {
        Client::start(self.headless(init))
    }

    /// Starts a headless bridge with further `flags` on its command line.
    pub fn client_with_flags(&self, init: &str, flags: &[&str]) -> Client {
        let mut command = self.headless(init);
        command.args(flags);
        Client::start(command)
    }

    /// Puts `lisp` in a new file outside the notes.
    pub fn lisp_file(&self, lisp: &str) -> PathBuf {
        let (_, path) =
            tempfile::Builder::new().suffix(".el").tempfile_in(&self.home).unwrap().keep().unwrap();
        std::fs::write(&path, format!(";; -*- lexical-binding: t; coding: utf-8-unix -*-\n{lisp}"))
            .unwrap();
        path
    }
}

/// Returns the notes of `kind` (`org` or `markdown`) under `$ORG_MCP_REAL`, and the examples of that
/// kind. If there are only the examples, it says that the test is skipped for real notes.
pub fn real_files(kind: &str) -> Vec<PathBuf> {
    let extension = if kind == "org" { "org" } else { "md" };
    let mut files = Vec::new();
    if let Some(real) = std::env::var_os("ORG_MCP_REAL").filter(|real| !real.is_empty()) {
        let real = PathBuf::from(real);
        assert!(real.is_dir(), "ORG_MCP_REAL names {real:?}, which is not a folder");
        if real.join(kind).exists() {
            files = files_under(&real.join(kind), extension);
        }
    }
    if files.is_empty() {
        skip(&format!("ORG_MCP_REAL gives no {kind} files, so only the examples are tried"));
    }
    files.extend(files_under(&Path::new(ROOT).join("examples"), extension));
    files
}

fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

/// Says that the current test is skipped, and why.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    // The test harness hides what `eprintln!` prints in a test that passes.
    std::io::stderr().write_all(format!("{test} is skipped: {reason}\n").as_bytes()).unwrap();
}

/// Counts the inputs that reach the assertions of a generated test.
///
/// A test that passes over unsuitable inputs would otherwise still pass when all are unsuitable.
#[derive(Default)]
pub struct Tried(Cell<usize>);

impl Tried {
    pub fn add(&self, count: usize) {
        self.0.set(self.0.get() + count);
    }

    #[track_caller]
    pub fn assert_at_least(&self, least: usize, what: &str) {
        let count = self.0.get();
        println!("{count} {what}");
        assert!(count >= least, "only {count} {what}, and there should be {least}");
    }
}

/// Waits for something that another process is about to do.
pub fn eventually(what: &str, mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !done() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns a property-test runner that tries the same `cases` inputs on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngSeed, TestRunner};
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })
}

/// Returns Lisp that tells the test, through [`Notes::await_signal`], that Emacs has reached it.
pub fn signal_file(name: &str) -> String {
    format!(
        "(let (file-name-handler-alist) (write-region (format \"%d\\n\" (emacs-pid)) nil \"~/{name}\" nil 'silent))"
    )
}

impl Notes {
    /// Waits for an Emacs to run [`signal_file`], and returns its process ID.
    pub fn await_signal(&self, name: &str) -> i32 {
        let read =
            || std::fs::read_to_string(self.home.join(name)).ok()?.strip_suffix('\n')?.parse().ok();
        eventually(&format!("Emacs signals {name}"), || read().is_some());
        let pid = read().unwrap();
        std::fs::remove_file(self.home.join(name)).unwrap();
        pid
    }
}

/// Sends SIGKILL to a process that the test has started.
pub fn kill(pid: i32) {
    // SAFETY: this system call has no preconditions.
    unsafe { libc::kill(pid, libc::SIGKILL) };
}

/// Returns whether the process `pid` exists and is not a zombie. One whose other threads have not
/// ended yet still has its files open.
pub fn is_running(pid: i32) -> bool {
    let state =
        Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|&first| first != b'Z' || state.contains(&b'l'))
}
