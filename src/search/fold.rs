//! Text as a search compares it: words without case or accents, each followed by one space.
//!
//! In scripts that do not space their words, each character is a word, so that any
//! run of them is found as a phrase and no dictionary is needed.

use std::sync::LazyLock;

use unicode_normalization::char::{compose, decompose_compatible, is_combining_mark};

/// The lower case of an ASCII letter or digit, and a space for any other byte.
fn fold_ascii(byte: u8) -> u8 {
    let lower = byte | 0x20;
    let is_kept = (lower.wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10);
    if is_kept { lower } else { b' ' }
}

/// What each Latin, Greek and Cyrillic character adds to a word. Unicode's own tables take
/// several searches for each.
static ALPHABETS: LazyLock<Vec<Box<[u8]>>> = LazyLock::new(|| {
    let fold = |c| {
        let mut word = Folded(vec![b'a']);
        decompose_compatible(c, |c| word.push_char(c, &mut None));
        word.0[1..].into()
    };
    ('\0'..'\u{530}').map(fold).collect()
});

/// Folded text. It begins with a space, so every word has one on each side.
#[derive(Debug)]
pub struct Folded(pub Vec<u8>);

impl Folded {
    pub fn with_capacity(bytes: usize) -> Self {
        let mut folded = Vec::with_capacity(bytes + 2);
        folded.push(b' ');
        Self(folded)
    }

    pub fn of(text: &str) -> Self {
        let mut folded = Self::with_capacity(text.len());
        folded.push(text);
        folded
    }

    /// Appends the words of `text`. The signs of a name such as `C++` or `F#` are part of it.
    pub fn push(&mut self, text: &str) {
        let (bytes, mut done) = (text.as_bytes(), 0);
        for at in memchr::memchr2_iter(b'+', b'#', bytes).filter(|&at| at > 0) {
            let Some(signs) = ["++", "#"].into_iter().find(|signs| text[at..].starts_with(signs))
            else {
                continue;
            };
            let end = at + signs.len();
            let follows_lone_letter = bytes[at - 1].is_ascii_alphabetic()
                && !text[..at - 1].ends_with(char::is_alphanumeric);
            if follows_lone_letter
                && !text[end..].starts_with(|c: char| c.is_ascii_alphabetic() || c == '^')
            {
                self.push_words(&text[done..at]);
                self.0.pop();
                self.0.extend(signs.bytes().chain([b' ']));
                done = end;
            }
        }
        self.push_words(&text[done..]);
    }

    /// Appends the parts of each word of `text` that has a zero-width non-joiner. Persian puts one
    /// between a word and its suffix, and a search for the word alone must find it.
    pub fn push_joined_parts(&mut self, text: &str) {
        if memchr::memmem::find(text.as_bytes(), "\u{200c}".as_bytes()).is_some() {
            let words = text.split_whitespace().filter(|word| word.contains('\u{200c}'));
            words.flat_map(|word| word.split('\u{200c}')).for_each(|part| self.push(part));
        }
    }

    fn push_words(&mut self, text: &str) {
        let (mut rest, alphabets) = (text, ALPHABETS.as_slice());
        // The last character, while it is one that is a word by itself.
        let mut lone = None;
        loop {
            let ascii = self.push_ascii(rest.as_bytes());
            let mut chars = rest[ascii..].chars();
            let Some(c) = chars.next() else { break };
            // In such a script, a line break does not separate words.
            if !matches!(&rest[..ascii], "" | "\n") {
                lone = None;
            }
            if let Some(folded) = alphabets.get(c as usize).filter(|folded| !folded.contains(&b' '))
            {
                self.0.extend(folded.iter().copied());
                lone = None;
            } else {
                if is_unspaced(c) && lone.is_none() && self.ends_unspaced() {
                    self.0.push(b' ');
                }
                match c {
                    '\u{4e00}'..='\u{9fff}' => self.push_lone(c, &mut lone),
                    _ => decompose_compatible(c, |c| self.push_char(c, &mut lone)),
                }
            }
            rest = chars.as_str();
        }
        self.end_word();
    }

    /// Folds the ASCII with which `bytes` begins, and gives its length. Most time is spent here,
    /// so blocks are folded without a branch, and copied whole unless two spaces meet in them.
    fn push_ascii(&mut self, bytes: &[u8]) -> usize {
        let mut done = 0;
        while let Some(block) = bytes[done..].first_chunk::<16>().filter(|block| block.is_ascii()) {
            let folded = block.map(fold_ascii);
            let spaces = u128::from_le_bytes(folded.map(|byte| u8::from(byte == b' ')));
            if spaces & (spaces << 8 | u128::from(self.0.last() == Some(&b' '))) == 0 {
                self.0.extend_from_slice(&folded);
            } else {
                folded.into_iter().for_each(|byte| self.push_byte(byte));
            }
            done += block.len();
        }
        for &byte in bytes[done..].iter().take_while(|byte| byte.is_ascii()) {
            self.push_byte(fold_ascii(byte));
            done += 1;
        }
        done
    }

    fn push_byte(&mut self, byte: u8) {
        let is_second_space = (byte == b' ') & (self.0.last() == Some(&b' '));
        self.0.push(byte);
        self.0.truncate(self.0.len() - usize::from(is_second_space));
    }

    fn push_char(&mut self, c: char, lone: &mut Option<char>) {
        if is_accent(c) {
            return;
        }
        // Voiced kana and Hangul syllables were taken apart, and are put together again.
        if let Some((last, whole)) = lone.and_then(|last| Some((last, compose(last, c)?))) {
            self.0.truncate(self.0.len() - last.len_utf8() - 1);
            return self.push_lone(whole, lone);
        }
        if is_unspaced(c) {
            return self.push_lone(c, lone);
        }
        *lone = None;
        if !c.is_alphanumeric() && !is_combining_mark(c) {
            return self.end_word();
        }
        for c in c.to_lowercase() {
            let mut buffer = [0; 4];
            let plain = match c {
                'ß' => "ss",
                'æ' => "ae",
                'œ' => "oe",
                'ø' => "o",
                'ł' => "l",
                'đ' => "d",
                'ı' => "i",
                'ς' => "σ",
                // Persian and Arabic keyboards give different letters for kaf and yeh.
                'ک' => "ك",
                'ی' | 'ى' => "ي",
                c => c.encode_utf8(&mut buffer),
            };
            self.0.extend_from_slice(plain.as_bytes());
        }
    }

    fn push_lone(&mut self, c: char, lone: &mut Option<char>) {
        self.end_word();
        self.0.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
        self.0.push(b' ');
        *lone = Some(c);
    }

    /// Whether the last word is a lone character. A second space then keeps a phrase from
    /// running across the gap that came after it.
    fn ends_unspaced(&self) -> bool {
        let [.., b' ', a @ 0xe0..=0xef, b, c, b' '] = self.0[..] else { return false };
        str::from_utf8(&[a, b, c]).is_ok_and(|word| word.starts_with(is_unspaced))
    }

    fn end_word(&mut self) {
        if self.0.last() != Some(&b' ') {
            self.0.push(b' ');
        }
    }
}

/// Marks that people leave out when they type: accents, and the points and reading marks of Hebrew
/// and Arabic. Soft hyphens, joiners, the tatweel and variation selectors go with them.
fn is_accent(c: char) -> bool {
    matches!(u32::from(c),
        0xad | 0x300..=0x36f | 0x591..=0x5bd | 0x5bf | 0x5c1 | 0x5c2 | 0x5c4 | 0x5c5 | 0x5c7
        | 0x610..=0x61a | 0x640 | 0x64b..=0x65f | 0x670 | 0x6d6..=0x6dc | 0x6df..=0x6e8
        | 0x6ea..=0x6ed | 0x200c | 0x200d | 0xfe00..=0xfe0f)
}

/// Thai, Lao, Myanmar, Khmer, Hangul, kana and Han.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c),
        0xe00..=0xeff | 0x1000..=0x109f | 0x1100..=0x11ff | 0x1780..=0x17ff | 0x3005..=0x3007
        | 0x3041..=0x30fa | 0x30fc..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xfaff
        | 0xff66..=0xff9d | 0x20000..=0x3ffff)
}
