//! Stuck projects, as `org-stuck-projects` defines them.

use std::borrow::Cow;

use regex::Regex;

use crate::editor::settings::StuckDefinition;
use crate::error::{Error, Result};
use crate::org::matcher::{Matcher, Test};
use crate::org::regexp;
use crate::text::NodeIndex;
use crate::workspace::inheritance::Inheritance;
use crate::workspace::{Note, Workspace};

pub(super) struct Stuck {
    projects: Matcher,
    /// A project is not stuck if its subtree has one of these. `*` is any open keyword, or any tag.
    keywords: Vec<String>,
    tags: Vec<String>,
    pattern: Option<Regex>,
}

impl Stuck {
    pub fn new(workspace: &Workspace) -> Result<Self> {
        let StuckDefinition { projects, keywords, tags, pattern } =
            workspace.editor.stuck_definition()?;
        let to_org = |error: Error| error.suggest(["Ask org-get-agenda for the view `#`"]);
        let pattern = pattern.map(|pattern| regexp::compile(&pattern, false)).transpose();
        let projects = Matcher::parse(&projects).map_err(to_org)?;
        Ok(Self { projects, keywords, tags, pattern: pattern.map_err(to_org)? })
    }

    /// The properties that the definition reads.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.projects.parts.iter().flatten().flatten().filter_map(|(_, test)| match test {
            Test::Property(key, _) => Some(key.as_str()),
            _ => None,
        })
    }

    /// For each node of `note`, whether it is stuck, if it is a project at all.
    pub fn judge(&self, note: &Note, inheritance: &Inheritance) -> Vec<Option<bool>> {
        let (document, outline) = (&note.document, &note.document.outline);
        let mut verdicts = vec![None; outline.nodes().len()];
        let Some(org) = document.org() else { return verdicts };
        let is_open = |keyword: &str| !org.settings.todo.is_done(keyword);
        let mut has_next_action = vec![false; verdicts.len()];
        for index in outline.headings().rev() {
            let headline = document.headline(index);
            // Org compares the first word, whether or not it is a keyword in this file.
            let first = document.heading_line(index).split_whitespace().nth(1);
            let shows = |word: &String| match word.as_str() {
                "*" => headline.keyword.is_some_and(is_open),
                word => first == Some(word),
            };
            has_next_action[index] |= self.keywords.iter().any(shows)
                || headline
                    .tags()
                    .any(|tag| self.tags.iter().any(|word| word == tag || word == "*"))
                || self.pattern.as_ref().is_some_and(|it| it.is_match(document.own_text(index)));
            has_next_action[outline[index].parent] |= has_next_action[index];
        }
        let commented = outline.within(|node| document.headline(node).commented);
        let outcomes = |(wanted, test): &(bool, Test)| (*wanted, apply(test, note, inheritance));
        let parts: Vec<Vec<Vec<_>>> = (self.projects.parts.iter())
            .map(|part| part.iter().map(|terms| terms.iter().map(outcomes).collect()).collect())
            .collect();
        for index in outline.headings() {
            let all_hold = |terms: &Vec<(bool, Vec<bool>)>| {
                terms.iter().all(|(wanted, outcomes)| outcomes[index] == *wanted)
            };
            let is_project = !commented[index]
                && parts.iter().all(|part| part.iter().any(all_hold))
                && (!self.projects.open_only
                    || document.headline(index).keyword.is_some_and(is_open));
            verdicts[index] = is_project.then_some(!has_next_action[index]);
        }
        verdicts
    }
}

/// For each node of `note`, whether it is a heading that passes `test`.
fn apply(test: &Test, note: &Note, inheritance: &Inheritance) -> Vec<bool> {
    let document = &note.document;
    let each = |passes: &dyn Fn(NodeIndex) -> bool| {
        document.outline.nodes().map(|node| node.is_heading() && passes(node)).collect()
    };
    let (key, comparison) = match test {
        Test::Tag(name) => return inheritance.tagged(note, name),
        Test::Keyword(name) => {
            return each(&|index| {
                document.headline(index).keyword.is_some_and(|word| name.matches(word))
            });
        }
        Test::Property(key, comparison) => (key.as_str(), comparison),
    };
    let values = inheritance.values(note, key);
    each(&|index| {
        let (headline, planning) = (document.headline(index), || document.planning(index));
        let value: Option<Cow<str>> = match key {
            "LEVEL" => Some(document.heading(index).level.to_string().into()),
            "TODO" => headline.keyword.map(Cow::from),
            "ITEM" => Some(headline.title.into()),
            "PRIORITY" => {
                Some(headline.priority.unwrap_or(inheritance.default_priority(note)).into())
            }
            "SCHEDULED" => planning().scheduled.map(Cow::from),
            "DEADLINE" => planning().deadline.map(Cow::from),
            "CLOSED" => planning().closed.map(Cow::from),
            _ => values[index].as_deref().map(Cow::from),
        };
        comparison.holds(&value.unwrap_or_default())
    })
}
