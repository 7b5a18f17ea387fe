//! The definition of every tool: its name, description, arguments and result.
//!
//! The work itself is done in the rooms below. `tool` says what a definition is, and `dispatch`
//! takes a request to one.

mod arguments;
mod attachment;
mod batch;
mod brief;
pub mod dispatch;
pub mod edit_body;
mod files;
mod outline;
mod pager;
mod patch;
mod person;
mod read;
mod read_many;
mod recounts;
mod reorganise;
pub mod reply;
mod schema;
mod search;
mod summary;
mod tasks;
mod tool;
mod undo;
pub mod write_result;

use std::sync::LazyLock;

pub use arguments::{REQUEST_BYTES, ensure_request_size};
pub use reply::Reply;
pub use tool::{Effect, Tool};

use crate::error::{Result, invalid};
use crate::text::near;

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let families = [
        search::tools,
        read::tools,
        person::tools,
        edit_body::tools,
        patch::tools,
        tasks::tools,
        reorganise::tools,
    ];
    let tools = families.into_iter().flat_map(|family| family());
    tools.chain([batch::tool(named), undo::tool()]).collect()
});

pub fn all() -> &'static [Tool] {
    &TOOLS
}

/// The tool that is listed or also callable as `name`.
pub fn named(name: &str) -> Result<&'static Tool> {
    all().iter().find(|tool| tool.name == name || tool.aliases.contains(&name)).ok_or_else(|| {
        let nearest = near::names(name, all().iter().map(|tool| tool.name), 3);
        invalid(format!("There is no tool {name}")).suggest(nearest)
    })
}
