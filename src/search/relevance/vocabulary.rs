//! A number for each word that any note has had, and the other forms and spellings of a word.
//!
//! Words are never removed. So a word from here may be shown only once it has been found in a note
//! that the search may read.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use super::language::Languages;
use super::words;

pub type WordId = u32;

/// A key is the word without accents. If the word has any, a NUL and the word itself follow.
static WORDS: RwLock<BTreeMap<Box<str>, WordId>> = RwLock::new(BTreeMap::new());

/// British endings, each with the American one.
const SPELLINGS: [(&str, &str); 9] = [
    ("ise", "ize"),
    ("ises", "izes"),
    ("ised", "ized"),
    ("iser", "izer"),
    ("ising", "izing"),
    ("isation", "ization"),
    ("isations", "izations"),
    ("yse", "yze"),
    ("ysed", "yzed"),
];

fn read() -> RwLockReadGuard<'static, BTreeMap<Box<str>, WordId>> {
    WORDS.read().unwrap_or_else(PoisonError::into_inner)
}

/// The number of each of the lower-case `words`.
pub fn numbers<'a>(words: impl Iterator<Item = &'a str>) -> Vec<WordId> {
    let key = |word: &'a str| match word.is_ascii() {
        true => std::borrow::Cow::from(word),
        false => match words::folded(word) {
            folded if folded == word => word.into(),
            folded => format!("{folded}\0{word}").into(),
        },
    };
    let keys: Vec<_> = words.map(key).collect();
    let known: Vec<_> = {
        let all = read();
        keys.iter().map(|key| all.get(&**key).copied()).collect()
    };
    let mut all =
        known.contains(&None).then(|| WORDS.write().unwrap_or_else(PoisonError::into_inner));
    let number = |(key, known): (&std::borrow::Cow<str>, Option<WordId>)| {
        known.or_else(|| {
            let all = all.as_mut()?;
            let next = all.len() as WordId;
            Some(*all.entry((**key).into()).or_insert(next))
        })
    };
    keys.iter().zip(known).filter_map(number).collect()
}

/// Calls `visit` with each word that begins with the folded `prefix`: folded, as written, and its number.
fn each_from(prefix: &str, mut visit: impl FnMut(&str, &str, WordId)) {
    let all = read();
    let rest = all.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
    for (key, &id) in rest.take_while(|(key, _)| key.starts_with(prefix)) {
        let (folded, word) = key.split_once('\0').unwrap_or((key, key));
        visit(folded, word, id);
    }
}

/// A word that counts as the one that was asked for, in the notes that are in one of its `languages`.
#[derive(Clone, Debug)]
pub struct Form {
    pub id: WordId,
    pub folded: String,
    pub languages: Languages,
}

fn other_spelling(word: &str) -> Option<String> {
    let mut pairs = SPELLINGS.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
    // "Prise" and "prize" are different words.
    pairs.find_map(|(from, to)| {
        Some([word.strip_suffix(from).filter(|root| root.len() > 2)?, to].concat())
    })
}

/// The lower-case `word` with any accents, and the words that have its stem in one of `languages`.
pub fn forms(word: &str, languages: Languages) -> Vec<Form> {
    let mut found: BTreeMap<WordId, Form> = BTreeMap::new();
    let mut add = |id: WordId, folded: &str, languages: Languages| {
        let form = found.entry(id).or_insert_with(|| Form { id, folded: folded.into(), languages });
        form.languages = form.languages | languages;
    };
    for word in std::iter::once(word.to_owned()).chain(other_spelling(word)) {
        let plain = words::folded(&word);
        // Someone who types no accents means the word that has them, which may have another stem.
        let mut spellings = vec![word];
        each_from(&format!("{plain}\0"), |_, word, _| spellings.push(word.into()));
        if let Some(&id) = read().get(plain.as_str()) {
            add(id, &plain, Languages::EVERY);
        }
        each_from(&format!("{plain}\0"), |folded, _, id| add(id, folded, Languages::EVERY));
        if plain.chars().count() < 3 || plain.starts_with(|c: char| c.is_ascii_digit()) {
            continue;
        }
        for (language, stemmer) in languages.stemmers() {
            if plain.is_ascii() && language.meets(Languages::WITH_OWN_SCRIPT) {
                continue;
            }
            let stem = |word: &str| words::folded(&stemmer(word));
            let mut stems: Vec<String> = spellings.iter().map(|word| stem(word)).collect();
            stems.dedup();
            for wanted in stems {
                // A stem may end otherwise than its words do, as "studi" and "study".
                let kept = wanted.chars().count().saturating_sub(2).max(2);
                each_from(&String::from_iter(wanted.chars().take(kept)), |folded, word, id| {
                    if stem(word) == wanted {
                        add(id, folded, language);
                    }
                });
            }
        }
    }
    found.into_values().collect()
}

/// The words for which `word` may be a typo, each with how unlikely that is. Fewer slips are
/// likelier, and so are swapped letters.
/// A short word is too close to other real words, so fewer kinds of slip count there.
pub fn near(word: &str) -> Vec<(usize, String, WordId)> {
    let plain = words::folded(word);
    let letters: Vec<char> = plain.chars().collect();
    let most_slips = match letters.len() {
        _ if !letters.iter().all(|c| c.is_alphabetic()) => return Vec::new(),
        ..4 => return Vec::new(),
        4..9 => 1,
        _ => 2,
    };
    let mut found = Vec::new();
    // A typo rarely has the wrong first letter, unless the first two are swapped.
    for first in [letters[..1].iter().collect(), String::from_iter([letters[1], letters[0]])] {
        each_from(&first, |folded, word, id| {
            if folded.len().abs_diff(plain.len()) > most_slips * letters[0].len_utf8() {
                return;
            }
            let slips = strsim::osa_distance(&plain, folded);
            let is_swap = || strsim::levenshtein(&plain, folded) > slips;
            let is_likely = || match letters.len() {
                4 => is_swap(),
                5 => is_swap() || folded.len() != plain.len(),
                _ => true,
            };
            if (1..=most_slips).contains(&slips) && is_likely() {
                found.push((2 * slips - usize::from(is_swap()), word.into(), id));
            }
        });
    }
    found
}
