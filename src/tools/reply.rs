//! What a tool gives back, and the words in which an error advises the caller.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pager::fitting;
use super::write_result::shortened;
use crate::error::{Advice, Error};
use crate::text::clip;

/// Bytes kept of a message or suggestion, which may quote a caller's long text.
const QUOTE_BYTES: usize = 1_000;
const MOST_SUGGESTIONS: usize = 20;
const SUGGESTIONS_BYTES: usize = 12_000;
const DETAIL_BYTES: usize = 8_000;

/// A reply as it travels to the bridge.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Json(Value),
    /// A result, and the images that its items name, in their order.
    WithImages {
        result: Value,
        images: Vec<Image>,
    },
    /// A file's own text, not wrapped in JSON.
    Text {
        text: String,
        next_cursor: Option<String>,
    },
    Failure(Value),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        Self::Failure(failure(error))
    }
}

/// The result of a call that has failed with `error`.
pub fn failure(error: Error) -> Value {
    let all = suggestions(&error);
    let shown = all.iter().take(MOST_SUGGESTIONS).map(|text| clip(text, QUOTE_BYTES));
    let mut described = json!({
        "code": error.code,
        "message": clip(&error.message, QUOTE_BYTES),
        "suggestions": fitting(shown, SUGGESTIONS_BYTES),
    });
    for (key, value) in error.details {
        described[key] = match value {
            Value::Array(items) => fitting(items, DETAIL_BYTES).into(),
            Value::String(diff) if key == "diff" => shortened(&diff).0.into(),
            value => value,
        };
    }
    json!({"success": false, "error": described})
}

/// All that `error` suggests, its advice included.
pub fn suggestions(error: &Error) -> Vec<&str> {
    let advice = error.advice.map(|advice| match advice {
        Advice::SetPlanningOrProperties => {
            "Set dates with org-set-planning, and properties with org-edit-headline"
        }
        Advice::ChangeMetadata => {
            "Change them with org-set-planning, org-edit-headline or update_frontmatter"
        }
        Advice::MatchIsInMetadata => {
            "It is in front matter, a planning line, a drawer or the section's own heading, which \
             replace leaves alone: see update_frontmatter, org-set-planning and org-edit-headline"
        }
        Advice::AddToBody => {
            "To add a line, repeat the last one in oldBody and newBody, or append with \
             patch_content (which goes after any children)"
        }
        Advice::AddHeadline => "Start list items with `- `; add headlines with org-add-todo",
        Advice::AddSibling => {
            "Add a sibling with patch_content_v2, at the position `before` or `after`"
        }
        Advice::ReplaceOwnText => {
            "Change its own text alone with a replace operation of patch_content_v2"
        }
        Advice::CloseFence => "Add its closing line first, by a pattern with patch_content_v2",
        Advice::NameBlock => {
            "Give a block an ID with the create_block_reference operation of patch_content_v2"
        }
        Advice::RemoveBlock => "Remove it with a replace operation of patch_content_v2",
        Advice::LinkToHeading => {
            "Link to a heading by its title, or give it an Org ID with org-edit-headline"
        }
    });
    error.suggestions.iter().map(String::as_str).chain(advice).collect()
}
