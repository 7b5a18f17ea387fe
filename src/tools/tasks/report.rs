//! Totals of clocked time. They are those of `org-clock-sum`: closed intervals
//! only, each cut to the period, in real minutes across a change of the clocks.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::date::{Date, shown};
use super::org_details;
use crate::document::loose_title;
use crate::error::{Code, Result, invalid};
use crate::index::{Node, Note, Workspace, allowed};
use crate::org::clock::{self, Interval};
use crate::text::clip;
use crate::text::page::{self, PAGE_BYTES};

/// A mistyped year makes one interval span millions of days.
const MOST_EXTRA_DAYS: usize = 100_000;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Grouping {
    File,
    Tag,
    #[default]
    Headline,
    Day,
}

fn minutes_in(zone: &TimeZone, start: DateTime, end: DateTime) -> i64 {
    match (zone.to_timestamp(start), zone.to_timestamp(end)) {
        (Ok(start), Ok(end)) => end.duration_since(start),
        _ => end.duration_since(start),
    }
    .as_mins()
    .max(0)
}

/// The real minutes between two local times.
pub(super) fn minutes(start: DateTime, end: DateTime) -> i64 {
    minutes_in(&TimeZone::system(), start, end)
}

pub(super) struct Period {
    start: Option<DateTime>,
    end: Option<DateTime>,
    /// How long after midnight the user's day begins.
    day_start: SignedDuration,
    zone: TimeZone,
}

impl Period {
    /// From `start` to `end`, all of whose day counts unless it has a time.
    pub(super) fn new(
        workspace: &Workspace,
        start: Option<String>,
        end: Option<String>,
        day_start_hour: i8,
    ) -> Result<Self> {
        let day_start = SignedDuration::from_hours(day_start_hour.into());
        let mut period = Self { start: None, end: None, day_start, zone: TimeZone::system() };
        // Each bound, and how the caller would write it.
        let bound = |name, text: Option<String>, days: i64| -> Result<Option<(DateTime, String)>> {
            let Some(text) = text else { return Ok(None) };
            let date = Date::past(workspace, name, &text)?;
            let time = date.resolve(workspace)?;
            Ok(Some(match date.has_time() {
                true => (time, shown(time)),
                false => (period.dawn(time.date(), days), time.date().to_string()),
            }))
        };
        let (start, end) = (bound("start", start, 0)?, bound("end", end, 1)?);
        if let (Some((start, from)), Some((end, to))) = (&start, &end)
            && end <= start
        {
            return Err(invalid(format!("`end` ({to}) comes before `start` ({from})")));
        }
        (period.start, period.end) = (start.map(|bound| bound.0), end.map(|bound| bound.0));
        Ok(period)
    }

    /// When the user's day begins, so many `days` after `day`.
    fn dawn(&self, day: civil::Date, days: i64) -> DateTime {
        DateTime::from(day).saturating_add(self.day_start + SignedDuration::from_hours(24 * days))
    }

    fn cut(&self, start: DateTime, end: DateTime) -> (DateTime, DateTime) {
        (
            self.start.map_or(start, |first| first.max(start)),
            self.end.map_or(end, |last| last.min(end)),
        )
    }

    /// Org counts an interval without stamps in every period.
    fn minutes(&self, interval: Interval) -> i64 {
        match interval {
            Interval::Open(_) => 0,
            Interval::Undated(minutes) => minutes,
            Interval::Closed(start, end) => {
                let (start, end) = self.cut(start, end);
                minutes_in(&self.zone, start, end)
            }
        }
    }

    /// The days that `start..end` touches within the period, each with its minutes.
    fn days(&self, start: DateTime, end: DateTime) -> impl Iterator<Item = (civil::Date, i64)> {
        let (mut from, end) = self.cut(start, end);
        std::iter::from_fn(move || {
            let day = from.saturating_sub(self.day_start).date();
            let to = self.dawn(day, 1).min(end);
            let minutes = minutes_in(&self.zone, from, to);
            (std::mem::replace(&mut from, to) < to).then_some((day, minutes))
        })
    }
}

/// One CLOCK line's share of the period.
struct Entry {
    node: Node,
    interval: Interval,
    minutes: i64,
}

/// The file or subtree that a report is about, with what was archived from it.
struct Scope {
    node: Node,
    /// Its titles, to compare with an `ARCHIVE_OLPATH`.
    path: String,
}

/// The titles in `joined`, each followed by a slash, without what changes as tasks get done.
fn outline_path(joined: &str) -> String {
    loose_title(joined).split('/').flat_map(|title| [title.trim(), "/"]).collect()
}

impl Scope {
    fn new(node: Node) -> Result<Self> {
        org_details(&node.note)?;
        let titles = node.index.map(|index| node.document().path(index)).unwrap_or_default();
        let path = if titles.is_empty() { String::new() } else { outline_path(&titles.join("/")) };
        Ok(Self { node, path })
    }

    fn holds(&self, workspace: &Workspace, note: &Note, heading: usize) -> bool {
        let (own, document) = (&self.node.note.path, &note.document);
        let mut lineage = document.outline.lineage(heading);
        if note.path == *own
            && (self.node.index.is_none() || lineage.any(|index| Some(index) == self.node.index))
        {
            return true;
        }
        if self.node.index.is_none() && note.file().strip_suffix("_archive") == own.to_str() {
            return true;
        }
        document.outline.lineage(heading).any(|index| {
            let Some(file) = document.property(Some(index), "ARCHIVE_FILE") else { return false };
            let path = document.property(Some(index), "ARCHIVE_OLPATH").unwrap_or_default();
            let file = file
                .strip_prefix("~/")
                .map_or(Path::new(&*file).into(), |rest| workspace.settings.home.join(rest));
            outline_path(&path).starts_with(&self.path)
                && allowed::true_name(&file).as_ref() == Some(own)
        })
    }
}

fn entries(
    workspace: &Workspace,
    notes: &[Arc<Note>],
    scope: Option<&Scope>,
    period: &Period,
) -> Vec<Entry> {
    let mut entries = Vec::new();
    for note in notes.iter().filter(|note| note.document.org().is_some()) {
        let document = &note.document;
        for clock in clock::find(&document.text, &document.outline, 0..document.text.len()) {
            let minutes = period.minutes(clock.interval);
            if minutes > 0 && scope.is_none_or(|scope| scope.holds(workspace, note, clock.heading))
            {
                entries.push(Entry {
                    node: Node::new(note, Some(clock.heading)),
                    interval: clock.interval,
                    minutes,
                });
            }
        }
    }
    entries
}

/// A headline's own tags, and those above it: in its file now, and where it was archived from.
fn tags(node: &Node) -> (BTreeSet<String>, BTreeSet<String>) {
    let document = node.document();
    let own_tags = |index| node.note.tags(index).map(String::from);
    let lineage = || node.index.into_iter().flat_map(|index| document.outline.lineage(index));
    let mut above: BTreeSet<String> =
        lineage().skip(1).map(Some).chain([None]).flat_map(own_tags).collect();
    for archived in lineage().filter_map(|index| document.property(Some(index), "ARCHIVE_ITAGS")) {
        above.extend(archived.split_whitespace().map(String::from));
    }
    (own_tags(node.index).collect(), above)
}

struct Group {
    /// Absent for the time without a tag, or without a date.
    key: Option<String>,
    minutes: i64,
    node: Option<Node>,
}

fn summed(shares: impl IntoIterator<Item = (Option<String>, i64)>) -> Vec<Group> {
    let mut sums: HashMap<Option<String>, i64> = HashMap::new();
    for (key, minutes) in shares {
        *sums.entry(key).or_default() += minutes;
    }
    let mut groups: Vec<Group> =
        sums.into_iter().map(|(key, minutes)| Group { key, minutes, node: None }).collect();
    groups.sort_by(|a, b| a.key.cmp(&b.key));
    groups
}

fn by_headline(entries: &[Entry]) -> Vec<Group> {
    let same = |a: &Entry, b: &Entry| {
        Arc::ptr_eq(&a.node.note, &b.node.note) && a.node.index == b.node.index
    };
    let group = |entries: &[Entry]| Group {
        key: Some(entries[0].node.title()),
        minutes: entries.iter().map(|entry| entry.minutes).sum(),
        node: Some(entries[0].node.clone()),
    };
    entries.chunk_by(same).map(group).collect()
}

fn by_tag(workspace: &Workspace, entries: &[Entry]) -> Result<Vec<Group>> {
    let headlines = by_headline(entries);
    let tagged: Vec<_> = headlines
        .iter()
        .filter_map(|group| Some((tags(group.node.as_ref()?), group.minutes)))
        .collect();
    let above: BTreeSet<&String> = tagged.iter().flat_map(|((_, above), _)| above).collect();
    let inherited = workspace.editor.inherited_tags(&above)?;
    Ok(summed(tagged.into_iter().flat_map(|((mut tags, above), minutes)| {
        tags.extend(above.intersection(&inherited).cloned());
        let untagged = tags.is_empty().then_some(None);
        tags.into_iter().map(Some).chain(untagged).map(move |tag| (tag, minutes))
    })))
}

fn by_day(entries: &[Entry], period: &Period) -> Result<Vec<Group>> {
    let mut shares = Vec::new();
    for entry in entries {
        let Interval::Closed(start, end) = entry.interval else {
            shares.push((None, entry.minutes));
            continue;
        };
        for (day, minutes) in period.days(start, end) {
            shares.push((Some(day.to_string()), minutes));
            if shares.len() > entries.len() + MOST_EXTRA_DAYS {
                return Err(Code::LimitExceeded
                    .error(format!(
                        "The clocks span too many days; one on `{}` may be mistyped",
                        entry.node.title()
                    ))
                    .suggest(["Give `start` and `end`"]));
            }
        }
    }
    Ok(summed(shares))
}

pub(super) fn run(
    workspace: &Workspace,
    uri: Option<&str>,
    period: &Period,
    grouping: Grouping,
    cursor: Option<&str>,
) -> Result<Value> {
    let survey = workspace.survey()?;
    let scope = uri.map(|uri| Scope::new(workspace.locate(uri)?)).transpose()?;
    let entries = entries(workspace, &survey.notes, scope.as_ref(), period);
    let mut groups = match grouping {
        Grouping::File => {
            summed(entries.iter().map(|entry| (Some(entry.node.note.file().into()), entry.minutes)))
        }
        Grouping::Tag => by_tag(workspace, &entries)?,
        Grouping::Headline => by_headline(&entries),
        Grouping::Day => by_day(&entries, period)?,
    };
    if !matches!(grouping, Grouping::Day) {
        groups.sort_by_key(|group| std::cmp::Reverse(group.minutes));
    }
    let subject =
        format!("{:?}", groups.iter().map(|group| (&group.key, group.minutes)).collect::<Vec<_>>());
    let from = page::resume(cursor, &subject)?;
    let describe = |group: &Group| {
        let key = group.key.as_deref().map(|key| clip(key, libc::PATH_MAX as usize));
        let mut summary = json!({"key": key, "minutes": group.minutes});
        if let Some(node) = &group.node {
            (summary["uri"], summary["file"]) =
                (workspace.uri(node).into(), node.note.file().into());
        }
        summary
    };
    let listed = page::items(groups.iter().skip(from).map(describe), PAGE_BYTES);
    let next = from + listed.len();
    let mut result = json!({
        "start": period.start.map(shown),
        "end": period.end.map(shown),
        "total_minutes": entries.iter().map(|entry| entry.minutes).sum::<i64>(),
        "groups": listed,
    });
    if next < groups.len() {
        result["next_cursor"] = page::cursor(next, &subject).into();
    }
    if !survey.warnings.is_empty() {
        result["warnings"] = page::warnings(&survey.warnings).into();
    }
    Ok(result)
}
