//! The `%%(…)` dates of an agenda. Lisp computes those that are permitted, and no others.

use std::collections::HashMap;
use std::sync::Arc;

use crate::editor::agenda::SexpDays;
use crate::error::Result;
use crate::org::dates::{Dated, Role, When};
use crate::org::timestamp::Day;
use crate::workspace::{Note, Workspace};

/// Each is computed for every day of the view, in Lisp.
const MOST_SEXPS: usize = 2_000;

/// For each sexp, the days on which it holds, each with the texts that it gives.
#[derive(Default)]
pub(super) struct Sexps(HashMap<Box<str>, SexpDays>);

/// The warning for a sexp at `offset` that was not computed. It is not quoted, since it may be any text.
pub(super) fn refusal(note: &Note, offset: usize) -> String {
    let place = format!("{}:{}", note.file(), note.document.line(offset));
    place + ": this %%(…) sexp was not evaluated; only date functions with literal arguments are"
}

impl Sexps {
    pub fn ask<'a>(
        workspace: &Workspace,
        notes: impl Iterator<Item = (&'a Arc<Note>, &'a Vec<&'a Dated>)>,
        days: &[Day],
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let (mut found, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for (note, date) in
            notes.flat_map(|(note, dates)| dates.iter().map(move |date| (note, date)))
        {
            if let Role::Diary(sexp)
            | Role::Plain(When::Sexp(sexp))
            | Role::Scheduled(When::Sexp(sexp))
            | Role::Deadline(When::Sexp(sexp)) = &date.role
                && seen.insert(sexp)
            {
                found.push((sexp, note, date.offset));
            }
        }
        if found.len() > MOST_SEXPS {
            warnings.push(format!("Only the first {MOST_SEXPS} %%(…) dates were computed"));
            found.truncate(MOST_SEXPS);
        }
        let mut sexps = Self::default();
        if found.is_empty() {
            return Ok(sexps);
        }
        let texts: Vec<&str> = found.iter().map(|(sexp, ..)| &***sexp).collect();
        let days: Vec<i64> = days.iter().map(|day| day.0).collect();
        let answers = workspace.editor.sexp_days(&texts, &days)?;
        for ((sexp, note, offset), answer) in found.into_iter().zip(answers) {
            match answer {
                Some(days) => drop(sexps.0.insert(sexp.clone(), days)),
                None => warnings.push(refusal(note, offset)),
            }
        }
        Ok(sexps)
    }

    /// What `sexp` lists on `day`; nothing if it does not hold then.
    pub fn texts(&self, sexp: &str, day: Day) -> &[String] {
        let mut days = self.0.get(sexp).into_iter().flatten();
        days.find(|(other, _)| *other == day).map_or(&[], |(_, texts)| texts)
    }
}
