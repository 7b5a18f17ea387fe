//! `org-create-note`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Result, invalid};
use crate::tasks::{named_note, new_note};
use crate::transaction::Transaction;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Create {
    /// Required, unless org-roam, Denote or an Obsidian vault is set up to name it from title
    file: Option<String>,
    title: Option<String>,
    content: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    /// An allowed file to copy first; {{date}}, {{time}} and {{title}} are filled
    template_file: Option<String>,
    /// Needs if_rev, from org-read
    #[serde(default)]
    overwrite: bool,
    if_rev: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Created {
    file: String,
    uri: String,
    link: String,
    rev: String,
}

pub(super) fn create(transaction: &mut Transaction, arguments: Create) -> Result<Created> {
    let Create { file, title, content, tags, template_file, overwrite, if_rev } = arguments;
    let fields = (title.as_deref().unwrap_or_default(), &*tags);
    let node = match file {
        Some(file) => {
            let old =
                overwrite.then(|| new_note::to_overwrite(transaction, &file, if_rev.as_deref()));
            let old = old.transpose()?.flatten();
            new_note::create(transaction, &file, fields, template_file, content, old)?
        }
        None if overwrite => return Err(invalid("`overwrite` needs `file`")),
        None => named_note::create(transaction, fields, template_file, content)?,
    };
    let (uri, rev) = (transaction.uri(&node), node.document().rev(node.index));
    Ok(Created {
        file: node.note.file().into(),
        uri,
        link: transaction.link_among_all(&node)?,
        rev,
    })
}
