//! Links, tags and agenda items are those that Org finds, in every kind of element and object.

use org_mcp::document::{Document, Format};
use serde_json::json;

use crate::support::searching::frozen;
use crate::support::{Notes, lisp_string};

/// Every element and object of Org's syntax that can hold text. `¤` marks where that text goes.
const HOLDERS: &str = include_str!("../../oracle/elements.txt");

/// A note with one entry for each holder and each of `fillings`, in which `N` is the entry's number.
fn note(fillings: &[&str]) -> (String, usize) {
    let pairs =
        HOLDERS.split("\n===\n").flat_map(|holder| fillings.iter().map(move |it| (holder, it)));
    let entry = |(number, (holder, filling)): (usize, (&str, &&str))| {
        let filling = filling.replace('N', &format!("e{number}"));
        format!(
            "* e{number} {}\n{}\n",
            holder.escape_debug().to_string().replace(|c: char| !c.is_ascii_alphabetic(), ""),
            holder.replace('¤', &filling)
        )
    };
    let entries: Vec<String> = pairs.enumerate().map(entry).collect();
    (entries.concat(), entries.len())
}

/// The entries that only one of the two lists of titles has.
fn differences<'a>(ours: &'a [String], orgs: &'a [String]) -> [Vec<&'a String>; 2] {
    [(ours, orgs), (orgs, ours)]
        .map(|(one, other)| one.iter().filter(|it| !other.contains(it)).collect())
}

#[test]
fn links() {
    let (text, count) =
        note(&["[[id:N]]", "[[file:N.org][x]]", "id:N", "<file:N.org>", "[[ab:N]]"]);
    let text = format!("#+link: ab file:%s.org\n{text}");
    let notes = Notes::new(&[("n.org", &text)]);
    let orgs = notes.ask_oracle(
        "parsing",
        &format!("(test-linking-entries {})", lisp_string(&notes.path("n.org"))),
    );
    let orgs: Vec<String> = serde_json::from_value(orgs).unwrap();
    let document = Document::new(text, Format::Org);
    let title = |link: &org_mcp::text::link::Link| {
        document.path(document.outline.node_at(link.span.start))[0].to_string()
    };
    let ours: Vec<String> = document.links().iter().map(title).collect();
    assert!(ours == orgs, "only ours, and only Org's: {:#?}", differences(&ours, &orgs));
    assert!(
        count > 300 && ours.len() > 100 && count - ours.len() > 100,
        "{} of {count}",
        ours.len()
    );
}

#[test]
fn agenda_items_in_order() {
    let (text, count) = note(&[
        "<2031-03-05 Wed>",
        "<2031-03-05 Wed>--<2031-03-06 Thu>",
        "<2031-02-26 Wed +1w>",
        "<2031-02-33>",
    ]);
    let tasks = "* S\nSCHEDULED: <2031-03-05 Wed>\n* D\nDEADLINE: <2031-03-05 Wed>\n* X\n%%(org-date 2031 3 5)\n";
    let notes = Notes::new(&[("a.org", &format!("{text}{tasks}")), ("b.org", tasks)]);
    let init = format!(
        "{} (setq org-agenda-files (list {}))",
        frozen("2031-03-05"),
        lisp_string(&notes.path(""))
    );
    let orgs = notes.ask_oracle("searching", &format!("{init} (test-agenda \"2031-03-05\" 'day)"));
    let orgs: Vec<String> = serde_json::from_value(orgs).unwrap();
    let mut ours = Vec::new();
    for page in notes.client_with(&init).pages("org-get-agenda", json!({"view": "day"})) {
        for item in page["blocks"][0]["items"].as_array().unwrap() {
            let [kind, file, title] =
                ["kind", "file", "title"].map(|key| item[key].as_str().unwrap());
            ours.push(format!("2031-03-05 {kind} {}: {title}", file.rsplit('/').next().unwrap()));
        }
    }
    assert_eq!(
        differences(&ours, &orgs),
        [[""; 0]; 2].map(|_| Vec::<&String>::new()),
        "only ours, and only Org's"
    );
    assert_eq!(ours, orgs);
    assert!(ours.len() > 80 && count - ours.len() > 100, "{} of {count}", ours.len());
}

#[test]
fn tag_characters() {
    // These blocks have not changed since the Unicode version of Emacs 28.
    let blocks = [
        0x21..0x500,
        0x900..0x980,
        0xe00..0xe60,
        0x2010..0x20b0,
        0x2100..0x2190,
        0x2460..0x2500,
        0x3000..0x3100,
        0x1f130..0x1f18a,
        0x1f330..0x1f340,
    ];
    let characters =
        blocks.into_iter().flatten().filter_map(char::from_u32).filter(|c| !c.is_control());
    let text: String = characters.map(|c| format!("* x :a{c}b:\n")).collect();
    let notes = Notes::new(&[("n.org", &text)]);
    let orgs = notes.ask_oracle(
        "parsing",
        &format!("(test-text-and-headlines {})", lisp_string(&notes.path("n.org"))),
    );
    let document = Document::new(text, Format::Org);
    for (node, headline) in document.outline.headings().zip(orgs[1].as_array().unwrap()) {
        assert_eq!(json!(document.tags(node)), headline[4], "{}", document.heading_line(node));
    }
    assert!(orgs[1].as_array().unwrap().len() > 2_000);
}
