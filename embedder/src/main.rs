//! `org-mcp-embed FOLDER [--background]` runs the embedding model in FOLDER.
//!
//! It answers each line of its input with one line: the text's vector, as a JSON list of numbers
//! from -127 to 127. They are all zero if the model does not know the text's script. It exits at
//! the end of its input, or with one line on standard error if it cannot run the model.

mod bert;
mod linear;
mod model;
mod onnx;
mod tokenizer;
mod weights;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use model::Model;

/// How far `--background` lowers the priority.
const NICENESS: i32 = 19;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let folder = match arguments.as_slice() {
        [folder] => folder,
        [folder, flag] if flag == "--background" => {
            // SAFETY: this system call has no preconditions.
            unsafe { libc::nice(NICENESS) };
            folder
        }
        _ => bail!("Usage: org-mcp-embed FOLDER [--background]"),
    };
    // The matrix library would otherwise take every core.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let model = Model::load(Path::new(folder))?;
    for line in std::io::stdin().lines() {
        let answer = serde_json::to_string(&model.embed(&line?)?)? + "\n";
        std::io::stdout().write_all(answer.as_bytes())?;
    }
    Ok(())
}
