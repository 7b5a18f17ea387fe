//! Reading the attachments that a call of `org-read` names, as text or as images.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::reply::Image;
use crate::error::{Code, Error, Result, invalid};
use crate::text::{self, LazyRegex, lazy_regex};
use crate::workspace::attachments::{self, Attachments, has_extension};
use crate::workspace::{Workspace, allowed, reads_as_is};

/// The most bytes in the images of one reply. In base64 that is 4 MB, which model providers accept.
const IMAGE_BYTES: usize = 3 << 20;
const TEXT_BYTES: usize = 8 << 20;
/// The kinds of image that models can see.
const IMAGE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// An extension at the end of a path, or of the target of a link.
static EXTENSION: LazyRegex = lazy_regex!(r"\.([A-Za-z][A-Za-z0-9_]{0,11})(?:[\])|>#]|::|$)");

/// The media type of an image, by its first bytes. A model's provider may refuse a whole
/// conversation for one image whose type is wrong.
fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Adds to `error` why `uri` was not read as an attachment either, if it looks like one. This does
/// not depend on whether there is such a file.
fn explained(mut error: Error, uri: &str, allowed: &[String]) -> Error {
    let Some(found) = EXTENSION.captures(uri) else { return error };
    let (extension, name) = (&found[1], PathBuf::from(format!("_.{}", &found[1])));
    let advice = if allowed::is_note(&name) || allowed::is_encrypted(&name) {
        return error;
    } else if allowed.iter().any(|other| has_extension(&name, other)) {
        format!("org-mcp-attachments has {extension}, but no such file may be read at that address")
    } else {
        format!(
            "Reading .{extension} files is off. The user can add \"{extension}\" to org-mcp-attachments, \
             or pass --attachments {extension} with --headless"
        )
    };
    error.suggestions.insert(0, advice);
    error
}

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
        if !names_no_note.contains(&error.code) {
            return Err(error);
        }
        let Some(path) = self.locate(uri)? else {
            return Err(explained(error, uri, &self.workspace.context.attachments));
        };
        let advise = |error: Error| error.suggest(["The limit is for all such files of one call"]);
        let content = if IMAGE_EXTENSIONS.iter().any(|extension| has_extension(&path, extension)) {
            let bytes = attachments::read(&path, IMAGE_BYTES - self.image_bytes).map_err(advise)?;
            let media_type = media_type(&bytes).ok_or_else(|| {
                invalid(format!("{} is not an image, despite its name", path.display()))
            })?;
            self.image_bytes = IMAGE_BYTES.min(self.image_bytes + bytes.len());
            let base64 = BASE64_STANDARD.encode(bytes);
            Content::Image(Image { media_type: media_type.into(), base64 })
        } else {
            let bytes = attachments::read(&path, TEXT_BYTES - self.text_bytes).map_err(advise)?;
            self.text_bytes = TEXT_BYTES.min(self.text_bytes + bytes.len());
            Content::Text(self.decode(&path, bytes)?)
        };
        Ok(Attachment { path, content })
    }

    fn locate(&mut self, uri: &str) -> Result<Option<PathBuf>> {
        if self.workspace.context.attachments.is_empty() {
            return Ok(None);
        }
        let attachments = match &mut self.attachments {
            Some(attachments) => attachments,
            none => none.insert(Attachments::new(self.workspace)?),
        };
        attachments.locate(uri)
    }

    /// As with a note, Emacs decodes whatever is not plain UTF-8.
    fn decode(&self, path: &Path, bytes: Vec<u8>) -> Result<String> {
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
