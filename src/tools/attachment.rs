//! Reading the attachments that a call of `org-read` names, as text or as images.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::reply::Image;
use crate::error::{Code, Error, Result, invalid};
use crate::text;
use crate::workspace::attachments::{self, Attachments, has_extension};
use crate::workspace::{Workspace, reads_as_is};

/// The most bytes in the images of one reply. In base64 that is 4 MB, which model providers accept.
const IMAGE_BYTES: usize = 3 << 20;
const TEXT_BYTES: usize = 8 << 20;
/// The kinds of image that models can see.
const IMAGE_TYPES: [(&str, &str); 5] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
];

pub struct Attachment {
    pub path: PathBuf,
    pub content: Content,
}

pub enum Content {
    Text(String),
    Image(Image),
}

/// Reads the attachments of one call.
pub struct Reader<'a> {
    workspace: &'a Workspace<'a>,
    /// Made when it is first needed, since that reads every note.
    attachments: Option<Attachments<'a>>,
    image_bytes: usize,
    text_bytes: usize,
}

impl<'a> Reader<'a> {
    pub fn new(workspace: &'a Workspace<'a>) -> Self {
        Self { workspace, attachments: None, image_bytes: 0, text_bytes: 0 }
    }

    /// The attachment at `uri`. If there is none, it fails with the `error` that said there is no such note.
    pub fn read(&mut self, uri: &str, error: Error) -> Result<Attachment> {
        let names_no_note = [Code::FileNotAllowed, Code::FileNotFound, Code::InvalidArgument];
        let extensions = &self.workspace.context.attachments;
        if extensions.is_empty() || !names_no_note.contains(&error.code) {
            return Err(error);
        }
        let attachments = match &mut self.attachments {
            Some(attachments) => attachments,
            none => none.insert(Attachments::new(self.workspace)?),
        };
        let Some(path) = attachments.locate(uri)? else {
            let mut error = error;
            let listed = extensions.join(", ");
            error
                .suggestions
                .insert(0, format!("Nor is it an attachment that may be read: {listed}"));
            return Err(error);
        };
        let advise = |error: Error| error.suggest(["The limit is for all such files of one call"]);
        let content =
            match IMAGE_TYPES.iter().find(|(extension, _)| has_extension(&path, extension)) {
                Some(&(_, media_type)) => {
                    let bytes =
                        attachments::read(&path, IMAGE_BYTES - self.image_bytes).map_err(advise)?;
                    self.image_bytes = IMAGE_BYTES.min(self.image_bytes + bytes.len());
                    let base64 = BASE64_STANDARD.encode(bytes);
                    Content::Image(Image { media_type: media_type.into(), base64 })
                }
                None => {
                    let bytes =
                        attachments::read(&path, TEXT_BYTES - self.text_bytes).map_err(advise)?;
                    self.text_bytes = TEXT_BYTES.min(self.text_bytes + bytes.len());
                    Content::Text(self.decode(&path, bytes)?)
                }
            };
        Ok(Attachment { path, content })
    }

    /// As with a note, Emacs decodes whatever is not plain UTF-8.
    fn decode(&self, path: &std::path::Path, bytes: Vec<u8>) -> Result<String> {
        let text = match String::from_utf8(bytes) {
            Ok(text) if reads_as_is(&text) => text,
            _ => self.workspace.editor.decode_file(path)?,
        };
        if text.contains('\0') || text::has_stand_ins(&text) {
            return Err(invalid(format!("{} is neither text nor an image", path.display()))
                .suggest(["Images are PNG, JPEG, GIF and WebP files"]));
        }
        Ok(text)
    }
}
