//! Search by meaning with the model that `ORG_MCP_MODEL` names. Making the vectors takes minutes.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::corpus;
use crate::measure::{self, Report, median, time};
use crate::relevance::{answered, folder_in, ndcg};
use crate::support::{Client, Notes, eventually, model};

const QUESTION: &str = "When did we talk about the cost of the trip to Zürich?";

/// Waits until every vector is made.
fn await_vectors(client: &mut Client) {
    while search(client)["by_meaning"] != "ready" {
        std::thread::sleep(Duration::from_millis(500));
    }
}

fn search(client: &mut Client) -> Value {
    let result = client.ok("org-search", json!({"query": QUESTION}));
    assert_ne!(result["by_meaning"], "off", "{result}");
    result
}

pub fn run(report: &mut Report) {
    let Some(model) = model::english() else { return };
    let ready = |notes: &Notes| {
        notes.install_embedder();
        let mut client = Client::start(notes.headless_with_model(&model, ""));
        await_vectors(&mut client);
        client
    };
    if let Some(real) = folder_in("ORG_MCP_REAL") {
        report.score("questions with the model, in first five", answered(&real, ready), 0.92);
    }
    if let Some(folder) = folder_in("ORG_MCP_RETRIEVAL") {
        let score = ndcg(&folder.join("scifact.json.gz"), ready);
        report.score("SciFact with the model, nDCG@10", score, 0.71);
    }
    speed(&model, report);
}

fn speed(model: &Path, report: &mut Report) {
    let notes = Notes::new(&[]);
    notes.install_embedder();
    let mut client = Client::start(notes.headless_with_model(model, ""));
    corpus::write_tasks(&notes, 1);
    corpus::write_notes(&notes, 1);
    let others = [
        ("org-grep", json!({"pattern": "quokka"})),
        ("org-query", json!({"text": "budget zurich"})),
        ("org-read-by-id", json!({"uuid": "task-4321"})),
    ];
    let times = |client: &mut Client| {
        others
            .each_ref()
            .map(|(tool, arguments)| median(101, |_| _ = client.ok(tool, arguments.clone())))
    };
    let idle = times(&mut client);

    let began = Instant::now();
    let sections = search(&mut client)["indexed"]["sections"].as_f64().unwrap();
    eventually("a vector is made", || search(&mut client)["indexed"]["done"] != 0);
    let busy = times(&mut client);
    assert_eq!(search(&mut client)["by_meaning"], "indexing");
    for (((tool, _), busy), idle) in others.iter().zip(busy).zip(idle) {
        report.row(&format!("{tool}, making vectors"), busy, ("the same before", idle), "ms", 1.5);
    }
    await_vectors(&mut client);
    let rate = sections / began.elapsed().as_secs_f64();
    println!("{:<40} {rate:>9.2}    | of {sections} sections", "sections embedded a second");

    let rg = ("rg over all", measure::rg("quokka", &notes.dir));
    report.row("org-search with the model", median(21, |_| _ = search(&mut client)), rg, "ms", 2.0);

    let mut client = Client::start(notes.headless_with_model(model, ""));
    client.ok("org-get-allowed-files", json!({}));
    let first = time(|| assert_eq!(search(&mut client)["by_meaning"], "ready"));
    println!(
        "{:<40} {first:>9.2} ms | with the vectors in the cache",
        "first org-search with the model"
    );
}
