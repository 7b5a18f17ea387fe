//! This module generates small collections, full of namesakes and with links in every style.

use std::fmt::Write;

use crate::support::Notes;
use crate::support::generated::Dice;

pub const FOLDERS: &str = "|a/|b/|a/deep/|two words/";
pub const STEMS: &str = "Plan|plan|Pots|My pots|Zürich|Index|Q (1)";
const TITLES: [&str; 4] = ["Goals", "Sizes", "Plan", "To do"];
const NOTES: usize = 14;

/// Returns the path from the folder of `from` to `to`, by way of the top.
fn relative(from: &str, to: &str) -> String {
    "../".repeat(from.matches('/').count()) + to
}

fn markdown_link(dice: &mut Dice, from: &str, to: &str) -> String {
    let (name, title) = (to.rsplit('/').next().unwrap(), TITLES[dice.below(TITLES.len())]);
    let (stem, path) = (name.trim_end_matches(".md"), relative(from, to));
    let url = |path: &str| path.replace(' ', "%20").replace('(', "%28").replace(')', "%29");
    match dice.below(13) {
        0 => format!("[[{stem}]]"),
        1 => format!("![[{stem}#{title}]]"),
        2 => format!("[[{}|shown]]", to.trim_end_matches(".md")),
        3 => format!("[[{name}#^block1]]"),
        4 => format!("[[#{title}]]"),
        5 => format!("[text]({})", url(&path)),
        6 => format!("[text](<{path}#{title}> \"tip\")"),
        7 => format!("[text](/{}#{})", url(to), title.to_lowercase().replace(' ', "-")),
        8 => format!("[text]({})", url(name)),
        9 => format!("![alt]({})", relative(from, "a/picture.png")),
        10 => "![[picture.png]]".into(),
        11 => "[text][shared]".into(),
        _ => format!("[[{stem}#Goals#{title}]]"),
    }
}

fn org_link(dice: &mut Dice, from: &str, (number, to): (usize, &str)) -> String {
    let (title, path) = (TITLES[dice.below(TITLES.len())], relative(from, to));
    match dice.below(12) {
        0 => format!("[[file:{path}]]"),
        1 => format!("[[file:{path}::*{title}][text]]"),
        2 => format!("[[./{path}::#custom{number}]]"),
        3 => format!("[[file:~/notes/{to}::target{number}]]"),
        4 => format!("<file:{path}>"),
        5 => format!("[[id:note-{number}][text]]"),
        6 => format!("[[id:note-{number}::*{title}]]"),
        7 => format!("[[*{title}]]"),
        8 => format!("[[{title}]]"),
        9 => format!("[[roam:Note {number}]]"),
        10 => "[[attachment:scan.pdf]]".into(),
        _ => format!("[[file:{}]]", relative(from, "b/picture.png")),
    }
}

/// Writes the collection of `seed`, whose notes all have the `extension`.
pub fn write(notes: &Notes, seed: u64, extension: &str) {
    let (mut dice, mut names) = (Dice(seed << 32), Vec::new());
    while names.len() < NOTES {
        let name = format!("{}{}.{extension}", dice.pick(FOLDERS), dice.pick(STEMS));
        // Some file systems cannot hold two names that differ only in case.
        names.extend(
            (!names.iter().any(|it: &String| it.eq_ignore_ascii_case(&name))).then_some(name),
        );
    }
    ["a/picture.png", "b/picture.png"].iter().for_each(|name| notes.write(name, name));
    for (number, name) in names.iter().enumerate() {
        let mut link = || {
            let to = dice.below(NOTES);
            match extension {
                "md" => markdown_link(&mut dice, name, &names[to]),
                _ => org_link(&mut dice, name, (to, &names[to])),
            }
        };
        let mut text = match extension {
            "md" => format!("---\nup: \"[[{}]]\"\n---\n", names[0].trim_end_matches(".md")),
            _ => format!(":PROPERTIES:\n:ID: note-{number}\n:END:\n#+title: Note {number}\n"),
        };
        let (mark, footnote) = if extension == "md" { ("#", "[^1]") } else { ("*", "[fn:1]") };
        writeln!(text, "{}\n{}", link(), link()).unwrap();
        for (nth, level) in [1, 2, 2, 1].into_iter().enumerate() {
            writeln!(text, "{} {}", mark.repeat(level), TITLES[(number + nth * nth) % 4]).unwrap();
            match (extension, nth) {
                ("md", 1) => text += "A block. ^block1\n\n",
                ("org", 1) => {
                    write!(text, ":PROPERTIES:\n:CUSTOM_ID: custom{number}\n:END:\n").unwrap()
                }
                ("org", 2) => writeln!(text, "<<target{number}>>").unwrap(),
                _ => {}
            }
            writeln!(text, "Words{footnote} {}\n{}\n", link(), link()).unwrap();
        }
        match extension {
            "md" => write!(text, "[^1]: {}\n\n[shared]: <{}>\n", link(), relative(name, &names[1])),
            _ => write!(text, "* Footnotes\n[fn:1] {}\n", link()),
        }
        .unwrap();
        notes.write(name, text);
        if extension == "org" {
            let folder = &name[..name.rfind('/').map_or(0, |at| at + 1)];
            notes.write(&format!("{folder}data/no/te-{number}/scan.pdf"), name);
        }
    }
}
