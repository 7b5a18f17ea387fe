//! These functions give a test a real embedding model, and the program that runs it.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{BRIDGE, Notes, init, skip};

/// Returns the folder of all-MiniLM-L6-v2.
pub fn english() -> Option<PathBuf> {
    folder("ORG_MCP_MODEL")
}

/// Returns the folder of paraphrase-multilingual-MiniLM-L12-v2.
pub fn multilingual() -> Option<PathBuf> {
    folder("ORG_MCP_MULTILINGUAL_MODEL")
}

/// Returns the folder that `variable` names. If it is not set, this says that the test is skipped
/// and returns `None`. In CI it fails instead.
fn folder(variable: &str) -> Option<PathBuf> {
    if init::is_heavy() {
        skip("the user's packages do not reach the model");
        return None;
    }
    let folder = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    if folder.is_none() {
        assert!(std::env::var_os("CI").is_none_or(|ci| ci != "true"), "{variable} is not set");
        skip(&format!("{variable} names no model"));
    }
    folder.map(Into::into)
}

/// Returns the program that `make embedder` builds.
pub fn embedder() -> PathBuf {
    Path::new(BRIDGE).with_file_name("org-mcp-embed")
}

impl Notes {
    /// Returns the place beside the module where a command that has [`Self::with_own_module`] looks
    /// for the embedder.
    pub fn embedder_place(&self) -> PathBuf {
        std::fs::create_dir_all(self.home.join("lib")).unwrap();
        self.home.join("lib/org-mcp-embed")
    }

    pub fn install_embedder(&self) {
        symlink(embedder(), self.embedder_place()).unwrap();
    }

    /// Makes `command` load the module from a folder of this home.
    pub fn with_own_module(&self, mut command: Command) -> Command {
        let library = format!("liborg_mcp{}", std::env::consts::DLL_SUFFIX);
        let link = self.embedder_place().with_file_name(&library);
        if !link.exists() {
            symlink(std::env::current_exe().unwrap().with_file_name(library), &link).unwrap();
        }
        command.env("ORG_MCP_MODULE", link);
        command
    }

    /// Returns a command that runs a headless bridge with the model in `folder`.
    pub fn headless_with_model(&self, folder: &Path, init: &str) -> Command {
        let mut command = self.with_own_module(self.headless(init));
        command.arg("--model").arg(folder);
        command
    }

    /// Makes `~/model`, with a link to each file of the model in `folder`.
    pub fn linked_model(&self, folder: &Path) -> PathBuf {
        let copy = self.home.join("model");
        for entry in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap) {
            let place = copy.join(entry.path().strip_prefix(folder).unwrap());
            match entry.path().is_dir() {
                true => std::fs::create_dir_all(place).unwrap(),
                false => symlink(entry.path(), place).unwrap(),
            }
        }
        copy
    }
}

/// Puts `bytes` in place of the file or link at `path`, and leaves the link's target alone.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) {
    let _ = std::fs::remove_file(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}
