//! Which dates put an entry on which days, by the rules of `org-agenda-list`.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use super::Item;
use super::sexps::Sexps;
use crate::editor::agenda::{Choice, Habits, Options};
use crate::markdown::tasks::{Key, Status};
use crate::org::dates::{Dated, Role, When};
use crate::org::timestamp::{Day, Interval, Time, Timestamp};
use crate::text::{LazyRegex, lazy_regex};
use crate::workspace::checkbox::Checkbox;
use crate::workspace::{Node, Note};

/// How much of a title is searched for a time of day. The search is made for each of its dates.
const SEARCHED_BYTES: usize = 500;

/// Org's default order: by day, habits last, by time of day, then the most urgent first.
pub(super) type Rank = (Day, bool, u16, Reverse<i64>);

#[derive(Default)]
pub(super) struct Listed {
    pub items: Vec<(Rank, Item)>,
    /// These items depend on an option that Org's versions apply differently.
    pub needs_org: bool,
}

pub(super) struct Rules<'a> {
    pub options: &'a Options,
    pub today: Day,
    pub days: &'a [Day],
    pub sexps: &'a Sexps,
}

/// What the rules need to know of an entry.
struct Task<'a> {
    done: bool,
    prefers_last_repeat: bool,
    habit: Option<&'a Habits>,
    deadline: Option<&'a When>,
    scheduled: Option<&'a When>,
}

/// One reason to list an entry on one day.
struct Reason {
    kind: &'static str,
    leader: Cow<'static, str>,
    /// The time stamp that gives the time of day. A reminder of another day has none.
    stamp: Option<Timestamp>,
    urgency: i64,
    text: Option<String>,
}

impl Reason {
    fn new(
        kind: &'static str,
        leader: impl Into<Cow<'static, str>>,
        stamp: Option<Timestamp>,
    ) -> Self {
        Self { kind, leader: leader.into(), stamp, urgency: 0, text: None }
    }
}

/// A planning date as seen from one day.
struct Planned {
    stamp: Option<Timestamp>,
    /// The stamp's day, or that of its last repeat if the user prefers that.
    due: Day,
    /// Whether the day is the due day, or that of a future repeat.
    is_on_day: bool,
}

fn timestamp_of(when: Option<&When>) -> Option<Timestamp> {
    match when? {
        When::Stamp(stamp) => Some(*stamp),
        When::Sexp(_) => None,
    }
}

impl Rules<'_> {
    /// The items for `dates`, which are some of those of `note`.
    pub fn apply(&self, note: &Arc<Note>, dates: &[&Dated]) -> Listed {
        let (mut listed, mut reasons) = (Listed::default(), Vec::new());
        for dates in dates.chunk_by(|a, b| a.node == b.node) {
            let node = Node::new(note, dates[0].node);
            let task = self.task(&node, dates);
            for &day in self.days {
                listed.needs_org |= self.reasons(&task, dates, day, &mut reasons);
                let item = |reason| self.item(&node, &task, day, reason);
                listed.items.extend(reasons.drain(..).map(item));
            }
        }
        // Org collects a file's items kind by kind, and ties stay in that order.
        let kinds = ["deadline", "scheduled", "block", "timestamp", "sexp"];
        listed
            .items
            .sort_by_key(|(_, item)| kinds.iter().position(|kind| item.kind.ends_with(kind)));
        listed
    }

    /// The items for the checkbox tasks of `note`. A due date is a deadline, and a task that is not
    /// scheduled counts as scheduled for its start.
    pub fn checkboxes(&self, note: &Arc<Note>) -> Vec<(Rank, Item)> {
        let (mut items, text) = (Vec::new(), &note.document.text);
        for (index, own) in note.tasks().iter().enumerate() {
            let when =
                |key| Timestamp::parse(&format!("<{}>", own.date(text, key)?)).map(When::Stamp);
            let (deadline, scheduled) =
                (when(Key::Due), when(Key::Scheduled).or_else(|| when(Key::Start)));
            let task = Task {
                done: own.status(text) != Status::Todo,
                prefers_last_repeat: false,
                habit: None,
                deadline: deadline.as_ref(),
                scheduled: scheduled.as_ref(),
            };
            for &day in self.days {
                let due = self.deadline(&task, day);
                let scheduled = self.scheduled(&task, day, due.is_some());
                let item = |reason| self.checkbox_item(Checkbox::new(note, index), day, reason);
                items.extend(due.into_iter().chain(scheduled).map(item));
            }
        }
        items
    }

    fn checkbox_item(&self, checkbox: Checkbox, day: Day, reason: Reason) -> (Rank, Item) {
        let has_time = self.options.headline_times && reason.stamp.is_some();
        let times = has_time.then(|| written_time(&checkbox.title())).flatten();
        let (time, end_time) = (times.map(|times| times.0), times.and_then(|times| times.1));
        // The plugin's priorities are placed around Org's default one, as A and C are around B.
        let (letter, lower) =
            checkbox.task().priority(checkbox.text()).map_or(("B", 1), |it| it.rank());
        let [lowest, default] = [&self.options.lowest_priority, &self.options.default_priority];
        let steps = priority_value(lowest) - priority_value(default) + priority_value("B")
            - priority_value(letter);
        let urgency = reason.urgency + 1000 * steps + 500 * i64::from(1 - lower);
        let rank = (day, false, time.map_or(u16::MAX, |time| time.0), Reverse(urgency));
        let (node, kind, leader) = (checkbox.section(), reason.kind.into(), reason.leader);
        let checkbox = Some(checkbox);
        (rank, Item { checkbox, day: Some(day), kind, leader, time, end_time, ..Item::of(node) })
    }

    fn task<'a>(&'a self, node: &Node, dates: &[&'a Dated]) -> Task<'a> {
        let document = node.document();
        let keyword = document.headline(node.index).keyword;
        let is_habit =
            || document.property(node.index, "STYLE").is_some_and(|style| style == "habit");
        let (mut deadline, mut scheduled) = (None, None);
        for date in dates {
            match &date.role {
                Role::Deadline(when) => deadline = Some(when),
                Role::Scheduled(when) => scheduled = Some(when),
                _ => {}
            }
        }
        let todo = document.org().map(|org| &org.settings.todo);
        Task {
            done: keyword.zip(todo).is_some_and(|(word, todo)| todo.is_done(word)),
            prefers_last_repeat: match &self.options.prefer_last_repeat {
                Choice::On(on) => *on,
                Choice::Keywords(words) => words.iter().any(|word| Some(word.as_str()) == keyword),
                _ => false,
            },
            habit: self.options.habits.as_ref().filter(|_| is_habit()),
            deadline,
            scheduled,
        }
    }

    /// Adds the reasons to list `task` on `day`, and tells whether Org must be asked after all.
    fn reasons(&self, task: &Task, dates: &[&Dated], day: Day, reasons: &mut Vec<Reason>) -> bool {
        reasons.extend(self.deadline(task, day));
        let has_deadline = !reasons.is_empty();
        reasons.extend(self.scheduled(task, day, has_deadline));
        let (hidden, mut has_stamp) = (task.done && self.options.skip_done_timestamp, false);
        for date in dates {
            match &date.role {
                Role::Plain(_) if hidden || (has_stamp && self.options.skip_more_timestamps) => {}
                Role::Plain(when) if self.recurs(task, when, day) => {
                    reasons.push(Reason::new("timestamp", "", timestamp_of(Some(when))));
                    has_stamp = true;
                }
                Role::Range(range) if !hidden => reasons.extend(within_range(**range, day)),
                Role::Diary(entry) => {
                    let reason = |text: &String| Reason {
                        text: Some(text.clone()).filter(|text| !text.is_empty()),
                        ..Reason::new("sexp", "", None)
                    };
                    reasons.extend(self.sexps.texts(entry, day).iter().map(reason));
                }
                _ => {}
            }
        }
        has_deadline && has_stamp && self.options.skip_timestamp_by_deadline
    }

    /// The next repeat that the user's options would show, if `day` is in the future.
    fn coming_repeat(&self, stamp: &Timestamp, day: Day) -> Option<Day> {
        let from = match &self.options.future_repeats {
            Choice::Off => return None,
            choice if choice.is("next") => Day(self.today.0 + 1),
            _ => day,
        };
        (day > self.today).then(|| stamp.repeats_around(from, self.options.day_start).1)
    }

    fn recurs(&self, task: &Task, when: &When, day: Day) -> bool {
        let stamp = match when {
            When::Stamp(stamp) => stamp,
            When::Sexp(sexp) => return !self.sexps.texts(sexp, day).is_empty(),
        };
        let repeats = || {
            let until = if day > self.today || task.prefers_last_repeat { self.today } else { day };
            stamp.repeats_around(until, self.options.day_start).0 == day
                || self.coming_repeat(stamp, day) == Some(day)
        };
        stamp.day == day || (stamp.ends_with_repeater && repeats())
    }

    fn planned(&self, task: &Task, when: &When, day: Day) -> Option<Planned> {
        let When::Stamp(stamp) = when else {
            let planned = Planned { stamp: None, due: day, is_on_day: true };
            return self.recurs(task, when, day).then_some(planned);
        };
        let due = match task.prefers_last_repeat {
            true => stamp.repeats_around(self.today, self.options.day_start).0,
            false => stamp.day,
        };
        let is_on_day = day == due || self.coming_repeat(stamp, day) == Some(day);
        Some(Planned { stamp: Some(*stamp), due, is_on_day })
    }

    fn deadline(&self, task: &Task, day: Day) -> Option<Reason> {
        let options = self.options;
        let Planned { stamp, due, is_on_day } = self.planned(task, task.deadline?, day)?;
        let (ahead, is_today) = (due.0 - day.0, day == self.today);
        let reminds = is_today
            && (-options.deadline_past_days..=self.warning(task, stamp, due).max(0))
                .contains(&ahead);
        let finished = task.done && (options.skip_done_deadline || ahead != 0);
        if !options.deadlines || !(is_on_day || reminds) || finished {
            return None;
        }
        let reason = match ahead {
            1.. if is_today => Reason::new("upcoming-deadline", format!("In {ahead} d.:"), None),
            ..=-1 if is_today => Reason::new("deadline", format!("{} d. ago:", -ahead), None),
            _ => Reason::new("deadline", "Deadline:", stamp),
        };
        Some(Reason { urgency: if is_today { -ahead } else { 0 }, ..reason })
    }

    /// For how many days before `due` a deadline is announced.
    fn warning(&self, task: &Task, stamp: Option<Timestamp>, due: Day) -> i64 {
        let Options { warning_days, skip_warning, only_shortens, .. } = self.options;
        let usual = match stamp.and_then(|stamp| stamp.warning_or_delay) {
            Some(lead) if *warning_days > 0 => lead.days(),
            _ => warning_days.abs(),
        };
        let shortened = match (skip_warning, timestamp_of(task.scheduled)) {
            (Choice::Off, _) => return usual,
            _ if task.scheduled.is_none() => return usual,
            (Choice::Days(days), _) => *days,
            (choice, Some(start)) if choice.is("pre-scheduled") => {
                (due.0 - start.day.0).min(*warning_days)
            }
            _ => 0,
        };
        if *only_shortens { shortened.min(usual) } else { shortened }
    }

    /// For how many days after `due` a scheduled entry stays out of sight.
    fn delay(&self, task: &Task, stamp: Option<Timestamp>, due: Day) -> i64 {
        let Options { delay_days, skip_delay, only_shortens, .. } = self.options;
        if stamp.is_some_and(|stamp| stamp.delays_once && due > stamp.day) {
            return 0;
        }
        let own = stamp.and_then(|stamp| stamp.warning_or_delay).map(Interval::days);
        let usual = if *delay_days < 0 { -delay_days } else { own.unwrap_or(*delay_days) };
        let shortened = match (skip_delay, timestamp_of(task.deadline)) {
            (Choice::Off, _) => return usual,
            _ if task.deadline.is_none() => return usual,
            (Choice::Days(days), _) => -days,
            (choice, Some(end)) if choice.is("post-deadline") => {
                (due.0 - end.day.0).min(*delay_days)
            }
            _ => 0,
        };
        match shortened {
            _ if *only_shortens => shortened.min(usual),
            ..=0 => -shortened,
            _ => own.unwrap_or(shortened),
        }
    }

    fn scheduled(&self, task: &Task, day: Day, has_deadline: bool) -> Option<Reason> {
        let options = self.options;
        let Planned { stamp, due, is_on_day } = self.planned(task, task.scheduled?, day)?;
        let (late, is_today, is_past) = (day.0 - due.0, day == self.today, due < self.today);
        let past_days =
            task.habit.and_then(|habit| habit.past_days).unwrap_or(options.scheduled_past_days);
        let in_time = (is_on_day || is_today)
            && (self.delay(task, stamp, due).max(0)..=past_days).contains(&late);
        let shown = match task.habit {
            None => in_time && !(task.done && (options.skip_done_scheduled || late != 0)),
            Some(habit) if task.done || !habit.shown => false,
            Some(habit) if is_today => in_time || habit.all_today,
            Some(habit) => in_time && !habit.only_today,
        };
        // Without a deadline, Org compares with today instead.
        let end = timestamp_of(task.deadline).map_or(self.today, |stamp| stamp.day);
        let first = stamp.map_or(day, |stamp| stamp.day);
        let repeats_late =
            options.skip_repeats_after_deadline && day > end && (first <= end || late != 0);
        let yields_to_deadline = match &options.skip_scheduled_by_deadline {
            Choice::On(on) => *on,
            choice if choice.is("repeated-after-deadline") => due <= end && day > end,
            choice => choice.is("not-today") && is_past,
        };
        if !shown || repeats_late || (yields_to_deadline && has_deadline && task.habit.is_none()) {
            return None;
        }
        let kind = if is_past { "past-scheduled" } else { "scheduled" };
        let stamp = stamp.filter(|_| is_on_day || task.habit.is_some());
        let reason = match is_today && is_past {
            true => Reason::new(kind, format!("Sched. {late}x:"), stamp),
            false => Reason::new(kind, "Scheduled:", stamp),
        };
        Some(Reason { urgency: 99 + late, ..reason })
    }

    fn item(&self, node: &Node, task: &Task, day: Day, reason: Reason) -> (Rank, Item) {
        let Reason { kind, leader, stamp, urgency, text } = reason;
        let headline = node.document().headline(node.index);
        let title = Some(headline.title).filter(|_| self.options.headline_times && stamp.is_some());
        let stamped = stamp.and_then(|stamp| Some((stamp.time?, stamp.end_time)));
        let times = stamped.or_else(|| written_time(text.as_deref().or(title)?));
        let (time, end_time) = (times.map(|times| times.0), times.and_then(|times| times.1));
        let Options { lowest_priority, default_priority, .. } = self.options;
        let own = node.document().org().and_then(|org| org.settings.priorities());
        let (lowest, default) = own.unwrap_or((lowest_priority, default_priority));
        // Org gives a diary entry the lowest priority, whatever its headline's is.
        let priority = if kind == "sexp" { lowest } else { headline.priority.unwrap_or(default) };
        let urgency = urgency + 1000 * (priority_value(lowest) - priority_value(priority));
        let rank =
            (day, task.habit.is_some(), time.map_or(u16::MAX, |time| time.0), Reverse(urgency));
        let (node, day, kind) = (node.clone(), Some(day), kind.into());
        (rank, Item { node, checkbox: None, day, kind, leader, time, end_time, text })
    }
}

/// As `org-priority-to-value`: the first number in it, or else its first letter's code.
pub(super) fn priority_value(priority: &str) -> i64 {
    let code = || priority.chars().next().map_or(0, u32::from);
    let number = priority.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
    number.map_or_else(code, |digits| digits.parse().unwrap_or(u32::MAX)).into()
}

fn within_range((first, last): (Timestamp, Timestamp), day: Day) -> Option<Reason> {
    let (nth, of) = (day.0 - first.day.0 + 1, last.day.0 - first.day.0 + 1);
    (1..=of).contains(&nth).then(|| match (nth, of) {
        (_, 1) => {
            let end_time = last.time.or(first.end_time);
            Reason::new("block", "", Some(Timestamp { end_time, ..first }))
        }
        _ => {
            let end = [first, last].into_iter().find(|stamp| stamp.day == day);
            Reason::new("block", format!("({nth}/{of}):"), end)
        }
    })
}

/// A time of day, or a span, in the words of a title: `14:30`, `9:30am-1pm`.
/// A time inside a time stamp does not count.
fn written_time(text: &str) -> Option<(Time, Option<Time>)> {
    static WRITTEN: LazyRegex = lazy_regex!({
        let time = r"([012]?[0-9])(?::([0-5][0-9])([aApP][mM])?|([aApP][mM]))(?-u:\b)";
        format!(r"[<\[][^<>\[\]]*[>\]]|(?-u:\b){time}(?:--?{time})?")
    });
    let text = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
    let found = WRITTEN.captures_iter(text).find(|found| found.get(1).is_some())?;
    let time = |first: usize| {
        let number = |group: usize| found.get(group)?.as_str().parse::<u16>().ok();
        let hour = match found.get(first + 2).or(found.get(first + 3)) {
            Some(half) if half.as_str().starts_with(['p', 'P']) => number(first)? % 12 + 12,
            Some(_) => number(first)? % 12,
            None => number(first)?,
        };
        Some(Time(hour * 60 + number(first + 1).unwrap_or(0)))
    };
    Some((time(1)?, time(5)))
}
