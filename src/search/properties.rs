//! Testing and comparing the values of properties, in Org's drawers and in Markdown's front matter.

use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use jiff::civil::DateTime;
use rayon::prelude::*;
use serde_json::Value;

use crate::dates::Date;
use crate::markdown::front_matter::scalar_text;
use crate::org::timestamp::Day;
use crate::text::{NodeIndex, clip, is_blank, names};
use crate::workspace::Note;
use crate::workspace::inheritance::Inheritance;

/// A float as a whole number that sorts in the same order, and so can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(i64);

impl Number {
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);

    pub fn parse(text: &str) -> Option<Self> {
        let float: f64 = text.trim().parse().ok().filter(|float: &f64| float.is_finite())?;
        // Positive floats sort in the same order as their bits.
        let size = float.abs().to_bits() as i64;
        Some(Self(if float < 0.0 { -size } else { size }))
    }
}

/// The date that a value holds. Obsidian's users often write one as a link to that day's note.
fn date_in(text: &str) -> Option<DateTime> {
    let linked = text.strip_prefix("[[").and_then(|text| text.strip_suffix("]]"));
    Date::fixed(linked.unwrap_or(text))
}

#[derive(Debug, Hash)]
pub enum Bounds {
    Numbers(RangeInclusive<Number>),
    Days(RangeInclusive<Day>),
}

impl Bounds {
    /// Whether `value` is within them. There is no answer if it is of another kind.
    fn hold(&self, value: &str) -> Option<bool> {
        match self {
            Self::Numbers(range) => Some(range.contains(&Number::parse(value)?)),
            Self::Days(range) => Some(range.contains(&Day::of(date_in(value)?.date()))),
        }
    }
}

/// What a query asks of one property.
#[derive(Debug, Hash)]
pub enum Wanted {
    Absent,
    Any,
    Equal(String),
    Within(Bounds),
}

impl Wanted {
    /// Whether a node passes by having what [`Self::marks`] looks for, rather than by lacking it.
    pub fn is_positive(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    /// For each node of `note`, whether it has a value of `key` that this is about.
    pub(super) fn marks(&self, inheritance: &Inheritance, note: &Note, key: &str) -> Vec<bool> {
        let fits = |value: &str| match self {
            Self::Absent | Self::Any => true,
            Self::Equal(wanted) => value == wanted,
            Self::Within(bounds) => bounds.hold(value) == Some(true),
        };
        let values = inheritance.values(note, key);
        let mut marks =
            Vec::from_iter(values.iter().map(|value| value.as_deref().is_some_and(fits)));
        let number = match self {
            Self::Equal(wanted) => wanted.parse::<f64>().ok(),
            _ => None,
        };
        let passes = |item: &Value| {
            // Large whole numbers can differ and still be equal as floats.
            let is_same_number =
                number.is_some_and(|number| item.as_f64() == Some(number) && number.abs() < 1e15);
            is_same_number || scalar_text(item).is_some_and(|text| fits(&text))
        };
        // A list in the front matter passes if any of its items does.
        if let Some(details) = note.document.markdown() {
            marks[NodeIndex::FILE] = details.items(&note.document.text, &[key]).any(passes);
        }
        marks
    }

    /// A warning if this is a range, and `notes` have no value or one that cannot be compared with it.
    pub(super) fn warning(
        &self,
        inheritance: &Inheritance,
        notes: &[Arc<Note>],
        key: &str,
    ) -> Option<String> {
        let Self::Within(bounds) = self else { return None };
        if !notes.is_empty() && notes.par_iter().all(|it| values(inheritance, it, key).is_empty()) {
            return Some(format!("None of these notes has the property {key}"));
        }
        let odd_value = |note: &Arc<Note>| {
            let mut values = values(inheritance, note, key).into_iter();
            let (_, value) = values.find(|(_, value)| bounds.hold(value).is_none())?;
            Some(format!("`{}` in {}", clip(&value, 60), note.file()))
        };
        let odd: Vec<String> = notes.par_iter().filter_map(odd_value).collect();
        let kind = if matches!(bounds, Bounds::Numbers(_)) { "number" } else { "date" };
        let (count, first) = (odd.len(), odd.first()?);
        Some(format!(
            "{key} is not a {kind} in {count} of these notes, so the range passes over it; one is {first}"
        ))
    }
}

/// The values of `key` in `note` that are not blank, in order, each with its node.
pub(super) fn values(
    inheritance: &Inheritance,
    note: &Note,
    key: &str,
) -> Vec<(NodeIndex, Rc<str>)> {
    let document = &note.document;
    let mut values: Vec<(NodeIndex, Rc<str>)> = match document.markdown() {
        Some(details) => {
            let items = details.values(&document.text, &[key]).into_iter();
            items.map(|item| (NodeIndex::FILE, item.into())).collect()
        }
        None => {
            let by_node = document.outline.nodes().zip(inheritance.values(note, key));
            by_node.filter_map(|(node, value)| Some((node, value?))).collect()
        }
    };
    values.retain(|(node, value)| !is_blank(value) && !document.is_encrypted(*node));
    values
}

/// A value as it is sorted. Numbers come first, then dates, and then text in any case.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SortValue {
    Number(Number),
    Date(DateTime),
    Text(String),
}

impl SortValue {
    pub fn of(value: &str) -> Self {
        // Many nodes can inherit one long value, and its start is enough to sort by.
        let value = clip(value, 200);
        match Number::parse(&value) {
            Some(number) => Self::Number(number),
            None => date_in(&value).map_or_else(|| Self::Text(names::folded(&value)), Self::Date),
        }
    }
}
