//! The BERT encoder: tokens in, and one vector for each token out.
//!
//! A text's state is one row of `hidden_size` numbers for each token, in a flat list. Texts are
//! encoded one at a time, so there is no padding and no mask.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::{Matrix, NdTensorView};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use serde::Deserialize;

use crate::linear::Linear;
use crate::weights::{self, NUMBER_BYTES, Weights};

/// The parts of `config.json` that shape the encoder.
#[derive(Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    pub max_position_embeddings: usize,
    hidden_act: String,
    intermediate_size: usize,
    layer_norm_eps: f32,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    type_vocab_size: usize,
    vocab_size: usize,
}

pub struct Bert {
    width: usize,
    /// Tables with a row for each token, each position and each type of segment.
    tokens: Bytes,
    positions: Bytes,
    types: Bytes,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn new(config: &Config, weights: &Weights) -> Result<Self> {
        let (width, activation) = (config.hidden_size, &config.hidden_act);
        ensure!(activation == "gelu", "It uses {activation}, and only gelu can be run");
        let heads = config.num_attention_heads;
        ensure!(
            width > 0 && width.is_multiple_of(heads),
            "Its heads do not divide its hidden_size"
        );
        let table = |name: &str, rows: usize| {
            weights.bytes(&format!("embeddings.{name}_embeddings.weight"), rows * width)
        };
        let layer = |number| Layer::new(config, weights, &format!("encoder.layer.{number}"));
        Ok(Self {
            width,
            tokens: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)?,
            types: table("token_type", config.type_vocab_size)?,
            norm: Norm::new(config, weights, "embeddings")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    pub fn encode(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        let mut state = Vec::with_capacity(tokens.len() * self.width);
        for (position, &token) in tokens.iter().enumerate() {
            let token = self.row(&self.tokens, token as usize)?;
            let parts =
                token.zip(self.row(&self.positions, position)?).zip(self.row(&self.types, 0)?);
            state.extend(parts.map(|((token, position), kind)| token + position + kind));
        }
        self.norm.apply(&mut state);
        self.layers.iter().try_fold(state, |state, layer| layer.apply(&state))
    }

    fn row<'a>(&self, table: &'a [u8], number: usize) -> Result<impl Iterator<Item = f32> + 'a> {
        let row = table.chunks(self.width * NUMBER_BYTES).nth(number);
        row.map(weights::numbers).context("Its tokenizer does not fit its weights")
    }
}

struct Layer {
    width: usize,
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: Norm,
    intermediate: Linear,
    output: Linear,
    output_norm: Norm,
}

impl Layer {
    fn new(config: &Config, weights: &Weights, name: &str) -> Result<Self> {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let linear = |part, inputs, outputs| {
            Linear::new(weights, &format!("{name}.{part}"), inputs, outputs)
        };
        Ok(Self {
            width,
            heads: config.num_attention_heads,
            query: linear("attention.self.query", width, width)?,
            key: linear("attention.self.key", width, width)?,
            value: linear("attention.self.value", width, width)?,
            attention_output: linear("attention.output.dense", width, width)?,
            attention_norm: Norm::new(config, weights, &format!("{name}.attention.output"))?,
            intermediate: linear("intermediate.dense", width, wide)?,
            output: linear("output.dense", wide, width)?,
            output_norm: Norm::new(config, weights, &format!("{name}.output"))?,
        })
    }

    fn apply(&self, input: &[f32]) -> Result<Vec<f32>> {
        let mut attended = self.attention_output.apply(&self.attend(input)?)?;
        add(&mut attended, input);
        self.attention_norm.apply(&mut attended);
        let mut wide = self.intermediate.apply(&attended)?;
        Gelu {}.map_mut(&mut wide);
        let mut output = self.output.apply(&wide)?;
        add(&mut output, &attended);
        self.output_norm.apply(&mut output);
        Ok(output)
    }

    /// Self-attention. Each head works on its own columns of the queries, keys and values.
    fn attend(&self, input: &[f32]) -> Result<Vec<f32>> {
        let (count, size) = (input.len() / self.width, self.width / self.heads);
        let projections =
            [self.query.apply(input)?, self.key.apply(input)?, self.value.apply(input)?];
        let (mut shares, mut mixed) = (vec![0.0; count * count], vec![0.0; count * size]);
        let mut output = vec![0.0; input.len()];
        for columns in (0..self.heads).map(|head| head * size..(head + 1) * size) {
            let [queries, keys, values] = projections.each_ref().map(|all| {
                NdTensorView::from_data([count, self.width], all.as_slice())
                    .slice((.., columns.clone()))
            });
            multiply(&mut shares, queries, keys.transposed(), (size as f32).sqrt().recip())?;
            for row in shares.chunks_mut(count) {
                Softmax::new_mut(row).dispatch();
            }
            multiply(
                &mut mixed,
                NdTensorView::from_data([count, count], &shares[..]),
                values,
                1.0,
            )?;
            for (row, part) in output.chunks_mut(self.width).zip(mixed.chunks(size)) {
                row[columns.clone()].copy_from_slice(part);
            }
        }
        Ok(output)
    }
}

fn multiply(product: &mut [f32], left: Matrix, right: Matrix, factor: f32) -> Result<()> {
    let (left, right) = (GemmInputA::Unpacked(left), GemmInputB::Unpacked(right));
    let options = GemmOptions { alpha: factor, ..GemmOptions::default() };
    Ok(GemmExecutor::<f32>::new().gemm(product, left, right, options)?)
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// Layer normalization.
struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn new(config: &Config, weights: &Weights, name: &str) -> Result<Self> {
        let part = |part| weights.numbers(&format!("{name}.LayerNorm.{part}"), config.hidden_size);
        Ok(Self { weight: part("weight")?, bias: part("bias")?, epsilon: config.layer_norm_eps })
    }

    fn apply(&self, state: &mut [f32]) {
        for row in state.chunks_mut(self.weight.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.weight),
                element_bias: Some(&self.bias),
                bias: 0.0,
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
