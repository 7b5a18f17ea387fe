//! Where the rest of org-mcp is, as seen from this program.
//!
//! `scripts/install` makes the layout of a prefix, and `lisp/org-mcp-loader.el` knows it too.

use std::path::{Path, PathBuf};

use super::expand;
use super::link::unavailable;
use crate::error::Result;

/// Where `M-x org-mcp-setup` and `make install` put things, unless told otherwise.
const DEFAULT_PREFIX: &str = "~/.local";

/// The package's Lisp folder and module.
pub struct Installation {
    pub lisp: PathBuf,
    pub module: PathBuf,
}

impl Installation {
    /// The prefix or the checkout that this program is in, or else the default prefix.
    pub fn find() -> Result<Self> {
        let program = program();
        let above = |steps| program.ancestors().nth(steps).unwrap_or(Path::new("/"));
        let places = [
            Self::in_prefix(above(2)),
            Self::at(above(3).join("lisp"), above(1)),
            Self::in_prefix(&expand(DEFAULT_PREFIX.as_ref())),
        ];
        let whole = |place: &Self| place.lisp.join("org-mcp.el").exists() && place.module.exists();
        places.into_iter().find(whole).ok_or_else(|| {
            unavailable(format!(
                "org-mcp's Lisp and module are neither beside {} nor in {DEFAULT_PREFIX}",
                program.display()
            ))
            .suggest([
                "Install the Emacs package and run M-x org-mcp-setup, or run `make install` in a checkout",
            ])
        })
    }

    fn in_prefix(prefix: &Path) -> Self {
        Self::at(prefix.join("share/org-mcp/lisp"), &prefix.join("lib/org-mcp"))
    }

    fn at(lisp: PathBuf, libraries: &Path) -> Self {
        let built = || libraries.join(format!("liborg_mcp{}", std::env::consts::DLL_SUFFIX));
        Self { lisp, module: std::env::var_os("ORG_MCP_MODULE").map_or_else(built, Into::into) }
    }
}

/// This program's true name.
pub fn program() -> PathBuf {
    std::env::current_exe().and_then(|program| program.canonicalize()).unwrap_or_default()
}
