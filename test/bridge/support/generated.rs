//! This module generates seeded Org files, full of what queries and agendas must get right.

use std::fmt::Write;

use jiff::ToSpan;
use jiff::civil::{Date, date};

/// The generated dates are spread around this day.
pub const TODAY: Date = date(2031, 3, 5);

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        (xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) % limit as u64) as usize
    }

    /// Returns one of the `choices`, which are separated by `|`.
    pub fn pick(&mut self, choices: &'static str) -> &'static str {
        choices.split('|').nth(self.below(choices.split('|').count())).unwrap()
    }

    fn day(&mut self) -> String {
        let reach = [3, 3, 20, 70, 400][self.below(5)];
        let day = TODAY + (self.below(2 * reach) as i64 - reach as i64 * 4 / 3).days();
        day.strftime("%Y-%m-%d %a").to_string()
    }

    fn stamp(&mut self) -> String {
        let (day, time) = (self.day(), self.pick("||| 9:00| 14:30-15:00"));
        let repeater = self.pick("||||| +1d| +3d| ++1w| .+2w| +1m| +2m| +1y| +0d| +36h");
        format!("<{day}{time}{repeater}{}>", self.pick("||||| -2d| -1w| -1m| --3d"))
    }
}

/// Returns a file of `entries` headings, whose titles all differ.
pub fn org(seed: u64, entries: usize) -> String {
    let mut dice = Dice(seed << 32);
    let mut text = String::from(match seed % 3 {
        0 => "#+todo: TODO NEXT WAIT(w@) | DONE KILLED\n#+filetags: :filed:deep:\n",
        1 => "#+tags: [ life : home errand ] [ all : life {^wo} ]\n#+property: WHO Bo\n",
        _ => "#+seq_todo: NEXT WAIT\nBefore any heading: <2031-03-05 Wed>\n",
    });
    let mut level = 1;
    for number in 0..entries {
        level = 1 + dice.below((level + 1).min(4));
        let keyword = dice.pick("|||TODO |TODO |NEXT |WAIT |DONE |KILLED ");
        let priority = dice.pick("|||[#A] |[#C] ");
        let comment = if dice.below(25) == 0 { "COMMENT " } else { "" };
        let stamp = if dice.below(15) == 0 { format!(" {}", dice.stamp()) } else { String::new() };
        let tags = match dice.below(25) {
            0 => " :ARCHIVE:",
            _ => dice.pick("|||| :work:| :home:| :deep:errand:| :work:é:| :homework:"),
        };
        let stars = "*".repeat(level);
        writeln!(text, "{stars} {keyword}{priority}{comment}Entry {seed}.{number}{stamp}{tags}")
            .unwrap();
        let (mut properties, kind) =
            (dice.pick("||||:WHO: Ann\n|:who: Bo\n|:N: 3\n").to_owned(), dice.below(14));
        match kind {
            0..3 => writeln!(text, "SCHEDULED: {}", dice.stamp()),
            3..6 => writeln!(text, "  DEADLINE: {}", dice.stamp()),
            6..9 => writeln!(text, "DEADLINE: {} SCHEDULED: {}", dice.stamp(), dice.stamp()),
            9 => writeln!(text, "SCHEDULED: <{} .+2d/4d>", dice.day()),
            10 => writeln!(text, "CLOSED: [{}] SCHEDULED: [{}]", dice.day(), dice.day()),
            _ => Ok(()),
        }
        .unwrap();
        match kind {
            9 => properties.push_str(":STYLE: habit\n"),
            11 => writeln!(properties, ":WHEN: {}", dice.stamp()).unwrap(),
            _ => {}
        }
        if !properties.is_empty() {
            writeln!(text, ":PROPERTIES:\n{properties}:END:").unwrap();
        }
        for _ in 0..dice.below(3) * usize::from(kind != 9) {
            let stamp = match dice.below(12) {
                0..3 => format!("<{}>--<{}>", dice.day(), dice.day()),
                3 => format!("[{}]", dice.day()),
                4 => dice.pick("<%%(diary-float t 4 1)>|<%%(org-cyclic 3 2031 1 1)>").into(),
                _ => dice.stamp(),
            };
            let line = dice.pick(
                "@|@|Meet on @, then leave.|- [ ] @|*@*|# @|: @|=@=|a ~b @ c~|#+date: @|[[https://example.org][@]]|\
                 #+begin_src sh\n@\n#+end_src|#+begin_example\n@\n#+end_example|#+begin_quote\n@\n#+end_quote|\
                 :NOTES:\n@\n:END:|%%(org-anniversary 2000 3 6) Turns %d",
            );
            writeln!(text, "{}\n", line.replace('@', &stamp)).unwrap();
        }
    }
    text
}
