//! Splitting a headline into its keyword, priority, title and tags.
//!
//! orgize does the splitting, but it is given a masked copy of the line with the same offsets. The
//! mask hides what it misreads: tabs and CRs where Org wants a space, all but the last group of
//! tags, and combining marks. It also hides inline markup, on which orgize takes quadratic time.

use std::ops::Range;

use orgize::config::UseSubSuperscript;
use orgize::rowan::ast::AstNode;
use orgize::{ParseConfig, SyntaxKind};

use crate::text::{BLANKS, LazyRegex, lazy_regex, range_in};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headline<'a> {
    pub keyword: Option<&'a str>,
    pub priority: Option<&'a str>,
    pub commented: bool,
    /// Without keyword, priority, COMMENT and tags.
    pub title: &'a str,
    tags: &'a str,
}

impl<'a> Headline<'a> {
    /// A heading that has nothing but a title.
    pub fn titled(title: &'a str) -> Self {
        Self { title, ..Self::default() }
    }

    /// Its own tags, without inherited ones.
    pub fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.tags.split(':').filter(|tag| !tag.is_empty())
    }
}

/// Where the parts of a headline are in its line. A missing part has an empty range.
#[derive(Debug, Default)]
pub(super) struct HeadlineRanges {
    keyword: Range<u32>,
    priority: Range<u32>,
    title: Range<u32>,
    tags: Range<u32>,
}

impl HeadlineRanges {
    pub(super) fn of<'a>(&self, line: &'a str) -> Headline<'a> {
        let part = |range: &Range<u32>| &line[range.start as usize..range.end as usize];
        let present = |range: &Range<u32>| Some(part(range)).filter(|text| !text.is_empty());
        let title = part(&self.title).trim_matches(BLANKS);
        let rest = title.strip_prefix("COMMENT");
        let uncommented = rest.filter(|rest| rest.is_empty() || rest.starts_with(BLANKS));
        Headline {
            keyword: present(&self.keyword),
            priority: present(&self.priority).map(|cookie| &cookie[2..cookie.len() - 1]),
            commented: uncommented.is_some(),
            title: uncommented.map_or(title, |rest| rest.trim_start_matches(BLANKS)),
            tags: part(&self.tags),
        }
    }
}

/// Whether Org allows `c` in a tag. Emacs's `[:alnum:]` lacks characters such as `²` and `Ⓐ`.
pub fn is_tag_char(c: char) -> bool {
    static ALNUM: LazyRegex = lazy_regex!(r"[\p{L}\p{M}\p{Nl}\p{Nd}]");
    match c.is_ascii() {
        true => c.is_ascii_alphanumeric() || "_@#%".contains(c),
        false => ALNUM.is_match(c.encode_utf8(&mut [0; 4])),
    }
}

pub(super) fn parse(line: &str, is_keyword: impl Fn(&str) -> bool) -> HeadlineRanges {
    let line = line.trim_end_matches(BLANKS);
    let text = line.trim_start_matches('*').trim_start_matches(' ');
    let last_word = text.rsplit(BLANKS).next().unwrap_or_default();
    let tagged = last_word.len() > 2
        && last_word.starts_with(':')
        && last_word.ends_with(':')
        && last_word.chars().all(|c| c == ':' || is_tag_char(c));
    let untagged =
        if tagged { text[..text.len() - last_word.len()].trim_end_matches(BLANKS) } else { text };
    let first_word = untagged.split(' ').next().unwrap_or_default();
    let keyword = is_keyword(first_word).then_some(first_word);

    let Range { start, end } = range_in(line, text);
    if !tagged && keyword.is_none() && !text.starts_with("[#") {
        return HeadlineRanges { title: start as u32..end as u32, ..HeadlineRanges::default() };
    }
    let mut masked = String::from(&line[..start]);
    for (index, word) in untagged.split(' ').enumerate() {
        let cookie = word.starts_with("[#") && word.ends_with(']') && word.chars().count() == 4;
        masked.extend((index > 0).then_some(' '));
        if cookie || (index == 0 && keyword.is_some()) {
            masked.push_str(word);
        } else {
            masked.extend(std::iter::repeat_n('.', word.len()));
        }
    }
    if tagged {
        masked.extend(std::iter::repeat_n(' ', end - last_word.len() - masked.len()));
        masked.extend(last_word.bytes().map(|byte| if byte == b':' { ':' } else { 'x' }));
    }
    split(&masked, keyword)
}

fn split(masked: &str, keyword: Option<&str>) -> HeadlineRanges {
    let config = ParseConfig {
        todo_keywords: (keyword.into_iter().map(String::from).collect(), Vec::new()),
        dual_keywords: Vec::new(),
        parsed_keywords: Vec::new(),
        use_sub_superscript: UseSubSuperscript::Nil,
        affiliated_keywords: Vec::new(),
    };
    let mut parts = HeadlineRanges::default();
    let Some(headline) = config.parse(masked).document().first_headline() else { return parts };
    for element in headline.syntax().children_with_tokens() {
        let part = match element.kind() {
            SyntaxKind::HEADLINE_KEYWORD_TODO => &mut parts.keyword,
            SyntaxKind::HEADLINE_PRIORITY => &mut parts.priority,
            SyntaxKind::HEADLINE_TITLE => &mut parts.title,
            SyntaxKind::HEADLINE_TAGS => &mut parts.tags,
            _ => continue,
        };
        *part = element.text_range().start().into()..element.text_range().end().into();
    }
    parts
}
