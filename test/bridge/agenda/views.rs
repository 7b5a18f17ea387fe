//! These tests stop the clock, and compare our day, week and month agendas with `org-agenda-list`.

use serde_json::json;

use crate::support::generated;
use crate::support::searching::{assert_same, copy_real_files, frozen};
use crate::support::{Notes, lisp_string};

/// A case holds the user's settings, the view, and the date of the view.
type Case<'a> = (&'a str, &'a str, &'a str);

/// Runs `cases` on the day `today`, once through our tool and once in an Emacs that has only Org.
/// Returns the number of entries that each case listed.
fn compare(notes: &Notes, today: &str, cases: &[Case]) -> Vec<usize> {
    let prelude = format!(
        "{} (require 'org-agenda) (setq org-agenda-files (list {}) org-modules nil) {}",
        frozen(today),
        lisp_string(notes.dir.to_str().unwrap()),
        requirements(cases)
    );
    let ask = |(settings, view, date): &Case| {
        format!("(let ({settings}) (test-agenda {} '{view}))", lisp_string(date))
    };
    let questions: String = cases.iter().map(ask).collect();
    let expected = notes.ask_oracle("searching", &format!("{prelude} (vector {questions})"));
    assert_eq!(expected.as_array().unwrap().len(), cases.len());

    let each: String = cases.iter().map(|(settings, ..)| format!("({settings})")).collect();
    let mut client = notes.client_with(&format!("{prelude} (test-serve-under-each '({each}))"));
    let check = |(case, expected): (&Case, _)| {
        let mut ours = Vec::new();
        for page in client.pages("org-get-agenda", json!({"view": case.1, "date": case.2})) {
            for item in page["blocks"][0]["items"].as_array().unwrap() {
                let [date, kind, file, title] =
                    ["date", "kind", "file", "title"].map(|key| item[key].as_str().unwrap());
                ours.push(format!("{date} {kind} {}: {title}", file.rsplit('/').next().unwrap()));
            }
        }
        let count = ours.len();
        assert_same(ours, expected, &format!("{case:?}"));
        count
    };
    cases.iter().zip(expected.as_array().unwrap()).map(check).collect()
}

fn requirements(cases: &[Case]) -> &'static str {
    if cases.iter().any(|case| case.0.contains("habit")) { "(require 'org-habit)" } else { "" }
}

fn generated_notes(seeds: std::ops::Range<u64>, entries: usize) -> Notes {
    let notes = Notes::new(&[]);
    seeds.for_each(|seed| notes.write(&format!("g{seed}.org"), generated::org(seed, entries)));
    notes
}

#[test]
fn generated_files_by_default() {
    let cases = [
        ("", "day", "2031-03-05"),
        ("", "week", "2031-03-05"),
        ("", "week", "2031-02-25"),
        ("", "month", "2031-03-20"),
    ];
    let counts = compare(&generated_notes(0..3, 60), &generated::TODAY.to_string(), &cases);
    assert!(counts.iter().all(|&count| count > 30), "{counts:?}");
}

#[test]
fn generated_files_under_each_option() {
    let settings = [
        "",
        "(org-agenda-skip-scheduled-if-done t) (org-agenda-skip-deadline-if-done t) (org-agenda-skip-timestamp-if-done t)",
        "(org-agenda-skip-archived-trees nil) (org-agenda-skip-comment-trees nil)",
        "(org-agenda-show-future-repeats nil) (org-deadline-warning-days -3) (org-agenda-start-on-weekday 0)",
        "(org-agenda-show-future-repeats 'next) (org-deadline-past-days 5) (org-scheduled-past-days 2)",
        "(org-agenda-prefer-last-repeat t) (org-scheduled-delay-days 2) (org-agenda-start-on-weekday nil)",
        "(org-agenda-prefer-last-repeat '(\"NEXT\")) (org-agenda-skip-additional-timestamps-same-entry t)",
        "(org-agenda-skip-deadline-prewarning-if-scheduled t) (org-agenda-skip-scheduled-delay-if-deadline t)",
        "(org-agenda-skip-deadline-prewarning-if-scheduled 'pre-scheduled) (org-agenda-skip-scheduled-delay-if-deadline 'post-deadline)",
        "(org-agenda-skip-deadline-prewarning-if-scheduled 4) (org-agenda-skip-scheduled-delay-if-deadline 3)",
        "(org-agenda-skip-scheduled-if-deadline-is-shown t) (org-extend-today-until 4)",
        "(org-agenda-skip-scheduled-if-deadline-is-shown 'not-today) (org-agenda-skip-timestamp-if-deadline-is-shown t)",
        "(org-agenda-skip-scheduled-if-deadline-is-shown 'repeated-after-deadline) (org-habit-show-all-today t)",
        "(org-agenda-include-deadlines nil) (org-habit-show-habits-only-for-today nil)",
        "(org-agenda-skip-function-global '(org-agenda-skip-entry-if 'todo '(\"WAIT\"))) (org-habit-show-habits nil)",
        "(org-agenda-include-inactive-timestamps t)",
    ];
    let cases = settings.map(|settings| (settings, "week", "2031-03-05"));
    let counts = compare(&generated_notes(3..6, 40), &generated::TODAY.to_string(), &cases);
    assert!(counts.iter().all(|&count| count > 30), "{counts:?}");
    assert!(counts[1..].iter().filter(|&&count| count != counts[0]).count() >= 12, "{counts:?}");
}

/// Compares the week around the date that each real file names most often.
#[test]
fn real_files() {
    let notes = Notes::new(&[]);
    let stamp = regex::Regex::new(r"<(20\d\d-\d\d-\d\d)").unwrap();
    let mut days = std::collections::BTreeSet::new();
    for name in copy_real_files(&notes) {
        let text = String::from_utf8_lossy(&notes.bytes(&name)).into_owned();
        let all: Vec<&str> =
            stamp.captures_iter(&text).map(|found| found.get(1).unwrap().as_str()).collect();
        let commonest =
            all.iter().max_by_key(|day| all.iter().filter(|other| other == day).count());
        days.extend(commonest.map(|day| day.to_string()));
    }
    let today = days.iter().nth(days.len() * 2 / 3).unwrap();
    let mut cases: Vec<Case> = days.iter().map(|day| ("", "week", day.as_str())).collect();
    cases.push(("", "month", today));
    assert!(compare(&notes, today, &cases).iter().sum::<usize>() > 0);
}

#[test]
fn each_file_has_its_own_range_of_priorities() {
    let entries = |cookies: &[&str]| {
        let entry = |cookie| {
            format!(
                "* {cookie} at {}\n<2031-03-05 Wed>\n",
                cookies.iter().position(|it| *it == cookie).unwrap()
            )
        };
        format!(
            "* Diary\n%%(org-date 2031 3 5)\n{}",
            cookies.iter().copied().map(entry).collect::<String>()
        )
    };
    let notes = Notes::new(&[
        ("a.org", &format!("#+priorities: A E C\n{}", entries(&["[#E]", "[#D]", "", "[#A]"]))),
        ("b.org", &entries(&["[#D]", "[#C]", "", "[#A]"])),
        ("c.org", &format!("#+priorities: 1 9 5\n{}", entries(&["[#9]", "[#7]", "", "[#1]"]))),
    ]);
    assert_eq!(compare(&notes, "2031-03-05", &[("", "day", "2031-03-05")]), [15]);
    let cases = [("(org-priority-lowest ?F) (org-priority-default ?D)", "day", "2031-03-05")];
    std::fs::remove_file(notes.path("a.org")).unwrap();
    notes.write("c.org", "* Diary\n%%(org-date 2031 3 5)\n");
    assert_eq!(compare(&notes, "2031-03-05", &cases), [6]);
}
