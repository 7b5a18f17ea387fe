//! This file implements `org-mcp model`, which sets up search by meaning. It builds the program that
//! runs models, and fetches a model from Hugging Face. Nothing else in org-mcp reaches the network.
//!
//! Progress goes to standard error, and the model's folder to standard output.

use std::ffi::OsString;
use std::fs;
use std::io::{Error, Result, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Output, Stdio};

use tokio::process::Command;

use super::installation::{EMBEDDER, Installation};
use super::options::expand;
use crate::editor::Model;
use crate::search::meaning::embedder::{Embedder, Priority};

pub const DEFAULT: &str = "english";
const SHORT_NAMES: [(&str, &str); 2] = [
    (DEFAULT, "sentence-transformers/all-MiniLM-L6-v2"),
    ("multilingual", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
];
const MODELS: &str = "~/.local/share/org-mcp/models";

/// Returns the `OWNER/MODEL` that a command line's `name` stands for.
pub fn parse_name(name: &str) -> std::result::Result<String, String> {
    let name = SHORT_NAMES.iter().find(|(short, _)| *short == name).map_or(name, |(_, full)| full);
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match name.split_once('/') {
        Some((owner, model)) if is_part(owner) && is_part(model) => Ok(name.into()),
        _ => Err("give english, multilingual, or OWNER/MODEL as Hugging Face names it".into()),
    }
}

pub async fn set_up(name: &str) -> Result<ExitCode> {
    let installation = Installation::find()
        .map_err(|error| Error::other(format!("{error}. {}", error.suggestions.join(" "))))?;
    let model =
        Model { folder: expand(MODELS.as_ref()).join(name), program: installation.embedder() };
    if !runs(&model.program).await {
        build(&installation.embedder_source(), &model.program).await?;
    }
    if Embedder::start(&model, Priority::Normal).is_err() {
        fetch(name, &model).await?;
    }
    eprintln!("To search by meaning, set org-mcp-model to this folder, or pass it with --model:");
    writeln!(std::io::stdout(), "{}", model.folder.display())?;
    Ok(ExitCode::SUCCESS)
}

/// Whether `program` is an embedder that this machine can run. Without arguments, one prints its usage.
async fn runs(program: &Path) -> bool {
    Command::new(program).output().await.is_ok_and(|output| output.stderr.starts_with(b"Usage:"))
}

/// Builds the package in `source`, and installs it as `program`.
async fn build(source: &Path, program: &Path) -> Result<()> {
    let folder = program.parent().unwrap_or(program);
    let scratch = scratch_in(folder)?;
    eprintln!("Building {}, which takes a few minutes", program.display());
    let target = variable("CARGO_TARGET_DIR").map_or(scratch.path().join("target"), PathBuf::from);
    let mut cargo = Command::new(variable("CARGO").unwrap_or("cargo".into()));
    cargo
        .args(["build", "--release", "--locked", "--manifest-path"])
        .arg(source.join("Cargo.toml"));
    if !run(cargo.arg("--target-dir").arg(&target)).await?.status.success() {
        return Err(Error::other(format!("Cargo could not build {EMBEDDER}")));
    }
    let copy = scratch.path().join(EMBEDDER);
    fs::copy(target.join("release").join(EMBEDDER), &copy)?;
    fs::rename(copy, program)
}

/// Downloads the model `name`. It takes its place only when it is whole and has been seen to work.
async fn fetch(name: &str, model: &Model) -> Result<()> {
    let scratch = scratch_in(model.folder.parent().unwrap_or(&model.folder))?;
    let new = Model { folder: scratch.path().join("model"), ..model.clone() };
    let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let page = format!("{}/{name}", endpoint.to_string_lossy().trim_end_matches('/'));
    let get = async |file| download(&page, file, &new.folder).await;
    let lacks = |what| Error::other(format!("{page} is not a public model with {what}"));
    for file in ["config.json", "tokenizer.json"] {
        if !get(file).await? {
            return Err(lacks(file));
        }
    }
    get("1_Pooling/config.json").await?;
    if !get("model.safetensors").await? && !get("onnx/model.onnx").await? {
        return Err(lacks("model.safetensors or onnx/model.onnx"));
    }
    Embedder::start(&new, Priority::Normal)
        .map_err(|error| Error::other(format!("{name} cannot be used. {error}")))?;
    if model.folder.exists() {
        fs::remove_dir_all(&model.folder)?;
    }
    fs::rename(new.folder, &model.folder)
}

/// Downloads `file` of the model at `page` into `folder`. Returns false if there is no such file.
async fn download(page: &str, file: &str, folder: &Path) -> Result<bool> {
    let url = format!("{page}/resolve/main/{file}");
    eprintln!("Fetching {url}");
    let mut curl = Command::new("curl");
    curl.args(["--location", "--progress-bar", "--create-dirs", "--write-out", "%{http_code}"]);
    // A transfer that stalls for a minute has failed.
    curl.args(["--speed-limit", "1", "--speed-time", "60"]);
    let output = run(curl.arg("--output").arg(folder.join(file)).arg("--url").arg(&url)).await?;
    match (output.status.success(), &*String::from_utf8_lossy(&output.stdout)) {
        (true, "200") => Ok(true),
        // Hugging Face does not tell a missing model from a private one.
        (true, "401" | "403" | "404") => {
            eprintln!("There is none.");
            let _ = fs::remove_file(folder.join(file));
            Ok(false)
        }
        (true, status) => Err(Error::other(format!("Cannot fetch {url}: HTTP status {status}"))),
        (false, _) => Err(Error::other(format!("Cannot fetch {url}"))),
    }
}

/// Runs `command`, and lets the user see its standard error.
async fn run(command: &mut Command) -> Result<Output> {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let program = command.as_std().get_program().display();
    let child = child.map_err(|error| Error::other(format!("Cannot run {program}: {error}")))?;
    child.wait_with_output().await
}

/// Makes a temporary folder in `folder`, from which a result can be renamed into place.
fn scratch_in(folder: &Path) -> Result<tempfile::TempDir> {
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempdir_in(folder))
        .map_err(|error| Error::other(format!("Cannot write in {}: {error}", folder.display())))
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
