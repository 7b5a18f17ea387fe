//! How well `org-search` answers: on public retrieval sets, and on questions about real notes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::json;

use crate::measure::Report;
use crate::support::{Client, Notes, skip};

/// Each document is a title and a text. Each query is its text and then the IDs of its answers.
#[derive(Deserialize)]
struct RetrievalSet {
    documents: BTreeMap<String, (String, String)>,
    queries: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Questions {
    question: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    text: String,
    notes: Vec<String>,
}

/// The files of the first `limit` hits.
fn files(client: &mut Client, query: &str, limit: usize) -> Vec<String> {
    let found = client.ok("org-search", json!({"query": query, "limit": limit}));
    let items = found["items"].as_array().unwrap().iter();
    items.map(|item| item["file"].as_str().unwrap().into()).collect()
}

pub fn folder_in(variable: &str) -> Option<PathBuf> {
    let folder = std::env::var_os(variable).map(PathBuf::from);
    if folder.is_none() {
        skip(&format!("{variable} names no folder"));
    }
    folder
}

/// The mean nDCG@10 with binary labels, with each document of the set in `archive` as one note.
pub fn ndcg(archive: &Path, client: impl Fn(&Notes) -> Client) -> f64 {
    let json = Command::new("gzip").arg("-dc").arg(archive).output().unwrap().stdout;
    let RetrievalSet { documents, queries } = serde_json::from_slice(&json).unwrap();
    let notes = Notes::new(&[]);
    for (id, (title, text)) in documents {
        notes.write(&format!("{id}.org"), format!("#+title: {title}\n{text}\n"));
    }
    let (mut client, gain) = (client(&notes), |rank: usize| 1.0 / (rank as f64 + 2.0).log2());
    let score = |query: &Vec<String>| {
        let (text, answers) = query.split_first().unwrap();
        let found = files(&mut client, text, 10);
        let is_answer = |rank: &usize| answers.iter().any(|id| found[*rank] == format!("{id}.org"));
        let ideal: f64 = (0..answers.len().min(10)).map(gain).sum();
        (0..found.len()).filter(is_answer).map(gain).sum::<f64>() / ideal
    };
    queries.iter().map(score).sum::<f64>() / queries.len() as f64
}

/// The share of the questions whose note is among the first five hits.
pub fn answered(real: &Path, client: impl Fn(&Notes) -> Client) -> f64 {
    let Questions { question: all } = toml::from_str(include_str!("questions.toml")).unwrap();
    let notes = Notes::new(&[]);
    for entry in walkdir::WalkDir::new(real).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(real).unwrap().to_str().unwrap();
            notes.write(name, std::fs::read(entry.path()).unwrap());
        }
    }
    let mut client = client(&notes);
    let is_answered = |question: &&Question| {
        files(&mut client, &question.text, 5).iter().any(|file| question.notes.contains(file))
    };
    all.iter().filter(is_answered).count() as f64 / all.len() as f64
}

pub fn run(report: &mut Report) {
    if let Some(folder) = folder_in("ORG_MCP_RETRIEVAL") {
        report.score(
            "SciFact by words, nDCG@10",
            ndcg(&folder.join("scifact.json.gz"), Notes::client),
            0.68,
        );
    }
    if let Some(real) = folder_in("ORG_MCP_REAL") {
        report.score("questions by words, in the first five", answered(&real, Notes::client), 0.8);
    }
}
