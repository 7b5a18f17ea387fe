//! A linear layer that multiplies in 8-bit integers, which is faster than in floats and takes a
//! quarter of the memory.
//!
//! Each row of the weights and each token of the input has its own scale, so a few large values
//! do not cost the others their precision.

use anyhow::Result;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::MinMax;

use crate::weights::Weights;

pub struct Linear {
    gemm: GemmExecutor<u8, i8, i32>,
    inputs: usize,
    matrix: PackedBMatrix<i8>,
    /// For each output, what one step of its weights is worth, and the sum of those weights.
    steps: Vec<f32>,
    totals: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    pub fn new(weights: &Weights, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let gemm = GemmExecutor::<u8, i8, i32>::new();
        // Older x86 processors add pairs of products in 16 bits, which full bytes would overflow.
        let limit = if gemm.may_saturate() { 63.0 } else { 127.0 };
        let floats = weights.numbers(&format!("{name}.weight"), outputs * inputs)?;
        let (mut integers, mut steps, mut totals) = (Vec::new(), Vec::new(), Vec::new());
        for row in floats.chunks(inputs) {
            let (low, high) = MinMax::new(row).dispatch();
            let step = high.max(-low).max(f32::EPSILON) / limit;
            let rounded = row.iter().map(|weight| rounded_byte(weight / step) as i8);
            totals.push(step * rounded.clone().map(i32::from).sum::<i32>() as f32);
            integers.extend(rounded);
            steps.push(step);
        }
        let matrix = NdTensorView::from_data([outputs, inputs], integers.as_slice());
        let matrix = gemm.prepack_b(matrix.transposed());
        let bias = weights.numbers(&format!("{name}.bias"), outputs)?;
        Ok(Self { gemm, inputs, matrix, steps, totals, bias })
    }

    /// Applies the layer to each token's row of `input`.
    pub fn apply(&self, input: &[f32]) -> Result<Vec<f32>> {
        // A value becomes the number of steps that it is above the lowest one in its row.
        let (mut integers, mut scales) = (Vec::with_capacity(input.len()), Vec::new());
        for row in input.chunks(self.inputs) {
            let (low, high) = MinMax::new(row).dispatch();
            let step = (high - low).max(f32::EPSILON) / 255.0;
            let per_step = step.recip();
            integers.extend(row.iter().map(|value| rounded_byte((value - low) * per_step)));
            scales.push((low, step));
        }
        let rows = NdTensorView::from_data([scales.len(), self.inputs], integers.as_slice());
        let (rows, matrix) = (GemmInputA::Unpacked(rows), GemmInputB::Packed(&self.matrix));
        let mut products = vec![0; scales.len() * self.bias.len()];
        self.gemm.gemm(&mut products, rows, matrix, GemmOptions::default())?;

        let mut output = Vec::with_capacity(products.len());
        for (row, (low, row_step)) in products.chunks(self.bias.len()).zip(scales) {
            let above =
                row.iter().zip(&self.steps).map(|(&sum, step)| sum as f32 * row_step * step);
            let base = self.totals.iter().zip(&self.bias).map(|(total, bias)| low * total + bias);
            output.extend(above.zip(base).map(|(above, base)| above + base));
        }
        Ok(output)
    }
}

/// The low byte of the integer nearest to `value`. Unlike `round` and `as`, this compiles to vector
/// instructions: a float as large as 1.5 × 2²³ has no bits for a fraction, so the sum is rounded.
fn rounded_byte(value: f32) -> u8 {
    (value + 12_582_912.0).to_bits() as u8
}
