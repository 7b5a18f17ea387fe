//! The dates, priority and recurrence on a task's line, in their two spellings: the Tasks plugin's
//! `📅 2031-03-05` and Dataview's `[due:: 2031-03-05]`.

use std::ops::Range;

use crate::text::{LazyRegex, lazy_regex};

/// The kinds of field, in the order in which the Tasks plugin writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Id,
    DependsOn,
    Priority,
    Repeat,
    OnCompletion,
    Created,
    Start,
    Scheduled,
    Due,
    Cancelled,
    Done,
}

/// Each key in order, with its name in Dataview and its emoji, of which the first is written.
const KEYS: [(Key, &str, &str); 11] = [
    (Key::Id, "id", "🆔"),
    (Key::DependsOn, "dependsOn", "⛔"),
    (Key::Priority, "priority", "🔺⏫🔼🔽⏬"),
    (Key::Repeat, "repeat", "🔁"),
    (Key::OnCompletion, "onCompletion", "🏁"),
    (Key::Created, "created", "➕"),
    (Key::Start, "start", "🛫"),
    (Key::Scheduled, "scheduled", "⏳⌛"),
    (Key::Due, "due", "📅📆🗓"),
    (Key::Cancelled, "cancelled", "❌"),
    (Key::Done, "completion", "✅"),
];

impl Key {
    /// The dates that plan a task. The first that it has is the one from which it recurs.
    pub const PLANNING: [Self; 3] = [Self::Due, Self::Scheduled, Self::Start];

    pub fn name(self) -> &'static str {
        KEYS[self as usize].1
    }

    pub(super) fn emoji(self) -> std::str::Chars<'static> {
        KEYS[self as usize].2.chars()
    }
}

/// A priority, by its place among the five from the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Priority(usize);

impl Priority {
    pub const NAMES: [&str; 5] = ["highest", "high", "medium", "low", "lowest"];

    /// Reads a name, an emoji, or the letter that Org has for it.
    pub fn parse(text: &str) -> Option<Self> {
        let named = |names: [&str; 5]| names.iter().position(|it| it.eq_ignore_ascii_case(text));
        let emoji = || Key::Priority.emoji().position(|emoji| text.starts_with(emoji));
        let letter = || named(["", "A", "B", "C", ""]).filter(|_| !text.is_empty());
        named(Self::NAMES).or_else(emoji).or_else(letter).map(Self)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self.0]
    }

    /// Org's letter for it, and 1 if it is the lower of two with that letter.
    pub fn rank(self) -> (&'static str, u8) {
        [("A", 0), ("A", 1), ("B", 0), ("C", 0), ("C", 1)][self.0]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Emoji,
    Dataview,
}

impl Style {
    /// A field's `value` as it is written. Only a priority has two forms.
    pub(super) fn value(self, key: Key, value: &str) -> String {
        let priority =
            Priority::parse(value).filter(|_| (self, key) == (Self::Emoji, Key::Priority));
        priority.and_then(|it| key.emoji().nth(it.0)).map_or_else(|| value.into(), String::from)
    }

    /// A whole field, with the blanks that the plugin puts before it.
    pub(super) fn field(self, key: Key, value: &str) -> String {
        match (self, key) {
            (Self::Dataview, _) => format!("  [{}:: {value}]", key.name()),
            (Self::Emoji, Key::Priority) => format!(" {}", self.value(key, value)),
            (Self::Emoji, _) => format!(" {} {value}", String::from_iter(key.emoji().take(1))),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub key: Key,
    pub style: Style,
    /// All of it, with the blanks before it.
    pub span: Range<usize>,
    pub value: Range<usize>,
    /// Nothing but fields and tags follows it.
    pub is_trailing: bool,
}

/// A field or a tag. The one group that matches is the value, but for Dataview's, which has its name too.
static PART: LazyRegex = lazy_regex!({
    let gap = r"[\s\u{200b}\u{fe0e}\u{fe0f}]*";
    let id = "[a-zA-Z0-9_-]+";
    [
        format!(r"[➕🛫⏳⌛📅📆🗓❌✅]{gap}([0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})"),
        r"([🔺⏫🔼🔽⏬])[\u{fe0e}\u{fe0f}]?".into(),
        format!(r"🔁{gap}([a-zA-Z0-9,!\s]*[a-zA-Z0-9,!])"),
        format!(r"[🆔⛔🏁]{gap}({id}(?: *, *{id})*)"),
        r"\[\s*([\w -]+)::\s*((?:\[\[[^\[\]]*\]\]|[^\[\]])*?)\s*\](?: *,)?".into(),
        r"\(\s*([\w -]+)::\s*([^()]*?)\s*\)(?: *,)?".into(),
        r#"\B#[^\s!@#$%^&*(),.?":{}|<>]+"#.into(),
    ]
    .join("|")
});

/// The fields in `words`, a range of `text`, in order. As in the Tasks plugin, one with an emoji
/// counts only at the end of the line. As in Dataview, one in brackets counts anywhere.
pub(super) fn read(text: &str, words: Range<usize>, is_code: impl Fn(usize) -> bool) -> Vec<Field> {
    let line = &text[words.clone()];
    if line.is_ascii() && !line.contains("::") {
        return Vec::new();
    }
    let parts = Vec::from_iter(PART.captures_iter(line));
    let placed = |range: Range<usize>| words.start + range.start..words.start + range.end;
    let (mut fields, mut end, mut is_trailing) = (Vec::new(), line.len(), true);
    for part in parts.iter().rev().filter(|it| !is_code(words.start + it.get_match().start())) {
        let whole = part.get_match();
        is_trailing &= trim_end(&line[whole.end()..end.max(whole.end())]).is_empty();
        end = trim_end(&line[..whole.start()]).len();
        let groups = Vec::from_iter(part.iter().skip(1).flatten());
        let (key, style) = match groups[..] {
            [name, _] => {
                let name = name.as_str().trim();
                (KEYS.iter().find(|key| key.1.eq_ignore_ascii_case(name)), Style::Dataview)
            }
            [_] if is_trailing => {
                let is_it =
                    |key: &&(Key, _, _)| key.0.emoji().any(|c| whole.as_str().starts_with(c));
                (KEYS.iter().find(is_it), Style::Emoji)
            }
            _ => continue,
        };
        let (span, value) = (placed(end..whole.end()), placed(groups[groups.len() - 1].range()));
        fields.extend(key.map(|&(key, ..)| Field { key, style, span, value, is_trailing }));
    }
    fields.reverse();
    fields
}

/// `text` without the blanks at its end, of any kind.
pub(super) fn trim_end(text: &str) -> &str {
    text.trim_end_matches(|c: char| c.is_whitespace() || c == '\u{200b}')
}
