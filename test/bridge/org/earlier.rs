//! A parse that reuses an earlier one must equal a parse from nothing.

use org_mcp::document::{Document, Format};
use org_mcp::org::Config;
use proptest::prelude::*;

use crate::support::{Tried, seeded};

const PIECES: [&str; 14] = [
    "* A\n",
    "** TODO B\n",
    "*",
    " ",
    "\n",
    "é",
    "SCHEDULED: <2031-03-05>\n",
    ":PROPERTIES:\n",
    ":ID: x\n",
    ":PROPERTIES:\n:ID: y\n:END:\n",
    ":END:\n",
    ":LOGBOOK:\n",
    "CLOCK: [2031-03-05]\n",
    "* C\n:PROPERTIES:\n:ID: z\n:END:\n",
];

#[test]
fn reusing_an_earlier_parse_changes_nothing() {
    let text = |most| {
        prop::collection::vec(prop::sample::select(&PIECES[..]), 0..most).prop_map(|it| it.concat())
    };
    let headings = Tried::default();
    let check = |[head, old, new, tail]: [String; 4]| {
        let earlier = Document::new(format!("{head}{old}{tail}"), Format::Org);
        let fresh = Document::new(format!("{head}{new}{tail}"), Format::Org);
        let (text, config) = (fresh.text.clone(), Config::default());
        let reused = Document::parse_edited(Some(&earlier), text, Format::Org, &config, &mut ());
        prop_assert_eq!(reused.outline.end(), fresh.outline.end());
        for node in fresh.outline.nodes() {
            prop_assert_eq!(reused.heading(node), fresh.heading(node));
            prop_assert_eq!(reused.org().unwrap().meta(node), fresh.org().unwrap().meta(node));
        }
        headings.add(fresh.outline.headings().len());
        Ok(())
    };
    seeded(3_000).run(&[text(15), text(4), text(4), text(15)], check).unwrap();
    headings.assert_at_least(5_000, "headings compared");
}
