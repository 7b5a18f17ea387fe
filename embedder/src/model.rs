//! A model's folder, as Hugging Face lays it out, and the way from a text to its vector.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::bert::{self, Bert};
use crate::onnx;
use crate::tokenizer::Tokenizer;
use crate::weights::Weights;

/// The rest of a longer text is ignored. Small models are not trained on more.
const MOST_TOKENS: usize = 256;

#[derive(Deserialize)]
struct Architecture {
    model_type: String,
}

/// How the tokens' vectors become one. The default is their mean.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Pooling {
    #[serde(rename = "pooling_mode_cls_token")]
    first_token: bool,
}

pub struct Model {
    tokenizer: Tokenizer,
    encoder: Bert,
    config: bert::Config,
    pooling: Pooling,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        ensure!(folder.is_dir(), "There is no such folder");
        let Architecture { model_type } = read_json(folder, "config.json")?;
        ensure!(
            model_type == "bert",
            "It is a {model_type} model, and only BERT models can be run"
        );
        let config = read_json(folder, "config.json")?;
        let encoder = Bert::new(&config, &read_weights(folder)?)?;
        let tokenizer = Tokenizer::load(&folder.join("tokenizer.json"))
            .context("Cannot read tokenizer.json")?;
        let pooling = match "1_Pooling/config.json" {
            name if folder.join(name).exists() => read_json(folder, name)?,
            _ => Pooling::default(),
        };
        Ok(Self { tokenizer, encoder, config, pooling })
    }

    /// The vector of `text`. Only its direction has a meaning, so it is scaled to fill a byte.
    pub fn embed(&self, text: &str) -> Result<Vec<i8>> {
        let width = self.config.hidden_size;
        if !self.tokenizer.knows_script_of(text) {
            return Ok(vec![0; width]);
        }
        let most = MOST_TOKENS.min(self.config.max_position_embeddings);
        let states = self.encoder.encode(&self.tokenizer.tokens(text, most)?)?;
        let pooled = if self.pooling.first_token { &states[..width] } else { &states };
        let mut sum = vec![0.0; width];
        for state in pooled.chunks(width) {
            sum.iter_mut().zip(state).for_each(|(sum, value)| *sum += value);
        }
        ensure!(sum.iter().all(|value| value.is_finite()), "Its weights are damaged");
        let largest = sum.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
        Ok(sum.iter().map(|value| (value / largest * 127.0).round() as i8).collect())
    }
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(folder.join(name))?)?);
    read().with_context(|| format!("Cannot read {name}"))
}

fn read_weights(folder: &Path) -> Result<Weights> {
    let (safetensors, onnx) = (folder.join("model.safetensors"), folder.join("onnx/model.onnx"));
    if safetensors.exists() {
        Weights::from_safetensors(&safetensors).context("Cannot read model.safetensors")
    } else if onnx.exists() {
        onnx::weights(&onnx).context("Cannot read onnx/model.onnx")
    } else {
        bail!("It has neither model.safetensors nor onnx/model.onnx")
    }
}
