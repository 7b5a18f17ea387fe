//! `org-create-note`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::tasks::new_note;
use crate::transaction::Transaction;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Create {
    file: String,
    title: Option<String>,
    content: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    /// An allowed file to copy first
    template_file: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Created {
    file: String,
    uri: String,
    link: String,
    rev: String,
}

pub(super) fn create(transaction: &mut Transaction, arguments: Create) -> Result<Created> {
    let Create { file, title, content, tags, template_file } = arguments;
    let fields = (title.as_deref().unwrap_or_default(), &*tags);
    let node = new_note::create(transaction, &file, fields, template_file, content)?;
    let (uri, rev) = (transaction.uri(&node), node.document().rev(node.index));
    let listing = transaction.allowed.list();
    Ok(Created {
        file: node.note.file().into(),
        uri,
        link: transaction.link_to(&node, listing.files.iter().chain(&listing.symlinks)),
        rev,
    })
}
