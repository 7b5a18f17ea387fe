//! This file finds the Lisp and the module that belong to this program.
//!
//! The layout under a prefix must agree with `scripts/install` and `lisp/org-mcp-loader.el`.

use std::path::{Path, PathBuf};

use super::connection::unavailable;
use super::options::expand;
use crate::error::Result;

/// Where `M-x org-mcp-setup` and `make install` put things, unless told otherwise.
const DEFAULT_PREFIX: &str = "~/.local";
/// The program that runs an embedding model.
pub const EMBEDDER: &str = "org-mcp-embed";

/// The package's Lisp folder and module.
pub struct Installation {
    pub lisp: PathBuf,
    pub module: PathBuf,
}

impl Installation {
    /// Looks in the prefix or the checkout that this program is in, and then in the default prefix.
    pub fn find() -> Result<Self> {
        let program = program();
        let above = |steps| program.ancestors().nth(steps).unwrap_or(Path::new("/"));
        let places = [
            Self::in_prefix(above(2)),
            Self::at(above(3).join("lisp"), above(1)),
            Self::in_prefix(&expand(DEFAULT_PREFIX.as_ref())),
        ];
        let is_complete =
            |place: &Self| place.lisp.join("org-mcp.el").exists() && place.module.exists();
        places.into_iter().find(is_complete).ok_or_else(|| {
            unavailable(format!(
                "org-mcp's Lisp and module are neither beside {} nor in {DEFAULT_PREFIX}",
                program.display()
            ))
            .suggest([
                "Install the Emacs package and run M-x org-mcp-setup, or run `make install` in a checkout",
            ])
        })
    }

    /// Where the program that runs an embedding model is, if it has been built.
    pub fn embedder(&self) -> PathBuf {
        self.module.with_file_name(EMBEDDER)
    }

    /// The Cargo package of that program.
    pub fn embedder_source(&self) -> PathBuf {
        self.lisp.with_file_name("embedder")
    }

    fn in_prefix(prefix: &Path) -> Self {
        Self::at(prefix.join("share/org-mcp/lisp"), &prefix.join("lib/org-mcp"))
    }

    fn at(lisp: PathBuf, libraries: &Path) -> Self {
        let built = || libraries.join(format!("liborg_mcp{}", std::env::consts::DLL_SUFFIX));
        Self { lisp, module: std::env::var_os("ORG_MCP_MODULE").map_or_else(built, Into::into) }
    }
}

/// Returns this program's path, with symbolic links resolved.
pub fn program() -> PathBuf {
    std::env::current_exe().and_then(|program| program.canonicalize()).unwrap_or_default()
}
