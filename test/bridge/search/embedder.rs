//! These tests run `org-mcp-embed` with real models.

use std::path::Path;

use org_mcp::editor::Model;
use org_mcp::search::meaning::embedder::{Embedder, Priority};

use crate::support::{Notes, model};

const QUESTION: &str = "How do I make a loaf rise?";
const ANSWER: &str =
    "Feed the sourdough starter the night before, then knead, fold and proof the dough.";

fn start(folder: &Path) -> std::io::Result<Embedder> {
    let model = Model { folder: folder.into(), program: model::embedder() };
    Ok(Embedder::start(&model, Priority::Normal)?.0)
}

fn similarity(embedder: &mut Embedder, first: &str, second: &str) -> f64 {
    let [a, b] = [first, second].map(|text| embedder.embed(text).unwrap());
    let dot = |a: &[i8], b: &[i8]| -> f64 {
        a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
    };
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}

/// The expected figures are from ONNX Runtime and Hugging Face's tokenizer, in 32-bit floats.
#[test]
fn it_agrees_with_the_reference_implementation() {
    let Some(folder) = model::english() else { return };
    let long = "Renew the car's insurance. ".repeat(60);
    let texts = [ANSWER, "The café in Zürich is closed on Sundays.", &long];
    let check = |folder: &Path, expected: [f64; 3]| {
        let mut embedder = start(folder).unwrap();
        for (text, expected) in texts.iter().zip(expected) {
            let found = similarity(&mut embedder, QUESTION, text);
            assert!((found - expected).abs() < 0.02, "{found} is not {expected} for {text}");
        }
    };
    check(&folder, [0.522, 0.048, 0.054]);

    let notes = Notes::new(&[]);
    let copy = notes.linked_model(&folder);
    model::replace(&copy.join("1_Pooling/config.json"), r#"{"pooling_mode_cls_token": true}"#);
    check(&copy, [0.715, 0.501, 0.470]);
}

#[test]
fn a_multilingual_model_matches_across_languages() {
    let Some(folder) = model::multilingual() else { return };
    let mut embedder = start(&folder).unwrap();
    let bread = ["Как испечь хлеб дома?", "家でパンを焼くには？", "Wie backe ich zu Hause Brot?"];
    for text in bread {
        assert!(similarity(&mut embedder, "How do I bake bread at home?", text) > 0.8, "{text}");
        assert!(
            similarity(&mut embedder, "When is the car's insurance due?", text) < 0.2,
            "{text}"
        );
    }
}

#[test]
fn a_script_that_the_model_does_not_know_gives_zeros() {
    let Some(folder) = model::english() else { return };
    let mut embedder = start(&folder).unwrap();
    let texts = [
        ("Как испечь хлеб в Emacs?", true),
        ("家でパンを焼くには？", true),
        ("Trains from 東京 to the coast", false),
        ("", false),
        ("2031-03-03\n\0😀", false),
    ];
    for (text, is_unknown) in texts {
        assert_eq!(embedder.embed(text).unwrap() == [0; 384], is_unknown, "{text}");
    }
}

#[test]
fn it_says_what_is_wrong_with_a_model() {
    let Some(folder) = model::english() else { return };
    let config = std::fs::read_to_string(folder.join("config.json")).unwrap();
    let faults = [
        ("config.json", "{".into(), "Cannot read config.json: EOF"),
        ("config.json", config.replace("\"bert\"", "\"mpnet\""), "It is a mpnet model"),
        ("config.json", config.replace("384", "768"), "does not fit config.json"),
        ("config.json", config.replace("\"gelu\"", "\"relu\""), "It uses relu"),
        ("tokenizer.json", "{}".into(), "Cannot read tokenizer.json"),
        ("model.safetensors", "cut short".into(), "Cannot read model.safetensors"),
    ];
    for (file, text, expected) in faults {
        let notes = Notes::new(&[]);
        let copy = notes.linked_model(&folder);
        model::replace(&copy.join(file), text);
        let error = start(&copy).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
