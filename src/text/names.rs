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

/// Whether the Markdown `tag` counts as the tag `name`. Case does not matter, and `a/b` is a kind of `a`.
pub fn is_kind_of(tag: &str, name: &str) -> bool {
    // An emoji is the same with or without its variation selector.
    let [tag, name] =
        [tag, name.trim_start_matches('#')].map(|tag| folded(tag).replace('\u{fe0f}', ""));
    tag.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn straight(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' | 'ʼ' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        c => c,
    }
}
