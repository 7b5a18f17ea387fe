//! A mistake in a case must fail its test, or the case would check less than its author thinks.

use crate::support::Notes;
use crate::support::cases::parse;

const CASE: &str = r#"
[[case]]
name = "An edit's result"
before."n.org" = "* A\nx\n"
tool = "org-edit-body"
arguments.resourceUri = "org-headline://n.org#A"
arguments.oldBody = "x"
arguments.newBody = "y"
after."n.org" = "* A\ny\n"
"#;

#[test]
fn a_malformed_case_is_refused_when_it_is_read() {
    assert_eq!(parse(CASE).unwrap()[0].test_name(), "an_edits_result");
    for (addition, complaint) in [
        ("[[cases]]", "unknown field `cases`"),
        ("eror = 'STALE'", "unknown field `eror`"),
        (
            "steps = [{ tool = 'org-undo', arguments = {}, error = 'STALE' }]",
            "unknown field `error`",
        ),
        ("steps = [{ arguments = {} }]", "needs both `tool` and `arguments`"),
        ("encoding = 'latin1'", "unknown variant `latin1`"),
        (CASE, "two cases have the name an_edits_result"),
    ] {
        let error = parse(&format!("{CASE}{addition}")).unwrap_err();
        assert!(error.contains(complaint), "{addition} gave {error}");
    }
}

/// Only the tool knows the keys of its arguments and its result, so those are checked by the call.
#[test]
fn an_unknown_key_or_a_wrong_expectation_fails_the_case_when_it_runs() {
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    let mut check = |text: &str| parse(text).unwrap()[0].check(&notes, &mut client);
    assert_eq!(check(CASE), Ok(()));
    for (addition, complaint) in [
        ("arguments.dryrun = true", "INVALID_ARGUMENT"),
        ("steps = [{ tool = 'org-undo', arguments = { chnage = 'c' } }]", "step 0 gave"),
        ("result.svaed = true", "the reply was"),
        ("result.svaed = '$NULL'", "the reply was"),
        ("error = 'STALE'", "the reply was"),
        ("message = 'no such words'", "the reply was"),
        ("without = 'n.org'", "the reply was"),
        ("message = ['n.org', 'no such words']", "the reply was"),
        ("without = ['no such words', 'n.org']", "the reply was"),
        ("after.'m.org' = ''", "but should be"),
        ("after_matches.'n.org' = 'z'", "n.org is"),
    ] {
        let error = check(&format!("{CASE}{addition}")).unwrap_err();
        assert!(error.contains(complaint), "{addition} gave {error}");
    }
}
