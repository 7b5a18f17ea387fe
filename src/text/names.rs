//! Comparing names that people type in more than one way.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// `name` in Unicode's composed form and with straight quotes. macOS decomposes accents in file
/// names, and phones curl quotes.
pub fn plain(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { name.nfc().map(straight).collect() }
}

/// [`plain`], in lower case.
pub fn folded(name: &str) -> String {
    plain(name).to_lowercase()
}

/// Whether two names have the same [`folded`] form.
pub fn same(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(other);
    }
    folded(one) == folded(other)
}

fn straight(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' | 'ʼ' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        c => c,
    }
}
