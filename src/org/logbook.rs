//! Finding when an entry was worked on and completed. The sources are its CLOSED stamp, its clock
//! lines and its log, whether or not they are in a drawer.

use super::Details;
use super::timestamp::{Day, Time, Timestamp};
use crate::text::{BLANKS, NodeIndex, Outline, lines};

/// How Org's own log lines begin. Inside a drawer every list item counts, whatever its wording.
const LOG_WORDS: [&str; 8] = [
    "State ",
    "CLOSING NOTE ",
    "Note taken on ",
    "Rescheduled from ",
    "Not scheduled, was ",
    "New deadline from ",
    "Removed deadline, was ",
    "Refiled on ",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogEvent {
    pub day: Day,
    pub time: Option<Time>,
    pub completes: bool,
}

/// The events of the entry at `index`, without those of its children.
pub fn events(text: &str, outline: &Outline, details: &Details, index: NodeIndex) -> Vec<LogEvent> {
    let (heading, meta) = (&outline[index], details.meta(index));
    if memchr::memchr(b'[', &text.as_bytes()[heading.line_end..heading.own_end]).is_none() {
        return Vec::new();
    }
    let event = |Timestamp { day, time, .. }, completes| LogEvent { day, time, completes };
    let repeated = meta.property(text, "LAST_REPEAT");
    let closings = meta.planning(text).closed.into_iter().chain(repeated.as_deref());
    let mut events: Vec<LogEvent> =
        closings.filter_map(Timestamp::parse).map(|stamp| event(stamp, true)).collect();
    for (span, line) in lines(text, meta.drawer.end..heading.own_end) {
        let line = line.trim_start_matches(BLANKS);
        if line.starts_with("CLOCK:") {
            events.extend(unquoted_stamps(line).last().map(|stamp| event(stamp, false)));
        } else if let Some(item) = line.strip_prefix("- ").or_else(|| line.strip_prefix("+ "))
            && (span.start < heading.meta_end
                || LOG_WORDS.iter().any(|word| item.starts_with(word)))
        {
            let state = item.strip_prefix("State \"").and_then(|rest| rest.split('"').next());
            let completes = item.starts_with("CLOSING NOTE ")
                || state.is_some_and(|state| details.settings.todo.is_done(state));
            events.extend(unquoted_stamps(item).next().map(|stamp| event(stamp, completes)));
        }
    }
    events
}

/// The inactive stamps of `line`. One in quotes is skipped: it is an entry's former date.
fn unquoted_stamps(line: &str) -> impl Iterator<Item = Timestamp> {
    let starts = memchr::memchr_iter(b'[', line.as_bytes());
    starts.filter(|&at| !line[..at].ends_with('"')).filter_map(|at| Timestamp::parse(&line[at..]))
}
