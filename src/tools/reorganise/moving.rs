//! `org-move-note`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Result, invalid};
use crate::reorganise::{denote, merge, notes, split};
use crate::transaction::Transaction;
use crate::workspace::address::Address;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    uri: String,
    /// The whole new name, such as archive/Plan.md
    to: Option<String>,
    /// The uri of its new parent
    into: Option<String>,
    title: Option<String>,
    if_rev: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Moved {
    Node { uri: String, file: PathBuf, link: String, links_updated: usize },
    Folder { folder: PathBuf, links_updated: usize },
}

pub(super) fn run(transaction: &mut Transaction, arguments: Arguments) -> Result<Moved> {
    let Arguments { uri, to, into, title, if_rev } = arguments;
    if to.is_some() && into.is_some() {
        return Err(invalid("Give `to` or `into`, not both"));
    }
    if to.is_none() && into.is_none() && title.is_none() {
        return Err(invalid("Nothing to change").suggest(["to", "into", "title"]));
    }
    if let Some(from) = folder(transaction, &uri)? {
        let Some(to) = to.filter(|_| title.is_none()) else {
            return Err(invalid("A folder takes only `to`, its new name"));
        };
        let folder = notes::folder_destination(transaction, &from, &to)?;
        let links_updated = notes::move_folder(transaction, &from, &folder)?;
        return Ok(Moved::Folder { folder, links_updated });
    }
    let mut node = transaction.locate_unique(&Address::parse(&uri)?)?;
    // A note that is only renamed needs no buffer.
    if node.index.is_heading() || into.is_some() {
        node = transaction.target(&uri, None)?;
    }
    node.ensure_rev(if_rev.as_deref())?;
    let to = to.map(|to| notes::note_destination(transaction, &node.note.path, &to)).transpose()?;
    let parent = into.map(|into| transaction.target(&into, None)).transpose()?;
    let (node, links_updated) = match (node.index.is_heading(), to, parent) {
        (false, _, Some(parent)) => merge::merge(transaction, &node, &parent, title.as_deref())?,
        (false, to, None) => notes::move_note(transaction, &node, to, title.as_deref())?,
        (true, Some(to), _) => split::extract(transaction, &node, &to, title.as_deref())?,
        (true, None, parent) => {
            let place = parent.as_ref().map(|parent| (parent, parent.heading().after));
            notes::move_heading(transaction, &node, place, title.as_deref())?
        }
    };
    let (uri, link) = (transaction.uri(&node), denote::link_to(transaction, &node)?);
    Ok(Moved::Node { uri, file: node.note.path.clone(), link, links_updated })
}

/// The folder that `uri` names, if it names one.
fn folder(transaction: &Transaction, uri: &str) -> Result<Option<PathBuf>> {
    let name = match Address::parse(uri) {
        Ok(Address::Path { file, path, .. }) if path.is_empty() => file,
        Err(_) if !uri.contains("://") => uri.into(),
        _ => return Ok(None),
    };
    match transaction.allowed.resolve_folder(&name).as_deref() {
        Ok([folder]) => Ok(Some(transaction.new_name(folder))),
        Ok(several) => {
            Err(invalid(format!("Several folders are called {name}; give its full name"))
                .suggest(several.iter().map(|folder| folder.to_string_lossy())))
        }
        Err(error) if error.code != Code::InvalidArgument && Address::parse(uri).is_err() => {
            Err(match error.code {
                Code::FileNotFound => error.clone().suggest([
                    "Give a note with its extension, such as plan.org",
                    "A batch cannot move a folder that an earlier call of it has made",
                ]),
                _ => error.clone(),
            })
        }
        Err(_) => Ok(None),
    }
}
