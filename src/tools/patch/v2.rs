//! `patch_content_v2`: operations that spell out their place, and never guess it.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::structure::preview;
use super::v1::PatchResult;
use crate::document::{Document, Nesting};
use crate::error::{Code, Result, invalid};
use crate::patch::pattern::Pattern;
use crate::patch::{Placement, Plan, block, front_matter, line, replace, section, target};
use crate::text::NodeIndex;
use crate::tools::pager::is_default;
use crate::transaction::{Patcher, Transaction};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    filepath: String,
    operation: Operation,
    /// Let replace remove subsections
    #[serde(default)]
    replace_children: bool,
    #[serde(default)]
    options: Options,
    if_rev: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Options {
    create_file_if_missing: bool,
    // The dispatcher reads this before the tool runs.
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Operation {
    r#type: OperationType,
    replace: Option<Replace>,
    insert: Option<Insert>,
    update_frontmatter: Option<UpdateFrontmatter>,
    create_block_reference: Option<CreateBlockReference>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OperationType {
    Replace,
    Insert,
    UpdateFrontmatter,
    CreateBlockReference,
}

#[derive(Deserialize, JsonSchema)]
struct Replace {
    pattern: String,
    /// $1 expands only with regex
    replacement: String,
    #[serde(default)]
    options: ReplaceOptions,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ReplaceOptions {
    regex: bool,
    /// Default true
    case_sensitive: Option<bool>,
    whole_word: bool,
    /// Default all
    max_replacements: Option<usize>,
    scope: Scope,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Scope {
    r#type: Option<ScopeType>,
    section_path: Option<Vec<String>>,
    occurrence: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ScopeType {
    Document,
    Section,
}

#[derive(Deserialize, JsonSchema)]
struct Insert {
    content: String,
    location: Location,
}

#[derive(Deserialize, JsonSchema)]
struct Location {
    r#type: LocationType,
    /// Heading: before it, after its whole section, start or end of its own text, or replace its
    /// content. Block or pattern's line: before, after, replace
    position: Option<Placement>,
    heading: Option<Heading>,
    block: Option<Block>,
    pattern: Option<Line>,
    document: Option<Edge>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LocationType {
    Heading,
    Block,
    Pattern,
    Document,
}

#[derive(Deserialize, JsonSchema)]
struct Heading {
    path: Vec<String>,
    occurrence: Option<usize>,
    level: Option<usize>,
    #[serde(default)]
    create_if_missing: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Block {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Line {
    text: String,
    #[serde(default)]
    regex: bool,
    occurrence: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Edge {
    position: DocumentSide,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum DocumentSide {
    Start,
    End,
    AfterFrontmatter,
}

#[derive(Deserialize, JsonSchema)]
struct UpdateFrontmatter {
    changes: Changes,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Changes {
    set: Map<String, Value>,
    /// Field: items for its list
    append: Map<String, Value>,
    remove: Vec<String>,
    merge: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
struct CreateBlockReference {
    pattern: Line,
    id: Option<String>,
}

#[derive(Serialize)]
pub(super) struct V2Result {
    #[serde(flatten)]
    common: PatchResult,
    changes: ChangeSummary,
    #[serde(skip_serializing_if = "is_default")]
    block_id: Option<String>,
}

#[derive(Serialize)]
struct ChangeSummary {
    r#type: OperationType,
    count: usize,
    location: FirstLine,
}

#[derive(Serialize)]
struct FirstLine {
    line: usize,
}

/// Returns `part`, the alternative that an object's `type` names. Fails if it is missing, or if
/// `given` shows that another alternative is there too.
fn chosen<T>(part: Option<T>, name: &str, given: [bool; 4]) -> Result<T> {
    let part =
        part.ok_or_else(|| invalid(format!("`{name}` is required, since `type` names it")))?;
    if given.into_iter().filter(|&given| given).count() > 1 {
        return Err(invalid(format!(
            "`type` names `{name}`, so its alternatives cannot be given too"
        ))
        .suggest(["Make several changes at once with org-batch"]));
    }
    Ok(part)
}

/// Where the replacement is in a call's `arguments`, if it is that of a regular expression.
pub(super) fn regex_template(arguments: &Value) -> Option<&'static str> {
    (arguments["operation"]["replace"]["options"]["regex"] == true)
        .then_some("/operation/replace/replacement")
}

pub(super) fn run(transaction: &mut Transaction, arguments: Arguments) -> Result<V2Result> {
    let Arguments { filepath, operation, replace_children, options, if_rev } = arguments;
    let Operation { r#type, replace, insert, update_frontmatter: update, .. } = operation;
    let refer = operation.create_block_reference;
    let given = [replace.is_some(), insert.is_some(), update.is_some(), refer.is_some()];
    let mut patcher =
        Patcher::open(transaction, &filepath, options.create_file_if_missing, if_rev)?;
    let note = patcher.note.clone();
    let mut block_id = None;
    let plan = match r#type {
        OperationType::Replace => {
            plan_replace(&mut patcher, chosen(replace, "operation.replace", given)?)?
        }
        OperationType::Insert => {
            plan_insert(&mut patcher, chosen(insert, "operation.insert", given)?, replace_children)?
        }
        OperationType::UpdateFrontmatter => {
            let Changes { set, append, remove, merge } =
                chosen(update, "operation.update_frontmatter", given)?.changes;
            let changes = front_matter::Changes { set, append, remove, merge, prepend: Map::new() };
            front_matter::plan(&note.document, &changes)?
        }
        OperationType::CreateBlockReference => {
            let CreateBlockReference { pattern, id } =
                chosen(refer, "operation.create_block_reference", given)?;
            let (plan, id) =
                block::reference(&note.document, pattern.find(&note.document)?, id.as_deref())?;
            block_id = Some(id);
            plan
        }
    };
    let patched = patcher.finish(transaction, &plan)?;
    let changes =
        ChangeSummary { r#type, count: plan.count, location: FirstLine { line: plan.line } };
    Ok(V2Result { common: PatchResult::new(transaction, patched), changes, block_id })
}

impl Line {
    fn find(self, document: &Document) -> Result<Range<usize>> {
        let pattern = Pattern { text: self.text, regex: self.regex, ..Pattern::default() };
        line::find(document, &pattern, self.occurrence)
    }
}

/// The titles of `path`, and the headings that they name. One title may be `A::B`.
fn headings(document: &Document, path: Vec<String>) -> Result<(Vec<String>, Vec<NodeIndex>)> {
    let path = match &path[..] {
        [] => return Err(invalid("A heading's path needs at least its own title")),
        [only] => target::split(document, only)?,
        _ => path,
    };
    let found = target::find(document, &path, Nesting::Child)?;
    Ok((path, found))
}

fn plan_replace(patcher: &mut Patcher, replace: Replace) -> Result<Plan> {
    let Replace { pattern: text, replacement, options } = replace;
    let ReplaceOptions { regex, case_sensitive, whole_word, max_replacements, scope } = options;
    let pattern = Pattern { text, regex, whole_word, ignore_case: case_sensitive == Some(false) };
    patcher.target = match (scope.r#type, scope.section_path, scope.occurrence) {
        (None | Some(ScopeType::Section), Some(path), occurrence) => {
            let (path, found) = headings(&patcher.note.document, path)?;
            Some(patcher.choose(&path, &found, occurrence)?)
        }
        (None | Some(ScopeType::Document), None, None) => None,
        _ => {
            return Err(invalid(
                "A scope of type section takes `section_path` and `occurrence`; the document takes neither",
            ));
        }
    };
    let section = patcher.target.unwrap_or_default();
    replace::plan(&patcher.note.document, section, &pattern, &replacement, max_replacements)
}

fn plan_insert(patcher: &mut Patcher, insert: Insert, replace_children: bool) -> Result<Plan> {
    let Insert { content, location } = insert;
    let Location { r#type, position, heading, block, pattern, document: edge } = location;
    let given = [heading.is_some(), block.is_some(), pattern.is_some(), edge.is_some()];
    let note = patcher.note.clone();
    let document = &note.document;
    let missing = invalid("`location.position` is required");
    let placement = position.ok_or(missing.suggest(["before", "after", "start", "end", "replace"]));
    match r#type {
        LocationType::Heading => {
            let heading = chosen(heading, "location.heading", given)?;
            plan_at_heading(patcher, heading, (placement?, &content), replace_children)
        }
        LocationType::Block => {
            match &block::find(document, &chosen(block, "location.block", given)?.id)?[..] {
                [only] => block::plan(document, only, placement?, &content),
                several => Err(Code::TextNotUnique
                    .error(format!("{} blocks have this ID; reach one by a pattern", several.len()))
                    .suggest(several.iter().take(20).map(|block| {
                        let line = document.line(block.offset(document));
                        format!("line {line}: {}", preview(block.text))
                    }))),
            }
        }
        LocationType::Pattern => {
            let lines = chosen(pattern, "location.pattern", given)?.find(document)?;
            line::plan(document, lines, placement?, &content)
        }
        LocationType::Document => {
            match (chosen(edge, "location.document", given)?.position, position) {
                (_, Some(Placement::Replace)) | (DocumentSide::End, Some(Placement::Start)) => {
                    Err(contradiction())
                }
                (DocumentSide::End, _) => line::at_end(document, &content),
                (_, Some(Placement::End)) => Err(contradiction()),
                _ => line::at_start(document, &content),
            }
        }
    }
}

fn contradiction() -> crate::error::Error {
    invalid("`location.position` contradicts `location.document.position`")
        .suggest(["Give only one: start, end or after_frontmatter"])
}

fn plan_at_heading(
    patcher: &mut Patcher,
    heading: Heading,
    (position, content): (Placement, &str),
    replace_children: bool,
) -> Result<Plan> {
    let note = patcher.note.clone();
    let (document, Heading { occurrence, level, .. }) = (&note.document, &heading);
    let (path, mut found) = headings(document, heading.path.clone())?;
    let level_of = |index: NodeIndex| document.outline[index].level;
    // An occurrence counts among all levels, as query_structure's does.
    if occurrence.is_none() {
        found.retain(|&index| level.is_none_or(|level| level == level_of(index)));
    }
    if found.is_empty() && heading.create_if_missing && occurrence.is_none_or(|nth| nth == 1) {
        return patcher.create(&path, Nesting::Child, *level, (position, content));
    }
    let index = patcher.choose(&path, &found, *occurrence).map_err(|mut error| {
        if let Some(level) = level.filter(|_| found.is_empty()) {
            error.message += &format!(" at level {level}");
        }
        error
    })?;
    if level.is_some_and(|level| level != level_of(index)) {
        return Err(Code::HeadingNotFound
            .error(format!("That occurrence of the heading is of level {}", level_of(index)))
            .suggest(["Leave `level` out"]));
    }
    patcher.target = Some(index);
    section::plan(document, index, position, content, replace_children)
}
