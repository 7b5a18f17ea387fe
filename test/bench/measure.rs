//! Timing things, and printing each beside its baseline.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use crate::support::{Notes, emacs_program};

/// The milliseconds that `work` takes.
pub fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

pub fn middle(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median milliseconds of `runs` calls of `work`, after three to warm up. It gets each call's number.
pub fn median(runs: usize, mut work: impl FnMut(usize)) -> f64 {
    (0..3).for_each(&mut work);
    middle((3..runs + 3).map(|run| time(|| work(run))).collect())
}

/// The median milliseconds of one `rg` run for `pattern`, which must be there.
pub fn rg(pattern: &str, path: &Path) -> f64 {
    median(31, |_| {
        let status = Command::new("rg")
            .args(["--no-config", "-n", pattern])
            .arg(path)
            .stdout(Stdio::null())
            .status();
        assert!(status.expect("ripgrep on PATH").success());
    })
}

/// The median milliseconds of one durable write of the bytes of `file`, to a copy beside it: write,
/// flush, rename, and flush the folder.
pub fn durable_write(file: &Path) -> f64 {
    let (bytes, folder) = (std::fs::read(file).unwrap(), file.parent().unwrap());
    let (new, copy) = (folder.join(".new"), folder.join(".copy"));
    median(41, |_| {
        let mut written = File::create(&new).unwrap();
        written.write_all(&bytes).unwrap();
        written.sync_all().unwrap();
        std::fs::rename(&new, &copy).unwrap();
        File::open(folder).unwrap().sync_all().unwrap();
    })
}

/// The median milliseconds of the Lisp `work`, which sees `run`, in a plain Emacs visiting `file`.
/// Its saves are flushed to disk as ours are, and make no backup.
pub fn in_emacs(notes: &Notes, file: &str, runs: usize, work: &str) -> f64 {
    let samples = notes.ask_org(&format!(
        "(setq make-backup-files nil write-region-inhibit-fsync nil inhibit-message t gc-cons-threshold (* 32 1024 1024))
         (find-file {})
         (vconcat (nthcdr 3 (mapcar (lambda (run) (let ((start (float-time))) {work} (* 1e3 (- (float-time) start))))
                                    (number-sequence 0 {}))))",
        crate::support::lisp_string(&notes.path(file)),
        runs + 2
    ));
    middle(serde_json::from_value(samples).unwrap())
}

pub struct Report {
    missed: usize,
}

impl Report {
    pub fn start() -> Self {
        let version = Command::new(emacs_program()).arg("--version").output().unwrap().stdout;
        let cores = std::thread::available_parallelism().unwrap();
        println!(
            "{}, {cores} cores; medians",
            String::from_utf8_lossy(&version).lines().next().unwrap()
        );
        Self { missed: 0 }
    }

    /// Prints `ours` against `baseline`, both in `unit`. Their ratio should be at most `target`.
    pub fn row(
        &mut self,
        what: &str,
        ours: f64,
        (against, baseline): (&str, f64),
        unit: &str,
        target: f64,
    ) {
        let ratio = ours / baseline;
        self.missed += usize::from(ratio > target);
        let verdict = if ratio > target { "MISSED" } else { "ok" };
        println!(
            "{what:<40} {ours:>9.2} {unit} | {against:<28} {baseline:>9.2} {unit} | {ratio:>6.3} <= {target:<5} {verdict}"
        );
    }

    /// Prints a `score` that should be at least `target`.
    pub fn score(&mut self, what: &str, score: f64, target: f64) {
        self.missed += usize::from(score < target);
        let verdict = if score < target { "MISSED" } else { "ok" };
        println!("{what:<40} {score:>9.3} >= {target:<5} {verdict}");
    }

    pub fn finish(self) -> ExitCode {
        if self.missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
