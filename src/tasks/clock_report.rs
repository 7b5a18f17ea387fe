//! Totals of clocked time. They are those of `org-clock-sum`: closed intervals
//! only, each cut to the period, in real minutes across a change of the clocks.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use super::running_clock::clocks;
use super::validate;
use crate::dates;
use crate::document::loose_title;
use crate::error::{Code, Result, invalid};
use crate::org::clock::ClockTime;
use crate::workspace::inheritance::Inheritance;
use crate::workspace::{Node, Note, Workspace, allowed};

/// A mistyped year makes one interval span millions of days.
const MOST_EXTRA_DAYS: usize = 100_000;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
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
pub fn minutes(start: DateTime, end: DateTime) -> i64 {
    minutes_in(&dates::local_zone(), start, end)
}

pub struct Period {
    pub start: Option<DateTime>,
    pub end: Option<DateTime>,
    /// How long after midnight the user's day begins.
    day_start: SignedDuration,
    zone: TimeZone,
}

impl Period {
    /// From `start` to `end`. If `end` has no time, all of its day counts.
    pub fn new(workspace: &Workspace, start: Option<String>, end: Option<String>) -> Result<Self> {
        let day_start =
            SignedDuration::from_hours(workspace.editor.clock_state()?.day_start.into());
        let mut period = Self { start: None, end: None, day_start, zone: dates::local_zone() };
        // Each bound, and how the caller would write it.
        let bound = |name, text: Option<String>, days: i64| -> Result<Option<(DateTime, String)>> {
            let Some(text) = text else { return Ok(None) };
            let date = validate::past_date(workspace, name, &text)?;
            let time = workspace.editor.resolve_date(&date.for_org()?)?;
            Ok(Some(match date.has_time() {
                true => (time, dates::format(time)),
                false => (period.start_of_day(time.date(), days), time.date().to_string()),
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
    fn start_of_day(&self, day: civil::Date, days: i64) -> DateTime {
        DateTime::from(day).saturating_add(self.day_start + SignedDuration::from_hours(24 * days))
    }

    fn clamp(&self, start: DateTime, end: DateTime) -> (DateTime, DateTime) {
        let start = self.start.map_or(start, |first| first.max(start));
        (start, self.end.map_or(end, |last| last.min(end)))
    }

    /// Org counts an interval without stamps in every period.
    fn minutes(&self, interval: ClockTime) -> i64 {
        match interval {
            ClockTime::Open(_) => 0,
            ClockTime::Undated(minutes) => minutes,
            ClockTime::Closed(start, end) => {
                let (start, end) = self.clamp(start, end);
                minutes_in(&self.zone, start, end)
            }
        }
    }

    /// The days that `start..end` touches within the period, each with its minutes.
    fn days(&self, start: DateTime, end: DateTime) -> impl Iterator<Item = (civil::Date, i64)> {
        let (mut from, end) = self.clamp(start, end);
        std::iter::from_fn(move || {
            let day = from.saturating_sub(self.day_start).date();
            let to = self.start_of_day(day, 1).min(end);
            let minutes = minutes_in(&self.zone, from, to);
            (std::mem::replace(&mut from, to) < to).then_some((day, minutes))
        })
    }
}

/// One CLOCK line's share of the period.
struct ClockedTime {
    node: Node,
    interval: ClockTime,
    minutes: i64,
}

/// The file or subtree that a report is about, with what was archived from it.
struct Scope {
    node: Node,
    /// Its titles, to compare with an `ARCHIVE_OLPATH`.
    path: String,
}

/// The titles in `joined`, each followed by a slash. Cookies are left out, since they change.
fn outline_path(joined: &str) -> String {
    loose_title(joined).split('/').flat_map(|title| [title.trim(), "/"]).collect()
}

impl Scope {
    fn new(node: Node) -> Result<Self> {
        node.note.org()?;
        let titles = node.document().path(node.index);
        let path = if titles.is_empty() { String::new() } else { outline_path(&titles.join("/")) };
        Ok(Self { node, path })
    }

    fn holds(&self, workspace: &Workspace, node: &Node) -> bool {
        let (own, document) = (&self.node.note.path, node.document());
        let is_own_archive = node.note.file().strip_suffix("_archive") == own.to_str();
        if self.node.holds(node) || (is_own_archive && !self.node.index.is_heading()) {
            return true;
        }
        document.outline.lineage(node.index).any(|index| {
            let Some(file) = document.property(index, "ARCHIVE_FILE") else { return false };
            let path = document.property(index, "ARCHIVE_OLPATH").unwrap_or_default();
            let file = file
                .strip_prefix("~/")
                .map_or(Path::new(&*file).into(), |rest| workspace.settings.home.join(rest));
            outline_path(&path).starts_with(&self.path)
                && allowed::true_name(&file).as_ref() == Some(own)
        })
    }
}

fn intervals(
    workspace: &Workspace,
    notes: &[Arc<Note>],
    scope: Option<&Scope>,
    period: &Period,
) -> Vec<ClockedTime> {
    let mut shares = Vec::new();
    for note in notes.iter().filter(|note| note.document.org().is_some()) {
        for clock in clocks(note, 0..note.document.text.len()) {
            let (node, minutes) = (Node::new(note, clock.heading), period.minutes(clock.time));
            if minutes > 0 && scope.is_none_or(|scope| scope.holds(workspace, &node)) {
                shares.push(ClockedTime { node, interval: clock.time, minutes });
            }
        }
    }
    shares
}

pub struct Group {
    /// Absent for the time without a tag, or without a date.
    pub key: Option<String>,
    pub minutes: i64,
    pub node: Option<Node>,
}

fn summed(parts: impl IntoIterator<Item = (Option<String>, i64)>) -> Vec<Group> {
    let mut sums: BTreeMap<Option<String>, i64> = BTreeMap::new();
    for (key, minutes) in parts {
        *sums.entry(key).or_default() += minutes;
    }
    sums.into_iter().map(|(key, minutes)| Group { key, minutes, node: None }).collect()
}

fn by_headline(shares: &[ClockedTime]) -> Vec<Group> {
    let same = |a: &ClockedTime, b: &ClockedTime| {
        Arc::ptr_eq(&a.node.note, &b.node.note) && a.node.index == b.node.index
    };
    let group = |shares: &[ClockedTime]| Group {
        key: Some(shares[0].node.title()),
        minutes: shares.iter().map(|share| share.minutes).sum(),
        node: Some(shares[0].node.clone()),
    };
    shares.chunk_by(same).map(group).collect()
}

fn by_tag(workspace: &Workspace, shares: &[ClockedTime]) -> Result<Vec<Group>> {
    let (inheritance, mut parts) = (Inheritance::new(workspace, &[])?, Vec::new());
    for Group { node, minutes, .. } in by_headline(shares) {
        let tags = node.map(|node| inheritance.all_tags(&node)).unwrap_or_default();
        parts.extend(tags.is_empty().then_some((None, minutes)));
        parts.extend(tags.into_iter().map(|tag| (Some(tag), minutes)));
    }
    Ok(summed(parts))
}

fn by_day(shares: &[ClockedTime], period: &Period) -> Result<Vec<Group>> {
    let mut parts = Vec::new();
    for share in shares {
        let ClockTime::Closed(start, end) = share.interval else {
            parts.push((None, share.minutes));
            continue;
        };
        for (day, minutes) in period.days(start, end) {
            parts.push((Some(day.to_string()), minutes));
            if parts.len() > shares.len() + MOST_EXTRA_DAYS {
                let title = share.node.title();
                return Err(Code::LimitExceeded
                    .error(format!(
                        "The clocks span too many days; one on `{title}` may be mistyped"
                    ))
                    .suggest(["Give `start` and `end`"]));
            }
        }
    }
    Ok(summed(parts))
}

/// The minutes in `period` on `node`, or in all `notes`: in total, and by `grouping`.
pub fn totals(
    workspace: &Workspace,
    notes: &[Arc<Note>],
    node: Option<Node>,
    period: &Period,
    grouping: Grouping,
) -> Result<(i64, Vec<Group>)> {
    let shares = intervals(workspace, notes, node.map(Scope::new).transpose()?.as_ref(), period);
    let mut groups = match grouping {
        Grouping::File => {
            summed(shares.iter().map(|share| (Some(share.node.note.file().into()), share.minutes)))
        }
        Grouping::Tag => by_tag(workspace, &shares)?,
        Grouping::Headline => by_headline(&shares),
        Grouping::Day => by_day(&shares, period)?,
    };
    if !matches!(grouping, Grouping::Day) {
        groups.sort_by_key(|group| std::cmp::Reverse(group.minutes));
    }
    Ok((shares.iter().map(|share| share.minutes).sum(), groups))
}
