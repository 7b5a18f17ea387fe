//! Turning a text into a model's tokens, and telling whether the model can read it at all.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use kitoken::{Definition, Kitoken, Processing};
use unicode_script::{Script, UnicodeScript};

/// A model knows a script if this many of its tokens are in it. An English model has a few hundred
/// Cyrillic and Chinese tokens, which are enough to spell with but mean nothing to it.
const TOKENS_OF_A_KNOWN_SCRIPT: usize = 1_000;

pub struct Tokenizer {
    encoder: Kitoken,
    /// The tokens that begin and end every text.
    start: u32,
    end: u32,
    known_scripts: Vec<Script>,
}

impl Tokenizer {
    pub fn load(path: &Path) -> Result<Self> {
        let mut definition = Definition::from_tokenizers_file(path)?;
        // The file may ask for padding, which the encoder would take for text.
        definition
            .config
            .processing
            .retain(|step| !matches!(step, Processing::Pad { .. } | Processing::Truncate { .. }));
        let special = |names: [&str; 2]| {
            let mut specials = definition.specials.iter();
            let found =
                specials.find(|token| names.iter().any(|name| name.as_bytes() == token.bytes));
            found.map(|token| token.id).with_context(|| format!("It has no {} token", names[0]))
        };
        let (start, end) = (special(["[CLS]", "<s>"])?, special(["[SEP]", "</s>"])?);
        let mut counts = HashMap::<Script, usize>::new();
        for token in definition.model.vocab() {
            if let Some(script) = scripts(&String::from_utf8_lossy(&token.bytes)).next() {
                *counts.entry(script).or_default() += 1;
            }
        }
        counts.retain(|_, count| *count >= TOKENS_OF_A_KNOWN_SCRIPT);
        let known_scripts = counts.into_keys().collect();
        Ok(Self { encoder: Kitoken::from_definition(definition)?, start, end, known_scripts })
    }

    /// The first tokens of `text`. With the two that enclose them, there are at most `most`.
    pub fn tokens(&self, text: &str, most: usize) -> Result<Vec<u32>> {
        let mut tokens = self.encoder.encode(text, false)?;
        tokens.truncate(most.saturating_sub(2));
        Ok([&[self.start], &tokens[..], &[self.end]].concat())
    }

    /// Whether at least half of the letters of `text` are in scripts that the model knows.
    pub fn knows_script_of(&self, text: &str) -> bool {
        let known = scripts(text).filter(|script| self.known_scripts.contains(script)).count();
        2 * known >= scripts(text).count()
    }
}

/// The script of each letter.
fn scripts(text: &str) -> impl Iterator<Item = Script> {
    let all = text.chars().filter(|c| c.is_alphabetic()).map(|c| c.script());
    all.filter(|script| !matches!(script, Script::Common | Script::Inherited))
}
