//! This file defines the server's MCP resources. Each of the four URI templates is another way to
//! call a read tool.

use serde_json::{Value, json};

use crate::error::{Result, invalid};
use crate::text::link::percent_decode;
use crate::workspace::address::{FILE_SCHEME, HEADLINE_SCHEME, ID_SCHEME, split_fragment};

/// Each row has a URI template, a name, a description and a media type.
pub const TEMPLATES: [[&str; 4]; 4] = [
    ["org://{filename}", "Note", "A file's raw text", "text/plain"],
    [
        "org-outline://{filename}",
        "Outline",
        "A file's headings, two levels deep",
        "application/json",
    ],
    [
        "org-headline://{filename}",
        "Headline",
        "A heading with its subtree, as FILE#Title/Child",
        "application/json",
    ],
    ["org-id://{uuid}", "Node by ID", "The heading or file with this Org ID", "application/json"],
];

/// Returns the tool and the arguments that read `uri`. A final `?cursor=` asks for a later page.
pub fn call_for(uri: &str) -> Result<(&'static str, Value)> {
    let (uri, cursor) =
        uri.rsplit_once("?cursor=").map_or((uri, None), |(uri, cursor)| (uri, Some(cursor)));
    if let Some(file) = uri.strip_prefix(FILE_SCHEME) {
        return Ok(("org-read-file", json!({"file": percent_decode(file), "cursor": cursor})));
    }
    if let Some(file) = uri.strip_prefix("org-outline://") {
        return Ok(("org-read-outline", json!({"file": percent_decode(file), "cursor": cursor})));
    }
    // A client that expands the template by RFC 6570 percent-encodes all of `FILE#Title/Child`.
    if let Some(value) = uri.strip_prefix(HEADLINE_SCHEME).filter(|value| !value.contains('#')) {
        let value = percent_decode(value);
        let (file, path) = split_fragment(&value);
        return Ok((
            "org-read-headline",
            json!({"file": file, "headline_path": path, "cursor": cursor}),
        ));
    }
    if uri.starts_with(HEADLINE_SCHEME) || uri.starts_with(ID_SCHEME) {
        return Ok(("org-read-headline", json!({"uri": uri, "cursor": cursor})));
    }
    Err(invalid(format!("{uri} is not a resource"))
        .suggest(TEMPLATES.map(|[template, ..]| template)))
}
