//! `org-get-links`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Listing, VALUE_BYTES};
use crate::error::Result;
use crate::index::finding::Outgoing;
use crate::index::{Survey, Workspace};
use crate::text::clip;
use crate::text::page::{self, PAGE_BYTES};

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    uri: String,
    cursor: Option<String>,
}

/// The cursor runs through `backlinks`, then `links`, then `broken`.
pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Value> {
    let Survey { notes, warnings } = workspace.survey()?;
    let node = workspace.locate(&arguments.uri)?;
    let backlinks = workspace.backlinks(&node, &notes);
    let (links, broken): (Vec<_>, Vec<_>) =
        workspace.links_from(&node, &notes).into_iter().partition(|link| link.target.is_some());
    let outgoing = || links.iter().chain(&broken);
    let sources = backlinks.iter().map(|backlink| &backlink.source.note);
    let listing = Listing::new(
        (node.index, node.note.fingerprint(), links.len()),
        sources.chain(outgoing().map(|_| &node.note)),
        arguments.cursor.as_deref(),
    )?;

    let describe = |Outgoing { span, target }: &Outgoing| {
        let mut link = match target {
            Some(to) => {
                json!({"uri": workspace.uri(to), "title": to.title(), "file": to.note.file()})
            }
            None => json!({"link": clip(&node.document().text[span.clone()], VALUE_BYTES)}),
        };
        link["context"] = node.note.excerpt(span.start).trim().into();
        link["line"] = node.document().line(span.start).into();
        link
    };
    let incoming = backlinks.iter().skip(listing.from).map(|it| workspace.describe_backlink(it));
    let outgoing = outgoing().skip(listing.from.saturating_sub(backlinks.len())).map(describe);
    let items = page::items(incoming.chain(outgoing), PAGE_BYTES);
    let shown = items.len();

    let (mut result, mut totals) = (json!({}), json!({}));
    let (mut items, mut passed) = (items.into_iter(), listing.from);
    for (key, len) in
        [("backlinks", backlinks.len()), ("links", links.len()), ("broken", broken.len())]
    {
        result[key] = items.by_ref().take(len.saturating_sub(passed)).collect();
        totals[key] = len.into();
        passed = passed.saturating_sub(len);
    }
    result["totals"] = totals;
    Ok(listing.finish(result, shown, &warnings))
}
