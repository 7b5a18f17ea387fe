//! A client cannot plant Lisp that Emacs would evaluate without asking.

use std::collections::BTreeSet;

use org_mcp::org::{Config, code};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::{Value, json};

use crate::support::calls::edit;
use crate::support::{Notes, Tried, awkward, lisp_list, seeded};

fn pieces(text: &str) -> Vec<code::Piece> {
    code::scan(text, 0..text.len(), &Config::default(), true).pieces
}

/// Every version of Org evaluates the code in these texts. `RUN` stands for a harmless form that
/// records that it was evaluated.
const LIVE: &[&str] = &[
    "%%RUN",
    "&%%RUN text",
    "%%(progn\n\nRUN)",
    "#+begin_example\n%%RUN\n#+end_example",
    "See <%%RUN> here",
    "** Title <%%RUN>",
    "** B\nSCHEDULED: <%%RUN>",
    "** B\n:PROPERTIES:\n:X: =<%%RUN>=\n:END:",
    "| =a | <%%RUN> | b= |",
    "#+begin_verse\n# src_text[:a RUN]{x}\n#+end_verse",
    "#+begin_src text :tangle RUN\nx\n#+end_src",
    "- item\n  #+BEGIN_SRC text -n :exports code\t:a\tRUN\n  #+END_SRC",
    "#+begin_src text :a `(,RUN)\nx\n#+end_src",
    "#+begin_src text key RUN\nx\n#+end_src",
    "#+begin_src text :results 'RUN\nx\n#+end_src",
    "#+begin_src text :tangle yes :var a=1 b = RUN\nx\n#+end_src",
    "#+begin_src text :tangle yes :var \"a=\\50ran-it)\"\nx\n#+end_src",
    "#+begin_src text :tangle yes :var a=named(n=RUN)\nx\n#+end_src",
    "#+begin_src text :tangle yes :var a=named[:a RUN]()\nx\n#+end_src",
    "#+header: :tangle RUN\n#+begin_src text\nx\n#+end_src",
    "#+headers: :tangle RUN\n#+begin_src text\nx\n#+end_src",
    "#+property: header-args :tangle RUN",
    "#+property: header-args:text :tangle\n#+property: header-args:text+ RUN",
    "** B\n:PROPERTIES:\n:HEADER-ARGS+: :tangle RUN\n:END:\n*** C\n#+begin_src text\nx\n#+end_src",
    "#+call: named(n=RUN)",
    "#+call: named(RUN)",
    "#+call: named[:a RUN]()",
    "#+call: named() :a RUN",
    "#+call: named(n=\nRUN)",
    "A call_named(n=RUN) here",
    "A call_named()[:a RUN] here",
    "A src_text[:a\n RUN]{x} here",
    "#+begin_src text :tangle yes :noweb yes\n<<named(n=RUN)>>\n#+end_src",
    "\\begin{a}\n#+begin_example\n\\end{a}\nsrc_text[:a RUN]{x}\n#+end_example",
    "| 1 | |\n#+tblfm: $1=2::$2 = 'RUN",
    "| 1 | :='RUN |",
    "| 1 | ='RUN |",
    "| 1 | |\n#+TBLFM: $2=ran#it()",
    "| ran#it() | |\n#+TBLFM: $2=$1",
    "#+macro: m (eval RUN)\n{{{m}}}",
    "#+title: (eval RUN)\n{{{title}}}",
    "#+macro: m src_text[:a $1]{x}\n{{{m(RUN)}}}",
    "{{{time(src_text[:a RUN]{x})}}}",
    "src{{{title}}}_text[:a RUN]{x}",
    "#+include: \"other.txt\" src text :a RUN",
    "#+begin: mine\n#+end:",
    "#+begin_example\n#+begin: mine\n#+end:\n#+end_example",
    "#+begin: clocktable :formatter ran-it\n#+end:",
    "#+begin: clocktable :for\\matter ran-it\n#+end:",
    "#+begin: clocktable :scope ran-it\n#+end:",
    "#+begin: clocktable :scope (lambda () RUN)\n#+end:",
    "#+begin: clocktable :formula \"@1$1='RUN\"\n#+end:",
    "#+orgtbl: SEND t ran-it\n| 1 |",
];

/// Only some versions of Org evaluate the code in these texts.
const SOMETIMES: &[&str] = &[
    "#+begin_src text\n%%RUN\n#+end_src",
    "#+begin_example\n#+title: (eval RUN)\n#+end_example\n{{{title}}}",
    "#+link: l %(ran-it)\n[[l:x]]",
];

/// No version of Org evaluates the code in these texts without asking.
const INERT: &[&str] = &[
    "Text RUN, 100%% RUN and (a) 'b'",
    " %%RUN",
    ": %%RUN",
    ": <%%RUN> src_text[:a RUN]{x}",
    "# <%%RUN> call_named(n=RUN)",
    "Write =<%%RUN>= or ~src_text[:a RUN]{x}~.",
    "#+begin_example\n<%%RUN>\n#+begin_src text :tangle RUN\n#+end_src\n#+call: named(n=RUN)\n#+end_example",
    "#+begin_src org\n,#+begin: mine\n#+macro: m (eval RUN)\n| :='RUN |\n#+end_src",
    "#+begin_src emacs-lisp :tangle yes :exports both\nRUN\n#+end_src",
    "An src_emacs-lisp{RUN} and an src_emacs-lisp[:results raw]{RUN}",
    "#+begin_src text -n -l \"(ref:%s)\" :tangle no\nx\n#+end_src",
    "#+begin_src text :tangle yes :var a='((1 2) (ran-it)), b=\"x RUN\" :colnames '(\"a\" \"b\")\nx\n#+end_src",
    "#+begin_src text :prologue \"x = RUN\" :var a=named(n='(1 2))[0] b=[1 2] c='ran-it d='[1]\nx\n#+end_src",
    "#+property: header-args:text :var a='RUN\n#+property: other RUN",
    "#+call: named(n=\"RUN\") :results raw",
    "A call_named(n='(1 2)) and recall_named(n=RUN)",
    "#+begin_src C++ :tangle yes :noweb yes\ncout<<f((a))<<endl;\nx = (a<<(b+1))>>1;\n<<named(n=1)>>\n#+end_src",
    "| 1 | 2 | |\n#+tblfm: $3=vsum($1..$2)*(2+@#);%.1f::@1$1=if($2>1,1,0)",
    "| RUN | ='RUN= | Class#method() |",
    "| RUN | =page#part= (a link) |\n#+tblfm: $2=$1",
    "#+macro: m (evaluate $1)\n#+title: On (eval RUN)\n{{{m(RUN)}}} {{{title}}}",
    "#+begin: clocktable :scope file-with-archives :maxlevel 2 :formula % :header \"#+name: c\\n\"\n#+end:",
    "#+begin: clocktable :scope (\"other.txt\") :formula \"$3=$2*2;t\"\n#+end:",
    "#+begin: columnview :id local :format \"%ITEM(Task)\"\n#+end:",
    "#+orgtbl: SEND t orgtbl-to-latex :splice t :skip 1\n| 1 |",
];

#[test]
fn the_scan_agrees_with_org() {
    let note = |text: &&str| {
        let named = "#+name: named\n#+begin_src text :var n=1\nx\n#+end_src";
        format!("* A\n{}\n* Z\n{named}\n", text.replace("RUN", "(ran-it)"))
    };
    assert!(SOMETIMES.iter().all(|text| !pieces(&note(text)).is_empty()));
    let texts: Vec<String> = LIVE.iter().chain(INERT).map(note).collect();
    let question = format!("(vconcat (mapcar #'test-commands-evaluate-p {}))", lisp_list(&texts));
    let ran = Notes::new(&[]).ask_oracle("code", &question);
    assert_eq!(ran.as_array().unwrap().len(), texts.len());
    let verdicts =
        LIVE.iter().chain(INERT).enumerate().map(|(at, text)| {
            (text, at < LIVE.len(), ran[at] == true, !pieces(&texts[at]).is_empty())
        });
    let wrong = verdicts.filter(|&(_, live, ran, found)| ran != live || found != live);
    let wrong: Vec<String> =
        wrong.map(|(text, _, ran, found)| format!("{text:?}: ran {ran}, found {found}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn joined(parts: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(parts), 1..most).prop_map(|parts| parts.concat())
}

#[test]
fn no_header_that_passes_is_evaluated() {
    const PARTS: &[&str] = &[
        " :var ",
        " :var a=",
        " b=",
        " :a ",
        " :results ",
        "=",
        " ",
        ",",
        "\"",
        "'",
        "'(",
        "(",
        ")",
        "[",
        "]",
        "\\",
        "named",
        "named(",
        "1",
        "()",
        "(ran-it)",
        "(ran-it)",
        " (ran-it)",
        "((ran-it))",
        "'((ran-it))",
        "\"a((ran-it))\"",
        "\"n=(ran-it)\"",
        "\" (ran-it) \"",
        "'ran-it",
    ];
    let (mut runner, strategy) = (seeded(1), joined(PARTS, 7));
    let mut texts = Vec::new();
    while texts.len() < 1_500 {
        let part = strategy.new_tree(&mut runner).unwrap().current();
        let places = [
            format!("#+begin_src text :var n=1{part}\n#+end_src"),
            format!("#+begin_src text :var a={part}\n#+end_src"),
            format!("#+call: named({part})"),
        ];
        texts.extend(
            places.into_iter().filter(|text| text.contains("ran-it") && pieces(text).is_empty()),
        );
    }
    let distinct = texts.iter().collect::<BTreeSet<_>>().len();
    // This text does run its code, which shows that the oracle can tell.
    let live = "#+call: named(n=(ran-it))";
    texts.push(live.into());
    let question = format!("(test-read-headers {})", lisp_list(&texts));
    let answer = Notes::new(&[]).ask_oracle("code", &question);
    assert_eq!(answer["evaluated"], json!([live]));
    let read = answer["read"].as_u64().unwrap();
    assert!(distinct >= 700 && read >= 300, "{distinct} texts differ, and Babel read {read}");
}

#[test]
fn the_changed_sections_hold_every_difference() {
    const PARTS: &[&str] = &[
        "\n",
        "\n",
        "\n* ",
        "*",
        " ",
        "é",
        "%%(a",
        ")",
        "<%%(b)>",
        "\n#+begin_example\n",
        "\n#+end_example\n",
        "src_a[:b ",
        "(c)]{d}",
        "\n#+call: e(",
    ];
    let found = |text: &str, range| -> Vec<(String, bool)> {
        let pieces = code::scan(text, range, &Config::default(), true).pieces;
        pieces.into_iter().map(|piece| (text[piece.span].into(), piece.in_block)).collect()
    };
    let parts = [12, 3, 3, 12].map(|most| joined(PARTS, most));
    let changed = Tried::default();
    let result = seeded(3_000).run(&parts, |[head, old, new, tail]| {
        let [old, new] = [old, new].map(|middle| format!("{head}{middle}{tail}"));
        let [from, to] = code::changed_sections(&old, &new, &Config::default());
        changed.add(usize::from(found(&old, 0..old.len()) != found(&new, 0..new.len())));
        let mut sums = [
            [found(&old, 0..old.len()), found(&new, to)].concat(),
            [found(&new, 0..new.len()), found(&old, from)].concat(),
        ];
        sums.iter_mut().for_each(|sum| sum.sort());
        prop_assert_eq!(&sums[0], &sums[1]);
        Ok(())
    });
    result.unwrap();
    changed.assert_at_least(1_400, "edits changed the code in the text");
}

#[test]
fn hostile_text_is_scanned_to_its_end() {
    let units = [
        "%%(\n",
        "<%%(",
        "call_",
        "call_a(",
        "src_a[",
        "#+call: a(\n",
        "<<a",
        "{{{a(",
        "|='",
        "#+begin_example\n",
        "'(",
        "*\n#+",
    ];
    let runs = units.iter().flat_map(|unit| {
        ["", ")", "]{}", ">>"].map(|close| unit.repeat(5_000) + &close.repeat(5_000))
    });
    for text in runs.chain(awkward::notes().into_iter().map(|(_, text)| text)) {
        let text = format!("* A\n#+header: :a {text}\n* B\n%%(last)\n");
        assert_eq!(&text[pieces(&text).pop().unwrap().span], "(last)");
    }
}

#[test]
fn a_refusal_quotes_nothing_from_a_file_that_is_not_allowed() {
    let notes = Notes::new(&[("a.org", "* A\nx\n")]);
    std::fs::write(notes.home.join("s.org"), "#+setupfile: hush.org\n").unwrap();
    std::fs::write(notes.home.join("hush.org"), "#+macro: hush (eval (hush))\n").unwrap();
    let arguments = edit("org-headline://a.org#A", "x", "#+setupfile: ~/s.org");
    let reply: Value = notes.client().fails("UNSAFE_CONTENT", "org-edit-body", arguments);
    assert!(!reply.to_string().contains("hush"), "{reply}");
}

#[test]
fn a_setup_file_with_a_very_long_name_is_not_followed() {
    let line = |parts| format!("#+setupfile: {}s.org\n", "d/".repeat(parts));
    let notes = Notes::new(&[("a.org", &format!("{}{}* A\nx\n", line(60_000), line(2_000)))]);
    let read = notes.client().ok("org-read-headline", json!({"uri": "org-headline://a.org#A"}));
    assert!(read.to_string().contains("* A\\nx"), "{read}");
}

#[test]
fn a_template_is_known_by_its_true_name() {
    let notes = Notes::new(&[("t.org", "* A\nx\n")]);
    std::os::unix::fs::symlink(notes.path("t.org"), notes.home.join("link")).unwrap();
    let init =
        r#"(setq org-capture-templates '(("t" "Task" entry (file "in.org") (file "~/link"))))"#;
    notes.client_with(init).fails(
        "UNSAFE_CONTENT",
        "org-edit-body",
        edit("org-headline://t.org#A", "x", "y"),
    );
}
