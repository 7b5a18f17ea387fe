//! These tests search by meaning with a real model, and watch what that model is given.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use crate::support::{Client, Notes, is_running, kill, lisp_string, model};

/// No word of this is in any note.
const LOAF: &str = "baking a loaf";
const FILES: [(&str, &str); 4] = [
    ("a.org", "#+title: Kitchen\n* Sourdough\nFeed the starter, then knead and proof the dough.\n"),
    (
        "b.org",
        "* Insurance\nThe policy for the Volvo ends in May.\n* Tyres\nChange them in April.\n",
    ),
    ("c.md", "# Physio\n\nStretch the hamstrings to ease lumbar pain.\n"),
    ("d.md", "# Brioche\n\nFlour, yeast, eggs and butter. Forty minutes in the oven.\n"),
];

/// This stands before the real embedder. It records process IDs and what is embedded in the
/// background. That work waits while `~/hold` exists, and fails if `~/fail` does.
const WATCHER: &str = r#"#!/bin/sh
if [ -z "$2" ]; then echo $$ >~/questions.pid; exec "$REAL" "$@"; fi
if [ -e ~/fail ]; then echo "Out of memory" >&2; exit 1; fi
while [ -e ~/hold ]; do sleep 0.02; done
tee -a ~/embedded | sh -c 'echo $$ >~/background.pid; exec "$0" "$@"' "$REAL" "$@"
"#;

struct Watched {
    notes: Notes,
    model: PathBuf,
}

impl Watched {
    fn new(files: &[(&str, &str)]) -> Option<Self> {
        let (model, notes) = (model::english()?, Notes::new(files));
        // A shell writes the script, because the system may refuse to run a file that this process
        // has had open for writing.
        let mut shell = notes.command("sh");
        shell.args(["-c", r#"printf %s "$0" >"$1" && chmod +x "$1""#]);
        let script = WATCHER.replace("$REAL", model::embedder().to_str().unwrap());
        assert!(shell.arg(script).arg(notes.embedder_place()).status().unwrap().success());
        Some(Self { notes, model })
    }

    fn client(&self) -> Client {
        Client::start(self.notes.headless_with_model(&self.model, ""))
    }

    /// Returns the passages that have been embedded since the last call, in order of their text.
    fn embedded(&self) -> Vec<String> {
        let log = self.notes.home.join("embedded");
        let text = std::fs::read_to_string(&log).unwrap_or_default();
        std::fs::write(log, "").unwrap();
        let passages = text.lines().filter(|line| !line.starts_with("Which of my notes"));
        let mut passages: Vec<String> = passages.map(Into::into).collect();
        passages.sort();
        passages
    }

    fn hold(&self) {
        std::fs::write(self.notes.home.join("hold"), "").unwrap();
    }

    fn release(&self) {
        std::fs::remove_file(self.notes.home.join("hold")).unwrap();
    }

    fn cache_file(&self) -> PathBuf {
        let files = std::fs::read_dir(self.notes.home.join(".cache/org-mcp/vectors")).unwrap();
        let [file] = Vec::from_iter(files).try_into().unwrap();
        file.unwrap().path()
    }
}

fn ask(client: &mut Client, question: &str) -> Value {
    client.ok("org-search", json!({"query": question}))
}

/// Waits for work of low priority, which is slow on a busy machine.
fn patiently(what: &str, mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !done() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn when_ready(client: &mut Client, question: &str) -> Value {
    patiently("every vector is made", || ask(client, question)["by_meaning"] == "ready");
    ask(client, question)
}

fn titles(result: &Value) -> Vec<&str> {
    result["items"].as_array().unwrap().iter().map(|item| item["title"].as_str().unwrap()).collect()
}

#[test]
fn it_answers_by_words_at_first_and_then_by_meaning() {
    let Some(watched) = Watched::new(&FILES) else { return };
    let without_model = ask(&mut watched.notes.client(), LOAF);
    assert!(without_model["by_meaning"] == "off" && titles(&without_model).is_empty());

    watched.hold();
    let mut client = watched.client();
    let early = ask(&mut client, "Volvo");
    assert_eq!((&early["by_meaning"], titles(&early)), (&json!("indexing"), vec!["Insurance"]));
    assert_eq!(early["indexed"], json!({"done": 0, "sections": 5}));

    watched.release();
    let result = when_ready(&mut client, "my back hurts");
    assert_eq!(titles(&result)[0], "Physio", "{result}");
    assert!(result["items"][0]["snippet"].as_str().unwrap().contains("hamstrings"), "{result}");
    assert!(result["indexed"].is_null() && result["warnings"].is_null(), "{result}");
    let result = ask(&mut client, LOAF);
    assert!(titles(&result)[..2].iter().all(|title| ["Sourdough", "Brioche"].contains(title)));
}

#[test]
fn like_and_filters_apply_to_meaning_too() {
    let Some(watched) = Watched::new(&FILES) else { return };
    watched.notes.write("sub/e.org", "* Pizza :italy:\nStretch it thin and top with mozzarella.\n");
    let mut client = watched.client();
    when_ready(&mut client, LOAF);
    let like = client.ok("org-search", json!({"like": watched.notes.uri("a.org", "Sourdough")}));
    assert!(titles(&like).contains(&"Brioche") && !titles(&like).contains(&"Sourdough"), "{like}");
    let tagged = client.ok("org-search", json!({"query": LOAF, "tags": ["italy"]}));
    assert_eq!(titles(&tagged), ["Pizza"]);
}

#[test]
fn a_file_without_text_of_its_own_is_no_hit_by_meaning() {
    let Some(watched) = Watched::new(&FILES) else { return };
    watched.notes.write("empty.org", "");
    watched.notes.write("health.org", "#+title: Health\n* Flu\nA fever and a cough.\n");
    let result = when_ready(&mut watched.client(), "illness");
    assert_eq!(titles(&result)[0], "Flu", "{result}");
    assert!(!titles(&result).iter().any(|title| ["empty", "Health"].contains(title)), "{result}");
}

#[test]
fn an_exact_title_stays_first() {
    let files = [
        ("a.org", "* Bread\nThe band had a hit in 1970, and broke up after a tour of Texas.\n"),
        ("b.org", "* Bread loaf\nBread, bread rolls and more bread.\n"),
    ];
    let Some(watched) = Watched::new(&files) else { return };
    assert_eq!(titles(&when_ready(&mut watched.client(), "bread"))[..2], ["Bread", "Bread loaf"]);
}

#[test]
fn the_end_of_a_long_section_is_read() {
    let filler = "The committee approved the minutes of its last meeting. ".repeat(48);
    let long =
        format!("* Diary\n{filler}\n{}\n", "The vet gave our puppy its rabies shot. ".repeat(9));
    let Some(watched) = Watched::new(&FILES) else { return };
    watched.notes.write("long.org", long);
    assert_eq!(titles(&when_ready(&mut watched.client(), "dog vaccination"))[0], "Diary");
}

#[test]
fn only_new_text_is_embedded() {
    let Some(watched) = Watched::new(&FILES) else { return };
    let mut client = watched.client();
    when_ready(&mut client, LOAF);
    assert!(watched.embedded().contains(&"b: Tyres. Change them in April.".into()));

    client.edit(&watched.notes.uri("b.org", "Tyres"), "April", "October");
    when_ready(&mut client, LOAF);
    assert_eq!(watched.embedded(), ["b: Tyres. Change them in October."]);

    drop(client);
    std::fs::rename(watched.notes.path("a.org"), watched.notes.path("moved.org")).unwrap();
    assert_eq!(ask(&mut watched.client(), LOAF)["by_meaning"], "ready");
    assert_eq!(watched.embedded(), [""; 0]);
}

#[test]
fn a_section_without_a_vector_yet_keeps_its_rank_by_words() {
    let Some(watched) = Watched::new(&FILES) else { return };
    watched.notes.write("f.org", String::from_iter((0..9).map(|n| format!("* Topic {n}\n"))));
    let mut client = watched.client();
    when_ready(&mut client, LOAF);
    watched.hold();
    watched.notes.write("b.org", format!("{}* Tin\nFor baking a loaf.\n", FILES[1].1));
    let result = ask(&mut client, LOAF);
    watched.release();
    assert_eq!((&result["by_meaning"], titles(&result)[0]), (&json!("indexing"), "Tin"));
    assert!(titles(&result).contains(&"Sourdough"), "{result}");
}

#[test]
fn encrypted_text_is_neither_embedded_nor_found() {
    let secret =
        "* Recipe :crypt:\nGrandmother's rye bread.\n** Trick\nSteam in the oven.\n* Bus\n";
    let Some(watched) = Watched::new(&[("s.org", secret), ("t.org.gpg", "* Bagels\n"), FILES[0]])
    else {
        return;
    };
    let mut client = watched.client();
    assert_eq!(titles(&when_ready(&mut client, LOAF))[0], "Sourdough");
    let embedded = watched.embedded().join("\n");
    assert!(embedded.contains("Bus"), "{embedded}");
    for word in ["Recipe", "rye", "Trick", "Steam", "Bagels", "encrypted"] {
        assert!(!embedded.contains(word), "{embedded}");
    }

    watched.notes.write("a.org", FILES[0].1.replace("Sourdough", "Sourdough :crypt:"));
    let result = ask(&mut client, LOAF);
    assert!(!result.to_string().contains("dough"), "{result}");
    assert!(!titles(&result).contains(&"(encrypted entry)"), "{result}");
}

#[test]
fn hidden_text_is_neither_embedded_nor_cached() {
    let Some(watched) = Watched::new(&[
        ("s.org", "* Quokka :private:\nQuokka bread.\n* Bus\n"),
        ("quokka.md", "#private Quokka loaf.\n"),
        ("diary/d.org", "* Quokka rolls\n"),
        FILES[0],
    ]) else {
        return;
    };
    let rules = r#"(setq org-mcp-hidden '(":private:" "diary"))"#;
    let mut client = Client::start(watched.notes.headless_with_model(&watched.model, rules));
    let found = when_ready(&mut client, LOAF);
    assert_eq!(titles(&found)[0], "Sourdough");
    let embedded = watched.embedded().join("\n");
    assert!(embedded.contains("Bus"), "{embedded}");
    let cache = String::from_utf8_lossy(&std::fs::read(watched.cache_file()).unwrap()).into_owned();
    for text in [found.to_string(), embedded, cache] {
        assert!(!text.to_lowercase().contains("quokka"), "{text}");
    }
}

#[test]
fn a_file_that_is_no_longer_allowed_is_neither_embedded_nor_found() {
    let Some(watched) = Watched::new(&FILES) else { return };
    let notes = &watched.notes;
    let emacs = notes.emacs(&format!(
        "(advice-add 'org-mcp--embedder :override (lambda () {})) (setq org-mcp-model {})",
        lisp_string(notes.embedder_place().to_str().unwrap()),
        lisp_string(watched.model.to_str().unwrap()),
    ));
    let mut client = notes.socket_client();
    assert!(titles(&when_ready(&mut client, LOAF)).contains(&"Sourdough"));
    notes.await_signal("background.pid");
    watched.embedded();

    // The new file is waiting for its turn when the user withdraws it. An agenda still holds it.
    watched.hold();
    notes.write("e.org", "* Focaccia\n");
    assert_eq!(ask(&mut client, LOAF)["by_meaning"], "indexing");
    client.ok("org-get-agenda", json!({"view": "day"}));
    emacs.eval(r#"(setq org-mcp-allowed-files '("~/notes/b.org" "~/notes/d.md"))"#);
    watched.release();
    let background = notes.await_signal("background.pid");
    patiently("the background process has ended", || !is_running(background));
    assert_eq!(watched.embedded(), [""; 0]);
    let result = ask(&mut client, LOAF);
    assert!(titles(&result)[0] == "Brioche" && !result.to_string().contains("a.org"), "{result}");

    let questions = notes.await_signal("questions.pid");
    emacs.eval("(setq org-mcp-model nil)");
    assert!(!is_running(questions));
    assert_eq!(ask(&mut client, LOAF)["by_meaning"], "off");

    emacs.eval(&format!("(setq org-mcp-model {})", lisp_string(watched.model.to_str().unwrap())));
    when_ready(&mut client, LOAF);
    let questions = notes.await_signal("questions.pid");
    emacs.eval("(org-mcp-disable)");
    assert!(!is_running(questions));
}

#[test]
fn an_entry_that_is_encrypted_while_it_waits_is_not_embedded() {
    let Some(watched) = Watched::new(&FILES) else { return };
    watched.hold();
    let mut client = watched.client();
    assert_eq!(ask(&mut client, LOAF)["by_meaning"], "indexing");
    watched.notes.write("a.org", FILES[0].1.replace("Sourdough", "Sourdough :crypt:"));
    watched.release();
    let background = watched.notes.await_signal("background.pid");
    patiently("the background process has ended", || !is_running(background));
    let embedded = watched.embedded().join("\n");
    assert!(embedded.contains("Volvo") && !embedded.contains("dough"), "{embedded}");
}

#[test]
fn the_vectors_that_are_made_stay_in_use_when_making_more_fails() {
    let Some(watched) = Watched::new(&FILES) else { return };
    watched.notes.write("f.org", String::from_iter((0..9).map(|n| format!("* Topic {n}\n"))));
    let mut client = watched.client();
    when_ready(&mut client, LOAF);
    let background = watched.notes.await_signal("background.pid");
    patiently("the background process has ended", || !is_running(background));
    std::fs::write(watched.notes.home.join("fail"), "").unwrap();
    watched.notes.write("b.org", format!("{}* Wipers\n", FILES[1].1));
    patiently("the work has failed", || !ask(&mut client, LOAF)["warnings"].is_null());
    let result = ask(&mut client, LOAF);
    assert_eq!(result["by_meaning"], "indexing");
    assert!(result["warnings"][0].as_str().unwrap().contains("Out of memory"), "{result}");
    assert!(titles(&result).contains(&"Sourdough"), "{result}");
}

#[test]
fn the_cache_is_private_and_may_be_damaged_or_deleted() {
    let Some(watched) = Watched::new(&FILES) else { return };
    let expected = when_ready(&mut watched.client(), LOAF);
    let (all, file) = (watched.embedded(), watched.cache_file());
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&file), mode(file.parent().unwrap())), (0o600, 0o700));
    let mut bytes = std::fs::read(&file).unwrap();
    assert_eq!(bytes.len(), 400 * all.len());

    bytes[100] ^= 1;
    std::fs::write(&file, &bytes[..bytes.len() - 7]).unwrap();
    let mut client = watched.client();
    assert_eq!(when_ready(&mut client, LOAF), expected);
    assert_eq!(watched.embedded().len(), 2);

    std::fs::remove_dir_all(watched.notes.home.join(".cache")).unwrap();
    watched.notes.write("e.org", "* Bus\n");
    when_ready(&mut client, LOAF);
    assert_eq!(watched.embedded(), ["e: Bus"]);
    std::fs::remove_file(watched.notes.path("e.org")).unwrap();
    assert_eq!(when_ready(&mut watched.client(), LOAF), expected);
    assert_eq!(watched.embedded(), all);
}

#[test]
fn vectors_go_when_they_have_been_unused_for_a_month() {
    let Some(watched) = Watched::new(&FILES) else { return };
    when_ready(&mut watched.client(), LOAF);
    let file = watched.cache_file();
    let mut bytes = std::fs::read(&file).unwrap();
    std::fs::remove_file(watched.notes.path("b.org")).unwrap();
    when_ready(&mut watched.client(), LOAF);
    assert_eq!(file.metadata().unwrap().len(), bytes.len() as u64);

    for record in bytes.chunks_mut(400) {
        let day = u32::from_le_bytes(record[8..12].try_into().unwrap()) - 31;
        record[8..12].copy_from_slice(&day.to_le_bytes());
        let checksum = xxhash_rust::xxh3::xxh3_64(&record[..396]) as u32;
        record[396..].copy_from_slice(&checksum.to_le_bytes());
    }
    std::fs::write(&file, &bytes).unwrap();
    let other_model = std::fs::File::create(file.with_file_name("0123")).unwrap();
    other_model.set_modified(SystemTime::now() - Duration::from_secs(31 * 86_400)).unwrap();
    assert_eq!(ask(&mut watched.client(), LOAF)["by_meaning"], "ready");
    assert_eq!(watched.cache_file().metadata().unwrap().len(), bytes.len() as u64 - 2 * 400);
}

#[test]
fn two_processes_make_each_vector_once() {
    let Some(watched) = Watched::new(&FILES) else { return };
    watched.hold();
    let mut clients = [watched.client(), watched.client()];
    clients.iter_mut().for_each(|client| _ = ask(client, LOAF));
    watched.release();
    let [first, second] = clients.each_mut().map(|client| when_ready(client, LOAF));
    assert_eq!(first, second);
    let embedded = watched.embedded();
    assert!(embedded.len() == 5 && embedded.is_sorted_by(|a, b| a < b), "{embedded:?}");
}

#[test]
fn the_work_has_a_low_priority_and_ends_with_emacs() {
    let many = String::from_iter((0..5000).map(|n| format!("* Topic {n}\n")));
    let Some(watched) = Watched::new(&[("n.org", &many)]) else { return };
    let mut client = watched.client();
    patiently("a vector is made", || ask(&mut client, LOAF)["indexed"]["done"] != 0);
    let pids = ["questions.pid", "background.pid"].map(|name| watched.notes.await_signal(name));
    // SAFETY: this system call has no preconditions.
    let niceness = pids.map(|pid| unsafe { libc::getpriority(libc::PRIO_PROCESS, pid as _) });
    assert!(niceness[1] > niceness[0] || niceness[0] == 19, "{niceness:?}");
    drop(client);
    patiently("both processes have ended", || !pids.into_iter().any(is_running));
}

/// Checks that `result` was found by words, and has a warning that holds `reason`.
#[track_caller]
fn assert_falls_back(result: &Value, reason: &str) {
    assert_eq!((&result["by_meaning"], titles(result)), (&json!("off"), vec!["Insurance"]));
    assert!(result["warnings"][0].as_str().unwrap().contains(reason), "{result}");
}

#[test]
fn a_missing_embedder_is_a_warning() {
    let notes = Notes::new(&FILES);
    let result = ask(&mut Client::start(notes.headless_with_model(&notes.home, "")), "Volvo");
    assert_falls_back(&result, "lib/org-mcp-embed: No such file");
    assert_falls_back(&result, "org-mcp model");
}

#[test]
fn a_missing_broken_or_killed_model_is_a_warning_until_it_works_again() {
    let Some(watched) = Watched::new(&FILES) else { return };
    let notes = &watched.notes;
    let client = || Client::start(notes.headless_with_model(&notes.home.join("model"), ""));
    assert_falls_back(&ask(&mut client(), "Volvo"), "There is no such folder");

    let weights = notes.linked_model(&watched.model).join("model.safetensors");
    let aside = notes.home.join("aside");
    let had_weights = std::fs::rename(&weights, &aside).is_ok();
    model::replace(&weights, "cut short");
    let mut client = client();
    assert_falls_back(&ask(&mut client, "Volvo"), "Cannot read model.safetensors");
    match had_weights {
        true => std::fs::rename(aside, weights).unwrap(),
        false => std::fs::remove_file(weights).unwrap(),
    }
    when_ready(&mut client, LOAF);

    let questions = notes.await_signal("questions.pid");
    kill(questions);
    patiently("the embedder has ended", || !is_running(questions));
    assert_falls_back(&ask(&mut client, "Volvo"), "org-mcp-embed has ended");
    assert!(titles(&when_ready(&mut client, LOAF)).contains(&"Sourdough"));
}

#[test]
fn a_cache_that_cannot_be_written_is_a_warning() {
    let Some(watched) = Watched::new(&FILES) else { return };
    model::replace(&watched.notes.home.join(".cache/org-mcp"), "");
    let result = ask(&mut watched.client(), "Volvo");
    assert_falls_back(&result, "Cannot keep its vectors in");
    assert!(!result.to_string().contains("org-mcp model"), "{result}");
}

const OTHER_LANGUAGES: [(&str, &str); 3] = [
    ("ru.org", "* Закваска\nЗамесить тесто и печь хлеб сорок минут.\n"),
    ("ja.md", "# 歯医者\n\n奥歯の詰め物が取れたので、火曜日に予約した。\n"),
    FILES[1],
];

#[test]
fn a_language_that_the_model_does_not_know_is_searched_by_words() {
    let Some(watched) = Watched::new(&OTHER_LANGUAGES) else { return };
    let mut client = watched.client();
    let asked = when_ready(&mut client, "как печь хлеб");
    assert_eq!(titles(&asked), ["Закваска"]);
    for result in [asked, client.ok("org-search", json!({"like": "ru.org"}))] {
        assert!(result["warnings"][0].as_str().unwrap().contains("org-mcp model multilingual"));
    }
}

#[test]
fn a_multilingual_model_finds_notes_in_another_language() {
    let Some(model) = model::multilingual() else { return };
    let notes = Notes::new(&OTHER_LANGUAGES);
    notes.install_embedder();
    let mut client = Client::start(notes.headless_with_model(&model, ""));
    let questions =
        [(LOAF, "Закваска"), ("приём у стоматолога", "歯医者"), ("車の保険", "Insurance")];
    for (question, title) in questions {
        assert_eq!(titles(&when_ready(&mut client, question))[0], title);
    }
}
