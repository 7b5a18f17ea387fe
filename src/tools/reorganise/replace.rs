//! `org-replace`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Result, invalid};
use crate::patch::pattern::Pattern;
use crate::reorganise::replace;
use crate::reorganise::tags::{self, Renaming};
use crate::tools::pager::{first_warnings, fitting, is_default};
use crate::tools::search::Folders;
use crate::transaction::Transaction;

/// The most bytes of a reply that list the changed files.
const FILES_BYTES: usize = 8_000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    replacement: String,
    pattern: Option<String>,
    /// In place of pattern
    tag: Option<String>,
    #[serde(default)]
    regex: bool,
    /// Default true
    case_sensitive: Option<bool>,
    #[serde(default)]
    whole_word: bool,
    #[serde(flatten)]
    folders: Folders,
}

#[derive(Serialize)]
pub(super) struct Replaced {
    count: usize,
    skipped: usize,
    files: Vec<PathBuf>,
    #[serde(skip_serializing_if = "is_default")]
    warnings: Vec<String>,
}

pub(super) fn run(transaction: &mut Transaction, arguments: Arguments) -> Result<Replaced> {
    let Arguments { replacement, pattern, tag, regex, case_sensitive, whole_word, folders } =
        arguments;
    let all = folders.scope(transaction)?.narrow(transaction, transaction.notes_in(None)?);
    let replaced = match (pattern, tag) {
        (Some(text), None) => {
            let pattern =
                Pattern { text, regex, ignore_case: case_sensitive == Some(false), whole_word };
            replace::text(transaction, &all.notes, &pattern, &replacement)
        }
        (None, Some(_)) if regex => Err(invalid("`regex` goes with `pattern`, not with `tag`")),
        (None, Some(tag)) => {
            let [old, new] = [&tag, &replacement]
                .map(|tag| tag.trim().trim_start_matches('#').trim_matches(':'));
            tags::rename(transaction, &all.notes, &Renaming { old, new, case_sensitive })
        }
        _ => Err(invalid("Give either `pattern` or `tag`")),
    };
    let mut warnings = first_warnings(&all.warnings);
    let replace::Replaced { count, skipped, files } =
        replaced.map_err(|it| it.suggest(warnings.clone()))?;
    let (total, files) = (files.len(), fitting(files, FILES_BYTES));
    if files.len() < total {
        let listed = files.len();
        warnings.push(format!(
            "Only {listed} of {total} files are listed. The pages of a dry run show all"
        ));
    }
    Ok(Replaced { count, skipped, files, warnings })
}
