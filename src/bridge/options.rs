//! This file defines the command-line options that every command shares, and their defaults.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

pub const DEFAULT_TIMEOUT: u32 = 50;

#[derive(clap::Args)]
pub struct Options {
    /// The socket of an Emacs that has run org-mcp-enable [default: ~/.local/state/org-mcp/socket]
    #[arg(long, global = true, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// Start an Emacs of our own instead
    #[arg(long, global = true)]
    pub headless: bool,
    /// A file or directory that the headless Emacs may use; repeatable
    #[arg(long, global = true, value_name = "PATH")]
    pub allow: Vec<PathBuf>,
    /// A file, folder, glob or :tag: that the headless Emacs keeps from clients; repeatable
    #[arg(long, global = true, value_name = "RULE", value_parser = NonEmptyStringValueParser::new())]
    pub hide: Vec<String>,
    /// A file, folder, glob or :tag: that the headless Emacs lets clients read but not change; repeatable
    #[arg(long, global = true, value_name = "RULE", value_parser = NonEmptyStringValueParser::new())]
    pub protect: Vec<String>,
    /// The extension of other files that the headless Emacs lets clients read, such as png; repeatable
    #[arg(long, global = true, value_name = "EXT", value_delimiter = ',')]
    pub attachments: Vec<String>,
    /// Lisp for the headless Emacs to load, such as your Org settings; repeatable
    #[arg(long, global = true, value_name = "INIT.el")]
    pub load: Vec<PathBuf>,
    /// An embedding model for the headless Emacs to search by meaning; see the model command
    #[arg(long, global = true, value_name = "FOLDER")]
    pub model: Option<PathBuf>,
    /// The Emacs to start [default: $EMACS, else emacs]
    #[arg(long, global = true, value_name = "PROGRAM")]
    pub emacs: Option<PathBuf>,
    /// Refuse every write, and list no tool that writes
    #[arg(long, global = true)]
    pub read_only: bool,
    /// Leave empty and repeated keys out of replies, and make their paths relative
    #[arg(long, global = true)]
    pub brief: bool,
    /// Give up on a request that Emacs has not answered in this long
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
}

impl Options {
    /// Returns a message if these options cannot be combined. clap's own rules would miss a
    /// conflict between an option before the command and one after it.
    pub fn conflict(&self) -> Option<&'static str> {
        if self.headless && self.socket.is_some() {
            Some("--socket is for your own Emacs, so it cannot go with --headless")
        } else if !self.headless && self.model.is_some() {
            Some("--model needs --headless; in your own Emacs, set org-mcp-model")
        } else if !self.headless && self.rules().iter().any(|(_, items)| !items.is_empty()) {
            Some(
                "--hide, --protect and --attachments need --headless; in your own Emacs, set \
                 org-mcp-hidden, org-mcp-protected and org-mcp-attachments",
            )
        } else if self.headless || (self.allow.is_empty() && self.load.is_empty()) {
            None
        } else {
            Some("--allow and --load need --headless; in your own Emacs, set org-mcp-allowed-files")
        }
    }

    /// The flags that say what a client may read and change, with their values.
    pub fn rules(&self) -> [(&str, &[String]); 3] {
        [("--hide", &self.hide), ("--protect", &self.protect), ("--attachments", &self.attachments)]
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }

    pub fn socket(&self) -> PathBuf {
        expand(self.socket.as_deref().unwrap_or("~/.local/state/org-mcp/socket".as_ref()))
    }

    /// Returns the Emacs to start, as an absolute path if it can be found.
    pub fn emacs(&self) -> PathBuf {
        // Emacs's own terminals used to set EMACS to "t".
        let variable = std::env::var_os("EMACS").filter(|name| !name.is_empty() && name != "t");
        let name = self.emacs.clone().or(variable.map(Into::into)).unwrap_or("emacs".into());
        if name.components().count() > 1 {
            return expand(&name);
        }
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut places = std::env::split_paths(&path).map(|folder| expand(&folder.join(&name)));
        places.find(|place| place.is_file()).unwrap_or(name)
    }
}

/// Makes `path` absolute and expands `~`, which arrives as typed because clients use no shell.
pub fn expand(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => std::path::absolute(path).unwrap_or_else(|_| path.into()),
    }
}
