//! Making a whole note a subtree of another. What the note says of itself stays, in the form that
//! a heading can have.

use serde_json::Value;

use super::mend::{self, Retitled};
use super::{attachments, footnotes, labels, left_behind, sections};
use crate::error::{Result, invalid};
use crate::markdown::front_matter::{items, scalar_text};
use crate::org::keywords::split_keyword;
use crate::tasks::{moving, validate};
use crate::text::{self, LazyRegex, NodeIndex, is_one_of, lazy_regex, single_spaced};
use crate::transaction::Transaction;
use crate::workspace::Node;

/// What is a comment in YAML, unless it is part of a value.
static COMMENT: LazyRegex = lazy_regex!(r"(?m)(?:^|[ \t])(#.*\S)");
/// Keywords that would govern the whole of the other file. They become comments.
const FILE_WIDE: [&str; 12] = [
    "todo",
    "seq_todo",
    "typ_todo",
    "tags",
    "priorities",
    "startup",
    "archive",
    "setupfile",
    "options",
    "property",
    "columns",
    "constants",
];
/// Keywords that do their work anywhere in a file. They stay, and all others become properties.
const ANYWHERE: [&str; 10] = [
    "link",
    "macro",
    "include",
    "bibliography",
    "transclude",
    "toc",
    "html",
    "latex",
    "html_head",
    "latex_header",
];

/// The lines below the stars of the headline that the Org note `node` becomes, up to its body.
fn org_entry(
    transaction: &mut Transaction,
    node: &Node,
    target: &Node,
    title: &str,
) -> Result<String> {
    let (document, drawer) = (node.document(), node.note.org()?.meta(node.index).drawer.clone());
    let title =
        validate::title(&target.note, title).map_err(|it| it.suggest(["Give another `title`"]))?;
    let tags = document.tags(node.index);
    let tags: String = validate::tags(&tags)?.iter().map(|tag| format!("{tag}:")).collect();
    let own: Vec<&str> = document.text[drawer.clone()].lines().collect();
    let mut properties: Vec<String> =
        own.iter().skip(1).rev().skip(1).rev().map(|it| it.to_string()).collect();
    let (mut rest, mut names) = (String::new(), Vec::new());
    let lines = text::lines(&document.text, 0..node.heading().meta_end);
    for (_, line) in lines.filter(|(span, _)| !drawer.contains(&span.start)) {
        match split_keyword(line) {
            Some((key, value)) if key.eq_ignore_ascii_case("title") && value == node.title() => {}
            Some((key, _)) if key.eq_ignore_ascii_case("filetags") => {}
            Some((key, _)) if is_one_of(key, &FILE_WIDE) => {
                if !target.document().text.lines().any(|other| other == line) {
                    transaction.warn(format!(
                        "`{}` would govern all of {}, so it is now a comment",
                        text::clip(line, 80),
                        target.note.file()
                    ));
                    rest += &format!("# {line}\n");
                }
            }
            Some((key, value)) if !is_one_of(key, &ANYWHERE) && !is_one_of(key, &["id", "end"]) => {
                let name = key.to_uppercase();
                let is_repeat =
                    names.contains(&name) || document.property(node.index, key).is_some();
                properties.push(format!(":{name}{}: {value}", if is_repeat { "+" } else { "" }));
                names.push(name);
            }
            _ if text::is_blank(line) => {}
            _ => rest += &format!("{line}\n"),
        }
    }
    let tags = if tags.is_empty() { tags } else { format!(" :{tags}") };
    let drawer = match properties.is_empty() {
        true => String::new(),
        false => format!(":PROPERTIES:\n{}\n:END:\n", properties.join("\n")),
    };
    Ok(format!("{title}{tags}\n{drawer}{rest}"))
}

/// The lines that stand for the front matter of the Markdown note `node`: its tags, and each other
/// field as Dataview writes one in the text, and then its comments.
fn markdown_fields(node: &Node) -> Result<String> {
    let document = node.document();
    let Some(details) = document.markdown() else { return Ok(String::new()) };
    let tags = Vec::from_iter(details.tags(&document.text).iter().map(|tag| format!("#{tag}")));
    let mut lines = Vec::from_iter((!tags.is_empty()).then(|| tags.join(" ")));
    let fields = details.fields(&document.text)?;
    for (key, value) in fields {
        // Without quotes, YAML reads `[[Note]]` as a list in a list.
        let item = |item: &Value| match item.as_array().map(Vec::as_slice) {
            Some([Value::String(name)]) => format!("[[{name}]]"),
            _ => scalar_text(item).unwrap_or_else(|| item.to_string()),
        };
        if !is_one_of(key, &["title", "tags", "tag"]) {
            let values = Vec::from_iter(items(value).iter().map(item)).join(", ");
            if values.trim().contains('\n') {
                // In a quote, no line of it can become a heading.
                lines.push(format!("{key}::"));
                lines.extend(
                    values.trim_end().lines().map(|it| format!("> {it}").trim_end().into()),
                );
                lines.push(String::new());
            } else {
                lines.push(single_spaced(&format!("{key}:: {values}")));
            }
        }
    }
    let values = Vec::from_iter(fields.into_iter().map(|(_, value)| value.to_string())).concat();
    for found in COMMENT.captures_iter(&document.text[details.yaml().unwrap_or_default()]) {
        let as_json = Value::from(found[1].trim_end_matches(['"', '\'', ']'])).to_string();
        if !values.contains(as_json.trim_matches('"')) {
            let comment = found[1].trim_start_matches('#').trim().replace("-->", "- ->");
            lines.push(format!("<!-- {comment} -->"));
        }
    }
    Ok(lines.into_iter().map(|line| line + "\n").collect())
}

/// Makes the note `node` the last subtree below `parent`, and removes its file. Both files are
/// opened. Gives its heading, and how many links were mended.
pub fn merge(
    transaction: &mut Transaction,
    node: &Node,
    parent: &Node,
    title: Option<&str>,
) -> Result<(Node, usize)> {
    if node.holds(parent) {
        return Err(invalid(format!("{} cannot go into itself", node.note.file())));
    }
    sections::ensure_same_format(&node.note, &parent.note)?;
    node.document().ensure_clear(0..node.document().text.len())?;
    let checkpoint = transaction.checkpoint();
    let (node, suffixes) = labels::make_distinct(transaction, node, &parent.note)?;
    let node = &node;
    let (document, root, old_title) = (node.document(), node.heading(), node.title());
    let whole = 0..document.text.len();
    let title = title.map_or(Ok(&*old_title), |title| validate::line("A title", title))?;
    let outline = &parent.document().outline;
    let last = outline.children(parent.index).last().filter(|_| !parent.index.is_heading());
    let level = last.map_or(parent.heading().level + 1, |last| outline[last].level);

    // A Markdown note often begins with its name as the one heading above all others.
    let first = Node::new(&node.note, NodeIndex::FIRST_HEADING);
    let has_own_heading = document.markdown().is_some()
        && document.outline.children(NodeIndex::FILE).count() == 1
        && document.body(NodeIndex::FILE).is_empty()
        && first.repeats_note_name();
    let (start, headings) = match has_own_heading {
        true => (first.heading().line_end, document.outline.descendants(first.index)),
        false => (root.meta_end, document.outline.headings()),
    };
    let mut entry = sections::marks(document, level)?;
    if document.org().is_some() {
        entry += &org_entry(transaction, node, parent, title)?;
        moving::changed_states(node, &parent.note)?.into_iter().for_each(|it| transaction.warn(it));
    } else {
        let fields = markdown_fields(node)?;
        let is_joined = !fields.is_empty() && !document.text[start..].starts_with('\n');
        entry += &format!("{title}\n{fields}{}", if is_joined { "\n" } else { "" });
    }
    let top = headings.clone().map(|index| document.heading(index).level).min().unwrap_or(1);
    let mut edits =
        sections::shifted(document, headings.clone(), (level + 1) as isize - top as isize)?;
    let carried = footnotes::carry(document, &(start..whole.end), Some(parent.document()));
    edits.extend(carried.relabellings);
    let body = text::edited_part(&document.text, &(start..whole.end), &edits);
    let text = sections::with_footnotes(&(entry + &body), &carried.definitions);

    let ids = sections::ids(transaction, &node.note, document.outline.nodes());
    transaction.remove(&node.note.path)?;
    left_behind::warn_of_removal(transaction, &node.note.path);
    let place = (&parent.note, parent.heading().after);
    let merged = sections::paste(transaction, place, &text, headings.len() + 1)?;
    transaction.mark_moved(ids[0], &merged);
    sections::arrive(transaction, &ids[usize::from(has_own_heading)..], &merged);
    let file = parent.note.path.clone();
    attachments::follow(transaction, node, &file)?;
    let retitled = Retitled {
        file,
        nodes: vec![merged.index],
        new: title.into(),
        old: old_title.clone(),
        suffixes,
    };
    let mended = mend::links(transaction, &checkpoint, Some(&retitled))?.count;
    Ok((Node::new(&transaction.note(&retitled.file)?, merged.index), mended))
}
