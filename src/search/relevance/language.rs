//! The languages that have a stemmer and a list of stop words, and telling which one a text is in.

use std::collections::HashMap;
use std::ops::BitOr;
use std::panic::catch_unwind;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// English comes first, so that it wins a tie. Those from [`OWN_SCRIPT`] on are not in Latin letters.
const ALL: [(&str, Algorithm); 18] = [
    ("en", Algorithm::English),
    ("de", Algorithm::German),
    ("fr", Algorithm::French),
    ("es", Algorithm::Spanish),
    ("pt", Algorithm::Portuguese),
    ("it", Algorithm::Italian),
    ("nl", Algorithm::Dutch),
    ("sv", Algorithm::Swedish),
    ("da", Algorithm::Danish),
    ("no", Algorithm::Norwegian),
    ("fi", Algorithm::Finnish),
    ("hu", Algorithm::Hungarian),
    ("ro", Algorithm::Romanian),
    ("tr", Algorithm::Turkish),
    ("ru", Algorithm::Russian),
    ("el", Algorithm::Greek),
    ("ar", Algorithm::Arabic),
    ("ta", Algorithm::Tamil),
];
const OWN_SCRIPT: usize = 14;
/// One stop word does not tell a language: "war" and "hat" are German ones.
const FEWEST_STOP_WORDS: usize = 2;

static STOP_WORDS: LazyLock<HashMap<&str, Languages>> = LazyLock::new(|| {
    let mut all: HashMap<&str, Languages> = HashMap::new();
    for (nth, (code, _)) in ALL.iter().enumerate() {
        for word in stop_words::get(code) {
            all.entry(word.trim()).or_default().0 |= 1 << nth;
        }
    }
    all
});

/// A set of languages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Languages(u32);

impl BitOr for Languages {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Languages {
    pub const ENGLISH: Self = Self(1);
    pub const EVERY: Self = Self((1 << ALL.len()) - 1);
    /// These can be tried on any word, since they leave the words of other scripts alone.
    pub const WITH_OWN_SCRIPT: Self = Self(Self::EVERY.0 >> OWN_SCRIPT << OWN_SCRIPT);

    /// The languages in which the lower-case `word` is a stop word.
    pub fn with_stop_word(word: &str) -> Self {
        STOP_WORDS.get(word).copied().unwrap_or_default()
    }

    /// The one of these languages that has the most stop words among `words`, if it has enough to
    /// tell. Each word is given as the result of [`Self::with_stop_word`].
    pub fn likeliest(self, words: impl Iterator<Item = Self>) -> Option<Self> {
        let mut counts = [0_usize; OWN_SCRIPT];
        for word in words.filter(|word| word.0 != 0) {
            counts
                .iter_mut()
                .enumerate()
                .for_each(|(nth, count)| *count += usize::from(word.0 & self.0 & 1 << nth != 0));
        }
        let best = (0..OWN_SCRIPT).rev().max_by_key(|&nth| counts[nth])?;
        (counts[best] >= FEWEST_STOP_WORDS).then_some(Self(1 << best))
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Each language by itself, with the function that gives the stem of a lower-case word in it.
    pub fn stemmers(self) -> impl Iterator<Item = (Self, impl Fn(&str) -> String)> {
        let all = ALL.iter().enumerate().filter(move |(nth, _)| self.0 & 1 << nth != 0);
        all.map(|(nth, (_, algorithm))| (Self(1 << nth), |word: &str| stem(*algorithm, word)))
    }
}

fn stem(algorithm: Algorithm, word: &str) -> String {
    // Russian's stemmer expects е for ё, as most people write it.
    let word = word.replace('ё', "е");
    // The Greek stemmer panics on a few words, such as "αντίθετε".
    catch_unwind(|| Stemmer::create(algorithm).stem(&word).into_owned()).unwrap_or(word)
}
