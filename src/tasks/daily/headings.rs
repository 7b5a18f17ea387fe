//! Finding a day's heading in its file, and the place for new text below it.

use jiff::civil::Date;

use crate::document::{Document, Nesting, loose_title};
use crate::error::{Result, ensure_at_most};
use crate::patch::section::{self, Missing};
use crate::patch::{Placement, Plan, line, target};
use crate::text::{LazyRegex, NodeIndex, lazy_regex};
use crate::workspace::Node;

/// The title of a month or a week in a date tree.
static PERIOD: LazyRegex = lazy_regex!(r"^[0-9]{4}-W?[0-9]{2}(?:$| )");
const MOST_TITLES: usize = 16;

/// The heading of `day` in the date tree that Org would use.
pub(super) fn in_date_tree(document: &Document, day: Date) -> Option<NodeIndex> {
    let (outline, day) = (&document.outline, day.to_string());
    let title = |index| document.headline(index).title;
    let root = outline.headings().find(|&index| document.property(index, "DATE_TREE").is_some());
    let days = outline.descendants(root.unwrap_or(NodeIndex::FILE)).filter(|&index| {
        title(index).starts_with(&day) && PERIOD.is_match(title(outline[index].parent))
    });
    // Org files an entry only under a title that is the date and one word.
    days.min_by_key(|&index| title(index).split(' ').count() != 2)
}

/// The heading whose whole outline path is `titles`, or the file if there are none.
pub(super) fn at_path(document: &Document, titles: &[String]) -> Result<Option<NodeIndex>> {
    if titles.is_empty() {
        return Ok(Some(NodeIndex::FILE));
    }
    let found = target::find(document, titles, Nesting::Child)?;
    Ok(found.into_iter().find(|&index| document.path(index).len() == titles.len()))
}

/// Puts `text` under the `heading` of the `day`. Without one it goes under `home`, where the
/// system files its entries, and a missing `heading` is made there too.
pub(super) fn plan(day: &Node, home: NodeIndex, heading: Option<&str>, text: &str) -> Result<Plan> {
    let document = day.document();
    let has_headings =
        !Document::new(format!("\n{text}"), document.format()).outline.headings().is_empty();
    // Prose below a subheading would belong to that.
    let placement = if has_headings { Placement::Append } else { Placement::End };
    let path = match heading.filter(|heading| !heading.trim().is_empty()) {
        Some(heading) => target::split(document, heading)?,
        None => Vec::new(),
    };
    ensure_at_most(path.len(), "`heading` may have", MOST_TITLES, "titles")?;
    let path = Vec::from_iter(path.into_iter().map(|title| with_emoji(day, title)));
    let (mut parent, mut missing) = (home, &path[..]);
    for length in (1..=path.len()).rev() {
        let whole = [day.titles(), path[..length].to_vec()].concat();
        let mut found = target::find(document, &whole, Nesting::Descendant)?;
        found.retain(|&index| document.outline.descendants(day.index).contains(index));
        if !found.is_empty() {
            parent = Node::choose(&day.note, &path[..length], &found, None)?;
            missing = &path[length..];
            break;
        }
    }
    match (parent, missing) {
        (NodeIndex::FILE, []) => line::below_all(document, text),
        (_, []) => section::plan(document, parent, placement, text, false),
        (_, titles) => {
            section::create(document, &Missing { parent, titles, level: None }, placement, text)
        }
    }
}

/// `title` as the `day` has it. Templates often put an emoji beside a title, and callers leave it out.
fn with_emoji(day: &Node, title: String) -> String {
    let (document, wanted) = (day.document(), loose_title(&title));
    let is_emoji = |c: char| c == ' ' || !(c.is_ascii() || c.is_alphanumeric());
    let titles = document.outline.descendants(day.index).map(|index| document.title(index));
    let alike = titles.filter(|own| loose_title(own.trim_matches(is_emoji)) == wanted);
    let alike = Vec::from_iter(alike);
    match alike.first() {
        Some(first) if alike.iter().all(|own| loose_title(own) != wanted) => first.to_string(),
        _ => title,
    }
}
