//! `org-search`.

use std::collections::BTreeMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filters::{Days, Folders, days};
use super::query::{MOST_FILTERS, bare};
use crate::error::{Result, ensure_at_most, invalid};
use crate::org::matcher::NamePattern;
use crate::search::fusion;
use crate::search::meaning::{self, Coverage, State};
use crate::search::relevance::{self, Candidates, Hit, MOST_HITS, Subject};
use crate::search::scope::NOTHING_SEARCHED;
use crate::tools::pager::{PAGE_BYTES, first_warnings, fitting, is_default};
use crate::workspace::inheritance::Inheritance;
use crate::workspace::{Collection, Node, Workspace};

const DEFAULT_LIMIT: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A question, or a few words
    query: Option<String>,
    /// In place of query: find notes related to this uri
    like: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    modified: Option<Days>,
    #[serde(flatten)]
    folders: Folders,
    /// Default 10
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Answer {
    items: Vec<Item>,
    #[serde(skip_serializing_if = "is_default")]
    corrected: BTreeMap<String, String>,
    unmatched: Vec<String>,
    by_meaning: State,
    /// How far the indexing is.
    #[serde(skip_serializing_if = "Option::is_none")]
    indexed: Option<Coverage>,
    #[serde(skip_serializing_if = "is_default")]
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Item {
    uri: String,
    title: String,
    file: String,
    snippet: String,
    link: String,
}

/// The notes of `all` in which some node has every one of `tags`.
fn candidates(workspace: &Workspace, all: &Collection, tags: &[String]) -> Result<Candidates> {
    if tags.is_empty() {
        return Ok(Candidates { notes: all.notes.clone(), wanted: None });
    }
    let inheritance = Inheritance::new(workspace, &[])?;
    let candidate = |note: &std::sync::Arc<_>| {
        let tagged =
            tags.iter().map(|tag| inheritance.tagged(note, &NamePattern::Exact(bare(tag).into())));
        let wanted =
            tagged.reduce(|one, other| one.into_iter().zip(other).map(|(a, b)| a && b).collect());
        Some((note.clone(), wanted.filter(|wanted| wanted.contains(&true))?))
    };
    let (notes, wanted): (Vec<_>, _) = all.notes.par_iter().filter_map(candidate).unzip();
    Ok(Candidates { notes: notes.into_iter().collect(), wanted: Some(wanted) })
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Answer> {
    let Arguments { query, like, tags, modified, folders, limit } = arguments;
    ensure_at_most(tags.len(), "`tags` may name", MOST_FILTERS, "tags")?;
    let given = |text: &String| !text.trim().is_empty();
    let (query, example) =
        (query.filter(given), like.filter(given).map(|uri| workspace.locate(&uri)).transpose()?);
    let subject = match (&query, &example) {
        (Some(question), None) => {
            relevance::check(question).map(|()| Subject::Question(question))?
        }
        (None, Some(node)) => Subject::Like(node),
        (Some(_), Some(_)) => {
            return Err(
                invalid("Give either `query` or `like`").suggest(["Make one search with each"])
            );
        }
        (None, None) => {
            return Err(invalid("Give either `query` or `like`")
                .suggest(["To list notes by tags or dates alone, use org-query"]));
        }
    };
    let modified = match modified {
        Some(_) => days(&workspace.editor.today()?, "modified", &modified, true)?,
        None => None,
    };
    let scope = folders.scope(workspace)?.modified_within(modified);
    let whole = workspace.all_notes()?;
    let mut all = scope.narrow(workspace, whole.clone());
    let candidates = candidates(workspace, &all, &tags)?;
    if candidates.notes.is_empty() && !all.notes.is_empty() {
        all.warnings.insert(0, NOTHING_SEARCHED.into());
    }
    let ranking = relevance::rank(workspace, &candidates, &whole.notes, &subject)?;
    if !ranking.has_terms() {
        let warning = "There are no words to search by; org-grep finds IDs and other exact text";
        all.warnings.insert(0, warning.into());
    }
    let meaning = meaning::compare(&workspace.settings, &whole.notes, &subject);
    let hits = fusion::fuse(&ranking.hits, &meaning, &whole.notes, &candidates, &subject);
    all.warnings.splice(..0, meaning.warning);

    let item = |hit: &Hit| {
        let node = Node::new(&candidates.notes[hit.note], hit.node);
        Item {
            uri: workspace.uri(&node),
            title: node.title(),
            file: node.note.file().into(),
            snippet: ranking.snippet(&node),
            link: workspace.link_to(&node, &whole),
        }
    };
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    let items = fitting(hits.iter().take(limit).map(item), PAGE_BYTES - 8_000);
    if items.len() < limit.min(hits.len()) || (limit > MOST_HITS && items.len() == MOST_HITS) {
        all.warnings.insert(
            0,
            format!("Only the best {} fit in a reply; org-query lists every match", items.len()),
        );
    }
    Ok(Answer {
        items,
        corrected: ranking.corrected,
        unmatched: ranking.unmatched,
        by_meaning: meaning.state,
        indexed: (meaning.state == State::Indexing).then_some(meaning.coverage),
        warnings: first_warnings(&all.warnings),
    })
}
