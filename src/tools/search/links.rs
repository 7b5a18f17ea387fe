//! `org-get-links`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filters::Folders;
use crate::error::Result;
use crate::search::links::{self, Outgoing};
use crate::text::clip;
use crate::tools::pager::{Pager, Paging};
use crate::tools::summary::{BacklinkSummary, VALUE_BYTES};
use crate::workspace::Workspace;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    uri: String,
    #[serde(flatten)]
    folders: Folders,
    cursor: Option<String>,
}

#[derive(Serialize)]
pub struct Links {
    backlinks: Vec<Link>,
    links: Vec<Link>,
    broken: Vec<Link>,
    totals: Totals,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Link {
    Incoming(BacklinkSummary),
    Outgoing { uri: String, title: String, file: String, context: String, line: usize },
    Broken { link: String, context: String, line: usize },
}

#[derive(Serialize)]
struct Totals {
    backlinks: usize,
    links: usize,
    broken: usize,
}

/// The cursor runs through `backlinks`, then `links`, then `broken`.
pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Links> {
    let (all, node) = (workspace.all_notes()?, workspace.locate(&arguments.uri)?);
    // Links are resolved among all notes, so that one into another folder is not taken for broken.
    let scope = arguments.folders.scope(workspace)?;
    let mut incoming = links::backlinks(workspace, &all, &node);
    incoming.retain(|link| scope.covers(&link.source.note.path));
    let (mut outgoing, unchecked) = links::outgoing(workspace, &all, &node);
    outgoing.retain(|link| link.target.as_ref().is_none_or(|to| scope.covers(&to.note.path)));
    let shown = unchecked.iter().take(5).map(|span| clip(&node.document().text[span.clone()], 70));
    let warning = (!unchecked.is_empty()).then(|| {
        let (count, shown) = (unchecked.len(), shown.collect::<Vec<_>>().join(" "));
        format!("Links that could not be checked, as they may lead to what is encrypted or not allowed, or need Lisp ({count}): {shown}")
    });
    let warnings = [scope.warnings.as_slice(), warning.as_slice(), &all.warnings].concat();
    outgoing.sort_by_key(|link| link.target.is_none());
    let working = outgoing.partition_point(|link| link.target.is_some());
    let sources: Vec<u64> = incoming.iter().map(|link| link.source.note.fingerprint()).collect();
    let subject = (node.index, node.note.fingerprint(), working, sources, &scope);
    let pager = Pager::new(arguments.cursor.as_deref(), subject)?.with_warnings(&warnings);

    let describe = |Outgoing { span, target }: &Outgoing| {
        let document = node.document();
        let (context, line) =
            (document.excerpt(span.start).trim().into(), document.line(span.start));
        let Some(to) = target else {
            let link = clip(&document.text[span.clone()], VALUE_BYTES).into();
            return Link::Broken { link, context, line };
        };
        let (uri, file) = (workspace.uri(to), to.note.file().into());
        Link::Outgoing { uri, title: to.title(), file, context, line }
    };
    let count = incoming.len();
    let (page, paging) = pager.items(0..count + outgoing.len(), |nth| match incoming.get(nth) {
        Some(backlink) => Link::Incoming(BacklinkSummary::new(workspace, backlink)),
        None => describe(&outgoing[nth - count]),
    });
    let (backlinks, rest): (_, Vec<_>) =
        page.into_iter().partition(|link| matches!(link, Link::Incoming(_)));
    let (links, broken) = rest.into_iter().partition(|link| matches!(link, Link::Outgoing { .. }));
    let totals = Totals { backlinks: count, links: working, broken: outgoing.len() - working };
    Ok(Links { backlinks, links, broken, totals, paging })
}
