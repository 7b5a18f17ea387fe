//! Following headings through edits.

use crate::support::{Tried, seeded};
use org_mcp::document::{Document, Format};
use org_mcp::text::{self, Edit};
use org_mcp::transaction::headings::*;
use proptest::collection::vec;

/// For each heading of `text`, its index after `edits`.
fn followed(text: &str, edits: &[Edit], may_retitle: bool) -> Vec<Option<usize>> {
    let before = Document::new(text, Format::Org);
    let after = Document::new(text::apply(text, edits), Format::Org);
    let mut tracker = HeadingTracker::default();
    let old = tracker.assign_ids(&before);
    let new = tracker.follow((&before, &old), &after, &Replacement::of_edits(edits), may_retitle);
    tracker.end_call();
    old[1..]
        .iter()
        .map(|&id| new[1..].iter().position(|&other| other == tracker.current(id)))
        .collect()
}

#[test]
fn look_alikes_are_told_apart() {
    assert_eq!(followed("* A\n* A\n", &[Edit::replace(0..4, "")], true), [None, Some(0)]);
    assert_eq!(followed("* A\n* A\n", &[Edit::insert(4, "* A\n")], true), [Some(0), Some(2)]);
}

#[test]
fn a_heading_is_followed_when_it_is_moved_or_rewritten() {
    let refile = [Edit::replace(0..4, ""), Edit::insert(8, "** A\n")];
    assert_eq!(followed("* A\n* B\n", &refile, true), [Some(1), Some(0)]);
    assert_eq!(followed("* A\n", &[Edit::insert(0, "*")], true), [Some(0)]);
    assert_eq!(followed("* A\n", &[Edit::replace(0..4, "* B\n")], true), [Some(0)]);
    assert_eq!(followed("* A\n", &[Edit::replace(0..4, "* B\n")], false), [None]);
}

#[test]
fn a_log_of_changes_comes_to_its_net_effect() {
    let (changes, tried) = (vec((0..40usize, 0..5usize, 0..5usize), 0..12), Tried::default());
    let check = |changes: Vec<(usize, usize, usize)>| {
        let original: Vec<usize> = (1..=30).collect();
        let (mut text, mut log) = (original.clone(), Vec::new());
        for (start, removed, added) in changes {
            let start = start.min(text.len());
            let removed = removed.min(text.len() - start);
            text.splice(start..start + removed, vec![0; added]);
            log.push((start, start + added, removed));
        }
        let mut replayed = original;
        for Replacement { old, new } in Replacement::of_log(&log).into_iter().rev() {
            replayed.splice(old, vec![0; new.len()]);
        }
        assert_eq!(replayed, text);
        tried.add(log.len());
        Ok(())
    };
    seeded(256).run(&changes, check).unwrap();
    tried.assert_at_least(1_000, "changes");
}
