//! These tests run `org-mcp model` against a local server that plays Hugging Face.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use super::run;
use crate::support::{BRIDGE, Notes, model};

/// Serves the files in `folder` as the model `name`, and returns the server's address.
fn hub(name: &str, folder: &Path) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/", listener.local_addr().unwrap());
    let (prefix, folder) = (format!("/{name}/resolve/main/"), folder.to_owned());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let file = request[0].split(' ').nth(1).unwrap().strip_prefix(&prefix);
            let (status, body) = match file.and_then(|file| std::fs::read(folder.join(file)).ok()) {
                Some(body) => (200, body),
                None => (404, b"Entry not found".into()),
            };
            write!(stream, "HTTP/1.0 {status} -\r\nContent-Length: {}\r\n\r\n", body.len())
                .unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    address
}

fn fetch(notes: &Notes, hub: &str, name: &[&str]) -> (i32, String, String) {
    let mut command = notes.with_own_module(notes.command(BRIDGE));
    run(command.env("HF_ENDPOINT", hub).arg("model").args(name))
}

/// Returns every file below the folder of models.
fn fetched(notes: &Notes) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(notes.home.join(".local/share/org-mcp/models"));
    let paths = entries.into_iter().flatten().map(|entry| entry.into_path());
    paths.filter(|path| path.is_file()).collect()
}

#[test]
fn it_fetches_the_default_once_and_again_if_that_is_damaged() {
    let Some(source) = model::english() else { return };
    let notes = Notes::new(&[("a.org", "")]);
    notes.install_embedder();
    let hub = hub("sentence-transformers/all-MiniLM-L6-v2", &source);
    let (code, out, progress) = fetch(&notes, &hub, &[]);
    assert!(code == 0 && progress.contains("100.0%"), "{progress}");
    let folder = Path::new(out.strip_suffix('\n').unwrap());
    assert!(folder.starts_with(&notes.home), "{out}");
    assert!(fetched(&notes).iter().all(|file| file.starts_with(folder)));
    let (code, report, _) = run(notes.headless_with_model(folder, "").arg("doctor"));
    let line = format!("ok    model    {}: 384 dimensions", folder.display());
    assert!(code == 0 && report.contains(&line), "{report}");

    let (_, again, progress) = fetch(&notes, &hub, &["english"]);
    assert!(again == out && !progress.contains("Fetching"), "{progress}");

    model::replace(&folder.join("tokenizer.json"), "{");
    let (code, report, _) = run(notes.headless_with_model(folder, "").arg("doctor"));
    assert!(code == 1 && report.contains("Cannot read tokenizer.json"), "{report}");
    assert_eq!(fetch(&notes, &hub, &[]).1, out);
    assert_eq!(run(notes.headless_with_model(folder, "").arg("doctor")).0, 0);
}

#[test]
fn a_model_that_is_missing_or_cannot_be_run_leaves_nothing() {
    let Some(source) = model::english() else { return };
    let notes = Notes::new(&[]);
    notes.install_embedder();
    let source = notes.linked_model(&source);
    model::replace(&source.join("config.json"), r#"{"model_type": "mpnet"}"#);
    let hub = hub("some/other", &source);
    let faults = [
        ("some/other", 1, "some/other cannot be used. It is a mpnet model"),
        ("some/typo", 1, "some/typo is not a public model"),
        ("../notes", 2, "OWNER/MODEL"),
        ("french", 2, "english, multilingual"),
    ];
    for (name, expected, text) in faults {
        let (code, out, error) = fetch(&notes, &hub, &[name]);
        assert!(code == expected && out.is_empty() && error.contains(text), "{name}: {error}");
        assert_eq!(fetched(&notes), [] as [PathBuf; 0]);
    }
}

/// `test/install` has the build that succeeds.
#[test]
fn without_cargo_it_says_so_before_it_fetches() {
    let notes = Notes::new(&[]);
    let mut command = notes.with_own_module(notes.command(BRIDGE));
    let hub = hub("some/model", &notes.dir);
    let (code, _, error) = run(command.env("HF_ENDPOINT", hub).env("CARGO", "kargo").arg("model"));
    assert!(code == 1 && error.contains("Cannot run kargo") && !error.contains("Fetch"), "{error}");
    assert!(!notes.embedder_place().exists());
}

#[test]
fn an_embedder_that_does_not_run_is_built_again() {
    let notes = Notes::new(&[]);
    model::replace(&notes.embedder_place(), "cut short");
    let mut command = notes.with_own_module(notes.command(BRIDGE));
    let hub = hub("some/model", &notes.dir);
    let (_, _, error) = run(command.env("HF_ENDPOINT", hub).env("CARGO", "kargo").arg("model"));
    assert!(error.contains("Cannot run kargo"), "{error}");
}

#[test]
fn doctor_and_config_know_the_option() {
    let notes = Notes::new(&[("a.org", "")]);
    let (code, report, _) = run(notes.headless("").arg("doctor"));
    assert!(code == 0 && report.contains("ok    model    none"), "{report}");

    let with_model = || notes.headless_with_model("módel".as_ref(), "");
    let (code, report, _) = run(with_model().arg("doctor"));
    let line = format!("FAIL  model    {}/módel does not work. Cannot run", notes.home.display());
    assert!(code == 1 && report.contains(&line) && report.contains("org-mcp model"), "{report}");

    let (_, config, warning) = run(with_model().args(["config", "codex"]));
    assert!(
        config.contains(&format!("\"--model\", \"{}/módel\"", notes.home.display())),
        "{config}"
    );
    assert!(warning.contains("módel does not exist"), "{warning}");

    let (code, _, error) = run(notes.command(BRIDGE).args(["--model", "m"]));
    assert!(code == 2 && error.contains("set org-mcp-model"), "{error}");
}
