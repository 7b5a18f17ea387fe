//! These tests compare what our parser says of each headline with what Org says.

use org_mcp::document::{Document, Format};
use org_mcp::org::Config;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::{Value, json};

use crate::support::{Notes, lisp_list, real_files, seeded};
use org_mcp::text::NodeIndex;

fn ours(document: &Document, index: NodeIndex) -> Value {
    let (heading, headline, planning) =
        (document.heading(index), document.headline(index), document.planning(index));
    json!([
        heading.level,
        headline.keyword,
        headline.priority,
        headline.title,
        headline.tags().collect::<Vec<_>>(),
        document.id(index),
        [planning.scheduled, planning.deadline, planning.closed],
        document.position(heading.body),
        document.position(heading.own_end),
    ])
}

/// Compares every headline of `files` with Org's view of it, and returns the number of headlines.
fn compare(notes: &Notes, init: &str, config: &Config, files: &[String]) -> usize {
    let question =
        format!("{init} (vconcat (mapcar #'test-text-and-headlines {}))", lisp_list(files));
    let answers = notes.ask_oracle("parsing", &question);
    assert_eq!(answers.as_array().unwrap().len(), files.len());
    let (mut count, mut differences) = (0, Vec::new());
    for answer in answers.as_array().unwrap() {
        let document =
            Document::parse(answer[0].as_str().unwrap().into(), Format::Org, config, &mut ());
        let entries = answer[1].as_array().unwrap();
        assert_eq!(document.outline.headings().len(), entries.len(), "{:.500}", document.text);
        for (index, theirs) in document.outline.headings().zip(entries) {
            count += 1;
            if ours(&document, index) != *theirs {
                differences.push(format!(
                    "{:.300?}\n  ours {}\n  Org  {theirs}",
                    document.own_text(index),
                    ours(&document, index)
                ));
            }
        }
    }
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(8)].join("\n")
    );
    count
}

fn compare_texts(init: &str, config: &Config, texts: &[String]) -> usize {
    let notes = Notes::new(&[]);
    texts.iter().enumerate().for_each(|(number, text)| notes.write(&format!("{number}.org"), text));
    let files: Vec<String> = notes.snapshot().keys().map(|name| notes.path(name)).collect();
    assert_eq!(files.len(), texts.len());
    compare(&notes, init, config, &files)
}

#[test]
fn real_files_and_org_news() {
    let notes = Notes::new(&[]);
    let news = notes.ask_org(r#"(expand-file-name "ORG-NEWS" data-directory)"#);
    let mut files = vec![news.as_str().unwrap().to_owned()];
    files.extend(real_files("org").iter().map(|file| file.to_str().unwrap().to_owned()));
    assert!(compare(&notes, "", &Config::default(), &files) > 500);
}

#[test]
fn what_orgize_alone_gets_wrong() {
    let drawer = ":PROPERTIES:\n:ID: x\n:END:\nbody\n";
    let planned = [
        "SCHEDULED: <2031-01-02 Thu .+2d/4d>",
        "SCHEDULED: <%%(diary-float t 4 2)>",
        "DEADLINE: <2031-01-02 Thu 9:00>",
        "SCHEDULED: <2031-01-02 jeu.>",
        "scheduled: <2031-01-02 Thu>",
        "DEADLINE: <2031-01-02 Thu> or so",
    ];
    let mut texts: Vec<String> =
        planned.iter().map(|line| format!("* A\n{line}\n{drawer}")).collect();
    texts.extend(
        [
            "* A\n:PROPERTIES:\n:FOO:\n:ID: x\n:END:\nbody\n",
            "* A\n:properties:\n:id: x\n:end:\n* B\n:PROPERTIES:\n:ID: x\n:ID+: y\n:END:\n",
            "#+todo: NEXT(n) WAIT(w@/!) | OK\n#+SEQ_TODO: A B\n* NEXT a\n* TODO b\n* B c\n#+begin_src org\n#+todo: NOT\n#+end_src\n* NOT d\n",
            "* A\n:LOGBOOK:\n- l\n:END:\n\n:NOTE1:\nn\n:END:\n:ЗАМЕТКИ:\n:END:\nCLOCK: [2031-01-02 Thu 09:00]\n\nbody\n* B\n:OPEN:\nbody\n",
            "#+todo: A\u{a0}B | C\n* A a\n* C c\n",
            "\u{feff}* A\nx\r* not one\n* B\n",
            "* COMMENT a\n* TODO [#A] COMMENT b\n* COMMENTARY\n* c :हिन्दी:e\u{301}:\n* a :x: :y:\n* TODO\ta\n* TODO\t:t:\n",
            "* A\n*************** TODO inline\n*************** END\ntext",
        ]
        .map(String::from),
    );
    assert!(compare_texts("", &Config::default(), &texts) > 20);

    let inline = Config { inline_task_level: Some(15), ..Config::default() };
    assert_eq!(compare_texts("(require 'org-inlinetask)", &inline, &texts[texts.len() - 1..]), 1);

    // Org 9.5 takes the first value of a repeated key, and later versions the last.
    let repeated = "* A\n:PROPERTIES:\n:ID: x\n:ID: y\n:END:\n";
    assert_eq!(
        compare_texts(
            "(when (version< org-version \"9.6\") (advice-add 'org-entry-get :filter-return (lambda (id) (and id \"y\"))))",
            &Config::default(),
            &[repeated.into()]
        ),
        1
    );
}

/// Generates documents from the pieces that scanners most often get wrong.
pub fn documents() -> impl Strategy<Value = String> {
    let pick = |choices: &'static [&'static str]| proptest::sample::select(choices);
    let word = pick(&[
        "TODO",
        "DONE",
        "NEXT",
        "todo",
        "[#A]",
        "[#B]x",
        "COMMENT",
        "plan",
        "café",
        "東京",
        ":a:",
        ":a:b_@:",
        "x:y:",
        ":a-b:",
        "[1/2]",
        "[[id:1][l]]",
        "*b*",
        "a/b",
        "50%",
        "#?",
        "::",
    ]);
    let words = proptest::collection::vec((word, pick(&[" ", " ", " ", "  ", "\t", ""])), 0..5);
    let headline = (1..5usize, words).prop_map(|(level, words)| {
        format!(
            "{} {}",
            "*".repeat(level),
            words.into_iter().flat_map(|(word, gap)| [word, gap]).collect::<String>()
        )
    });
    let line = pick(&[
        "",
        "  ",
        "text",
        "more text é",
        "*bold* text",
        "*",
        "**",
        " * item",
        "- [ ] box",
        "SCHEDULED: <2031-01-02 Thu>",
        "  CLOSED: [2031-01-01 Wed 10:00] DEADLINE: <2031-01-02 Thu +1w -2d>",
        "SCHEDULED: soon",
        "DEADLINE: <2031-01-02 Thu>--<2031-01-04 Sat>",
        ":PROPERTIES:\n:ID: one\n:END:",
        "  :PROPERTIES:\n  :K:\n  :ID:   two \n  :END:",
        ":PROPERTIES:\n:ID: three\n\n:END:",
        ":LOGBOOK:",
        ":END:",
        "CLOCK: [2031-01-02 Thu 09:00]",
        "#+begin_src org",
        "#+end_src",
        "#+todo: NEXT | DONE",
        "# comment",
    ]);
    let entry = (headline, proptest::collection::vec(line, 0..5))
        .prop_map(|(headline, lines)| [vec![headline.as_str()], lines].concat().join("\n"));
    (proptest::collection::vec(entry, 1..8), pick(&["\n", "\n", ""]))
        .prop_map(|(entries, end)| entries.join("\n") + end)
}

#[test]
fn generated_documents() {
    let mut runner = seeded(1);
    let texts: Vec<String> =
        (0..300).map(|_| documents().new_tree(&mut runner).unwrap().current()).collect();
    assert!(compare_texts("", &Config::default(), &texts) > 1000);
}
