//! These tests check what must hold for any patch, on notes generated from awkward pieces.

use std::cell::RefCell;

use org_mcp::document::{Document, Format, verify};
use org_mcp::patch::front_matter::{self, Changes};
use org_mcp::patch::pattern::Pattern;
use org_mcp::patch::{Placement, Plan, block, line, replace, section};
use org_mcp::text::{self, NodeIndex};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};

use super::whole_notes::append_to_every_heading;
use crate::support::init::NO_REWRITING;
use crate::support::{Notes, Tried, seeded};

const MARKDOWN: &str = "# A¦## A¦## a¦### [[L|l]] 🌱¦#¦## B::C¦### # x¦\nS\n---¦text¦text ^id¦¦¦- [ ] item\
    ¦  - kid ^id¦> [!note]\n> # no¦```\n# no\n```¦%%\n# no\n%%¦$$\n=\n$$¦| h |\n|---|\n\n^id¦\n***";
const ORG: &str = "* A¦** A¦** a¦*** [[l][L]] 🌱¦* ¦** TODO [#A] B :t:¦* COMMENT A¦** * x¦text¦¦¦- item\
    ¦* P\nSCHEDULED: <2031-01-02 Thu>\n:PROPERTIES:\n:K: v\n:END:¦:LOGBOOK:\n:END:¦#+title: t\
    ¦#+name: id\n| t |¦#+begin_src sh\nx\n#+end_src¦*bold*";
const BROKEN: &str = "```¦%%¦a %% b¦$$¦---¦===¦^id¦-¦>¦\t¦é\r¦<div>¦<!--¦- [a]: b¦      ¦#+name: id¦:END:\
    ¦#+begin_quote¦#+date:¦k: é¦\\begin{a}¦1. é ^id¦> - é¦\u{feff}";
const POSITIONS: [Placement; 6] = {
    use Placement::*;
    [Before, After, Start, End, Append, Replace]
};

fn note(pieces: &[&'static str], most: usize) -> impl Strategy<Value = String> + use<> {
    let pieces: Vec<_> = pieces.iter().flat_map(|pieces| pieces.split('¦')).collect();
    (prop::collection::vec(select(pieces), 0..most), select(&["\n", ""][..]))
        .prop_map(|(lines, end)| lines.join("\n") + end)
}

fn patched(document: &Document, plan: &Plan) -> Document {
    Document::new(text::apply(&document.text, &plan.edits), document.format())
}

#[test]
fn every_heading_can_be_appended_to() {
    let notes = Notes::new(&[]);
    let client = RefCell::new(notes.client_with(NO_REWRITING));
    for (name, pieces) in [("n.md", MARKDOWN), ("n.org", ORG)] {
        let tried = Tried::default();
        let outcome = seeded(40).run(&note(&[pieces], 16), |text| {
            notes.write(name, text);
            tried.add(append_to_every_heading(&notes, &mut client.borrow_mut(), name));
            Ok(())
        });
        outcome.unwrap();
        tried.assert_at_least(80, "headings were appended to");
    }
}

#[test]
fn any_plan_for_any_text_can_be_applied_and_checked() {
    for (format, pieces) in [(Format::Markdown, MARKDOWN), (Format::Org, ORG)] {
        let inputs =
            (note(&[pieces, BROKEN], 9), note(&[pieces, BROKEN], 3), select(&POSITIONS[..]));
        let tried = Tried::default();
        let outcome = seeded(1_000).run(&inputs, |(text, content, position)| {
            let document = Document::new(text, format);
            let pattern = Pattern { text: "t".into(), ..Pattern::default() };
            let missing =
                section::Missing { parent: NodeIndex::FILE, titles: &["N".into()], level: None };
            let mut plans = vec![
                section::create(&document, &missing, position, &content),
                replace::plan(&document, NodeIndex::FILE, &pattern, &content, None),
                line::at_start(&document, &content),
                line::at_end(&document, &content),
                front_matter::plan_field(&document, "date", position, &content),
            ];
            for index in document.outline.headings() {
                plans.push(section::plan(&document, index, position, &content, true));
            }
            for found in block::list(&document) {
                plans.push(block::plan(&document, &found, position, &content));
            }
            for (span, _) in text::lines(&document.text, 0..document.text.len()) {
                plans.push(line::plan(&document, span.clone(), position, &content));
                plans.push(block::reference(&document, span, None).map(|(plan, _)| plan));
            }
            for plan in plans.iter().flatten() {
                let after = patched(&document, plan);
                if let Ok(removed) = verify::check(&document, &after, &plan.edits, plan.headings) {
                    tried.add(1);
                    prop_assert!(
                        after.outline.headings().len() + removed
                            >= document.outline.headings().len()
                    );
                }
            }
            Ok(())
        });
        outcome.unwrap();
        tried.assert_at_least(9_000, "plans passed verification");
    }
}

#[test]
fn a_block_gets_its_id_and_keeps_it() {
    let contents =
        ["new", "new\n\nmore", "- new", "| n |\n|---|", "> new", "#+begin_quote\n#+end_quote"];
    for (format, pieces) in [(Format::Markdown, MARKDOWN), (Format::Org, ORG)] {
        let inputs = (note(&[pieces], 6), select(contents.to_vec()), select(&POSITIONS[..]));
        let tried = Tried::default();
        let outcome = seeded(1_000).run(&inputs, |(text, content, position)| {
            let document = Document::new(text, format);
            for (span, _) in text::lines(&document.text, 0..document.text.len()) {
                let Ok((plan, id)) = block::reference(&document, span, Some("made")) else {
                    continue;
                };
                tried.add(1);
                let named = patched(&document, &plan);
                let found = block::find(&named, &id);
                prop_assert!(found.is_ok(), "{:?}", named.text);
                let plan = block::plan(&named, &found.unwrap()[0], position, content).unwrap();
                let after = patched(&named, &plan);
                prop_assert!(
                    block::find(&after, &id).is_ok(),
                    "{:?} to {:?}",
                    named.text,
                    after.text
                );
            }
            Ok(())
        });
        outcome.unwrap();
        tried.assert_at_least(700, "blocks were given an ID");
    }
}

#[test]
fn any_value_can_be_set_and_the_other_fields_stay_as_written() {
    let olds = " x # c¦¦ # c¦ 'é'¦ [p, 'q']¦ []¦\n  - p\n  -¦\n- p # c¦ |\n  p\n\n  q¦ >-\n  p¦ p\n  q\
        ¦\n  a: 1\n  b:¦ {a: 1}¦ {a: }¦\n  - a: 1\n    b: 2¦ [\n  p,\n  ]¦ !!str 1¦ &x p¦ ~";
    let words = "[-a:#'\"\\\\ \n\t,{}\\[\\]&*!|>%@`?~.01é\u{85}\u{2028}]{0,4}";
    let leaf = prop_oneof![
        words.prop_map(Value::from),
        select(vec![json!(null), json!(true), json!(-1.5), json!(7)])
    ];
    let value = leaf.prop_recursive(3, 8, 3, move |inner| {
        let key = prop_oneof![words, "[ab]"];
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..3).prop_map(Value::from_iter),
        ]
    });
    let inputs = (select(olds.split('¦').collect::<Vec<_>>()), value, 0..5);
    let tried = Tried::default();
    let outcome = seeded(3_000).run(&inputs, |(old, value, operation)| {
        let (head, tail) = ("---\nfirst: \"1\" # one\n", "# two\nlast:   [ 2 ]\n---\ntext");
        let document = Document::new(format!("{head}k:{old}\n{tail}"), Format::Markdown);
        let (mut changes, field) =
            (Changes::default(), Map::from_iter([("k".into(), value.clone())]));
        match operation {
            0 => changes.set = field,
            1 => changes.append = field,
            2 => changes.prepend = field,
            3 => changes.merge = field,
            _ => changes.remove = vec!["k".into()],
        }
        let after = patched(&document, &front_matter::plan(&document, &changes).unwrap());
        tried.add(usize::from(after.text != document.text));
        prop_assert!(after.text.starts_with(head) && after.text.ends_with(tail), "{}", after.text);
        let fields = after.markdown().unwrap().fields(&after.text).unwrap();
        prop_assert!(operation != 0 || fields["k"] == value, "{}", after.text);
        prop_assert!(operation != 4 || after.text == format!("{head}{tail}"), "{}", after.text);
        Ok(())
    });
    outcome.unwrap();
    tried.assert_at_least(2_400, "changes altered the front matter");
}
